"""Recorded vibration as a source. The readers are loaded only if it is used."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from gearwatch.config.section import ExistingPath
from gearwatch.config.sources import Accelerometer, Channels, Loop, Speed
from gearwatch.sources.base import Reading, SampleBlock
from gearwatch.sources.playback import Playback, origin_of
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import Channel

if TYPE_CHECKING:
    from gearwatch_calibration.recordings.recording import ReadOptions


class AudioFileConfig(Accelerometer):
    """A recording in [any of the formats](files.md), or a folder of them played in order."""

    type: Literal["file"]
    path: ExistingPath = Field(description="The file or folder.")
    rate_hz: float | None = Field(
        default=None, ge=100, le=2_000_000, description="For files that state no rate of their own."
    )
    channels: Channels | None = Field(  # type: ignore[assignment]
        default=None, description="Channels to read. By default those the model was trained on."
    )
    speed: Speed = 1
    loop: Loop = False

    def make_source(self) -> "AudioFileSource":
        return AudioFileSource(self)

    def for_model(self, trained: tuple[Channel, ...]) -> "AudioFileConfig":
        """With its channels filled in, given those that the sensor's model was trained on."""
        if self.channels or not trained:
            return self.model_copy(update={"channels": self.channels or (1,)})
        return RememberedChannels.model_construct(**dict(self)).model_copy(
            update={"channels": trained}
        )

    def read_options(self) -> "ReadOptions":
        from gearwatch_calibration.recordings.recording import ReadOptions

        is_remembered = isinstance(self, RememberedChannels)
        return ReadOptions(self.channels, self.rate_hz, is_remembered=is_remembered)


class RememberedChannels(AudioFileConfig):
    """A model's own channels are looked for as a set, so no other sensor's may be added."""


class AudioFileSource(Playback):
    def __init__(self, config: AudioFileConfig) -> None:
        from gearwatch_calibration.recordings.paths import recordings_at
        from gearwatch_calibration.recordings.readers import open_recording

        super().__init__(config.speed)
        path = config.path
        paths = recordings_at(path)
        self._recordings = [open_recording(each, config.read_options()) for each in paths]
        self.origin = origin_of(paths)
        self._loop = config.loop

    def readings(self) -> Generator[Reading, None, None]:
        while True:
            for index, recording in enumerate(self._recordings):
                block, follows_gap = None, index > 0
                for block in recording.blocks(self.block_s):
                    yield SampleBlock(block, recording.signal, follows_gap, recording.rpm)
                    follows_gap = False
                if block is None:
                    raise InputError(f"{recording.path} holds no samples")
            if not self._loop:
                return
