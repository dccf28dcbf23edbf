"""Finds the table in the first lines of a text file, and what is in each of its columns."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from gearwatch_calibration.recordings.contents import MAX_CHANNELS
from gearwatch_calibration.recordings.text.cells import (
    DecimalMark,
    Kind,
    Marks,
    find_delimiter,
    find_marks,
    kind_of,
    split,
)
from gearwatch_models.errors import InputError

_SAMPLE_ROWS = 40
_MOST_STRAY_ROWS = 16
_SIDE_NOTE_ROWS = 40
_NOT_A_NUMBER = re.compile(r"[-+]?(?:nan|inf)|#n/?[av]", re.IGNORECASE)
_WITH_A_SUFFIX = re.compile(r"[-+(]?\d[\d.,' \xa0\u202f]*[^\d:]*")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    marks: Marks
    title: list[str]
    """All lines above the first row of data."""
    kinds: dict[int, Kind]
    """Of the columns that hold numbers or stamps."""
    width: int
    """Cells in a usual row, even empty ones."""
    rows: list[list[str]]
    """The first ones."""


def find_layout(lines: list[str], decimal: DecimalMark | None = None) -> Layout:
    sample = [line for line in lines if re.search(r"\d", line) and not is_comment(line)]
    sample = sample[len(sample) // 2 :][-_SAMPLE_ROWS:]
    if any(len(re.findall(r"\d[\s,;|\"]+[-+]?\d", line)) > 2 * MAX_CHANNELS for line in sample):
        raise too_wide()
    delimiter = find_delimiter(sample, lines, decimal)
    sample_rows = [split(line, delimiter) for line in sample]
    if not (dense := _value_columns(sample_rows)):
        raise InputError("it holds no table of numbers, with a row for each sample")
    rows = [[] if is_comment(line) else split(line, delimiter) for line in lines]
    start = _first_row(rows, dense)
    body = [
        (number, row) for number, row in enumerate(rows[start:], start + 1) if _is_data(row, dense)
    ]
    kinds = dense | _sparse_columns(body, dense) | _unfilled_columns(rows[:start], body, dense)
    numbers = (
        (number, row[column])
        for number, row in body
        for column, kind in kinds.items()
        if kind == "number" and _kind_at(row, column) == "number"
    )
    title = lines[:start]
    return Layout(
        delimiter,
        find_marks(numbers, "\n".join(title), decimal),
        title,
        dict(sorted(kinds.items())),
        Counter(len(row) for _, row in body).most_common(1)[0][0],
        [row for _, row in body],
    )


def too_wide() -> InputError:
    return InputError(
        f"it has over {MAX_CHANNELS} columns. A recording has a row for each sample and a column "
        "for each channel: transpose it"
    )


def is_comment(line: str) -> bool:
    """Not `#N/A`, which is a spreadsheet's missing value."""
    return line.startswith(("#", "%", "//")) and not re.match(r"#(?:N/?[AV]|[A-Z/0]+[!?])", line)


def _kind_at(row: list[str], column: int) -> Kind:
    return kind_of(row[column]) if column < len(row) else "empty"


def _value_columns(rows: list[list[str]]) -> dict[int, Kind]:
    counts = Counter((column, kind_of(cell)) for row in rows for column, cell in enumerate(row))
    return {
        column: kind
        for (column, kind), count in sorted(counts.items())
        if kind in ("number", "stamp") and count > len(rows) / 2
    }


def _is_data(row: list[str], dense: dict[int, Kind]) -> bool:
    """Even if damaged, so that a bad first row does not pass for a title."""
    has_value = any(_kind_at(row, column) == kind for column, kind in dense.items())
    return has_value and _kind_at(row, next(iter(dense))) != "text"


