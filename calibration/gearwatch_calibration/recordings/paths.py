"""Tells recordings apart by name, and puts them in the order a person would."""

import logging
import re
from pathlib import Path

from gearwatch_calibration.recordings.sensors import of_one_sensor
from gearwatch_calibration.recordings.sniffing import holding
from gearwatch_models.errors import InputError

log = logging.getLogger(__name__)

SOUND_SUFFIXES = frozenset({".wav", ".flac", ".w64", ".rf64"})
UFF_SUFFIXES = frozenset({".uff", ".unv", ".uff58"})
_TEXT_SUFFIXES = frozenset({"", ".txt", ".tsv", ".dat", ".asc", ".prn"})
"""Folders are full of other such files, so these count only if they hold signals."""
_ARRAY_SUFFIXES = frozenset({".npy", ".npz", ".mat", ".tdms", ".lvm"})
AUDIO_SUFFIXES = SOUND_SUFFIXES | UFF_SUFFIXES | _TEXT_SUFFIXES | _ARRAY_SUFFIXES | {".csv"}
"""Of all vibration recordings."""
IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".yuyv", ".csv"})
"""Files of one frame each."""
STACK_SUFFIXES = frozenset({".npy"})
VIDEO_SUFFIXES = frozenset({".mp4", ".avi", ".mkv", ".mov", ".webm"})
THERMAL_SUFFIXES = IMAGE_SUFFIXES | STACK_SUFFIXES | VIDEO_SUFFIXES
MANIFEST_NAME = "manifest.csv"


def natural_order(name: object) -> list[str | int]:
    """A sort key under which `frame2` comes before `frame10`."""
    pieces = re.split(r"([0-9]+)", str(name).lower())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def is_recording(path: Path, suffixes: frozenset[str]) -> bool:
    """Of a file that was found in a folder. A damaged one counts, so that it gets reported."""
    suffix = suffix_of(path)
    if suffix not in suffixes or path.name.lower() == MANIFEST_NAME or path.is_dir():
        return False
    if suffix in _TEXT_SUFFIXES:
        return path.is_file() and holding(path) == "signals"
    if suffix not in AUDIO_SUFFIXES & THERMAL_SUFFIXES or not path.is_file():
        return True
    if (held := holding(path)) == "words":
        log.warning("%s holds no table of numbers, and is left out", path)
    return held not in ("words", "frames" if suffixes == AUDIO_SUFFIXES else "signals")


def suffix_of(path: Path) -> str:
    """None is left of a name such as `2004.02.12.10.32.39`."""
    return "" if path.suffix[1:].isdecimal() else path.suffix.lower()


def holds_frames(path: Path) -> bool:
    """Of a file that was named, when no model says which kind is wanted."""
    if (suffix := suffix_of(path)) in _TEXT_SUFFIXES | (AUDIO_SUFFIXES & THERMAL_SUFFIXES):
        return holding(path) == "frames"
    return suffix in THERMAL_SUFFIXES


def is_other_kind(path: Path, suffixes: frozenset[str]) -> bool:
    """Frames where signals are wanted, or the other way round."""
    if suffixes == AUDIO_SUFFIXES:
        return holds_frames(path)
    if (suffix := suffix_of(path)) in _TEXT_SUFFIXES | (AUDIO_SUFFIXES & THERMAL_SUFFIXES):
        return holding(path) == "signals"
    return suffix in AUDIO_SUFFIXES


def files_under(folder: Path, suffixes: frozenset[str], model_id: str | None = None) -> list[Path]:
    """The recordings of one kind. Of a capture, those of one sensor."""
    return of_one_sensor(all_files_under(folder, suffixes), model_id)


def recordings_at(path: Path) -> list[Path]:
    """The file itself, or the vibration recordings in the folder."""
    if found := files_under(path, AUDIO_SUFFIXES) if path.is_dir() else [path]:
        return found
    raise InputError(f"{path} holds no recordings ({describe(AUDIO_SUFFIXES)})")


def all_files_under(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """At any depth, without the hidden copies that file managers leave."""
    found: list[Path] = []
    for path in visible_children(folder):
        if path.is_dir():
            found += all_files_under(path, suffixes)
        elif is_recording(path, suffixes):
            found.append(path)
    return found


def visible_children(folder: Path) -> list[Path]:
    try:
        children = [path for path in folder.iterdir() if not path.name.startswith((".", "__MAC"))]
    except OSError as error:
        raise unreadable(folder, error) from error
    # By stem first, so that `housing.wav` comes before `housing-2.wav`.
    return sorted(children, key=lambda path: (natural_order(path.stem), natural_order(path.name)))


def require_readable(path: Path) -> None:
    """Decoders report a missing or forbidden file as a bad one; this names the true cause."""
    try:
        with path.open("rb") as file:
            is_empty = not file.read(1)
    except OSError as error:
        raise unreadable(path, error) from error
    if is_empty:
        raise InputError(f"{path} is empty")


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot read {path}: {error.strerror}")


def describe(suffixes: frozenset[str]) -> str:
    return ", ".join(sorted(suffixes - {""}))
