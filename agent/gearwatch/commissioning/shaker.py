"""Measures a reference shaker's tone, and refuses whatever would give a wrong scale."""

import math
from dataclasses import dataclass

import numpy as np

from gearwatch.commissioning.levels import REMEDIES, defects_in
from gearwatch.commissioning.tones import Powers
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import GearwatchError
from gearwatch_models.vibration.checks import CLIPPING
from gearwatch_models.vibration.windows import SignalFormat

_FEWEST_SECONDS = 3
_MOST_OFF_FREQUENCY, _MOST_SPREAD, _MOST_DISTORTION, _MOST_NOISE = 0.02, 0.02, 0.05, 0.3
_LEAST_CLIPPED_DISTORTION = 0.002
_HARMONICS = range(2, 6)
_FIX_IT = "Fix the sensor firmly to the shaker"


@dataclass(frozen=True)
class Tone:
    column: int
    hz: float
    rms: float
    """In the samples' own unit."""
    distortion: float


def measure_tone(samples: Floats, signal: SignalFormat, expected_hz: float) -> Tone:
    """On the channel of (samples, channels) that has most of it, as one axis of three does."""
    rate_hz, second = signal.rate_hz, round(signal.rate_hz)
    if expected_hz > 0.4 * rate_hz:
        raise GearwatchError(f"{expected_hz:g} Hz is too high for a rate of {rate_hz:g} Hz")
    if (count := len(samples) // second) < _FEWEST_SECONDS:
        raise GearwatchError(f"that takes {_FEWEST_SECONDS} s of signal without a gap. Try again")
    samples, width_hz = samples[-count * second :], _MOST_OFF_FREQUENCY * expected_hz
    column = int(
        np.argmax([Powers(e, rate_hz).around(expected_hz, width_hz).sum() for e in samples.T])
    )
    channel = samples[:, column]
    defects = set(filter(None, defects_in(channel, signal)))
    if defect := min(defects - {CLIPPING}, default=None):
        raise GearwatchError(f"{defect}. {REMEDIES[defect]}")

    seconds = [Powers(each, rate_hz) for each in channel.reshape(count, second)]
    hz = Powers(channel, rate_hz).strongest_hz()
    own = np.array([each.around(hz).sum() for each in seconds])
    harmonics = sum(each.around(order * hz).sum() for each in seconds for order in _HARMONICS)
    rest = max(sum(each.total for each in seconds) - own.sum() - harmonics, 0)
    distortion, noise = (math.sqrt(each / own.sum()) for each in (harmonics, rest))
    levels = np.sqrt(own)
    # A faint, pure tone repeats its top value too, but has no harmonics.
    if CLIPPING in defects and distortion > _LEAST_CLIPPED_DISTORTION:
        raise GearwatchError(f"{CLIPPING}. {REMEDIES[CLIPPING]}")
    if noise > _MOST_NOISE:
        raise GearwatchError(
            f"no clean tone stands out of the noise. {_FIX_IT}, and switch that on"
        )
    if abs(hz - expected_hz) > width_hz:
        raise GearwatchError(
            f"the tone is at {hz:.1f} Hz, not {expected_hz:g} Hz. If that is right, give --hz"
        )
    if (spread := np.ptp(levels) / levels.mean()) > _MOST_SPREAD:
        raise GearwatchError(
            f"the level is unsteady, by {spread:.0%}. Let the shaker settle, hold it still, "
            "and turn off any automatic gain"
        )
    if distortion > _MOST_DISTORTION:
        raise GearwatchError(
            f"the tone is distorted, by {distortion:.0%}. {_FIX_IT}, and check that it is not too "
            "heavy for it and that the gain is not too high"
        )
    return Tone(column, hz, float(levels.mean()), distortion)
