"""The payloads of indicators and spectra."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from gearwatch.schema.parts import ABSENT, Header, Part, Rpm, SensorName, Source
from gearwatch_models.vibration.monitor import SpeedSource

LINE_KEY = (
    "_(shaft|mesh|sidebands|sideband_ratio|fm4|sun|planet|ring|once_a_turn"
    "|outer_race|inner_race|rolling_element|cage)$"
)
"""Matches the indicators that a drivetrain's parts name."""

ByChannel = list[float | None]
Unit = Annotated[Literal["g", "raw"], Field(description="`g` when the source has a scale.")]
OverLimit = Annotated[
    list[str], Field(description="The limits that are passed, as `<key>` or `<region>.<key>`.")
]


class VibrationIndicators(Header):
    """[An accelerometer's last second](vibration.md#indicators). A list of numbers has one for
    each channel."""

    model_config = ConfigDict(
        json_schema_extra={
            "patternProperties": {
                LINE_KEY: {
                    "title": "<part>_<line>",
                    "description": "The lines of a `drivetrain`, while the speed is known.",
                    "type": "array",
                    "items": {"anyOf": [{"type": "number"}, {"type": "null"}]},
                }
            }
        }
    )

    sensor: SensorName
    unit: Unit
    rms: ByChannel
    """In `unit`."""
    peak: ByChannel
    """The largest deviation from the mean, in `unit`."""
    crest_factor: ByChannel
    """Peak over RMS."""
    kurtosis: ByChannel
    """3 for Gaussian noise."""
    velocity_mm_s: ByChannel = ABSENT
    """[Velocity RMS](vibration.md#velocity), if `unit` is `g`."""
    zone: Literal["A", "B", "C", "D"] | None = ABSENT
    """The worst channel's velocity zone."""
    zone_table: str = ABSENT
    """The table that the zone is from."""
    velocity_note: str = ABSENT
    """Why the velocity is withheld."""
    rpm: Rpm
    rpm_from: SpeedSource | None
    """How the speed is known."""
    rpm_note: str = ABSENT
    """Why a speed of zero is not believed."""
    over_limit: OverLimit
    source: Source


class Region(Part):
    """[A named part of the picture](thermal.md#regions-and-limits)."""

    mean_c: float
    """Its mean temperature."""
    max_c: float
    """Its hottest spot."""
    rise_c: float
    """Its mean, over ambient."""
    rate_c_per_min: float | None
    """How fast that rise grows; null for the first 30 s."""


class ThermalIndicators(Header):
    """A camera's frame. Only temperatures have the optional fields."""

    sensor: SensorName
    unit: Literal["C", "raw"]
    """`C` for radiometric frames."""
    mean: float
    """Of the whole picture."""
    max: float = ABSENT
    """Its hottest spot, bad pixels aside."""
    ambient: float = ABSENT
    """The room's temperature."""
    regions: dict[str, Region] = ABSENT
    """By name."""
    over_limit: OverLimit
    source: Source


class Mark(Part):
    """Where a line of the drivetrain is expected."""

    indicator: str
    """The indicator that measures it."""
    label: str
    """Its name for people."""
    harmonic: int
    """1 is the fundamental."""
    hz: float
    """Its frequency."""


class Plot(Part):
    """Up to 200 points, each the highest bin of its group, so that no line is lost."""

    hz: list[float]
    """The middle of each group."""
    amplitudes: list[list[float | None]]
    """A list for each channel, in `unit`."""
    marks: list[Mark]
    """Empty without a drivetrain and a speed."""


class Spectra(Header):
    """An accelerometer's spectra."""

    sensor: SensorName
    unit: Unit
    seconds: int
    """How much signal they are from. Above 11.1 kHz, its one-second spectra are averaged."""
    rpm: Rpm
    spectrum: Plot
    """Of the signal."""
    envelope: Plot | None
    """Of its envelope, in the band with the strongest lines; null at too low a rate."""
    envelope_band_hz: Annotated[list[float], Field(min_length=2, max_length=2)] | None
    """That band's edges."""
    source: Source
