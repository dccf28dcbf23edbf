"""Reads a table. Arrow or NumPy parses chunks; a line is looked at only if that fails."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from gearwatch_calibration.recordings.columns import HEAD_ROWS, Column, roles_of
from gearwatch_calibration.recordings.contents import Chunk, Contents
from gearwatch_calibration.recordings.seu import seu_rate
from gearwatch_calibration.recordings.sniffing import open_text
from gearwatch_calibration.recordings.text.cells import (
    CLOCK,
    SPACES,
    DecimalMark,
    kind_of,
    split,
    trimmed,
)
from gearwatch_calibration.recordings.text.layout import find_layout, is_comment, too_wide
from gearwatch_calibration.recordings.text.titles import headings, statements
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError

CHUNK_CHARACTERS = 2**19
ARROW_BYTES = 2**25
_THREADS = 2
_LONGEST_LINE = 2**16
_MOST_TITLE_LINES = 1000
_EMPTY_CELL = '""'  # a missing value in a table of one column, which is not an empty row
_CLOCK = re.compile(CLOCK)
_FRACTION = re.compile(r"\.(?<=:\d\d\.)\d+")
_THOUSANDS_SPACE = re.compile(r"(?<=\d)[\xa0\u202f\u2009](?=\d{3})")

_Parser = Callable[[str, str, int, list[int]], Floats | None]


class _Part(NamedTuple):
    text: str
    first_line: int


class TextContents(Contents):
    def __init__(self, path: Path, decimal: DecimalMark | None = None) -> None:
        self._path = path
        with open_text(path) as file:
            lines = _next_text(file).split("\n")[: HEAD_ROWS + _MOST_TITLE_LINES]
        if "\0" in "".join(lines[:10]):
            raise InputError("it is in no format that gearwatch reads. Export it as CSV or WAV")
        layout = find_layout(lines, decimal)
        self._layout = replace(layout, rows=[])
        stated = statements(layout.title, layout.delimiter, layout.marks.decimal)
        analyser_rate = seu_rate(layout.title)
        # The SEU set's header was split at its spaces, so its words are not over their columns.
        header = [] if analyser_rate else layout.title
        self._headings = headings(header, layout.delimiter, list(layout.kinds), layout.width)
        named_width = max((len(split(line, layout.delimiter)) for line in header[-2:]), default=0)
        self._most_cells = (
            layout.width if layout.delimiter == SPACES else max(layout.width, named_width)
        )
        self._title_rows = {tuple(trimmed(split(line, layout.delimiter))) for line in layout.title}
        columns = [
            Column(
                index, name, unit, self._head(layout.rows, index), layout.kinds[index] == "stamp"
            )
            for index, (name, unit) in self._headings.items()
        ]
        roles = roles_of(columns, analyser_rate or stated.rate)
        self.signals = [replace(each, unit=each.unit or stated.unit) for each in roles.signals]
        self.rpm = stated.rpm if roles.rpm is None else roles.rpm

    def chunks(self, columns: list[int]) -> Iterator[Chunk]:
        footer: list[InputError] = []
        arrow = self._arrow_for(columns)
        parse = partial(self._quickly, columns, arrow)
        # Only Arrow lets other threads run meanwhile.
        parts = self._parts()
        for part, quick in _ahead(parse, parts) if arrow else ((e, parse(e)) for e in parts):
            chunk = quick if quick and not footer else self._carefully(part, columns, footer)
            if len(chunk.values):
                yield chunk

    def _parts(self) -> Iterator[_Part]:
        first_line = len(self._layout.title) + 1
        with open_text(self._path) as file:
            for _ in islice(iter(file.readline, ""), first_line - 1):
                pass
            while text := _next_text(file):
                yield _Part(text, first_line)
                first_line += _count("\n", text)

    def _head(self, rows: list[list[str]], column: int) -> Floats:
        kind = self._layout.kinds[column]
        cells = [row[column] for row in rows[:HEAD_ROWS] if column < len(row)]
        cells = self._layout.marks.plain("\n".join(c for c in cells if kind_of(c) == kind)).split(
            "\n"
        )
        convert = _seconds if kind == "stamp" else _number
        values = np.array([convert(cell) for cell in cells if cell])
        return np.asarray(values[np.isfinite(values)])

    def _quickly(self, columns: list[int], arrow: _Parser | None, part: _Part) -> Chunk | None:
        """None unless every line is empty or a whole row of numbers."""
        (text, first_line), delimiter = part, self._layout.delimiter
        if '"' in text:
            if f"\n{_EMPTY_CELL}\n" in f"\n{text}\n":
                return None
            text, delimiter = _unquoted(text, delimiter)
        if not text or text.isspace():
            return None
        plain = text if delimiter == "," else self._layout.marks.plain(text)
        values = arrow(plain, delimiter, self._layout.width, columns) if arrow else None
        if values is None:
            values = self._parse(plain, delimiter, columns)
        if values is None or _has_comment(text) or not np.isfinite(values).all():
            return None

        def place(row: int) -> str:
            filled = [n for n, line in enumerate(text.split("\n"), first_line) if line.strip()]
            return f"line {filled[row]}"

        return Chunk(values, place)

    def _parse(self, text: str, delimiter: str, columns: list[int]) -> Floats | None:
        stamps: Any = {each: _seconds for each in columns if self._layout.kinds[each] == "stamp"}
        try:
            values = np.loadtxt(
                text.split("\n"),
                delimiter=None if delimiter == SPACES else delimiter,
                comments=None,
                usecols=columns,
                converters=stamps or None,
                ndmin=2,
                encoding=None,
            )
        except ValueError:
            return None
        cells = len(text.split()) if delimiter == SPACES else _count(delimiter, text) + len(values)
        return values if cells == self._layout.width * len(values) else None

    def _arrow_for(self, columns: list[int]) -> _Parser | None:
        """It knows neither runs of spaces nor our stamps, and comes with the extra `formats`."""
        layout = self._layout
        is_plain = layout.delimiter != SPACES and all(layout.kinds[n] != "stamp" for n in columns)
        if is_plain and self._path.stat().st_size >= ARROW_BYTES:
            with suppress(ImportError):
                from gearwatch_calibration.recordings.text.arrow import parse_rows

                return parse_rows
        return None

    def _carefully(self, part: _Part, columns: list[int], footer: list[InputError]) -> Chunk:
        """Words after the last row are a footer. They are an error only if more rows follow."""
        layout, rows, numbers = self._layout, [], []
        first, last = min(layout.kinds), max(layout.kinds)
        for number, line in enumerate(part.text.split("\n"), part.first_line):
            cells = [""] if line == _EMPTY_CELL else trimmed(split(line, layout.delimiter))
            if not cells or is_comment(line) or tuple(cells) in self._title_rows:
                continue
            leading = cells[min(first, len(cells) - 1)]
            if kind_of(leading) == "text" and (len(cells) <= last or not re.search(r"\d", leading)):
                if not footer:
                    cause = f"line {number}: `{leading[:40]}` interrupts the table"
                    footer.append(InputError(f"{cause}. Correct it, or split the file there"))
                continue
            if footer:
                raise footer[0]
            if len(cells) > self._most_cells or (layout.delimiter == SPACES and len(cells) <= last):
                raise InputError(
                    f"line {number} has {len(cells)} cells, but most have {layout.width}. "
                    "Correct it, or split the file there"
                )
            rows.append([self._value(cells, column, number) for column in columns])
            numbers.append(number)
        return Chunk(np.array(rows).reshape(-1, len(columns)), lambda row: f"line {numbers[row]}")

    def _value(self, cells: list[str], column: int, line: int) -> float:
        cell = cells[column] if column < len(cells) else ""
        convert = _seconds if self._layout.kinds[column] == "stamp" else _number
        if np.isfinite(value := convert(self._layout.marks.plain(cell))):
            return value
        name = self._headings[column][0]
        where = f"line {line}, column {column + 1}{f' ({name})' if name else ''}"
        if kind_of(cell) == "number" and "," in cell:
            raise InputError(
                f"{where}: `{cell[:40]}` has a comma, unlike the first rows. "
                "Correct it, or give --decimal comma if they hold only whole numbers"
            )
        cause = f"`{cell[:40]}` is not a number" if cell else "the cell is empty"
        can_leave = len(self.signals) > 1 and any(each.column == column for each in self.signals)
        other = "leave that channel out with --channels" if can_leave else "split the file there"
        raise InputError(f"{where}: a value is missing ({cause}). Fill it in, or {other}")


def _ahead(
    parse: Callable[[_Part], Chunk | None], parts: Iterator[_Part]
) -> Iterator[tuple[_Part, Chunk | None]]:
    """In order. The pool's own `map` would read the whole file at once."""
    waiting: deque[tuple[_Part, Future[Chunk | None]]] = deque()

    def all_but(count: int) -> Iterator[tuple[_Part, Chunk | None]]:
        while len(waiting) > count:
            part, parsed = waiting.popleft()
            yield part, parsed.result()

    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            for part in parts:
                waiting.append((part, pool.submit(parse, part)))
                yield from all_but(2 * _THREADS - 1)
        except InputError:
            yield from all_but(0)  # an earlier line's error comes first
            raise
        yield from all_but(0)


