"""Brings a stream to the model's rate without aliasing."""

import os

import numpy as np
import soxr

from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError
from gearwatch_models.vibration.checks import MAX_VALUE

# Models listen up to 0.4 of their rate, and a converter's filter passes about 0.45 of its own.
_LOWEST_RATE_SHARE = 0.9

# libsoxr holds samples back until a whole transform is due. This has it use the shortest that fits
# the same filter, which halves the delay. Its Python binding has no argument for that.
os.environ.setdefault("SOXR_LARGE_DFT_SIZE", "8")


def require_enough_bandwidth(rate_hz: float, model_rate_hz: float) -> None:
    if rate_hz < _LOWEST_RATE_SHARE * model_rate_hz:
        raise InputError(
            f"{rate_hz:g} Hz is too slow for a {model_rate_hz:g} Hz model. Record at "
            f"{model_rate_hz:g} Hz or more, or train with --model-rate {rate_hz:g}."
        )


class Resampler:
    """Output sample n belongs to time n / rate: the filter delays it, but does not shift it."""

    def __init__(self, from_hz: float, to_hz: float, channel_count: int) -> None:
        require_enough_bandwidth(from_hz, to_hz)
        self._stream = None
        if from_hz != to_hz:
            self._stream = soxr.ResampleStream(from_hz, to_hz, channel_count, quality="HQ")

    def push(self, samples: Floats, *, last: bool = False) -> Floats:
        """Takes and gives float32 (samples, channels)."""
        if self._stream is None:
            return samples
        if not -MAX_VALUE <= samples.min(initial=0) <= samples.max(initial=0) <= MAX_VALUE:
            # The filter would smear NaN or an absurd value over windows that the checks find clean.
            samples = np.where(np.abs(samples) <= MAX_VALUE, samples, np.float32(0))
        resampled: Floats = self._stream.resample_chunk(np.ascontiguousarray(samples), last=last)
        return resampled
