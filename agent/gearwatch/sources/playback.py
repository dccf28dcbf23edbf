"""Plays ready-made readings against the clock."""

import time
from abc import abstractmethod
from collections.abc import Generator
from pathlib import Path

from gearwatch.sources.base import Origin, Reading, SampleBlock, Source, SourceEndedError

_LIVE_BLOCK_S, _LONGEST_BLOCK_S = 0.05, 2.0


def origin_of(paths: list[Path]) -> Origin:
    from gearwatch_calibration.recordings.notes import is_simulated

    return "simulated" if any(map(is_simulated, paths)) else "replay"


class Playback(Source):
    def __init__(self, speed: float) -> None:
        self._speed = speed
        self.block_s = min(_LIVE_BLOCK_S * speed, _LONGEST_BLOCK_S) or _LONGEST_BLOCK_S

    @abstractmethod
    def readings(self) -> Generator[Reading, None, None]: ...

    def open(self) -> None:
        self._readings = self.readings()
        self._next: Reading | None = None
        self._due_s = 0.0
        self._started_at = time.monotonic()

    def read(self, timeout_s: float) -> Reading | None:
        if self._next is None:
            self._next = reading = next(self._readings, None)
            if reading is None:
                raise SourceEndedError
            if isinstance(reading, SampleBlock):
                self._due_s += reading.duration_s
            else:
                self._due_s = reading.offset_s
        if self._speed:
            wait_s = self._started_at + self._due_s / self._speed - time.monotonic()
            time.sleep(min(max(wait_s, 0), timeout_s))
            if wait_s > timeout_s:
                return None
        reading, self._next = self._next, None
        return reading

    def close(self) -> None:
        self._readings.close()
