"""Tells from its start what a file holds, where its name does not."""

import json
import re
from itertools import compress
from pathlib import Path
from statistics import median
from typing import Literal, TextIO

import numpy as np

Holding = Literal["signals", "frames", "words", "unclear"]

_HEAD_CHARACTERS = 2**16
_NARROWEST_FRAME, _MOST_ASPECT = 8, 4
_FEWEST_ROWS = 32
_NAMES_A_RATE = re.compile(r"Spectral\W+Lines|sampl\w+\W*(?:rate|freq)", re.IGNORECASE)
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d_]")
_MAGIC = {
    rb"RIFF....WAVE|RF64|BW64|riff|fLaC": ".wav",
    rb"\x93NUMPY": ".npy",
    rb"MATLAB [57]": ".mat",
    rb"TDSm": ".tdms",
    rb"(?:\xef\xbb\xbf)?LabVIEW Measurement": ".lvm",
    rb"\s* {4}-1 *\r?\n +(?:58b?|15|151|164|18|82|1858|24\d\d)\s": ".uff",
}


def open_text(path: Path, errors: str = "replace") -> TextIO:
    with path.open("rb") as file:
        return path.open(encoding=json.detect_encoding(file.read(4)), errors=errors)


def first_lines(path: Path) -> list[str]:
    with open_text(path) as file:
        return file.read(_HEAD_CHARACTERS).splitlines()


def usual_suffix(path: Path) -> str | None:
    """Of the format that the file begins like."""
    with path.open("rb") as file:
        start = file.read(256)
    return next((suffix for magic, suffix in _MAGIC.items() if re.match(magic, start, re.S)), None)


def holding(path: Path) -> Holding:
    """A table or an array is a frame if it is about as wide as it is long."""
    try:
        suffix = usual_suffix(path)
        if suffix == ".npy":
            shape = np.load(path, mmap_mode="r").shape
            return (
                "frames" if len(shape) > 2 or (len(shape) == 2 and _is_frame(*shape)) else "signals"
            )
        return "signals" if suffix else _text_holding(first_lines(path), path.stat().st_size)
    except Exception:  # noqa: BLE001 (its reader will name the cause)
        return "unclear"


def _is_frame(rows: float, columns: float) -> bool:
    return _NARROWEST_FRAME <= min(rows, columns) >= max(rows, columns) / _MOST_ASPECT


def _letter_count(text: str) -> int:
    """Dropping what numbers are made of first is several times as fast."""
    return len(_LETTER.findall(text.encode().translate(None, b"0123456789.,;- \t").decode()))


def _text_holding(lines: list[str], size_bytes: int) -> Holding:
    if not lines or "\0" in lines[0]:
        return "unclear"
    if any({"file", "label"} <= set(re.split(r"\W+", line.lower())) for line in lines[:8]) and any(
        re.search(r"\w\.(?:wav|flac|csv|txt|npy|mat|png|jpg|tdms)", line, re.I)
        for line in lines[-2:]
    ):
        return "words"
    starts = [line[:200] for line in lines]
    letters = [_letter_count(each) for each in starts]
    rows = [
        line
        for line, start, count in zip(lines, starts, letters, strict=True)
        if _DIGIT.subn("", start, count + 1)[1] > count  # more digits than letters
    ]
    if not rows:
        return "words"
    middle = rows[len(rows) // 2 :][:5]
    width = median(
        len(re.findall(r"[^;\t]*\d[^;\t]*" if re.search("[;\t]", row) else r"[^, ]*\d[^, ]*", row))
        for row in middle
    )
    count = len(rows) * max(1, size_bytes / _HEAD_CHARACTERS)
    worded = "\n".join(compress(lines[:32], letters))
    if _is_frame(count, width) and not _NAMES_A_RATE.search(worded):
        return "frames"
    return "signals" if len(rows) >= _FEWEST_ROWS and len(rows) > len(lines) / 4 else "unclear"
