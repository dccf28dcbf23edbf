"""Amplitude spectra, and how lines are read from them."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from gearwatch_models.arrays import Floats, Integers

HANN_BANDWIDTH = 1.5
"""In bins. The squares of a spectrum's bins sum to this times the squared amplitudes."""
TINY = 1e-30
_LOBE = np.arange(-2, 3)
_FLOOR_BINS = 48
# The floor is read at the lower third, so that a dense comb of lines does not lift it, and is
# scaled to the median of Rayleigh noise.
_THIRD_TO_MEDIAN = 1.3
_FAST_SIZES = sorted(2**a * 3**b * 5**c for a in range(1, 28) for b in range(6) for c in range(4))


def fast_size_from(length: int) -> int:
    """The next length that transforms quickly."""
    return int(_FAST_SIZES[bisect_left(_FAST_SIZES, length)])


def fast_size_within(length: int) -> int:
    return int(_FAST_SIZES[bisect_left(_FAST_SIZES, length + 1) - 1])


def decibels(ratio: Floats | float) -> Floats:
    """Of amplitudes."""
    level_db: Floats = 20 * np.log10(np.asarray(ratio) + TINY)
    return level_db


@dataclass(frozen=True)
class Spectrum:
    phasors: Floats
    """Complex (..., bins) from 0 Hz, scaled so that a sine on a bin reads its amplitude."""
    step_hz: float

    @staticmethod
    def of(series: Floats, rate_hz: float, top_hz: float) -> "Spectrum":
        """Of as much of the end of (..., samples) as transforms quickly, under a Hann window."""
        size = fast_size_within(series.shape[-1])
        recent = series[..., -size:]
        centred = recent - recent.mean(axis=-1, keepdims=True, dtype=np.float64)
        centred *= _hann(size)
        step_hz = rate_hz / size
        return Spectrum(np.fft.rfft(centred)[..., : int(top_hz / step_hz) + 1], step_hz)

    @cached_property
    def amplitudes(self) -> Floats:
        amplitudes: Floats = np.abs(self.phasors)
        return amplitudes

    @property
    def top_hz(self) -> float:
        return float(self.phasors.shape[-1] - 1) * self.step_hz

    @cached_property
    def floors(self) -> Floats:
        """The typical amplitude between the lines, for every bin."""
        *rows, count = self.amplitudes.shape
        width = min(_FLOOR_BINS, count)
        whole = count // width
        blocks = self.amplitudes[..., : whole * width].reshape(*rows, whole, width)
        levels = np.sort(blocks.astype(np.float32))[..., width // 3] * _THIRD_TO_MEDIAN + TINY
        # One block alone may come out low by chance, and its noise would pass for lines.
        levels[..., 1:-1] = np.maximum(
            levels[..., 1:-1], np.sqrt(levels[..., :-2] * levels[..., 2:])
        )
        repeats = np.full(whole, width)
        repeats[-1] += count % width
        return np.repeat(levels, repeats, axis=-1)

    @cached_property
    def heights(self) -> Floats:
        """Each bin over its floor."""
        heights: Floats = self.amplitudes / self.floors
        return heights

    def bins(self, frequencies_hz: Floats) -> Integers:
        nearest = (frequencies_hz / self.step_hz + 0.5).astype(int)
        bins: Integers = np.minimum(nearest, self.phasors.shape[-1] - 1)
        return bins

    def strongest_near(self, frequencies_hz: Floats, share: Floats | float) -> Integers:
        """For each row and frequency, the highest bin within that share of it, or within one."""
        reaches = np.maximum(frequencies_hz * share / self.step_hz, 1).astype(int)[:, None]
        steps = np.arange(-reaches.max(initial=1), reaches.max(initial=1) + 1)
        near = self._inside(self.bins(frequencies_hz)[:, None] + np.clip(steps, -reaches, reaches))
        found: Integers = near[np.arange(len(near)), self.amplitudes[..., near].argmax(axis=-1)]
        return found

    def lines_at(self, bins: Integers) -> Floats:
        """The amplitude of the sine whose peak is in each bin, wherever in the bin it lies."""
        lobes = self._inside(bins[..., None] + _LOBE)
        around = np.take_along_axis(self.amplitudes[..., None, :], lobes, axis=-1)
        amplitudes: Floats = np.sqrt((around * around).sum(axis=-1) / HANN_BANDWIDTH)
        return amplitudes

    def _inside(self, bins: Integers) -> Integers:
        inside: Integers = np.minimum(np.maximum(bins, 0), self.phasors.shape[-1] - 1)
        return inside


@dataclass(frozen=True)
class LogGrid:
    """Frequencies that are each `ratio` times the one before."""

    first_hz: float
    ratio: float
    count: int

    @property
    def frequencies_hz(self) -> Floats:
        return _powers(self)

    def cells(self, frequencies_hz: Floats) -> Integers:
        steps = np.log(frequencies_hz / self.first_hz) / np.log(self.ratio)
        cells: Integers = np.rint(steps).astype(int)
        return cells

    def values_at(self, values: Floats, frequencies_hz: Floats) -> Floats:
        """Of (..., cells), in the nearest cells."""
        cells = self.cells(np.maximum(frequencies_hz, self.first_hz))
        return values.take(cells, axis=-1, mode="clip")

    def peaks(self, values: Floats, step_hz: float) -> Floats:
        """The highest of (..., bins) between each frequency and the next; NaN past the last bin."""
        starts = _starts(self, step_hz)
        starts = starts[: np.searchsorted(starts, values.shape[-1])]
        peaks = np.full((*values.shape[:-1], self.count), np.nan)
        peaks[..., : max(len(starts) - 1, 0)] = np.maximum.reduceat(values, starts, axis=-1)[
            ..., :-1
        ]
        return peaks


@cache
def _powers(grid: LogGrid) -> Floats:
    frequencies_hz: Floats = grid.first_hz * grid.ratio ** np.arange(grid.count)
    return frequencies_hz


@lru_cache(maxsize=32)
def _starts(grid: LogGrid, step_hz: float) -> Integers:
    starts: Integers = np.rint(grid.frequencies_hz / step_hz).astype(int)
    return starts


@lru_cache(maxsize=24)
def _hann(size: int) -> Floats:
    window: Floats = (1 - np.cos(2 * np.pi * np.arange(size) / size)) * (2 / size)
    return window
