"""`gearwatch demo`."""

import sys
from typing import Annotated

import typer

from gearwatch.cli.signals import on_termination

_UNWATCHED_S = 24


def demo(
    seconds: Annotated[
        float | None,
        typer.Option(
            min=1, max=86400, help="How long to run. Else 24, or in a terminal up to an hour."
        ),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The broker's port; else a free one.")
    ] = None,
    embedded_broker: Annotated[
        bool, typer.Option("--embedded-broker", help="Even if mosquitto is installed.")
    ] = False,
) -> None:
    """Watch a simulated gearbox fail, also on the live page. Needs no hardware or network."""
    from gearwatch.demo.show import Show

    if seconds is None and not sys.stdout.isatty():
        seconds = _UNWATCHED_S
    show = Show(seconds, port, embedded_broker=embedded_broker)
    on_termination(show.stop)
    show.run()
