"""Finds samples that say more about the sensor than about the machine."""

import math
from operator import eq

import numpy as np

from gearwatch_models.arrays import Floats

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
    return find_defects(samples, [(0, samples.shape[1])], full_scale)[0]


def find_defects(
    samples: Floats, spans: list[tuple[int, int]], full_scale: float | None
) -> list[str | None]:
    """The same for windows that start and stop at these samples. The last stops with them."""
    edges: list[int] = []
    for start, stop in spans:
        step = (stop - start) // _PARTS
        edges += [start + part * step for part in range(_PARTS)] + [stop]
    starts = np.array(edges[:-1])
    defects: list[str | None] = [None] * len(spans)
    for channel in samples:  # one at a time, or `reduceat` would keep the interpreter's lock
        highs = np.maximum.reduceat(channel, starts).tolist()
        lows = np.minimum.reduceat(channel, starts).tolist()
        for index, (start, stop) in enumerate(spans):
            parts = slice(first := index * (_PARTS + 1), first + _PARTS)
            defects[index] = defects[index] or _defect(
                channel[start:stop], highs[parts], lows[parts], full_scale
            )
    return defects


def _defect(
    channel: Floats, highs: list[float], lows: list[float], full_scale: float | None
) -> str | None:
    """The extremes are those of the window's parts."""
    high, low = max(highs), min(lows)
    peak = max(high, -low)
    if math.isnan(sum(highs)) or peak > MAX_VALUE:
        return NOT_A_NUMBER
    rail = math.inf if full_scale is None else _NEAR_FULL_SCALE * full_scale
    if peak >= rail and (np.abs(channel) >= rail).mean() > _MAX_CLIPPED_SHARE:
        return CLIPPING
    if any(map(eq, highs, lows)):
        return FLAT
    for extremes, extreme in ((highs, high), (lows, low)):
        if extremes.count(extreme) > 2 and _is_cut_off_at(extreme, channel):
            return CLIPPING
    return None


def _is_cut_off_at(level: float, channel: Floats) -> bool:
    """Clipping before the converter, or in a float file, shows as one extreme that keeps coming.

    So does a faint signal on a few steps of a converter, and that is not clipping.
    """
    return bool(
        (channel == level).mean() > _MAX_REPEATED_SHARE and len(np.unique(channel)) > _FEW_STEPS
    )
