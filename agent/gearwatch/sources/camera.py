"""A camera as a source."""

import re
from typing import ClassVar, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from gearwatch.config.section import Section, config_folder
from gearwatch.config.sources import LIKE_AN_ADDRESS, CountOffset, CountScale, FrameRate
from gearwatch.sources.driven import DrivenSource
from gearwatch.sources.drivers.frame_picker import LOST_AFTER_S
from gearwatch_models.arrays import Floats
from gearwatch_models.thermal.cameras import RadiometricFormat, check_scale
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.thermal.opencv import opencv

# A dead camera is reported soon. From then on, a slow one may have the time that it needs.
_FIRST_OPENING_S, _LATER_OPENING_S = 3, 10


class CameraConfig(Section):
    """A USB camera or a network stream, through OpenCV."""

    has_a_driver: ClassVar[bool] = True

    type: Literal["camera"]
    device: str = Field(
        min_length=1,
        repr=False,
        description="A path under /dev/v4l/by-id, a camera's number, or a URL.",
    )
    format: Literal["colour", RadiometricFormat] = Field(
        default="colour",
        description="`colour` is 8-bit video, grey included. The others give "
        "[temperatures](thermal.md#cameras); `tc001` is also the P2 Pro.",
    )
    scale_c: CountScale = None
    offset_c: CountOffset = None
    width_px: int | None = Field(
        default=None,
        ge=1,
        le=8192,
        description="With `height_px`, the size to ask a USB camera for.",
    )
    height_px: int | None = Field(default=None, ge=1, le=8192, description="See `width_px`.")
    rate_hz: FrameRate = 1

    @field_validator("device")
    @classmethod
    def _path_beside_the_file(cls, device: str, info: ValidationInfo) -> str:
        if device.isdecimal() or re.match(r"\w+://", device):
            return device
        if LIKE_AN_ADDRESS.search(device):
            raise ValueError("an address must begin like rtsp:// or http://")
        return str(config_folder(info) / device)

    @model_validator(mode="after")
    def _keys_agree(self) -> "CameraConfig":
        check_scale(self.format, self.scale_c, self.offset_c)
        if (self.width_px is None) != (self.height_px is None):
            raise ValueError("give both width_px and height_px, or neither")
        if self.width_px and "://" in self.device:
            raise ValueError("a network stream's size is set in the camera, not with width_px")
        return self

    def make_source(self) -> "CameraSource":
        return CameraSource(self)


class CameraSource(DrivenSource):
    """The driver tells frozen from silent. The limit here is for a driver that hangs as a whole."""

    def __init__(self, config: CameraConfig) -> None:
        opencv()  # a missing library is reported before anything is published
        super().__init__(
            "camera",
            device=config.device,
            camera_format=config.format,
            rate_hz=config.rate_hz,
            scale_c=config.scale_c,
            offset_c=config.offset_c,
            shape=(config.height_px, config.width_px) if config.width_px else None,
        )
        self.lost_after_s = 1 / config.rate_hz + LOST_AFTER_S + 1
        self._timeout_s = _FIRST_OPENING_S

    def open(self) -> None:
        self._settings["timeout_s"] = self._timeout_s
        self.device_start_s = 2 * self._timeout_s
        self._timeout_s = _LATER_OPENING_S
        super().open()

    def convert(self, captured: tuple[Floats, float]) -> Frame:
        return Frame(*captured)
