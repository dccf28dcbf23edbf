"""Writes raw readings as files that `diagnose`, `enroll` and `train` read with no options."""

import io
import os
import secrets
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from gearwatch.payloads import utc_text
from gearwatch.sources.base import Reading, SampleBlock
from gearwatch.store.tape import Piece
from gearwatch_calibration.recordings.notes import Notes, write_notes
from gearwatch_models.atomic import write_atomically

SUFFIXES = SIGNAL_SUFFIX, FRAMES_SUFFIX = ".wav", ".npy"


def _suffix_for(reading: Reading) -> str:
    return SIGNAL_SUFFIX if isinstance(reading, SampleBlock) else FRAMES_SUFFIX


def notes_on(first: Piece, last: Piece, count: int, **about: Any) -> Notes:
    """For a stretch of `count` pieces."""
    time = utc_text(first.unix_time - first.duration_s)
    if isinstance(first.reading, SampleBlock):
        signal = first.reading.signal
        scales = {"scale_g": signal.scale_g, "full_scale": signal.full_scale}
        return Notes(time=time, rate_hz=signal.rate_hz, **scales, **about)
    watched_s = last.end_s - first.end_s
    return Notes(time=time, rate_hz=(count - 1) / watched_s if watched_s > 0 else 1, **about)


def save_stretches(
    folder: Path, pieces: list[Piece], span_s: tuple[float, float] | None, **about: Any
) -> None:
    """A file for each stretch without a gap. `span_s` is the event, in signal time."""
    stretches = [list(each) for _, each in groupby(pieces, key=lambda piece: piece.stretch)]
    for number, stretch in enumerate(stretches, 1):
        first, last = stretch[0], stretch[-1]
        start_s, within_s = first.end_s - first.duration_s, None
        if span_s:
            begin_s, end_s = np.clip(span_s, start_s, last.end_s) - start_s
            within_s = (round(begin_s, 3), round(max(begin_s, end_s), 3))
        notes = notes_on(first, last, len(stretch), event_span_s=within_s, **about)
        suffix = _suffix_for(first.reading)
        # No sensor's name holds a `+`, so this cannot be another's file.
        path = folder / f"{notes.sensor}{f'+{number}' * (number > 1)}{suffix}"
        write_notes(path, notes)  # first, or the lead-in could be read without its warning
        write_atomically(path, _encoded(stretch, notes.rate_hz))


def _encoded(stretch: list[Piece], rate_hz: float) -> bytes:
    buffer, values = io.BytesIO(), [piece.values for piece in stretch]
    if isinstance(stretch[0].reading, SampleBlock):
        soundfile.write(buffer, np.concatenate(values), round(rate_hz), "FLOAT", format="WAV")
    else:
        np.save(buffer, np.stack(values))
    return buffer.getvalue()


class GrowingFile:
    """A stretch of any length, written as it comes to a hidden file that the caller then moves."""

    def __init__(self, folder: Path, first: Piece) -> None:
        self.path = folder / f".unfinished-{secrets.token_hex(6)}{_suffix_for(first.reading)}"
        self.first = self.last = first
        self.piece_count = self.size_bytes = 0
        self._file, self._sound = self.path.open("xb", buffering=0), None
        if isinstance(first.reading, SampleBlock):
            signal = first.reading.signal
            self._sound = soundfile.SoundFile(
                self._file.fileno(), "w", round(signal.rate_hz), signal.channel_count, "FLOAT",
                format="WAV", closefd=False,
            )  # fmt: skip
        else:
            self._write_stack_header()
        self.add(first)

    def add(self, piece: Piece) -> None:
        """If the disk is full, what came before can still be closed and kept."""
        if self._sound is None:
            piece.values.tofile(self._file)
        else:
            try:
                self._sound.write(piece.values)
            except (soundfile.LibsndfileError, AssertionError) as error:  # it asserts a whole write
                raise OSError(f"cannot write to {self.path.parent}. Is the disk full?") from error
        self.last = piece
        self.piece_count += 1
        self.size_bytes += piece.values.nbytes

    def close(self) -> None:
        with self._file:
            if self._sound is None:
                self._write_stack_header()
            else:
                self._sound.close()
            os.fsync(self._file.fileno())

    def _write_stack_header(self) -> None:
        """NumPy pads it to 128 bytes for any shape of ours, so it can be rewritten in place."""
        frame = self.first.values
        shape = (self.piece_count, *frame.shape)
        self._file.seek(0)
        np.lib.format.write_array_header_1_0(
            self._file, {"descr": frame.dtype.str, "fortran_order": False, "shape": shape}
        )
