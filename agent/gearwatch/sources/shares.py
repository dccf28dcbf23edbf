"""Sensors that share a device: which do, and what each gets of its blocks. All of it is pure."""

from collections.abc import Sequence
from dataclasses import replace

from gearwatch.config.sources import NEEDS_FULL_SCALE, Accelerometer
from gearwatch.sources.audio_file import RememberedChannels
from gearwatch.sources.base import SampleBlock
from gearwatch.sources.calibration import Calibration
from gearwatch.sources.table import SourceConfig
from gearwatch_models.errors import InputError

# The two inputs of a conditioner differ by under 1 %, and a sensor's own tolerance is 5 % or more.
_MAX_SCALE_RATIO = 1.02


def device_of(source: SourceConfig) -> SourceConfig:
    """Equal for sources that differ only in which channels they take, and at what scale."""
    own_keys = set(Accelerometer.model_fields) & set(type(source).model_fields)
    if isinstance(source, RememberedChannels):
        own_keys.remove("channels")
    return source.model_copy(update=dict.fromkeys(own_keys))


def share_of(block: SampleBlock, columns: Sequence[int], source: SourceConfig) -> SampleBlock:
    """One sensor's columns of a device's block, with its scale. The samples keep their values.

    Raises InputError if the sensor's `source` section does not suit what the device says of itself.
    """
    calibration = block.calibration.of_columns(columns) if block.calibration else None
    scale_g = _scale_g(source, calibration) if isinstance(source, Accelerometer) else None
    scale_g = scale_g or block.signal.scale_g
    signal = replace(block.signal, channel_count=len(columns), scale_g=scale_g)
    return replace(block, samples=block.samples[:, list(columns)], signal=signal, calibration=None)


def _scale_g(sensor: Accelerometer, calibration: Calibration | None) -> float | None:
    if sensor.scale_g:
        return sensor.scale_g
    if sensor.sensitivity_mv_g:
        return 1000 * (sensor.full_scale_v or _full_scale_v(calibration)) / sensor.sensitivity_mv_g
    return _common_scale(calibration) if calibration and calibration.unit == "g" else None


def _full_scale_v(calibration: Calibration | None) -> float:
    if calibration and calibration.unit == "g":
        raise InputError("this sensor gives its own calibration. Remove `sensitivity_mv_g`")
    if calibration and (full_scale_v := _common_scale(calibration)):
        return full_scale_v
    raise InputError(NEEDS_FULL_SCALE)


def _common_scale(calibration: Calibration) -> float | None:
    scales = [scale for scale in calibration.scales if scale]
    if len(scales) < len(calibration.scales):
        return None
    if max(scales) > _MAX_SCALE_RATIO * min(scales):
        ranges = " and ".join(f"{scale:.3g} {calibration.unit}" for scale in scales)
        raise InputError(
            f"the device's channels have different gains, with full scale at {ranges}. "
            "Choose one in `channels`, or make a sensor for each"
        )
    return scales[0]
