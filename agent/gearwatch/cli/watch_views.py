"""A board as a table on the screen, as a stream of changes, and once."""

import json
import signal
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime

from rich.console import Console
from rich.live import Live
from rich.text import Text

from gearwatch.cli.terminal import complain, harmless, say, say_table, table_lines
from gearwatch.fleet.board import MAX_ALARMS, MAX_MACHINES, Board
from gearwatch.fleet.machine import CALM, FINDINGS, WORST_FIRST, Row
from gearwatch.fleet.watcher import Watcher, present
from gearwatch.payloads import VERDICT_LIFE_S, utc_text
from gearwatch_models.errors import GearwatchError

_REFRESH_S = 0.25
_TITLES = ("STATE", "MACHINE", "AGE", "ALARMS", "NOTES", "WHAT")
_NOBODY = "no machine is heard. Check that agents use this broker, and that this user may read them"
_DELETED = "its status was deleted"
_OVERFULL = f"some are left out: the limits are {MAX_MACHINES} machines and {MAX_ALARMS} alarms"


def show_once(watcher: Watcher, go_on: Callable[[], bool], *, as_json: bool) -> list[Row]:
    """After listening for as long as a verdict lives."""
    board = watcher.board
    while not (board.trouble or (_has_heard_all(board) and not watcher.is_asking)):
        if not go_on():
            raise GearwatchError("interrupted")
        watcher.listen(_REFRESH_S)
    now = present()
    rows = board.rows(now)
    if complaint := _complaint(board, rows):
        raise GearwatchError(complaint)
    if as_json:
        say("\n".join(_json_line(row, now.unix_s) for row in rows))
    else:
        say_table([_TITLES, *map(_cells, rows)])
    return rows


def show_changes(watcher: Watcher, go_on: Callable[[], bool], *, as_json: bool) -> None:
    """A line for each machine, and another whenever more than its age changes."""
    shown: dict[str, Row] = {}
    complained = None
    while go_on():
        watcher.listen(_REFRESH_S)
        now = present()
        rows = watcher.board.rows(now)
        complaint = _complaint(watcher.board, rows)
        if complaint and complaint != complained:
            complain(complaint)
        due = {row.machine: row for row in rows if row.state != "waiting" or row.machine in shown}
        gone = [Row(name, "offline", reason=_DELETED) for name in shown.keys() - due]
        for row in (*due.values(), *gone):
            if row != shown.get(row.machine):
                say((_json_line if as_json else _text_line)(row, now.unix_s))
        shown, complained = due, complaint


def show_table(watcher: Watcher, go_on: Callable[[], bool]) -> None:
    """On the alternate screen, so that no table outlives the command."""
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # Ctrl-Z would leave one standing
    with Live(screen=True, auto_refresh=False) as live:
        while go_on():
            live.update(screenful(watcher.board, watcher.address, live.console), refresh=True)
            watcher.listen(_REFRESH_S)


def screenful(board: Board, address: str, console: Console) -> Text:
    now, (width, height) = present(), console.size
    rows = board.rows(now)
    clock = datetime.fromtimestamp(now.unix_s).astimezone().strftime("%H:%M:%S")
    lines = [Text(f"{clock}  {address}  {_tally(rows) or 'listening'}", "bold")]
    if complaint := _complaint(board, rows):
        lines += Text(harmless(complaint), "bold red").wrap(console, width)
    room = height - len(lines) - 1
    cut = rows[max(room - 1, 0) :] if len(rows) > room else []
    rows = rows[: len(rows) - len(cut)]
    styles = ["underline", *map(_style, rows)]
    lines += map(Text, table_lines([_TITLES, *map(_cells, rows)]), styles)
    if cut:
        lines = [*lines[: height - 1], Text(f"and {len(cut)} more: {_tally(cut)}", "bold")]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return Text("\n").join(lines)


def _has_heard_all(board: Board) -> bool:
    return (board.listening_s(present()) or 0) >= VERDICT_LIFE_S


def _complaint(board: Board, rows: list[Row]) -> str | None:
    if board.trouble:
        return board.trouble
    if board.is_overfull:
        return _OVERFULL
    return _NOBODY if not rows and _has_heard_all(board) else None


def _tally(rows: list[Row]) -> str:
    counts = Counter(row.state for row in rows)
    well = [row for row in rows if row.state == "healthy"]
    buts = {
        "with alarms": sum(bool(row.alarms) for row in well),
        "degraded": sum(row.degraded for row in well),
        "in maintenance": sum(row.maintenance for row in well),
    }
    states = ", ".join(f"{counts[state]} {state}" for state in WORST_FIRST if counts[state])
    but = ", ".join(f"{count} {words}" for words, count in buts.items() if count)
    return f"{states} ({but})" if but else states


def _cells(row: Row) -> tuple[str, ...]:
    new_count = row.unacknowledged_count
    alarms = f"{len(row.alarms) or ''}" + (f" ({new_count} new)" if new_count else "")
    notes = (
        row.maintenance and "maintenance",
        row.degraded and "degraded",
        row.source != "live" and row.source,
    )
    what = filter(None, [row.label if row.state == "fault" else None, row.reason])
    age = "-" if row.age_s is None else _age_text(row.age_s)
    noted = " ".join(each for each in notes if each)
    return row.state, row.machine, age, alarms, noted, ": ".join(what)


def _age_text(age_s: float) -> str:
    for unit, unit_s in (("d", 86400), ("h", 3600), ("m", 60)):
        if age_s >= 2 * unit_s:
            return f"{age_s // unit_s:.0f}{unit}"
    return f"{age_s // 1:.0f}s"


def _style(row: Row) -> str:
    if row.state in FINDINGS:
        return "bold red"
    if row.state not in CALM or row.alarms or row.degraded or row.maintenance:
        return "yellow"
    return "green" if row.state == "healthy" else ""


def _text_line(row: Row, unix_time: float) -> str:
    state, machine, _, alarms, *rest = _cells(row)
    cells = (utc_text(unix_time), state, machine, alarms and f"alarms: {alarms}", *rest)
    return table_lines([[each for each in cells if each]])[0]


def _json_line(row: Row, unix_time: float) -> str:
    age_s = None if row.age_s is None else round(row.age_s, 3)
    return json.dumps({"time": utc_text(unix_time), **asdict(row), "age_s": age_s})
