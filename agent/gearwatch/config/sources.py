"""What the `source` sections have in common. Each one is beside its source, in `sources`."""

import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from gearwatch.config.section import Section

MAX_CHANNELS = 256
NEEDS_FULL_SCALE = (
    "`sensitivity_mv_g` needs `full_scale_v`: the input's peak volts at full scale, "
    "or 1 if the samples are volts"
)


def _each_once(channels: tuple[int, ...]) -> tuple[int, ...]:
    if not channels or len(set(channels)) < len(channels):
        raise ValueError("list one channel or more, each once, such as [1] or [2, 3]")
    return channels


Inputs = Annotated[
    tuple[Annotated[int, Field(ge=1, le=MAX_CHANNELS)], ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]
Channels = Annotated[Inputs, AfterValidator(_each_once)]
Speed = Annotated[
    float,
    Field(ge=0, le=1e6, description="Times real time. 0 is as fast as verdicts can be delivered."),
]
Loop = Annotated[bool, Field(description="Start again at the end.")]
FrameRate = Annotated[float, Field(ge=0.01, le=60, description="Frames analysed each second.")]
CountScale = Annotated[
    float | None, Field(gt=0, description="For `y16`: degrees C for each count, such as 0.01.")
]
CountOffset = Annotated[
    float | None, Field(description="For `y16`: degrees C at a count of 0, such as -273.15.")
]
# A URL, even a mistyped one. It may hold a password, so no message may quote it.
LIKE_AN_ADDRESS = re.compile(r"://|^\w+:/|:[^/]*@|\?\w+=")


class Accelerometer(Section):
    channels: Channels = Field(default=(1,), description="Inputs to read, counted from 1.")
    scale_g: float | None = Field(
        default=None,
        gt=0,
        description="Acceleration in g at a sample value of 1, which for integers is full scale.",
    )
    sensitivity_mv_g: float | None = Field(
        default=None,
        ge=1e-3,
        le=1e6,
        description="In place of `scale_g`: the [data sheet's figure](vibration.md#units).",
    )
    full_scale_v: float | None = Field(
        default=None,
        gt=0,
        le=1e6,
        description="For `sensitivity_mv_g`: peak volts at a sample value of 1, "
        "unless the source gives volts.",
    )

    def may_give_volts(self) -> bool:
        return False

    @field_validator("sensitivity_mv_g", "scale_g", mode="before")
    @classmethod
    def _one_for_all_channels(cls, given: Any) -> Any:
        """Evening channels out would change what a model hears, and where each one clips."""
        if not isinstance(given, list):
            return given
        if not given or any(each != given[0] for each in given):
            raise ValueError(
                "a sensor has one scale for all its channels. Give one number, such as the "
                "nominal one, or make a sensor for each channel: they can share the device"
            )
        return given[0]

    @model_validator(mode="after")
    def _scale_is_given_once(self) -> "Accelerometer":
        if self.scale_g and self.sensitivity_mv_g:
            raise ValueError("give `scale_g` or `sensitivity_mv_g`, not both")
        if self.full_scale_v and not self.sensitivity_mv_g:
            raise ValueError("`full_scale_v` gives no scale without `sensitivity_mv_g`")
        if self.sensitivity_mv_g and not (self.full_scale_v or self.may_give_volts()):
            raise ValueError(NEEDS_FULL_SCALE)
        return self
