"""Which channels of a `file` source a sensor hears."""

from contextlib import suppress

from gearwatch.sources.audio_file import AudioFileConfig
from gearwatch.sources.table import SourceConfig
from gearwatch_models.errors import GearwatchError
from gearwatch_models.manifest import Channel, Manifest, VibrationInput


def replayed_channels(source: SourceConfig, model: Manifest | None) -> tuple[Channel, ...] | None:
    """For the notes, as a bundle would remember them. None for any other source."""
    if not isinstance(source, AudioFileConfig):
        return None
    from gearwatch_calibration.recordings.alike import open_alike
    from gearwatch_calibration.recordings.channels import places_in_copy
    from gearwatch_calibration.recordings.paths import recordings_at

    trained = trained_on(model)
    options = source.for_model(trained).read_options()
    with suppress(GearwatchError):  # the source reports that
        heard = open_alike(recordings_at(source.path)[:1], options)[1]
        # Where `channels` swaps the model's own, a note would make it swap them back.
        is_alike = len(trained) == len(heard)
        if not is_alike or places_in_copy(trained, heard) == list(range(len(heard))):
            return heard
    return None


def trained_on(model: Manifest | None) -> tuple[Channel, ...]:
    return model.input.channels if model and isinstance(model.input, VibrationInput) else ()