def _has_comment(text: str) -> bool:
    """One character is found far faster than two."""
    return any(mark in text and f"\n{mark}" in f"\n{text}" for mark in "#%/")


def _next_text(file: TextIO) -> str:
    """Whole lines."""
    text = file.read(CHUNK_CHARACTERS)
    if len(rest := file.readline(_LONGEST_LINE)) == _LONGEST_LINE:
        raise too_wide()
    text = (text + rest).replace("\N{MINUS SIGN}", "-")
    return text if text.isascii() else _THOUSANDS_SPACE.sub("", text)


def _unquoted(text: str, delimiter: str) -> tuple[str, str]:
    """With the delimiter that it then has."""
    codes = np.frombuffer(text.encode(), np.uint8)
    is_quoted = np.logical_xor.accumulate(codes == ord('"'))
    breaks = (codes == ord(delimiter)) | (codes == ord("\n"))
    if delimiter != SPACES and not (is_quoted & breaks).any():
        return text.encode().translate(None, b'"').decode(), delimiter
    return "\n".join("\t".join(split(line, delimiter)) for line in text.split("\n")), "\t"


def _count(character: str, text: str) -> int:
    """Several times as fast as `str.count`."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord(character)))


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _seconds(stamp: str) -> float:
    """Since midnight. The date is left out: its order is unclear, and a rate does not need it."""
    if found := _FRACTION.search(stamp):
        return _clock_seconds(stamp[: found.start()]) + float(found[0])
    return _clock_seconds(stamp)


@lru_cache(maxsize=4)  # thousands of rows share each second
def _clock_seconds(stamp: str) -> float:
    if not (found := _CLOCK.search(stamp)):
        return np.nan
    hours, minutes, seconds, fraction = found.groups("0")
    return int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")
