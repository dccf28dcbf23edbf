"""The bounded queue between a source's thread and one sensor's."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from gearwatch.pipeline.health import Cause
from gearwatch.sources.base import Reading, SampleBlock
from gearwatch_models.errors import GearwatchError

_MAX_BYTES = 8 * 2**20
_MAX_WAIT_S = 2.0


@dataclass(frozen=True, slots=True)
class Arrival:
    reading: Reading
    at: float
    """On the monotonic clock."""
    age_s: float = 0.0
    """How long before that a live reading's last sample was taken."""

    @property
    def size_bytes(self) -> int:
        reading = self.reading
        return (reading.samples if isinstance(reading, SampleBlock) else reading.pixels).nbytes


@dataclass(frozen=True, slots=True)
class Gap:
    """What follows does not continue what came before. With a reason, the sensor is lost."""

    cause: Cause
    reason: str | None = None
    refusal: GearwatchError | None = field(default=None, compare=False)
    """Set if the settings do not suit the device, which no waiting will cure."""

    @classmethod
    def unusable(cls, error: GearwatchError) -> "Gap":
        return cls("unusable", str(error), error)


@dataclass(frozen=True, slots=True)
class End:
    error: GearwatchError | None = None
    """Why a recording broke off early."""


@dataclass(frozen=True, slots=True)
class Crash:
    """The source's thread has met a bug, which ends the agent."""

    error: Exception


Mail = Arrival | Gap | End | Crash


class Mailbox:
    """Live readings that wait too long are dropped and counted; recordings make the sender wait."""

    def __init__(self, *, is_live: bool) -> None:
        self.dropped_samples = self.dropped_frames = 0
        self.dropped_s = 0.0
        self.awaited_count = math.inf
        """The samples that its idle reader needs for a result. Endless while it has work."""
        self._is_live = is_live
        self._mail: deque[Mail] = deque()
        self._size_bytes = 0
        self.is_closed = self._is_nudged = False
        self._changed = threading.Condition()

    def put(self, mail: Mail) -> None:
        with self._changed:
            if isinstance(mail, Arrival):
                self._make_room(mail)
                self._size_bytes += mail.size_bytes
            elif self._mail and isinstance(self._mail[-1], Gap) and isinstance(mail, Gap):
                self._mail.pop()  # a stuck reader of a lost device would let them pile up
            self._mail.append(mail)
            self.awaited_count = math.inf
            self._changed.notify_all()

    def take(self, awaited_count: int = 1) -> Mail | None:
        """None if nudged or closed. One at a time, so that what is too old can still go."""
        with self._changed:
            self.awaited_count = math.inf if self._mail else awaited_count
            self._changed.wait_for(lambda: self._mail or self._is_nudged or self.is_closed)
            self._is_nudged = False
            if self.is_closed or not self._mail:
                return None
            mail = self._mail.popleft()
            self._size_bytes -= mail.size_bytes if isinstance(mail, Arrival) else 0
            self._changed.notify_all()
            return mail

    def nudge(self) -> None:
        """Wakes its reader, for whom no mail may ever come again."""
        with self._changed:
            self._is_nudged = True
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()

    def _make_room(self, newest: Arrival) -> None:
        if not self._is_live:
            self._changed.wait_for(lambda: not self._mail or self.is_closed)
        elif not isinstance(newest.reading, SampleBlock):
            self._drop_readings()  # only the newest frame is worth analysing
        elif self._is_behind() or not self._changed.wait_for(
            lambda: self._size_bytes < _MAX_BYTES or self.is_closed, _MAX_WAIT_S
        ):
            self._drop_readings()
            self._mail.append(Gap("too_slow"))

    def _is_behind(self) -> bool:
        oldest = next((mail for mail in self._mail if isinstance(mail, Arrival)), None)
        return oldest is not None and time.monotonic() - oldest.at > _MAX_WAIT_S

    def _drop_readings(self) -> None:
        for mail in self._mail:
            if isinstance(mail, Arrival) and isinstance(mail.reading, SampleBlock):
                self.dropped_samples += len(mail.reading.samples)
                self.dropped_s += mail.reading.duration_s
            elif isinstance(mail, Arrival):
                self.dropped_frames += 1
        gaps = [mail for mail in self._mail if isinstance(mail, Gap)]
        self._mail = deque(gaps[-1:])
        self._size_bytes = 0
