"""The lines of a table of temperatures as rows. Only those that NumPy refuses go cell by cell."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gearwatch_calibration.recordings.temperature_units import DEGREE, Unit, unit_named
from gearwatch_calibration.recordings.text.cells import trimmed
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError

MAX_SIDE_PX = 4096
NUMBER = re.compile(
    r"([-+]?(?:(?:[0-9]+(?:[.,][0-9]+|\.)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?|nan))"
    rf"\s?{DEGREE}?\s?([CFK℃℉])?",
    re.IGNORECASE,
)


class Row:
    def __init__(self, line: int, cells: list[str]) -> None:
        is_comment = cells[0].startswith("#") and cells[0][1:2] in (" ", "")
        found = [None if is_comment else NUMBER.fullmatch(cell) for cell in cells]
        self.line, self.cells, self.width = line, cells, len(cells)
        self.numbers: list[str | None] = [each[1] if each else None for each in found]
        """Each cell without its unit; None where it is no number."""
        self.size = self.width - self.numbers.count(None)
        """Its count of numbers, which dropping labels does not change."""
        self.units: set[Unit] = {unit_named(each[2]) for each in found if each and each[2]}
        self.written = " ".join(filter(None, self.numbers))
        """Its numbers, with no comma but their own."""

    @cached_property
    def values(self) -> Floats:
        return np.array(self.written.replace(",", ".").split(), float)

    def drop_label(self, place: int) -> None:
        del self.cells[place], self.numbers[place]
        self.width -= 1

    def error(self, cause: str) -> InputError:
        return InputError(f"line {self.line}: {cause}")


class _Line(NamedTuple):
    number: int
    text: str
    written: str
    """As in a row. Empty unless the line has only the characters of plain numbers."""


class _PlainRow(Row):
    """Only numbers, perhaps after an empty cell. Its cells are made if a check asks for them."""

    def __init__(self, line: _Line, delimiter: str, values: Floats) -> None:
        self.line, self.written, self.values, self.units = line.number, line.written, values, set()
        self._empty = [""] if delimiter != " " and line.text.startswith(delimiter) else []
        self.size, self.width = len(values), len(values) + len(self._empty)

    @cached_property
    def cells(self) -> list[str]:  # type: ignore[override]
        return self._empty + self.written.split()

    @cached_property
    def numbers(self) -> list[str | None]:  # type: ignore[override]
        return [*(None for _ in self._empty), *self.written.split()]


def rows_of(texts: Iterable[str], delimiter: str) -> list[Row]:
    """All but the empty ones."""
    lines = (_line(number, text, delimiter) for number, text in enumerate(texts, 1))
    return [
        row
        for _, alike in groupby(lines, key=lambda each: bool(each.written))
        for row in _rows(list(alike), delimiter)
    ]


def _line(number: int, text: str, delimiter: str) -> _Line:
    most = 32 * MAX_SIDE_PX
    if len(text) > most and text.count(delimiter) > most:
        raise InputError(f"line {number}: far over {MAX_SIDE_PX} cells, the limit for a row")
    if text.encode().translate(None, f"0123456789-.,{delimiter}".encode()):
        return _Line(number, text, "")
    written = text.rstrip(delimiter).removeprefix(delimiter).replace(delimiter, " ")
    has_bare_comma = "," in written and ", " in f"{written} "  # NumPy would take `1,` as `1.`
    return _Line(number, text, "" if has_bare_comma else written)


def _rows(lines: list[_Line], delimiter: str) -> Iterator[Row]:
    """Of lines that all look plain, or of which none does."""
    if lines[0].written and (table := _parsed(lines)) is not None:
        for line, values in zip(lines, table, strict=True):
            yield _PlainRow(line, delimiter, values)
    elif len(lines) > 1:
        for line in lines:
            yield from _rows([line], delimiter)
    elif cells := _cells(lines[0], delimiter):
        yield Row(lines[0].number, cells)


def _parsed(lines: list[_Line]) -> Floats | None:
    texts = [each.written.replace(",", ".") for each in lines]
    try:
        return np.loadtxt(texts, delimiter=" ", comments=None, ndmin=2)
    except ValueError:
        return None


def _cells(line: _Line, delimiter: str) -> list[str]:
    """One line at a time, so that a title's stray quote ends there."""
    reader = csv.reader([line.text.strip(" ")], delimiter=delimiter, skipinitialspace=True)
    try:
        return trimmed([cell.strip() for cell in next(reader)])
    except csv.Error as error:
        raise InputError(f"line {line.number}: this is not a table of text ({error})") from error
