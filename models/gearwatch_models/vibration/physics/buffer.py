"""The last ten sound seconds of a stream. Nothing is worked out until asked for, and then once."""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.vibration.indicators import Statistics, statistics_of
from gearwatch_models.vibration.physics.spectrum import TINY, Spectrum, fast_size_from
from gearwatch_models.vibration.windows import SignalFormat, Windower

LONGEST_SPAN_S = 10
# Where an impact rings depends on the housing, so each of several bands gets an envelope.
ENVELOPE_BANDS_HZ = ((250, 1000), (1000, 2500), (2500, 6000), (6000, 15_000))
ENVELOPE_TOP_HZ, LINES_TOP_HZ = 1000, 5000
USABLE_SHARE = 0.45
"""Of a sample rate. Above lies the roll-off of the converter's filter."""
SILENT_SHARE = 1e-3
"""A band this far under the whole signal holds only what filters let through."""

# A filter whose edges are this soft has stopped ringing after this long.
_EDGE_HZ, _SETTLING_S = 100, 0.04


@dataclass(frozen=True)
class _Filters:
    """Overlap-save filters that give a second's waveform and envelopes at lower rates."""

    rate_hz: float
    waveform_step: int
    envelope_step: int
    settling: int
    size: int
    fade: Floats
    low_pass: Floats
    bands: list[tuple[slice, Floats]]

    def waveform(self, transform: Floats) -> Floats:
        passed = transform[:, : len(self.low_pass)] * self.low_pass
        return np.fft.irfft(passed, self.size // self.waveform_step) / self.waveform_step

    def squared_envelopes(self, transform: Floats) -> Floats:
        count = self.size // self.envelope_step
        spare = math.ceil(ENVELOPE_TOP_HZ * self.size / self.rate_hz)
        envelopes = np.empty((len(transform), len(self.bands), count))
        for index, (bins, gains) in enumerate(self.bands):
            # Long enough that squaring folds nothing back into the envelope spectrum.
            length = max(count, fast_size_from(len(gains) + spare))
            analytic = np.fft.ifft(transform[:, bins] * gains, length)
            squared = analytic.real**2 + analytic.imag**2
            if length > count:
                squared = np.fft.irfft(np.fft.rfft(squared), count) * (count / length)
            envelopes[:, index] = squared * (2 * length / self.size) ** 2
        return envelopes


def covered_bands_hz(rate_hz: float) -> list[tuple[float, float]]:
    """The envelope bands as far as this rate has them. They are the first few, or none."""
    top_hz = USABLE_SHARE * rate_hz
    return [(low, min(high, top_hz)) for low, high in ENVELOPE_BANDS_HZ if top_hz > 1.3 * low]


@lru_cache(maxsize=16)
def _filters(rate_hz: float) -> _Filters:
    def step_keeping(top_hz: float) -> int:
        return 1 << max(int(USABLE_SHARE * rate_hz / top_hz).bit_length() - 1, 0)

    def gains(low_hz: float, high_hz: float) -> tuple[slice, Floats]:
        hz = np.arange(size // 2 + 1) * rate_hz / size
        shape = np.sin(np.pi / 2 * np.clip(np.minimum(hz - low_hz, high_hz - hz) / _EDGE_HZ, 0, 1))
        passed = np.flatnonzero(shape)
        bins = slice(passed[0], passed[-1] + 1)
        return bins, shape[bins] ** 2

    step, waveform_step = step_keeping(ENVELOPE_TOP_HZ), step_keeping(LINES_TOP_HZ)
    settling = math.ceil(_SETTLING_S * rate_hz / step) * step
    size = fast_size_from(math.ceil((round(rate_hz) + 2 * settling) / step) + 1) * step
    _, low_pass = gains(-_EDGE_HZ, rate_hz / waveform_step / 2)
    half = _EDGE_HZ / 2
    bands = [gains(low - half, high + half) for low, high in covered_bands_hz(rate_hz)]
    fade = np.sin(np.linspace(0, np.pi / 2, settling // 3 + 1)) ** 2
    return _Filters(rate_hz, waveform_step, step, settling, size, fade, low_pass, bands)


def whole_seconds(signal: SignalFormat) -> Windower:
    second = round(signal.rate_hz)
    return Windower(signal, signal.rate_hz, window=second, hop=second)


class Second:
    """Its waveform and envelopes lag it by the filters' settling, and join the last second's."""

    def __init__(self, samples: Floats, rate_hz: float, before: "Second | None") -> None:
        self.samples, self.rate_hz = samples, rate_hz
        self.filters = _filters(rate_hz)
        self._overlap = before.tail() if before else samples[:, :0]
        # The lower rates need frames that start and stop at whole steps.
        self._length = self._overlap.shape[1] + samples.shape[1]
        self._length -= self._length % self.filters.envelope_step

    def tail(self) -> Floats:
        start = self._length - 2 * self.filters.settling - self._overlap.shape[1]
        return self.samples[:, start:].copy()

    @cached_property
    def statistics(self) -> Statistics:
        return statistics_of(self.samples)

    @cached_property
    def spectrum(self) -> Spectrum:
        """At the source's rate."""
        return Spectrum.of(self.samples, self.rate_hz, USABLE_SHARE * self.rate_hz)

    @cached_property
    def waveform(self) -> Floats:
        """(channels, samples)"""
        step = self.filters.waveform_step
        if step == 1:
            return self.samples
        return self._settled(self.filters.waveform(self._transform) + self._offsets, step)

    @cached_property
    def squared_envelopes(self) -> Floats:
        """(channels, bands, samples)"""
        envelopes = self.filters.squared_envelopes(self._transform)
        return self._settled(envelopes, self.filters.envelope_step)

    def release(self) -> None:
        """Frees the working arrays of a second that is no longer the newest."""
        for name in ("_transform", "spectrum"):
            self.__dict__.pop(name, None)

    @cached_property
    def _offsets(self) -> Floats:
        offsets: Floats = self.samples.mean(axis=1, keepdims=True).astype(np.float64)
        return offsets

    @cached_property
    def _transform(self) -> Floats:
        frame = np.concatenate((self._overlap, self.samples), axis=1, dtype=np.float64)
        frame -= self._offsets
        # An abrupt end would click in bands that are far quieter than the rest.
        fade = self.filters.fade
        frame[:, : len(fade)] *= fade
        frame[:, -len(fade) :] *= fade[::-1]
        return np.fft.rfft(frame, self.filters.size)

    def _settled(self, series: Floats, step: int) -> Floats:
        settling = self.filters.settling
        return series[..., settling // step : (self._length - settling) // step].astype(np.float32)


class Stretch:
    """Some unbroken seconds, in the samples' own unit."""

    def __init__(self, seconds: list[Second]) -> None:
        self.seconds, self.newest = seconds, seconds[-1]
        self.rate_hz = self.newest.rate_hz

    @cached_property
    def spectrum(self) -> Spectrum:
        """(channels, bins), as far up as lines are named."""
        rate_hz = self.rate_hz / self.newest.filters.waveform_step
        waveform = np.concatenate([second.waveform for second in self.seconds], axis=-1)
        return Spectrum.of(waveform, rate_hz, min(LINES_TOP_HZ, USABLE_SHARE * self.rate_hz))

    @cached_property
    def envelope(self) -> Spectrum:
        """(channels, bands, bins) of the squared envelope over twice the envelope's RMS.

        So a carrier whose amplitude swings a little gives a line as high as that swing.
        """
        rate_hz = self.rate_hz / self.newest.filters.envelope_step
        squared = np.concatenate([second.squared_envelopes for second in self.seconds], axis=-1)
        band_rms = np.sqrt(np.abs(squared.mean(axis=-1, keepdims=True)))
        is_heard = band_rms > SILENT_SHARE * self.newest.statistics.rms[:, None, None]
        squared *= is_heard / (2 * band_rms + TINY)
        return Spectrum.of(squared, rate_hz, min(ENVELOPE_TOP_HZ, USABLE_SHARE * rate_hz))

    def full_spectrum(self) -> Spectrum:
        samples = np.concatenate([second.samples for second in self.seconds], axis=-1)
        return Spectrum.of(samples, self.rate_hz, USABLE_SHARE * self.rate_hz)

    def overview(self) -> Spectrum:
        """As wide as the full spectrum, and far cheaper. At a high rate it resolves only 1 Hz."""
        if USABLE_SHARE * self.rate_hz <= LINES_TOP_HZ:
            return self.spectrum
        power = np.zeros(self.newest.spectrum.phasors.shape)
        for second in self.seconds:
            power += second.spectrum.amplitudes**2
            if second is not self.newest:
                second.release()
        return Spectrum(np.sqrt(power / len(self.seconds)), self.newest.spectrum.step_hz)


class LongBuffer:
    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self.seconds: deque[Second] = deque(maxlen=LONGEST_SPAN_S)
        self._stretches: dict[int, Stretch] = {}

    def append(self, samples: Floats) -> None:
        """Takes a sound second, as (channels, samples)."""
        for second in self.seconds:
            second.release()
        before = self.seconds[-1] if self.seconds else None
        # A copy, since a view would keep the whole block that it came in.
        self.seconds.append(Second(samples.copy(), self._rate_hz, before))
        self._stretches = {}

    def keep_only(self, span_s: int) -> None:
        while len(self.seconds) > span_s:
            self.seconds.popleft()
        self._stretches = {span: each for span, each in self._stretches.items() if span <= span_s}

    def last(self, span_s: int) -> Stretch:
        span_s = min(span_s, len(self.seconds))
        if span_s not in self._stretches:
            self._stretches[span_s] = Stretch(list(self.seconds)[-span_s:])
        return self._stretches[span_s]
