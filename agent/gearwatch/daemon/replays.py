"""Which channels of a `file` source a sensor hears."""

from contextlib import suppress

from gearwatch.sources.audio_file import AudioFileConfig
from gearwatch.sources.table import SourceConfig
from gearwatch_models.errors import GearwatchError
from gearwatch_models.manifest import Channel, Manifest, VibrationInput


def wanted_channels(source: AudioFileConfig, model: Manifest | None) -> tuple[Channel, ...]:
    return source.channels or _trained_on(model) or (1,)


def replayed_channels(source: SourceConfig, model: Manifest | None) -> tuple[Channel, ...] | None:
    """For the notes, as a bundle would remember them. None for any other source."""
    if not isinstance(source, AudioFileConfig):
        return None
    from gearwatch_calibration.recordings.alike import open_alike
    from gearwatch_calibration.recordings.channels import places_in_copy
    from gearwatch_calibration.recordings.paths import recordings_at
    from gearwatch_calibration.recordings.recording import ReadOptions

    options = ReadOptions(wanted_channels(source, model), source.rate_hz, is_remembered=True)
    with suppress(GearwatchError):  # the source reports that
        heard = open_alike(recordings_at(source.path)[:1], options)[1]
        trained = _trained_on(model)
        # Where `channels` swaps the model's own, a note would make it swap them back.
        is_alike = len(trained) == len(heard)
        if not is_alike or places_in_copy(trained, heard) == list(range(len(heard))):
            return heard
    return None


def _trained_on(model: Manifest | None) -> tuple[Channel, ...]:
    return model.input.channels if model and isinstance(model.input, VibrationInput) else ()
