"""Finds the file that the agent runs, which for the service is a copy of the user's."""

from contextlib import suppress
from pathlib import Path

from gearwatch.control.client import NotRunningError, RunningAgent, find_agent
from gearwatch.store.folder import INSTALLED, SERVICES, folder_of_a_stopped_agent, service_for
from gearwatch_models.errors import InputError


def find_target(machine: str) -> tuple[Path, RunningAgent | None]:
    """`machine` is a name or a YAML file."""
    given = Path(machine)
    with suppress(NotRunningError):
        agent = find_agent(machine)
        return agent.config or given, agent
    if name := service_for(given) if given.is_file() else machine:
        installed = INSTALLED / f"{name}.yaml"
        with suppress(InputError):  # unless the machine has since been run by hand
            if installed.is_file() and folder_of_a_stopped_agent(name).parent == SERVICES:
                return installed, None
    return given, None
