"""`gearwatch export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gearwatch.cli.options import require_writable
from gearwatch.cli.running import Machine
from gearwatch.cli.times import moment
from gearwatch.control.client import NotRunningError, find_agent
from gearwatch_models.errors import InputError

_EVER_S = 2**40


def export(
    machine: Machine = None,
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Such as 2027-01-02T18:00, or 8h for 8 h ago."),
    ] = None,
    until: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Likewise.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="By default, standard output.")
    ] = None,
) -> None:
    """Write a machine's history as CSV, whether or not its agent is running."""
    from gearwatch.store.export import write_csv
    from gearwatch_models.atomic import replacing

    span = moment(since) if since else -_EVER_S, moment(until) if until else _EVER_S
    if span[0] >= span[1]:
        raise InputError("--from must be before --to")
    folder = _state_folder(machine)
    if out is None:
        count = write_csv(folder, *span, sys.stdout)
    else:
        require_writable(out, ".csv")
        # Excel takes a file for UTF-8 only if it starts with the mark.
        with replacing(out) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
            count = write_csv(folder, *span, file)
    print(f"{count} rows" if count else "The history has nothing in that time.", file=sys.stderr)


def _state_folder(machine: str | None) -> Path:
    try:
        agent = find_agent(machine)
    except NotRunningError as error:
        if machine is None:
            raise NotRunningError(f"{error}. Give the machine's name or its YAML file") from error
        from gearwatch.store.folder import folder_of_a_stopped_agent

        return folder_of_a_stopped_agent(machine)
    agent.ask("flush")
    return agent.state_folder
