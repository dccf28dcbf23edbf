"""The captures in the state folder, to list, look at and download."""

import io
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import soundfile

from gearwatch.config.drivetrain import DrivetrainConfig
from gearwatch.store.archive import stored_files, stored_names
from gearwatch.store.recordings import SIGNAL_SUFFIX, SUFFIXES
from gearwatch.web import pictures
from gearwatch.web.board import Fields
from gearwatch_calibration.recordings.notes import Notes, read_notes
from gearwatch_models.errors import GearwatchError, InputError
from gearwatch_models.thermal.frames import Frame

_CHUNK_BYTES = 2**18


class Captures:
    """For any thread. A capture may be removed, or still be growing, while it is read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _files(self, event: str) -> list[Path]:
        if not (files := stored_files(self._folder, event)):
            raise InputError("there is no such capture. It may have been removed to make room")
        return files

    def listing(self, skip: int, count: int) -> Fields:
        events, entries = stored_names(self._folder), []
        for event in events[skip : skip + count]:
            entry: Fields = {"event": event}
            with suppress(OSError, InputError):
                entry["bytes"] = sum(each.stat().st_size for each in self._files(event))
                if notes := _first_notes(self._recordings(event)):
                    entry |= notes.model_dump(include={"alarm", "source", "tags"})
            entries.append(entry)
        return {"count": len(events), "skip": skip, "page": count, "captures": entries}

    def view(self, event: str, name: str, channel: int, frame: int | None) -> Fields:
        """By default of the alarm's sensor, at the last moment at which its condition held."""
        with _reading(event):
            recordings = self._recordings(event)
            if not name and (first := _first_notes(recordings)):
                own = (e for e in recordings if Path(e).stem == first.alarm_sensor)
                name = next(own, min(recordings))
            path = recordings.get(name)
            if not (path and (notes := read_notes(path))):
                raise InputError("the capture has no such recording, or its notes are missing")
            about = notes.model_dump(include={"alarm", "source", "rpm", "event_span_s", "rate_hz"})
            about |= {"recording": name, "recordings": list(recordings)}
            if path.suffix == SIGNAL_SUFFIX:
                return about | _signal(path, notes, channel)
            return about | _frame(path, notes, frame)

    def zipped(self, event: str) -> Generator[bytes, None, None]:
        """A piece at a time, so that a large capture takes no memory."""
        sink = _Sink()
        with _reading(event), zipfile.ZipFile(sink, "w") as archive:
            for path in self._files(event):
                entry = zipfile.ZipInfo.from_file(
                    path, f"{event}/{path.name}", strict_timestamps=False
                )
                with path.open("rb") as file, archive.open(entry, "w") as packed:
                    while chunk := file.read(_CHUNK_BYTES):
                        packed.write(chunk)
                        yield sink.take()
        yield sink.take()

    def _recordings(self, event: str) -> dict[str, Path]:
        return {e.name: e for e in self._files(event) if e.suffix in SUFFIXES}


def _first_notes(recordings: dict[str, Path]) -> Notes | None:
    return next(map(read_notes, recordings.values()), None)


def _signal(path: Path, notes: Notes, channel: int) -> Fields:
    with soundfile.SoundFile(path) as sound:
        channel, count = min(channel, sound.channels - 1), sound.channels
        blocks = sound.blocks(_CHUNK_BYTES // count, dtype="float32", always_2d=True)
        samples = np.concatenate([block[:, channel].copy() for block in blocks])
    held = notes.event_range or range(len(samples))
    # The whole of a brief event, even if that takes in some of what came before.
    start = min(held.start, max(held.stop - round(notes.rate_hz), 0))
    drivetrain = DrivetrainConfig.model_validate(notes.geometry) if notes.geometry else None
    return {
        "channel": channel,
        "channel_count": count,
        "waveform": pictures.waveform(samples, notes.rate_hz, notes.scale_g),
        "spectra": pictures.spectra(
            samples[start : held.stop], notes.rate_hz, notes.scale_g, drivetrain, notes.rpm
        ),
    }


def _frame(path: Path, notes: Notes, index: int | None) -> Fields:
    frames = np.load(path, mmap_mode="r")
    if index is None:
        index = notes.event_range[-1] if notes.event_range else len(frames)
    index = min(index, len(frames) - 1)
    picture = pictures.picture(Frame(np.array(frames[index]), 0))
    return {"frame": index, "frame_count": len(frames), "picture": picture}


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, soundfile.SoundFileError) as error:
        raise GearwatchError(f"cannot read {name}: {error}") from error


class _Sink(io.RawIOBase):
    """It cannot seek, so zipfile writes strictly in order."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)
