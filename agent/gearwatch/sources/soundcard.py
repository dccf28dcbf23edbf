"""A sound card as a source."""

import re
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from gearwatch.config.sources import Accelerometer
from gearwatch.sources.base import SampleBlock
from gearwatch.sources.digiducer import calibration_in
from gearwatch.sources.driven import DrivenSource
from gearwatch_models.vibration.windows import SignalFormat


class SoundcardConfig(Accelerometer):
    """A sound card, or a USB accelerometer that acts as one."""

    has_a_driver: ClassVar[bool] = True

    type: Literal["soundcard"]
    device: str = Field(min_length=1, description="Part of the device's name; only one may match.")
    rate_hz: float | None = Field(
        default=None,
        ge=100,
        le=768_000,
        description="By default 48 kHz if the device has it, else the device's own choice.",
    )

    def may_give_volts(self) -> bool:
        return True  # a conditioner's name says so, and only the device can tell its name

    @field_validator("device")
    @classmethod
    def _is_no_card_number(cls, device: str) -> str:
        if re.fullmatch(r"\(?(plug)?hw:[\d,]*\)?|\d{1,2}", device):
            raise ValueError("a card's number changes between boots. Give part of its name")
        return device

    def make_source(self) -> "SoundcardSource":
        return SoundcardSource(self)


class SoundcardSource(DrivenSource):
    def __init__(self, config: SoundcardConfig) -> None:
        super().__init__(
            "soundcard",
            name=config.device,
            channel_count=max(config.channels),
            rate_hz=config.rate_hz,
        )
        self._columns = [channel - 1 for channel in config.channels]

    def convert(self, captured: tuple[bytes, float, int, bool, str]) -> SampleBlock:
        raw, rate_hz, channel_count, overflowed, name = captured
        samples = np.frombuffer(raw, np.float32).reshape(-1, channel_count)[:, self._columns]
        signal = SignalFormat(rate_hz, len(self._columns), full_scale=1.0)
        named = calibration_in(name)
        calibration = named.of_columns(self._columns) if named else None
        return SampleBlock(samples, signal, follows_gap=overflowed, calibration=calibration)
