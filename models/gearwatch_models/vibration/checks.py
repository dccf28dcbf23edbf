"""Finds samples that say more about the sensor than about the machine."""

import math
from functools import lru_cache
from itertools import chain
from operator import eq

import numpy as np

from gearwatch_models.arrays import Floats, Integers

CLIPPING, FLAT = "the signal is clipping", "the signal is flat"
NOT_A_NUMBER = "the samples hold NaN or absurd values"

# A window is checked in parts, so that a sensor that dies inside one is caught at once.
_PARTS = 8
_NEAR_FULL_SCALE = 0.999
_MAX_CLIPPED_SHARE = 0.005
_MAX_REPEATED_SHARE, _FEW_STEPS = 0.015, 64
MAX_VALUE = 1e12  # far beyond any unit in use, and its square still fits in float32


def find_defect(samples: Floats, full_scale: float | None) -> str | None:
    """Why one window, (channels, samples) as captured, cannot be judged; None if it can."""
    starts = _part_starts(samples.shape[1])
    highs = np.maximum.reduceat(samples, starts, axis=1).tolist()
    lows = np.minimum.reduceat(samples, starts, axis=1).tolist()
    peak = max(max(map(max, highs)), -min(map(min, lows)))
    if math.isnan(sum(map(sum, highs))) or peak > MAX_VALUE:
        return NOT_A_NUMBER
    if full_scale is not None and peak >= (rail := _NEAR_FULL_SCALE * full_scale):
        clipped_shares = (np.abs(samples) >= rail).mean(axis=1)
        if clipped_shares.max() > _MAX_CLIPPED_SHARE:
            return CLIPPING
    if any(map(eq, chain(*highs), chain(*lows))):
        return FLAT
    for row, (part_highs, part_lows) in enumerate(zip(highs, lows, strict=True)):
        for extremes, extreme in ((part_highs, max(part_highs)), (part_lows, min(part_lows))):
            if extremes.count(extreme) > 2 and _is_cut_off_at(extreme, samples[row]):
                return CLIPPING
    return None


@lru_cache(maxsize=64)
def _part_starts(length: int) -> Integers:
    return np.arange(_PARTS) * (length // _PARTS)


def _is_cut_off_at(level: float, channel: Floats) -> bool:
    """Clipping before the converter, or in a float file, shows as one extreme that keeps coming.

    So does a faint signal on a few steps of a converter, and that is not clipping.
    """
    return bool(
        (channel == level).mean() > _MAX_REPEATED_SHARE and len(np.unique(channel)) > _FEW_STEPS
    )
