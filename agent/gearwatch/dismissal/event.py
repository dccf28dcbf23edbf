"""Finds the capture that the user means, and waits until it is whole."""

import logging
import re
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from gearwatch.alarms.rules import LimitRule, rules_for
from gearwatch.config.machine import MachineConfig
from gearwatch.control.client import RunningAgent
from gearwatch.store.folder import folder_of_a_stopped_agent
from gearwatch.store.recordings import SUFFIXES
from gearwatch_calibration.recordings.notes import Notes, read_notes
from gearwatch_models.errors import InputError

log = logging.getLogger(__name__)

_EVENT_ID = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{6}")
_WRITING_S, _POLL_S = 3.0, 0.2


@dataclass(frozen=True)
class Event:
    id: str
    alarm: str
    sensor: str
    folder: Path

    def recordings(self) -> dict[Path, Notes]:
        """Those of the alarm's own sensor."""
        noted = _noted(self.folder)
        return {path: notes for path, notes in noted.items() if notes.sensor == self.sensor}


def find_event(wanted: str, config: MachineConfig, path: Path, agent: RunningAgent | None) -> Event:
    """By an event's id, an alarm's id, or a capture's folder."""
    alarms = agent.ask("state")["alarms"] if agent else []
    live: dict[str, Any] = next((e for e in alarms if wanted in (e["alarm"], e["event"])), {})
    if Path(wanted).is_dir():
        event = _event_in(Path(wanted), config.machine)
    else:
        if live or ":" in wanted:
            _require_learnable(live.get("alarm", wanted), config, path, live.get("value"))
        elif not _EVENT_ID.fullmatch(wanted):
            raise InputError(
                f"`{wanted}` is no event, alarm or capture's folder. `gearwatch alarms` lists them"
            )
        if agent:
            agent.ask("flush")  # an alarm is told before its capture is written
        state = agent.state_folder if agent else folder_of_a_stopped_agent(str(path))
        event = _event_among(state / "captures", live.get("event") or wanted, config.machine)
    _require_learnable(event.alarm, config, path)
    return event


def _noted(folder: Path) -> dict[Path, Notes]:
    paths = sorted(each for each in folder.iterdir() if each.suffix in SUFFIXES)
    return {path: notes for path in paths if (notes := read_notes(path))}


def _event_in(folder: Path, machine: str) -> Event:
    notes = next(iter(_noted(folder).values()), None)
    if not (
        notes and notes.alarm and notes.alarm_sensor and _EVENT_ID.fullmatch(notes.event or "")
    ):
        raise InputError(f"{folder} holds no alarm's capture. For other recordings, use `enroll`")
    if notes.machine != machine:
        raise InputError(f"{folder} is a capture of {notes.machine}, and not of {machine}")
    return Event(str(notes.event), notes.alarm, notes.alarm_sensor, folder)


def _event_among(captures: Path, wanted: str, machine: str) -> Event:
    for folder in sorted(captures.iterdir() if captures.exists() else (), reverse=True):
        if folder.name == wanted or (
            ":" in wanted
            and folder.is_dir()
            and any(notes.alarm == wanted for notes in _noted(folder).values())
        ):
            return _event_in(folder, machine)
    raise InputError(
        f"there is no capture of {wanted} in {captures}. It may have made way for newer ones. "
        "While the condition lasts, `record` it as healthy and `enroll` that"
    )


def _require_learnable(
    alarm: str, config: MachineConfig, path: Path, value: float | None = None
) -> None:
    name = alarm.partition(":")[0]
    if (sensor := config.sensors.get(name)) is None:
        raise InputError(f"{path} has no sensor `{name}`. It has: {', '.join(config.sensors)}")
    rules = {rule.id: rule for rule in rules_for(name, sensor, config.alarms)}
    if alarm not in rules:
        raise InputError(f"{path} gives no alarm `{alarm}`. {name} has: {', '.join(rules)}")
    if isinstance(rule := rules[alarm], LimitRule):
        reached = "" if value is None else f", and was raised at {value:g}"
        raise InputError(
            f"{alarm} comes from a limit{reached}, so no model can learn it. If that is normal, "
            f"raise `{rule.setting}` from {rule.limit:g} in {path}, then run `gearwatch reload`"
        )
    if rule.kind == "unwatched":
        raise InputError(
            f"{alarm} means that a limit could not be judged, so there is nothing to learn. Mend "
            f"the cause that `gearwatch alarms` gives, or take the limit out of {path}"
        )
    if rule.kind == "lost":
        raise InputError(
            f"{alarm} means that the sensor gave no signal, so there is nothing to learn. Check "
            "it with `gearwatch check`. If such gaps are normal, raise `alarms.lost.on_delay_s`"
        )
    if sensor.model is None:
        raise InputError(f"{name} has no `model` in {path}")


def wait_until_whole(event: Event, after_s: float, agent: RunningAgent) -> None:
    """It is written at the alarm, and again with the seconds that follow."""
    raised = datetime.strptime(event.id[:16], "%Y%m%dT%H%M%S%z")
    written_at = min(each.stat().st_mtime for each in event.folder.glob("[!.]*"))
    age_s = max(time.time() - written_at, 0)
    deadline = time.monotonic() + after_s + _WRITING_S - age_s

    def is_growing() -> bool:
        ends = map(_span_end, event.recordings().values())
        return time.monotonic() < deadline and all(e < raised.timestamp() + after_s for e in ends)

    if is_growing():
        log.info("waiting up to %.0f s for the rest of the capture", deadline - time.monotonic())
    while is_growing():
        time.sleep(_POLL_S)
    agent.ask("flush")  # the notes are written before the samples


def _span_end(notes: Notes) -> float:
    start = datetime.fromisoformat(notes.time.replace("Z", "+00:00"))
    return start.timestamp() + (notes.event_span_s or (0, 0))[1]
