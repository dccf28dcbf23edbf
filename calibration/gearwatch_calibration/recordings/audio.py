"""WAV, with its forms for over 4 GB, and FLAC."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from gearwatch_calibration.recordings.contents import Chunk, Contents, Rate, Signal, numbered
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError

log = logging.getLogger(__name__)

_CHUNK_VALUES = 2**18


class AudioContents(Contents):
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as file:
            if re.search(r"^data : \d+ \(should be", file.extra_info, re.MULTILINE):
                log.warning("%s is cut short, at %.1f s", path, file.frames / file.samplerate)
            self.full_scale = None if file.subtype in ("FLOAT", "DOUBLE") else 1.0
            self.signals = [Signal(n, rate=Rate(file.samplerate)) for n in range(file.channels)]

    def chunks(self, columns: list[int]) -> Iterator[Chunk]:
        return numbered(self._blocks(columns))

    def _blocks(self, columns: list[int]) -> Iterator[Floats]:
        with self._open() as file:
            # libsndfile's own conversion of 16 bits takes several times as long as NumPy's.
            kind, step = ("int16", 2**-15) if file.subtype == "PCM_16" else ("float32", 1)
            is_whole = columns == list(range(file.channels))
            rows = _CHUNK_VALUES // file.channels
            try:
                while len(block := file.read(rows, dtype=kind, always_2d=True)):
                    yield (block if is_whole else block.take(columns, axis=1)) * np.float32(step)
            except soundfile.LibsndfileError as error:
                raise InputError(f"it is damaged: {error.error_string}") from error

    def _open(self) -> soundfile.SoundFile:
        try:
            return soundfile.SoundFile(self._path)
        except (soundfile.LibsndfileError, TypeError) as error:  # TypeError: a headerless .raw
            raise InputError("it is damaged, or is not a WAV or FLAC file") from error
