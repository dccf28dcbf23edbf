"""The letters that must outlast an outage: on disk, or in memory while the disk will not do."""

import heapq
import math
from collections import deque
from collections.abc import Container

from gearwatch.outputs.mqtt.letters import BEFORE_ALL, Errand, Letter, Outcome

SAVE_AFTER_S = 0.5
SLOW_DISK_S = 1.0
MEMORY_BYTES = 24_000_000
_BOOKKEEPING_BYTES = 300
_RETRY_S = 1.0
_ERRAND_LETTERS = 1000
_READ_AHEAD = 400
_MAX_UNDELETED = 100_000
_SLOWNESS_SHOWN_S = 5.0


class Spool:
    """Does no I/O: it hands out one errand at a time, and is told the outcome.

    `live_from` is the lowest number that may still leave live. The spool ends below it.
    """

    def __init__(self, memory_bytes: int = MEMORY_BYTES) -> None:
        self.dropped_count = 0
        self.has_looked = False
        """Whether the disk has been asked what earlier runs left."""
        self.unwritten: dict[int, Letter] = {}
        self._spare_bytes = self._memory_bytes = memory_bytes
        self._undeleted: set[int] = set()
        self._ready: deque[Letter] = deque()
        self._claimed: set[int] = set()  # ready, or on their way to the broker
        self._read_through = BEFORE_ALL
        self._errand: Errand | None = None
        self._last = Outcome()
        self._is_failing = self._is_read_outdated = False
        self._errand_at = self._write_at = self._slow_at = -math.inf
        self._retry_write_at = self._retry_read_at = self._scan_at = -math.inf

    def __len__(self) -> int:
        stored_count = max(0, self._last.stored_count - len(self._undeleted))
        return max(stored_count + len(self.unwritten), len(self._claimed))

    @property
    def is_busy(self) -> bool:
        return self._errand is not None

    @property
    def is_settled(self) -> bool:
        """The disk is up to date."""
        return not (self._errand or self.unwritten or self._undeleted)

    def is_troubled(self, now: float) -> bool:
        return self._is_failing or self._is_stuck(now)

    def problem(self, now: float) -> str | None:
        if self._is_stuck(now) or now < self._slow_at + _SLOWNESS_SHOWN_S:
            return f"the outbox's disk takes over {SLOW_DISK_S:g} s to answer"
        return self._last.problem

    def keep(self, letter: Letter) -> None:
        self.unwritten[letter.number] = letter
        self._spare_bytes -= _size(letter)
        is_urgent = letter.durable or len(self.unwritten) >= _ERRAND_LETTERS
        self._write_at = min(self._write_at, letter.made_at + (0 if is_urgent else SAVE_AFTER_S))
        if self._spare_bytes < 0:
            self._make_room()

    def forget(self, letter: Letter, now: float) -> None:
        letter.is_delivered = True
        self._claimed.discard(letter.number)
        self._leave_memory(letter)
        if letter.is_stored:
            self._undeleted.add(letter.number)
            self._write_at = min(self._write_at, now + SAVE_AFTER_S)

    def take(self, now: float, live_from: int, held: Container[str]) -> Letter | None:
        """The oldest. It must be forgotten or passed over, unless the reader starts again."""
        if not self._ready and self.is_troubled(now) and now >= self._scan_at:
            self._read_memory(now, live_from, held)
        return self._ready.popleft() if self._ready else None

    def pass_over(self, letter: Letter) -> None:
        """It stays, and comes again after `rewind`."""
        self._claimed.discard(letter.number)

    def offer_again(self, letter: Letter) -> None:
        if letter.number not in self._claimed:
            self._claimed.add(letter.number)
            self._ready.appendleft(letter)

    def rewind(self) -> None:
        self._claimed.difference_update(letter.number for letter in self._ready)
        self._read_again_from(BEFORE_ALL + 1)

    def take_back(self) -> None:
        """Nothing that was taken will be acknowledged."""
        self._read_again_from(min(self._claimed, default=self._read_through + 1))
        self._claimed.clear()

    def hurry(self) -> None:
        """The next errand is due at once, even on a disk that has just failed."""
        self._write_at = self._retry_write_at = -math.inf

    def errand(self, now: float, live_from: int | None) -> Errand | None:
        """None for `live_from` means that nothing can be sent, so nothing is read."""
        if self._errand:
            return None
        may_write = now >= self._retry_write_at
        read = range(0)
        if live_from is not None and len(self._ready) < _READ_AHEAD:
            read = self._readable(now, live_from)
        if not (read or (may_write and now >= self._write_at)):
            return None
        store, delete = [], []
        if may_write:
            store = sorted(self.unwritten.values(), key=lambda e: (not e.durable, e.number))
            delete = heapq.nsmallest(_ERRAND_LETTERS, self._undeleted)
            is_all = max(len(store), len(self._undeleted)) <= _ERRAND_LETTERS
            self._write_at = math.inf if is_all else now
        self._errand = Errand(may_write, store[:_ERRAND_LETTERS], delete, read)
        self._errand_at, self._is_read_outdated = now, False
        return self._errand

    def conclude(self, outcome: Outcome, now: float) -> None:
        errand = self._errand
        assert errand
        if self._is_stuck(now):
            self._slow_at = now
        self._errand, self._last, self.has_looked = None, outcome, True
        self.dropped_count += outcome.dropped_count
        for letter in errand.store[: outcome.written_count]:
            letter.is_stored = True
            self._leave_memory(letter)
            if letter.is_delivered:
                self.forget(letter, now)
        if errand.read and not self._is_read_outdated:
            self._read_through = max(self._read_through, outcome.read_through)
            self._make_ready([e for e in outcome.letters if e.number not in self._undeleted])
        self._undeleted.difference_update(errand.delete[: outcome.deleted_count])
        if errand.may_write or outcome.write_failed:
            self._is_failing = outcome.write_failed
        if outcome.write_failed:
            self._write_at = self._retry_write_at = now + _RETRY_S
        elif outcome.has_chores:
            self._write_at = now
        elif outcome.problem:
            self._write_at = min(self._write_at, now + _RETRY_S)  # to see whether it has passed
        if outcome.read_failed:
            self._retry_read_at = now + _RETRY_S

    def _is_stuck(self, now: float) -> bool:
        return self._errand is not None and now > self._errand_at + SLOW_DISK_S

    def _readable(self, now: float, live_from: int) -> range:
        if now < self._retry_read_at or len(self._undeleted) > _MAX_UNDELETED:
            return range(0)
        start, stop = self._read_through + 1, min(live_from, self._last.newest_stored + 1)
        # Reading past a letter that is yet to be written would miss it for good.
        return range(start, min([stop, *self.unwritten]) if start < stop else stop)

    def _read_memory(self, now: float, live_from: int, held: Container[str]) -> None:
        if self._readable(now, live_from) and not self._is_stuck(now):
            return  # the disk has older ones
        due = (
            number
            for number, letter in self.unwritten.items()
            if number < live_from and number not in self._claimed and letter.late_topic not in held
        )
        self._make_ready([self.unwritten[each] for each in heapq.nsmallest(_READ_AHEAD, due)])
        if not self._ready:
            self._scan_at = now + SAVE_AFTER_S

    def _make_ready(self, letters: list[Letter]) -> None:
        self._ready.extend(each for each in letters if each.number not in self._claimed)
        self._claimed.update(each.number for each in letters)

    def _read_again_from(self, number: int) -> None:
        self._ready.clear()
        self._read_through = min(self._read_through, number - 1)
        self._is_read_outdated = True

    def _leave_memory(self, letter: Letter) -> None:
        if self.unwritten.pop(letter.number, None):
            self._spare_bytes += _size(letter)

    def _make_room(self) -> None:
        """For many letters at once, or each new one would cost a sort."""
        writing = self._errand.store if self._errand else []
        busy = self._claimed.union(letter.number for letter in writing)
        for letter in sorted(self.unwritten.values(), key=lambda e: (e.durable, e.number)):
            if self._spare_bytes >= (0 if letter.durable else self._memory_bytes // 50):
                return
            if letter.number not in busy:
                self._leave_memory(letter)
                self.dropped_count += 1


def _size(letter: Letter) -> int:
    return len(letter.payload) + _BOOKKEEPING_BYTES
