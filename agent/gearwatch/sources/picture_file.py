"""Recorded frames as a source. The readers are loaded only if it is used."""

from collections.abc import Generator
from functools import partial
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from gearwatch.config.section import ExistingPath, Section
from gearwatch.config.sources import (
    LIKE_AN_ADDRESS,
    CountOffset,
    CountScale,
    FrameRate,
    Loop,
    Speed,
)
from gearwatch.sources.base import Reading
from gearwatch.sources.playback import Playback, origin_of
from gearwatch_models.thermal.cameras import RadiometricFormat, check_scale
from gearwatch_models.thermal.frames import Frame


class PictureFileConfig(Section):
    """A video, a NumPy stack, or a folder of frames played in the order of their names."""

    type: Literal["file"]
    path: ExistingPath = Field(description="The file or folder.")
    format: RadiometricFormat | None = Field(
        default=None,
        description="The camera whose counts a 16-bit file holds: `lepton`, `tc001` or `y16`.",
    )
    scale_c: CountScale = None
    offset_c: CountOffset = None
    rate_hz: FrameRate | None = Field(
        default=None,
        description="Frames analysed each second. By default all of a video's, or 1 image.",
    )
    speed: Speed = 1
    loop: Loop = False

    @field_validator("path", mode="before")
    @classmethod
    def _is_no_address(cls, path: Any) -> Any:
        if isinstance(path, str) and LIKE_AN_ADDRESS.search(path):
            raise ValueError("this is an address. For a stream, use `type: camera` and `device`")
        return path

    @model_validator(mode="after")
    def _keys_agree(self) -> "PictureFileConfig":
        check_scale(self.format, self.scale_c, self.offset_c)
        return self

    def make_source(self) -> "PictureFileSource":
        return PictureFileSource(self)


class PictureFileSource(Playback):
    def __init__(self, config: PictureFileConfig) -> None:
        from gearwatch_calibration.recordings import pictures

        super().__init__(config.speed)
        path, self._loop = config.path, config.loop
        options = pictures.PictureOptions(config.format, config.scale_c, config.offset_c)
        self._frames = partial(pictures.thermal_frames, path, config.rate_hz, options=options)
        self._usual_step_s = 1 / (config.rate_hz or pictures.DEFAULT_FRAME_RATE_HZ)
        self.origin = origin_of(pictures.images_in(path) if path.is_dir() else [path])
        next(self._frames())  # a bad file is reported before anything is published

    def readings(self) -> Generator[Reading, None, None]:
        start_s = 0.0
        while True:
            last_s, step_s = 0.0, self._usual_step_s
            for frame in self._frames():
                last_s, step_s = frame.offset_s, frame.offset_s - last_s or step_s
                yield Frame(frame.pixels, start_s + frame.offset_s)
            if not self._loop:
                return
            start_s += last_s + step_s
