"""What `check`, `record` and `calibrate` have in common."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gearwatch.cli.signals import until_termination

if TYPE_CHECKING:
    from gearwatch.commissioning.listening import Listener
    from gearwatch.config.machine import MachineConfig
    from gearwatch.control.client import RunningAgent

Config = Annotated[Path, typer.Argument(help="The machine's YAML file.")]


def load_machine(path: Path) -> "MachineConfig":
    """Its models may be yet to learn, and its broker's secrets for the service alone."""
    from gearwatch.config.load import load_config

    return load_config(path, needs_models=False, needs_broker=False)


def listen_and_show(
    machine: "MachineConfig",
    agent: "RunningAgent | None",
    listeners: Mapping[str, "Listener"],
    seconds: float,
    log_every_s: float = 2,
) -> None:
    """Ctrl-C ends the listening early, and the command goes on with what it has."""
    from gearwatch.cli.meter import meter
    from gearwatch.commissioning.listening import listen

    is_wanted = until_termination()
    with meter(listeners, seconds, log_every_s) as update:

        def go_on() -> bool:
            update()
            return is_wanted()

        listen(machine, agent, listeners, go_on)
