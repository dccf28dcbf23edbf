"""Finds the file that the agent runs, which for the service is a copy of the user's."""

from contextlib import suppress
from pathlib import Path

from gearwatch.config.load import load_as
from gearwatch.config.machine import Whereabouts
from gearwatch.control.client import NotRunningError, RunningAgent, find_agent
from gearwatch.store.folder import SERVICES, folder_of_a_stopped_agent
from gearwatch_models.errors import InputError

INSTALLED = Path("/etc/gearwatch")


def find_target(machine: str) -> tuple[Path, RunningAgent | None]:
    """`machine` is a name or a YAML file."""
    given = Path(machine)
    with suppress(NotRunningError):
        agent = find_agent(machine)
        return agent.config or given, agent
    name = machine
    if given.is_file():
        given.open("rb").close()  # a PermissionError is answered with the advice to use sudo
        own = load_as(Whereabouts, given)
        if own.state_dir:  # the service takes no such file
            return given, None
        name = own.machine
        with suppress(NotRunningError):
            agent = find_agent(name)
            return agent.config or given, agent
    return _of_a_stopped_service(name) or given, None


def _of_a_stopped_service(name: str) -> Path | None:
    """Unless the machine has since been run by hand."""
    installed = INSTALLED / f"{name}.yaml"
    with suppress(InputError):
        if installed.is_file() and folder_of_a_stopped_agent(name).parent == SERVICES:
            return installed
    return None
