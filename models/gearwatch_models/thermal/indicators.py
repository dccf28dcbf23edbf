"""Temperatures of named regions. None of it needs a model."""

import math
from typing import Any

from gearwatch_models.errors import InputError
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.thermal.regions import Box, Region
from gearwatch_models.thermal.warm_up import Trend
from gearwatch_models.verdict import Indicators

_RATE_SPAN_S = 60.0


class ThermalMeter:
    def __init__(self, regions: dict[str, Box], ambient: Region | None) -> None:
        self._regions, self._ambient = regions, ambient
        self._trends = {name: Trend(_RATE_SPAN_S) for name in regions}

    def measure(self, frame: Frame) -> Indicators:
        if frame.kind != "celsius":
            if self._regions:
                raise InputError("`regions` need temperatures, but the frames are 8-bit pictures")
            return Indicators(
                frame.offset_s, {"unit": "raw", "mean": _rounded(frame.pixels.mean())}
            )
        celsius = frame.clean_pixels
        room_c = frame.ambient_c(self._ambient)
        values: dict[str, Any] = {
            "unit": "C",
            "mean": _rounded(celsius.mean()),
            "max": _rounded(celsius.max()),
            "ambient": _rounded(room_c),
            "regions": {name: self._measure(name, frame, room_c) for name in self._regions},
        }
        return Indicators(frame.offset_s, values)

    def _measure(self, name: str, frame: Frame, room_c: float) -> dict[str, float | None]:
        part, trend = self._regions[name].of(frame.clean_pixels), self._trends[name]
        mean_c = float(part.mean())
        trend.add(frame.offset_s, mean_c - room_c)
        rate, doubt = trend.rate()
        has_rate = trend.watched_s >= _RATE_SPAN_S / 2 and math.isfinite(doubt)
        return {
            "mean_c": _rounded(mean_c),
            "max_c": _rounded(part.max()),
            "rise_c": _rounded(mean_c - room_c),
            "rate_c_per_min": _rounded(rate) if has_rate else None,
        }


def _rounded(value: Any) -> float:
    return round(float(value), 2)
