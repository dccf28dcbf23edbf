"""A USB DAQ as a source."""

from typing import ClassVar, Literal

from pydantic import Field, field_validator

from gearwatch.config.sources import Accelerometer, Inputs
from gearwatch.sources.base import SampleBlock
from gearwatch.sources.calibration import Calibration
from gearwatch.sources.driven import DrivenSource
from gearwatch_models.arrays import Floats
from gearwatch_models.vibration.windows import SignalFormat


class DaqConfig(Accelerometer):
    """A USB DAQ that MCC's uldaq drives, such as a DT9837. Untried on hardware."""

    has_a_driver: ClassVar[bool] = True

    type: Literal["daq"]
    device: str = Field(
        min_length=1,
        description="Its serial number, or part of the product's name; only one may match.",
    )
    iepe_channels: Inputs = Field(
        description="All inputs that get IEPE current, such as `[1, 2]`, or `[]` for none."
    )
    coupling: Literal["dc", "ac"] = Field(
        default="dc", description="Of the other inputs. Those with IEPE are always AC-coupled."
    )
    range_v: float = Field(default=10, gt=0, description="Plus or minus. A DT9837 has 10 and 1.")
    rate_hz: float = Field(
        default=51_200,
        ge=100,
        le=2_000_000,
        description="The rate to ask for. The one that the device reports is used.",
    )
    settle_s: float = Field(
        default=5, ge=0, le=120, description="Signal that is dropped after IEPE is switched on."
    )

    def may_give_volts(self) -> bool:
        return True

    @field_validator("iepe_channels")
    @classmethod
    def _in_any_order(cls, channels: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(channels)))

    def make_source(self) -> "DaqSource":
        return DaqSource(self)


class DaqSource(DrivenSource):
    def __init__(self, config: DaqConfig) -> None:
        self.device_start_s = config.settle_s if config.iepe_channels else 0
        super().__init__(
            "daq",
            name=config.device,
            channels=config.channels,
            iepe_channels=config.iepe_channels,
            coupling=config.coupling,
            range_v=config.range_v,
            rate_hz=config.rate_hz,
            settle_s=self.device_start_s,
        )
        self._range_v = config.range_v
        self._volts = Calibration("V", (1.0,) * len(config.channels))

    def convert(self, captured: tuple[Floats, float, bool]) -> SampleBlock:
        volts, rate_hz, follows_gap = captured
        signal = SignalFormat(rate_hz, volts.shape[1], full_scale=self._range_v)
        return SampleBlock(volts, signal, follows_gap, calibration=self._volts)
