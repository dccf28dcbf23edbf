"""The manifest CSV that lists labelled files, as people and spreadsheets write it."""

import csv
import os
import re
from contextlib import suppress
from pathlib import Path

from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.paths import MANIFEST_NAME, unreadable
from gearwatch_calibration.recordings.sniffing import open_text
from gearwatch_calibration.recordings.spreadsheet import unguarded
from gearwatch_calibration.recordings.text.cells import find_marks, kind_of
from gearwatch_models.errors import InputError
from gearwatch_models.labels import canonical_label

MAX_BYTES = 32 * 2**20
_DELIMITERS = ",;\t|"
_HEAD_CHARACTERS = 4096
_REQUIRED = ("file", "label")


def manifest_in(folder: Path) -> Path:
    present = (each for each in folder.glob("*") if each.name.lower() == MANIFEST_NAME)
    return next(present, folder / MANIFEST_NAME)


def read_manifest(path: Path) -> list[Entry]:
    lines = _read_lines(path)
    header_index, delimiter, columns = find_header(lines, path)
    rows = csv.reader(lines[header_index + 1 :], delimiter=delimiter, skipinitialspace=True)
    entries: dict[Path, Entry] = {}
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if not any(cells) or _column_names(cells) == columns:
                continue
            if _is_comment(columns, cells, path.parent):
                continue
            entry = _entry(columns, cells, path.parent)
            if entries.setdefault(entry.path, entry) != entry:
                raise ValueError(f"{entry.path.name} is listed before with other values")
    except (ValueError, InputError, csv.Error) as error:
        raise InputError(f"{path}:{header_index + 1 + rows.line_num}: {error}") from error
    return list(entries.values())


def is_manifest(path: Path) -> bool:
    """By its header, as opposed to a table of samples."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    with suppress(InputError, OSError), open_text(path, errors="replace") as file:
        return bool(find_header(file.read(_HEAD_CHARACTERS).splitlines(), path))
    return False


def _read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a manifest")
        with open_text(path, errors="strict") as file:
            return file.readlines()
    except OSError as error:
        raise unreadable(path, error) from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save the manifest as "CSV UTF-8".') from error


def find_header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """The header shows the delimiter, and may have a title above it."""
    for index, line in enumerate(lines):
        if "label" not in line.lower():
            continue
        for delimiter in _DELIMITERS:
            columns = _column_names(line.split(delimiter))
            if set(_REQUIRED) <= set(columns):
                if twice := [name for name in columns if name and columns.count(name) > 1]:
                    raise InputError(f"{path}:{index + 1}: two columns are named `{twice[0]}`")
                return index, delimiter, columns
    raise InputError(f"{path} has no header row naming the columns `file` and `label`")


def _column_names(cells: list[str]) -> list[str]:
    return [cell.strip().strip('"').strip().lower() for cell in cells]


def _is_comment(columns: list[str], cells: list[str], folder: Path) -> bool:
    """A row that starts with `#` is still data if it names a real file, such as `#3.wav`."""
    name = dict(zip(columns, cells, strict=False)).get("file", "")
    return cells[0].startswith("#") and not os.path.isfile(folder / name)  # noqa: PTH113 (Path's can raise)


def _entry(columns: list[str], cells: list[str], folder: Path) -> Entry:
    if any(cells[len(columns) :]):
        raise ValueError("more cells than the header has. Quote a value that holds the delimiter")
    row = dict(zip(columns, cells, strict=False))
    for name in _REQUIRED:
        if not row.get(name):
            raise ValueError(f"the `{name}` cell is empty. Fill it in, or delete the row")
    return Entry(
        path=folder / row["file"].replace("\\", "/"),
        label=canonical_label(unguarded(row["label"])),
        condition=unguarded(row.get("condition", "")),
        assembly=unguarded(row.get("assembly", "")),
        simulated=row.get("source", "").lower() == "simulated",
        rpm=_rpm(row.get("rpm", "")),
    )


def _rpm(cell: str) -> float | None:
    if kind_of(cell) == "empty":
        return None
    number = re.sub(r"(?i)\s|'|rpm$", "", cell)
    if re.fullmatch(r"[1-9]\d?[.,]\d{3}", number):
        whole = re.sub("[.,]", "", number)
        raise ValueError(f"the rpm `{cell}` is unclear. Write {whole}, or fewer decimals")
    if kind_of(number) != "number" or number.startswith("-"):
        raise ValueError(f"the rpm `{cell[:40]}` is not a speed. Write one number, or nothing")
    return float(find_marks([(0, number)], "").plain(number))
