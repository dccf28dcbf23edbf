"""Reads the calibration that Digiducer sensors and Modal Shop conditioners have in their names."""

import re

from gearwatch.sources.calibration import Calibration
from gearwatch_models.units import STANDARD_GRAVITY_M_S2

_NAME = re.compile(
    r"(?:333D|485B|633A|SDC0)\w\w[ _](?P<format>[123])\w{6}(?P<numbers>\d+)", re.ASCII
)
_FULL_SCALE_COUNTS = 2**23
# By format: the digits of a channel's count, and what brings that count to one g or one volt.
_FORMATS = {"1": (5, STANDARD_GRAVITY_M_S2), "2": (7, 1.0), "3": (7, 1 / 0.05)}


def calibration_in(name: str) -> Calibration | None:
    """Channels A and B. Names get cut short, so a number counts only if it has all its digits."""
    match = _NAME.search(name)
    if not match:
        return None
    width, to_unit = _FORMATS[match["format"]]
    scales = tuple(
        _FULL_SCALE_COUNTS / (int(digits) * to_unit)
        if len(digits) == width and int(digits)
        else None
        for digits in (match["numbers"][:width], match["numbers"][width : 2 * width])
    )
    return Calibration("g" if match["format"] == "1" else "V", scales) if any(scales) else None
