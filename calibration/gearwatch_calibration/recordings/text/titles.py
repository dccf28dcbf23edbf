"""What the lines above a text table say: names, units, the sample rate and the speed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from gearwatch_calibration.recordings import words
from gearwatch_calibration.recordings.contents import Rate
from gearwatch_calibration.recordings.text.cells import SPACES, kind_of, split

_HEADER_ROWS = 6
_STATEMENT = re.compile(
    r"(?P<name>[^\W\d](?:[^\W\d]|[ .-](?=[^\W\d])){0,40})?\s?(?:[\[(](?P<unit>[^])]{1,12})[])])?"
    r"(?P<between>[\s:=,;|\"]{0,20})(?<![\w.])(?P<value>\d+(?:[.,]\d+){0,2}(?:[eE][-+]?\d{1,2})?)"
    r"(?=(?P<gap>[ \t,;\"]{0,3})(?P<after>[^\W\d][\w/]*|1/min)?)"
)
_DIRECTION = re.compile(r"H|[MN]S")  # horizontal, motor side and non-drive side are not times
_UNIT_LINE = re.compile(
    r"\W*(?:vertical |y[ _])?(?:units?|einheit)[\s:=,;\"]+([^\s,;\"]+)[\s,;\"]*", re.I
)


@dataclass(frozen=True)
class Statements:
    rate: Rate | None
    rpm: float | None
    unit: str


def headings(
    title: list[str], delimiter: str, columns: list[int], width: int
) -> dict[int, tuple[str, str]]:
    """The name and unit of each of these columns, which are empty where the file has none."""
    names, units = dict.fromkeys(columns, ""), dict.fromkeys(columns, "")
    for line in [each for each in reversed(title) if re.search(r"\w", each)][:_HEADER_ROWS]:
        cells = _header_cells(line.strip("\n").lstrip("#% "), delimiter, width)
        row = {column: cells[column] if column < len(cells) else "" for column in columns}
        filled = [cell for cell in row.values() if cell]
        bare = {column: re.sub(r"^[\[(](.*)[])]$", r"\1", cell) for column, cell in row.items()}
        known = [
            cell
            for column, cell in bare.items()
            if cell != row[column] or (words.is_unit(cell) and not _DIRECTION.fullmatch(cell))
        ]
        is_spanning = len(filled) >= max(1, len(columns) - 1) and row[columns[-1]]
        if any(kind_of(cell) == "number" and not cell.isdecimal() for cell in filled):
            continue
        if len(known) > len(filled) / 2 and not any(units.values()) and not _are_letters(filled):
            units = bare
        elif is_spanning and len(set(filled)) > len(filled) / 2 and not _is_statement(filled):
            names = {column: "" if cell.isdecimal() else cell for column, cell in row.items()}
            break
    parts = {column: words.name_and_unit(name) for column, name in names.items()}
    return {column: (name, unit or units[column]) for column, (name, unit) in parts.items()}


def _is_statement(cells: list[str]) -> bool:
    """Such as `Rate: 5120` over a table of one or two columns."""
    is_pair = len(cells) == 2 and bool(re.fullmatch(r"\d{2,}.*", cells[1]))
    return is_pair or (len(cells) <= 2 and bool(re.search(r"[:=](?:\s|\d|$)", cells[0])))


def _are_letters(cells: list[str]) -> bool:
    """Such as `a,b,c` or `h,m,s`, which are names."""
    return (
        len(cells) > 2
        and len(set(cells)) == len(cells)
        and all(len(each) == 1 for each in cells)
        and "g" not in cells
    )


def _header_cells(line: str, delimiter: str, width: int) -> list[str]:
    if delimiter != SPACES:
        return split(line, delimiter)
    with_units = re.findall(r"[^\s\[(]+(?: ?[\[(][^])]*[])])?", line)
    ways = (split(line, SPACES), with_units, re.split(r"\s{2,}|\t", line.strip()), split(line, ","))
    return next((cells for cells in ways if len(cells) == width), [])


def statements(title: list[str], delimiter: str, decimal: str) -> Statements:
    lines = [line[:1000] for line in title]
    # Some instruments write a row of names, and their values under them.
    for above, below in pairwise(split(line, delimiter) for line in lines.copy()):
        pairs = zip(above, below, strict=False)
        if all(kind_of(cell) != "number" for cell in above) and len(above) > 1:
            lines += [
                f"{name}: {value}"
                for name, value in pairs
                if kind_of(value) == "number" and (len(above) > 2 or kind_of(below[0]) == "number")
            ]
    found = [each for line in lines for each in _numbers(line, delimiter, decimal)]
    speeds = {value for name, value, unit, _ in found if words.is_rpm(name, unit)}
    units = {match[1] for line in title if (match := _UNIT_LINE.fullmatch(line))}
    return Statements(
        words.the_rate([words.stated_rate(*each) for each in found]),
        speeds.pop() if len(speeds) == 1 else None,
        units.pop() if len(units) == 1 else "",
    )


def _numbers(line: str, delimiter: str, decimal: str) -> Iterator[tuple[str, float, str, float]]:
    """Each with the words before it, its unit, and half of its last digit."""
    for found in _STATEMENT.finditer(line):
        text, after = found["value"], found["after"] or ""
        if delimiter == "," and "," in found["between"] and not found["between"].endswith('"'):
            text = text.partition(",")[0]
        is_unit = found["gap"] in ("", " ") or words.is_unit(after)
        unit = found["unit"] or (after if is_unit else "")
        # No rate or speed is 25.600 Hz or rpm, but one may well be 512.000.
        grouped = re.fullmatch(r"([1-9]\d{0,2})([.,])\d{3}([.,]\d+)?", text)
        is_plain = unit.lower()[:1] not in ("k", "m") and not words.seconds_per(unit)
        if grouped and is_plain and (grouped[3] or grouped[2] != decimal or len(grouped[1]) < 3):
            text = text.replace(grouped[2], "", 1)
        if (text := text.replace(",", ".")).count(".") < 2:
            yield found["name"] or "", float(text), unit, rounding_of(text)


def rounding_of(number: str) -> float:
    """Half of its last digit."""
    return 0.5 * 10.0 ** int(Decimal(number).as_tuple().exponent)
