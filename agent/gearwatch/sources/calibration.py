"""A device's own scale. Drivers use it too, so it needs no NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Calibration:
    """What a device says that a sample value of 1 is."""

    unit: Literal["g", "V"]
    scales: tuple[float | None, ...]
    """One for each channel; None where it is not known."""

    def of_columns(self, columns: Sequence[int]) -> "Calibration":
        known = dict(enumerate(self.scales))
        return Calibration(self.unit, tuple(known.get(column) for column in columns))
