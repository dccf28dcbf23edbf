"""What a search for devices finds. Each `device` is fit for the key of that name in the YAML."""

from dataclasses import dataclass

from gearwatch.sources.calibration import Calibration


@dataclass(frozen=True)
class SoundInput:
    device: str
    channel_count: int
    rates_hz: tuple[int, ...]
    """Those of the usual rates that it accepts. A sound server accepts all, and resamples."""
    calibration: Calibration | None


@dataclass(frozen=True)
class Daq:
    device: str
    channel_count: int
    has_iepe: bool
    ranges_v: tuple[float, ...]
    max_rate_hz: float


@dataclass(frozen=True)
class Camera:
    device: str
    format: str
    """The likeliest value for the key `format`."""
    modes: tuple[tuple[str, int, int], ...]
    """Pixel format, width and height."""
