"""The cells of a text table: what separates them, and how their numbers are written."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from gearwatch_models.errors import InputError

Kind = Literal["number", "stamp", "text", "empty"]
DecimalMark = Literal["comma", "point"]

SPACES = " "
"""As a delimiter: any run of spaces and tabs."""
_DELIMITERS = ("\t", ";", "|", ",", SPACES)
_NUMBER = re.compile(
    r"[-+]?(?:\d+(?:[.,]\d{3})*(?:[.,]\d+|\.)?|[.,]\d+)(?:e[-+]?\d+)?", re.I | re.A
)
CLOCK = r"(?:(\d+):)?(\d\d?):(\d\d)(?:[.,:](\d+))?"
_STAMP = re.compile(rf"(?:[\w./-]+[ T_]+){{0,3}}{CLOCK} ?(?:[A-Z]{{1,4}}|[-+]\d\d:?\d\d)?", re.I)
_MISSING = re.compile(r"|-+|[-+]?(?:nan|inf)|n/?a|null|none|#n/?[av]|#[\w/]+[!?]", re.IGNORECASE)
_GROUPED = {mark: rf"[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+" for mark in ".,"}
_GROUPED_IN_TEXT = {
    mark: re.compile(rf"(?<![\d.,:]){_GROUPED[mark]}(?![\d{mark}])") for mark in ".,"
}
_STATED_MARK = re.compile(r"^\W*decimal(?:[ _]\w+)?\s*[:=\t]\s*(comma|point|[.,])", re.I | re.M)


@lru_cache(maxsize=2**15)  # finding the layout asks of each cell several times
def kind_of(cell: str) -> Kind:
    if _NUMBER.fullmatch(cell):
        return "number"
    if _MISSING.fullmatch(cell):
        return "empty"
    return "stamp" if ":" in cell and len(cell) < 60 and _STAMP.fullmatch(cell) else "text"


def split(line: str, delimiter: str) -> list[str]:
    """One line at a time, so that a title's stray quote ends there."""
    if '"' not in line:
        return line.split() if delimiter == SPACES else [*map(str.strip, line.split(delimiter))]
    line = line.replace("\t", " ").strip() if delimiter == SPACES else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        cells = [line]
    return [cell.strip() for cell in cells]


def trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_delimiter(rows: list[str], head: list[str], decimal: DecimalMark | None) -> str:
    """The one that gives the most numbers in these rows of data."""

    def score(delimiter: str) -> tuple[int, int]:
        kinds = [kind_of(cell) for row in rows for cell in split(row, delimiter)]
        return kinds.count("number") + kinds.count("stamp"), -kinds.count("text")

    delimiter = max(_DELIMITERS, key=score)
    return _whole_numbers_delimiter(head, decimal) if delimiter == "," else delimiter


def _whole_numbers_delimiter(lines: list[str], decimal: DecimalMark | None) -> str:
    """`12,345` is two whole numbers, or one with a decimal comma."""
    is_whole = [
        bool(re.fullmatch(r"[-+]?\d+(?:,\d+(?:[eE][-+]?\d+)?|,[-+]\d+)*,*\s*", each))
        for each in lines
    ]
    rows = [each.strip().rstrip(",") for each, whole in zip(lines, is_whole, strict=True) if whole]
    if len(rows) < 0.9 * sum(bool(re.match(r"\s*[-+]?\d", each)) for each in lines) or not rows:
        return ","
    first, text = is_whole.index(True), "\n".join(rows)
    header = next((each for each in reversed(lines[:first]) if each.strip()), None)
    has_fractions = re.search(r"(?:^|,)-0,|,0\d", text, re.MULTILINE)
    if max(row.count(",") for row in rows) > 1:
        if has_fractions and re.search(r"(?:^|,)-0,", text, re.MULTILINE):
            raise InputError(
                f"line {first + 1}: commas mark both its cells and its decimals. Save it with "
                "semicolons between the cells, or with decimal points"
            )
        return ","
    if re.search(",[-+]", text) or (header and "," in header and not has_fractions):
        return ","
    firsts = [int(row.partition(",")[0][:30]) for row in rows]
    if firsts == list(range(firsts[0], firsts[0] + len(rows))) and not has_fractions:
        return ","
    if has_fractions or header or decimal == "comma":
        return ";"
    if decimal:
        return ","
    raise InputError(
        f"line {first + 1}: `{rows[0][:40]}` could be two channels, or one with a decimal comma. "
        "Give --decimal point for two or --decimal comma for one, or add a line of names"
    )


@dataclass(frozen=True)
class Marks:
    decimal: str = "."
    grouping: str = ""

    def plain(self, text: str) -> str:
        """With numbers as Python writes them. No comma in the text may be a delimiter."""
        if self.grouping and self.grouping in text:
            text = _GROUPED_IN_TEXT[self.grouping].sub(
                lambda m: m[0].replace(self.grouping, ""), text
            )
        return text.replace(",", ".") if self.decimal == "," else text


def find_marks(
    numbers: Iterable[tuple[int, str]], title: str, decimal: DecimalMark | None = None
) -> Marks:
    """From a title such as `Decimal: comma`, the cells with their lines, or else `decimal`."""
    if stated := _STATED_MARK.search(title):
        return Marks(",", ".") if stated[1].lower() in ("comma", ",") else Marks(".", ",")
    cells = list(numbers)
    is_decimal = {mark: any(_decimals(cells, mark)) for mark in ".,"}
    if is_decimal[","]:
        return Marks(",", "" if is_decimal["."] else ".")
    if decimal == "comma" and not any("." in cell for _, cell in cells):
        return Marks(",")
    unclear = next(((line, cell) for line, cell in cells if "," in cell), None)
    is_point = decimal == "point" or is_decimal["."]
    if unclear and not is_point and all(cell.count(",") < 2 for _, cell in cells):
        raise InputError(
            f"line {unclear[0]}: the comma in `{unclear[1]}` could mark decimals or thousands. "
            "Give --decimal comma or --decimal point, or add a first line such as `Decimal: comma`"
        )
    return Marks(".", "," if is_point or unclear else "")


def _decimals(cells: list[tuple[int, str]], mark: str) -> Iterator[str]:
    """The cells in which this mark cannot be one of thousands."""
    grouped = re.compile(rf"[-+]?{_GROUPED[mark]}(?:[^\d{mark}eE]\d+)?")
    return (cell for _, cell in cells if mark in cell and not grouped.fullmatch(cell))
