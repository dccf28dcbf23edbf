"""`gearwatch check`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gearwatch.cli.live import Config, listen_and_show, load_machine
from gearwatch.cli.options import positive
from gearwatch.cli.terminal import say
from gearwatch_models.errors import GearwatchError

if TYPE_CHECKING:
    from gearwatch.commissioning.findings import Finding
    from gearwatch.config.machine import MachineConfig


def check(
    config: Config,
    seconds: Annotated[
        float,
        typer.Option(min=2, callback=positive, help="How long to listen. The last 10 are judged."),
    ] = 7,
) -> None:
    """Test the file, devices, signal, models and broker, with a remedy for each failure."""
    from gearwatch.commissioning.next_steps import NEXT, way_to_run

    machine, grades = load_machine(config), []
    for finding in _findings(machine, config, seconds):
        grades.append(finding.grade)
        say(finding)
    if failure_count := grades.count("FAIL"):
        raise GearwatchError(f"{failure_count} check(s) failed")
    if "next" in grades:
        say("\n".join([NEXT, *way_to_run(machine, config)]))


def _findings(machine: "MachineConfig", path: Path, seconds: float) -> Iterator["Finding"]:
    from gearwatch.commissioning.findings import Finding
    from gearwatch.commissioning.listening import agent_for
    from gearwatch.commissioning.model_checks import model_findings
    from gearwatch.commissioning.sampler import Sampler
    from gearwatch.commissioning.signal_checks import signal_findings
    from gearwatch.commissioning.site_checks import broker_finding, state_findings
    from gearwatch.store.folder import state_folder
    from gearwatch.store.history import HISTORY_NAME

    yield Finding("ok", "file", f"{path} describes {machine.machine}")
    agent = agent_for(machine, path)
    yield from state_findings(machine, agent)
    yield broker_finding(path, agent)
    samplers = {name: Sampler(name, each, seconds) for name, each in machine.sensors.items()}
    listen_and_show(machine, agent, samplers, seconds)
    is_new = not agent and not os.path.exists(state_folder(machine) / HISTORY_NAME)  # noqa: PTH110 (Path's can raise)
    for sampler in samplers.values():
        yield from signal_findings(sampler, machine)
        yield from model_findings(sampler, machine, is_new=is_new)
