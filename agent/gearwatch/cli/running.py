"""`gearwatch maintenance`, `tag` and `reload`, which talk to a running agent."""

from typing import Annotated, Any

import typer

from gearwatch.cli.terminal import say
from gearwatch.cli.times import duration_s, local_text
from gearwatch.control.client import find_agent
from gearwatch_models.errors import InputError

Machine = Annotated[
    str | None, typer.Argument(help="Its name or its YAML file, unless only one agent runs.")
]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the log.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who, beside the account's name.")]


def maintenance(
    machine: Machine = None,
    length: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="Then it ends. [default: 1h]")
    ] = None,
    end: Annotated[bool, typer.Option("--end", help="End it now.")] = False,
    note: Note = None,
    by: By = None,
) -> None:
    """Suppress alarms while a gear or a sensor is swapped."""
    if end and length:
        raise InputError("give either --for or --end")
    seconds = 0 if end else duration_s(length or "1h")
    state = find_agent(machine).ask("maintenance", seconds=seconds, note=note, by=by)
    say(describe_maintenance(state))


def describe_maintenance(state: dict[str, Any]) -> str:
    if not (work := state["status"]["maintenance"]):
        return "Not in maintenance: alarms are in force."
    why = f": {work['note']}" if work["note"] else ""
    return f"In maintenance until {local_text(work['until'])}, by {work['by']}{why}"


def tag(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MACHINE] [NAME=VALUE]...", help="`NAME=` removes a tag."),
    ] = None,
    by: By = None,
) -> None:
    """Set the test conditions that verdicts and recordings carry, or show them."""
    pairs = list(words or ())
    machine = pairs.pop(0) if pairs and "=" not in pairs[0] else None
    if stray := [word for word in pairs if "=" not in word]:
        raise InputError(f'`{stray[0]}` is not NAME=VALUE. Quote a value with spaces: part="a b"')
    agent, tags = find_agent(machine), dict(pair.split("=", 1) for pair in pairs)
    now = (agent.ask("tag", tags=tags, by=by) if tags else agent.ask("state"))["tags"]
    say("\n".join(f"{name}={value}" for name, value in now.items()) or "No tags.")


def reload(machine: Machine = None) -> None:
    """Make a running agent read its file and models again, and say how that went."""
    agent = find_agent(machine)
    if agent.runs_a_copy_of(machine):
        raise InputError(
            f"{agent.machine} runs {agent.config}, so a reload would not read {machine}. Install "
            f"that again, or reload the copy with `gearwatch reload {agent.machine}`"
        )
    agent.ask("reload")
    say(f"{agent.machine} has reloaded {agent.config}")
