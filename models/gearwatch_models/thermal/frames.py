"""A frame is float32 degrees C as (height, width), or uint8 RGB as (height, width, 3)."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.manifest import FrameKind
from gearwatch_models.thermal.opencv import opencv
from gearwatch_models.thermal.regions import Region, ambient_c

BLANK, HOLDS_NAN = "the frame is blank", "the frame holds NaN"


@dataclass(frozen=True)
class Frame:
    """What is worked out from it is kept, since the model and the indicators both ask."""

    pixels: Floats
    offset_s: float
    _ambients_c: dict[Region | None, float] = field(default_factory=dict, init=False, repr=False)

    @property
    def kind(self) -> FrameKind:
        return "celsius" if self.pixels.ndim == 2 else "colour"

    @cached_property
    def clean_pixels(self) -> Floats:
        """Real sensors have pixels, and whole rows, ten degrees off. A median takes them out."""
        if self.kind == "colour":
            return self.pixels
        cleaned: Floats = opencv().medianBlur(np.ascontiguousarray(self.pixels, np.float32), 3)
        return cleaned

    def ambient_c(self, region: Region | None) -> float:
        if region not in self._ambients_c:
            self._ambients_c[region] = ambient_c(self.clean_pixels, region)
        return self._ambients_c[region]

    def find_defect(self) -> str | None:
        """Why the frame cannot be judged; None if it can."""
        return self._defect

    @cached_property
    def _defect(self) -> str | None:
        if self.kind == "celsius" and not np.isfinite(self.pixels).all():
            return HOLDS_NAN
        row = self.pixels[0]
        if (row == row[0]).all() and (self.pixels == row).all():
            return BLANK
        return None
