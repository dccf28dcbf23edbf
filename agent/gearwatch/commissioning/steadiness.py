"""Whether one speed describes a whole recording."""

import math
from statistics import fmean

import numpy as np

_STEADY_SHARE = 0.07
_DRIFT_SHARE = 0.06  # what the widest steady ramp leaves between its outer quarters
# Noise spans this many times its usual jolt. Anything wider is the shaft's own doing.
_JOLTS_PER_SPAN, _WIDEST_NOISE_SHARE = 3.5, 0.15
_FEWEST_JOLTS = 2


def is_steady(speeds_rpm: list[float]) -> bool:
    """A reading's noise is allowed for: it jolts to and fro, where a ramp or step goes one way."""
    low, middle, high = np.percentile(speeds_rpm, (5, 50, 95)).tolist()
    steps = np.diff(speeds_rpm)
    steps = steps[steps != 0]  # a speed that is told stands until the next
    jolts = np.abs(steps[1:][steps[1:] * steps[:-1] < 0])
    noise_rpm = _JOLTS_PER_SPAN * float(np.median(jolts)) if len(jolts) >= _FEWEST_JOLTS else 0
    allowed_rpm = min(math.hypot(_STEADY_SHARE * middle, noise_rpm), _WIDEST_NOISE_SHARE * middle)
    return high - low <= allowed_rpm and _drift_rpm(speeds_rpm) <= _DRIFT_SHARE * middle


def _drift_rpm(speeds_rpm: list[float]) -> float:
    """Between the means of the first and last quarters, which the noise hardly moves."""
    count = math.ceil(len(speeds_rpm) / 4)
    return abs(fmean(speeds_rpm[-count:]) - fmean(speeds_rpm[:count]))
