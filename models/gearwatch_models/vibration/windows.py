"""Cuts a stream into checked windows at the model's rate, whatever blocks it arrives in."""

import math
from dataclasses import dataclass

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.vibration.checks import find_defects
from gearwatch_models.vibration.resampling import Resampler


@dataclass(frozen=True, slots=True)
class SignalFormat:
    rate_hz: float
    channel_count: int
    full_scale: float | None = None
    """The sample value at which the converter clips, if known."""
    scale_g: float | None = None
    """Acceleration at a sample value of 1, if known."""


@dataclass(frozen=True, slots=True)
class Window:
    samples: Floats
    """(channels, samples). A view that stays valid and must not be written to."""
    end_s: float
    defect: str | None


class _Tape:
    """The recent part of a stream, addressed by sample count from its start."""

    def __init__(self, channel_count: int) -> None:
        self._pieces = [np.empty((channel_count, 0), np.float32)]
        self._start = 0
        self.end = 0

    def append(self, samples: Floats) -> None:
        self._pieces.append(samples.T)
        self.end += len(samples)

    def cut(self, stop: int, next_start: int) -> Floats:
        """From the start that the last call named."""
        if len(self._pieces) > 1:
            joined = np.empty((len(self._pieces[0]), self.end - self._start), np.float32)
            self._pieces = [np.concatenate(self._pieces, axis=1, out=joined)]
        held, start = self._pieces[0], self._start
        self._pieces[0], self._start = held[:, next_start - start :], next_start
        return held[:, : stop - start]


class Windower:
    def __init__(self, signal: SignalFormat, rate_hz: float, window: int, hop: int) -> None:
        self._signal = signal
        self._rate_hz, self._window, self._hop = rate_hz, window, hop
        self._resampler = Resampler(signal.rate_hz, rate_hz, signal.channel_count)
        self._captured = _Tape(signal.channel_count)
        self._is_resampled = signal.rate_hz != rate_hz
        self._resampled = _Tape(signal.channel_count) if self._is_resampled else self._captured
        self._next_start = 0

    def push(self, samples: Floats) -> list[Window]:
        """Takes float32 (samples, channels), which the caller must not change afterwards."""
        self._captured.append(samples)
        if self._is_resampled:
            self._resampled.append(self._resampler.push(samples))
        return self._complete_windows()

    def samples_until_due(self) -> int:
        """No fewer can complete a window. The resampler's delay may call for more."""
        end = (self._next_start + self._window) * self._signal.rate_hz / self._rate_hz
        return max(math.floor(end) - self._captured.end, 1)

    def finish(self) -> list[Window]:
        """The windows that the resampler still held at the end of a recording."""
        nothing = np.empty((0, self._signal.channel_count), np.float32)
        self._resampled.append(self._resampler.push(nothing, last=True))
        return self._complete_windows()

    def _complete_windows(self) -> list[Window]:
        length, ratio = self._window, self._signal.rate_hz / self._rate_hz
        first = self._next_start
        starts = range(first, self._resampled.end - length + 1, self._hop)
        if not starts:
            return []
        self._next_start = starts[-1] + self._hop
        origin = int(first * ratio)
        spans = [(int(at * ratio) - origin, int((at + length) * ratio) - origin) for at in starts]
        samples = captured = self._resampled.cut(starts[-1] + length, self._next_start)
        if self._is_resampled:
            captured = self._captured.cut(origin + spans[-1][1], int(self._next_start * ratio))
        defects = find_defects(captured, spans, self._signal.full_scale)
        return [
            Window(samples[:, at - first : at - first + length], (at + length) / self._rate_hz, why)
            for at, why in zip(starts, defects, strict=True)
        ]
