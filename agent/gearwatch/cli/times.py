"""Lengths of time and moments, as people type them."""

import re
import time
from datetime import datetime

from gearwatch_models.errors import InputError

_UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?) ?(min|[smhd]) ?"


def duration_s(text: str) -> float:
    if not re.fullmatch(f"({_PART})+", text.strip().lower()):
        raise InputError(f"`{text}` is no length of time. Give it a unit: 90s, 30m, 1h30m or 2d")
    return sum(float(count) * _UNITS_S[unit] for count, unit in re.findall(_PART, text.lower()))


def moment(text: str) -> float:
    """Unix time, from a date and time or from how long ago it was."""
    try:
        # Without a zone it is local time. Python 3.10 does not read the Z.
        return datetime.fromisoformat(re.sub("[zZ]$", "+00:00", text.strip())).timestamp()
    except (ValueError, OverflowError):
        pass
    try:
        return time.time() - duration_s(text)
    except InputError:
        raise InputError(
            f"`{text}` is no time. Give one like 2027-01-02T18:00, or how long ago, like 8h"
        ) from None


def local_text(utc_text: str) -> str:
    local = datetime.fromtimestamp(moment(utc_text)).astimezone()
    return local.strftime("%Y-%m-%d %H:%M:%S %Z")
