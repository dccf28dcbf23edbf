"""`gearwatch alarms`."""

import json
from typing import Annotated, Any

import typer

from gearwatch.cli.options import Json
from gearwatch.cli.running import By, Machine, Note, describe_maintenance
from gearwatch.cli.terminal import say, say_table
from gearwatch.cli.times import duration_s, local_text
from gearwatch.control.client import find_agent
from gearwatch_models.errors import InputError

_WORST_FIRST = ("unacknowledged", "acknowledged", "cleared", "suppressed", "shelved", "normal")


def _on_alarm(*names: str, help_: str) -> Any:
    return typer.Option(*names, metavar="ALARM", help=help_)


def alarms(
    machine: Machine = None,
    acknowledge: Annotated[
        str | None, _on_alarm("--ack", help_="Say that you have seen it; or `all`.")
    ] = None,
    reset: Annotated[
        str | None, _on_alarm(help_="End one that is latched, or whose machine is stopped.")
    ] = None,
    shelve: Annotated[str | None, _on_alarm(help_="Set it aside for a while.")] = None,
    length: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="For --shelve. [default: 8h]")
    ] = None,
    unshelve: Annotated[str | None, _on_alarm(help_="Bring it back early.")] = None,
    note: Note = None,
    by: By = None,
    log: Annotated[bool, typer.Option("--log", help="Show who did what, and when.")] = False,
    last: Annotated[int, typer.Option(help="Entries that --log shows.")] = 50,
    everything: Annotated[bool, typer.Option("--all", help="List quiet alarms too.")] = False,
    as_json: Json = False,
) -> None:
    """List, acknowledge, reset or shelve a running agent's alarms."""
    verbs = {"acknowledge": acknowledge, "reset": reset, "shelve": shelve, "unshelve": unshelve}
    asked = {verb: alarm for verb, alarm in verbs.items() if alarm is not None}
    if len(asked) + log > 1:
        raise InputError("give one of --ack, --reset, --shelve, --unshelve and --log at a time")
    if length and shelve is None:
        raise InputError("--for goes with --shelve")
    if (note or by) and not asked:
        raise InputError("--note and --by go with --ack, --reset, --shelve or --unshelve")
    seconds = duration_s(length or "8h") if shelve is not None else None
    agent = find_agent(machine)
    if log:
        entries = agent.ask("log", count=last)["log"]
        return print(json.dumps(entries)) if as_json else _show_log(entries)
    verb, alarm = next(iter(asked.items()), ("state", None))
    state = agent.ask(verb, alarm=alarm, seconds=seconds, note=note, by=by)
    listed = [each for each in state["alarms"] if everything or each["state"] != "normal"]
    listed.sort(key=lambda each: _WORST_FIRST.index(each["state"]))
    return print(json.dumps(listed)) if as_json else _show(agent.machine, listed, state)


def _show(machine: str, listed: list[dict[str, Any]], state: dict[str, Any]) -> None:
    verdict = state["verdict"]
    detail = verdict["reason"] or (verdict["label"] if verdict["state"] == "fault" else None)
    say(f"{machine}: {verdict['state']}" + (f" ({detail})" if detail else ""))
    if state["status"]["maintenance"]:
        say(describe_maintenance(state))
    if not state["has_broker"]:
        waiting = state["status"]["counters"]["messages_waiting"]
        say(f"Problem: no connection to the broker, so nobody hears this. {waiting} messages wait")
    for problem in state["status"]["problems"].values():
        say(f"Problem: {problem}")
    if not listed:
        return say("No alarms.")
    return say_table([("alarm", "state", "raised", "event", "what"), *map(_row, listed)])


def _row(alarm: dict[str, Any]) -> tuple[str, ...]:
    state = alarm["state"]
    if alarm["shelved_until"]:
        state += f" until {local_text(alarm['shelved_until'])}"
    evidence = [each["text"] for each in alarm.get("evidence") or ()]
    what = "; ".join(filter(None, [alarm["label"], alarm["reason"], *evidence]))
    raised = local_text(alarm["raised"]) if alarm["raised"] else ""
    return alarm["alarm"], state, raised, alarm["event"] or "", what


def _show_log(entries: list[dict[str, Any]]) -> None:
    keys = ("what", "alarm", "event", "by", "note")
    rows = [(local_text(each["time"]), *(each[key] or "" for key in keys)) for each in entries]
    say_table([("time", *keys), *rows])
