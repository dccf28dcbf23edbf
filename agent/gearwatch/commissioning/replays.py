"""Which channels of a `file` source a sensor hears."""

from contextlib import suppress
from pathlib import Path

from gearwatch.config.machine import SensorConfig
from gearwatch.sources.audio_file import AudioFileConfig
from gearwatch_calibration.recordings.alike import open_alike
from gearwatch_calibration.recordings.paths import recordings_at
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.bundle import load_bundle
from gearwatch_models.errors import GearwatchError
from gearwatch_models.manifest import Channel, VibrationInput


def wanted_channels(source: AudioFileConfig, model: Path | None) -> tuple[Channel, ...]:
    if source.channels is None and model:
        with suppress(GearwatchError):  # then no model chooses the channels
            if isinstance(spec := load_bundle(model).manifest.input, VibrationInput):
                return spec.channels
    return source.channels or (1,)


def replayed_channels(sensor: SensorConfig) -> tuple[Channel, ...] | None:
    """As a bundle would remember them. None for any other source."""
    if isinstance(source := sensor.source, AudioFileConfig):
        wanted = wanted_channels(source, sensor.model)
        options = ReadOptions(wanted, source.rate_hz, is_remembered=True)
        with suppress(GearwatchError):  # listening reports that
            return open_alike(recordings_at(source.path)[:1], options)[1]
    return None
