"""One alarm's capture, while the signal that follows the alarm is still coming in."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gearwatch.alarms.condition import Condition
from gearwatch.pipeline.sensor import Sensor
from gearwatch.store.recordings import save_stretches
from gearwatch.store.tape import MAX_BYTES, MOST_STRETCHES, Piece
from gearwatch_models.manifest import Channel

# A verdict outlasts its cause by about this, and that signal must not be learnt as the fault.
_DECISION_LAG_S = 1.5


@dataclass(frozen=True)
class About:
    """What the notes beside a sensor's recording say."""

    notes: dict[str, Any]
    channels: Callable[[], tuple[Channel, ...] | None]
    """Of a replay. It opens the replayed file, which the main thread has no time for."""


@dataclass(frozen=True)
class Excerpt:
    """One sensor's part, ready for another thread to write."""

    pieces: list[Piece]
    span_s: tuple[float, float] | None
    about: About


def save_excerpts(excerpts: list[Excerpt], folder: Path) -> None:
    for each in excerpts:
        about = each.about
        save_stretches(folder, each.pieces, each.span_s, channels=about.channels(), **about.notes)


class _Take:
    def __init__(self, sensor: Sensor, before_s: float, after_s: float, about: About) -> None:
        self.sensor, self.about = sensor, about
        self.alarm_s, self.end_s = sensor.clock_s, sensor.clock_s + after_s
        self.pieces = sensor.tape.since(sensor.clock_s - before_s)
        self._room_bytes = MAX_BYTES
        self._later_stretches: set[int] = set()
        sensor.tape.listeners.append(self.add)

    def add(self, piece: Piece) -> None:
        self._room_bytes -= piece.values.nbytes
        self._later_stretches.add(piece.stretch)
        has_room = self._room_bytes >= 0 and len(self._later_stretches) <= MOST_STRETCHES
        if has_room and piece.end_s - piece.duration_s <= self.end_s:
            self.pieces.append(piece)


class Capture:
    """Each sensor's part is cut by its own signal time."""

    def __init__(
        self,
        sensors: dict[Sensor, About],
        condition: Condition,
        before_s: float,
        after_s: float,
    ) -> None:
        """The alarm's own sensor comes first. Each has what its notes are to say."""
        self._takes = [_Take(each, before_s, after_s, about) for each, about in sensors.items()]
        self._condition, self._onset_s = condition, condition.seen_since_s
        self._held_until_s = self._takes[0].alarm_s
        self._has_lapsed = False

    def follow(self) -> bool:
        """After each report. Whether it is complete."""
        own = self._takes[0]
        if not self._has_lapsed:
            self._has_lapsed = self._condition.seen_since_s != self._onset_s
            self._held_until_s = own.sensor.clock_s - _DECISION_LAG_S * self._has_lapsed
        return all(take.sensor.clock_s >= take.end_s for take in self._takes)

    def is_within(self, sensors: list[Sensor]) -> bool:
        return all(take.sensor in sensors for take in self._takes)

    def excerpts(self) -> list[Excerpt]:
        alarm_s = self._takes[0].alarm_s
        lead_s, tail_s = alarm_s - self._onset_s, self._held_until_s - alarm_s
        return [
            Excerpt(list(take.pieces), (take.alarm_s - lead_s, take.alarm_s + tail_s), take.about)
            for take in self._takes
        ]

    def close(self) -> None:
        for take in self._takes:
            take.sensor.tape.listeners.remove(take.add)