def _first_row(rows: list[list[str]], dense: dict[int, Kind]) -> int:
    places = [index for index, row in enumerate(rows) if _is_data(row, dense)]
    if not places:
        raise InputError("it holds no table of numbers, with a row for each sample")
    # A title can have lines of numbers. The row of names below them shows that.
    for index in range(places[0], places[min(_MOST_STRAY_ROWS, len(places) // 2)]):
        is_names = all(_kind_at(rows[index], column) == "text" for column in dense)
        if is_names and len(dense) > 1 and rows[index] not in rows[: places[0]]:
            places = [place for place in places if place > index]
    # A label in the first column of a title's row, such as `Operator,3`, is not data either.
    while len(places) > 1 and _is_labelled(rows[places[0]], rows[places[-1]], dense):
        places = places[1:]
    above = rows[places[0] - 1] if places[0] else []
    is_named = len(above) == len(rows[places[0]]) and _kind_at(above, max(dense)) == "text"
    following = [rows[place] for place in places[1:]]
    if following and not is_named and _is_numbering(rows[places[0]], following):
        places = places[1:]
    start = places[0]
    while start and _starts_badly(rows[start - 1], dense):
        start -= 1
    return start


def _starts_badly(row: list[str], dense: dict[int, Kind]) -> bool:
    """A row of data whose first number is mistyped, such as `0.1x`, or that is all `NaN`."""
    if row and all(_NOT_A_NUMBER.fullmatch(row[n]) for n in dense if n < len(row)):
        return len(row) > max(dense)
    first, *others = dense
    has_fractions = all(_kind_at(row, n) == "number" and not row[n].isdecimal() for n in others)
    return bool(others and has_fractions and re.search(r"\d", row[first]))


def _is_labelled(row: list[str], usual: list[str], dense: dict[int, Kind]) -> bool:
    return (
        0 not in dense
        and len(row) < len(usual)
        and _kind_at(row, 0) == "text"
        and _kind_at(row, max(dense)) == "empty"
        and not re.search(r"\d", row[0])
    )


def _is_numbering(row: list[str], following: list[list[str]]) -> bool:
    """A header of numbers, such as pandas gives to columns without names."""
    columns = [column for column, cell in enumerate(row) if kind_of(cell) == "number"]
    if not columns or not all(re.fullmatch(r"\d{1,6}", row[column]) for column in columns):
        return False
    start = int(row[columns[0]])
    if [int(row[column]) for column in columns] != list(range(start, start + len(columns))):
        return False
    if not row[0] and following[0][0]:
        return True  # over an index
    below = [each[columns[0]] for each in following if _kind_at(each, columns[0]) == "number"]
    values = [float(re.sub(r"[.,](?=.*[.,])", "", cell).replace(",", ".")) for cell in below]
    are_whole = all(cell.lstrip("+-").isdecimal() for cell in below)
    if len(values) < 2 or (start > 1 and are_whole):
        return False
    steps = [later - earlier for earlier, later in pairwise([start, *values[:4]])]
    if (len(columns) < 3 or are_whole) and 0 < max(steps) < 1.5 * min(steps):
        return False  # it is the first step of a time or an index
    if len(columns) > 1:
        return start < 2 or len(columns) > 2
    # A lone `0` is a sample where the signal has others that are written so. Pandas writes `0.0`.
    zeros = [cell for cell, value in zip(below, values, strict=True) if abs(value) < 1e-9]
    is_usual = len(zeros) > are_whole * len(below) / 100
    return start == 0 and (not is_usual or any(re.fullmatch(r"-?0[.,]0+", cell) for cell in zeros))


def _sparse_columns(body: list[tuple[int, list[str]]], dense: dict[int, Kind]) -> dict[int, Kind]:
    """Channels with many cells missing. They keep their place, so that no other takes it."""
    sparse: dict[int, Kind] = {}
    for column in set(range(max(len(row) for _, row in body))) - dense.keys():
        cells = [(number, row[column]) for number, row in body if _kind_at(row, column) != "empty"]
        odd = {
            cell for _, cell in cells if _WITH_A_SUFFIX.fullmatch(cell) and kind_of(cell) == "text"
        }
        if len(odd) > max(len(body) / 10, 2):
            number, cell = next(each for each in cells if each[1] in odd)
            raise InputError(
                f"line {number}: `{cell[:40]}` is not a plain number. Put units in the header"
            )
        lines = [number for number, cell in cells if kind_of(cell) == "number"]
        # Some oscilloscopes write their settings beside the first rows.
        if len(lines) > len(cells) / 2 and lines[-1] > body[0][0] + _SIDE_NOTE_ROWS:
            sparse[column] = "number"
    return sparse


def _unfilled_columns(
    title: list[list[str]], body: list[tuple[int, list[str]]], dense: dict[int, Kind]
) -> dict[int, Kind]:
    """Named channels between the others that hold nothing. They too keep their place."""
    header = next((row for row in reversed(title) if any(row)), [])
    return {
        column: "number"
        for column in range(min(dense), max(dense))
        if column not in dense
        and _kind_at(header, column) == "text"
        and all(_kind_at(row, column) == "empty" for _, row in body)
    }
