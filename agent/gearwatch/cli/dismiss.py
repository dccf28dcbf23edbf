"""`gearwatch dismiss`."""

from pathlib import Path
from typing import Annotated

import typer

from gearwatch.cli.running import By, Note
from gearwatch.cli.terminal import say
from gearwatch_models.errors import InputError


def dismiss(
    machine: Annotated[
        str, typer.Argument(metavar="CONFIG", help="The machine's file or its name.")
    ],
    wanted: Annotated[
        str,
        typer.Argument(metavar="EVENT", help="An event, an alarm for its latest, or a capture."),
    ],
    data: Annotated[
        Path | None,
        typer.Option("--data", metavar="DATA", help="By default the folder that was learnt from."),
    ] = None,
    sure: Annotated[
        bool, typer.Option("--sure", help="It is healthy, though a fault or a part is named.")
    ] = False,
    note: Note = None,
    by: By = None,
) -> None:
    """Learn a false alarm's capture as healthy, so that it does not come again."""
    from gearwatch.dismissal.steps import dismiss_event

    try:
        for step in dismiss_event(machine, wanted, data, is_sure=sure, note=note, by=by):
            say(step)
    except PermissionError as error:
        raise InputError(f"you may not use {error.filename}. Run this command with sudo") from error
