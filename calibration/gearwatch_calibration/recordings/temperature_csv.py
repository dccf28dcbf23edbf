"""One frame as a table of temperatures, as cameras' software and spreadsheets save it."""

import json
import re
from collections import Counter
from heapq import nlargest

import numpy as np

from gearwatch_calibration.recordings.temperature_rows import MAX_SIDE_PX, NUMBER, Row, rows_of
from gearwatch_calibration.recordings.temperature_units import Unit, stated_units
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError
from gearwatch_models.thermal.cameras import ABSOLUTE_ZERO_C, HOTTEST_C

MAX_LINES = 10_000
_MIN_SIDE_PX, _MAX_ASPECT = 4, 4
_DELIMITERS = ";\t|, "
_THOUSANDS = re.compile(r"[0-9]{1,2}[.,][0-9]{3}")
_NUMBERED = re.compile(r"\D*([0-9]+)\D*")
_FREEZING_ROOM_F = 40


def parse_table(content: bytes, *, expects_counts: bool = False) -> Floats:
    """Floats are degrees C. Integers are a camera's counts, which still need their scale."""
    text = content.decode(json.detect_encoding(content), "replace").replace("\N{MINUS SIGN}", "-")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(lines := text.split("\n", MAX_LINES + 1)) > MAX_LINES + 1:
        raise InputError(f"it has over {MAX_LINES} lines, the limit for one frame")
    delimiter = _find_delimiter(lines)
    rows = rows_of(lines, delimiter)
    body, notes = _find_body(rows)
    _drop_column_numbers(body, notes)
    _drop_labels(body, notes)
    values = _without_row_numbers(_grid(body), body)
    if above := [row for row in rows if row.line < body[0].line]:
        _check_header(above[-1], values.shape[1], body[0].width)
    require_frame_shape(*values.shape)
    _refuse_unclear_marks(body, values, delimiter, expects_counts)
    return _in_celsius_or_counts(values, _unit(body, notes, values), expects_counts)


def require_frame_shape(height_px: int, width_px: int) -> None:
    """Tells a frame from a log, a vibration recording or a list of pixels."""
    short, long = sorted((height_px, width_px))
    if short < _MIN_SIDE_PX or long > min(MAX_SIDE_PX, _MAX_ASPECT * short):
        raise InputError(
            f"{height_px} rows of {width_px} numbers are not a thermal frame, whose sides have "
            f"{_MIN_SIDE_PX} to {MAX_SIDE_PX} pixels and differ by {_MAX_ASPECT} times at most"
        )


def _find_delimiter(lines: list[str]) -> str:
    sample = [line[:300].replace('"', "", line.count('"') % 2) for line in nlargest(20, lines, len)]
    present = [each for each in _DELIMITERS if any(each in line for line in sample)] or [";"]
    if len(present) == 1:
        return present[0]
    return max(present, key=lambda each: sum(row.size for row in rows_of(sample, each)))


def _find_body(rows: list[Row]) -> tuple[list[Row], list[str]]:
    """The rows of the table, and the lines of text around it."""
    sizes: Counter[int] = Counter()
    for row in rows:
        sizes[row.size] += row.size
    width = max(sizes, key=sizes.__getitem__, default=0)
    if width < _MIN_SIDE_PX:
        raise InputError("it holds no table of temperatures, with a row for each row of pixels")

    def is_data(row: Row) -> bool:
        """Wide, or a damaged row of the table that must not pass for a title."""
        if row.size > width / 2 or (row.width >= width and row.size > 2):
            return True
        return row.size > 1 and row.size >= row.width - row.cells.count("")

    places = [index for index, row in enumerate(rows) if is_data(row)]
    for row in rows[places[0] : places[-1]]:
        if not is_data(row) and not row.cells[0].startswith("# "):
            raise row.error(f"`{row.cells[0][:40]}` interrupts the table. Save one frame a file")
    if (after := rows[places[-1] + 1 :]) and after[0].size == after[0].width:
        raise after[0].error("the table is cut short")
    notes = ["\t".join(row.cells)[:1000] for row in rows if not is_data(row)]
    return [rows[index] for index in places], notes


def _is_numbering(edge: Floats, *, among_whole: bool) -> bool:
    """Even when some numbers are missing or out of order, which is then reported."""
    if len(edge) < _MIN_SIDE_PX or not _are_whole(edge):
        return False
    # A cut-out keeps its pixels' numbers. Among whole degrees, that could be a slope.
    starts_right = edge.min() in (0, 1) or not among_whole
    return starts_right and bool((np.diff(np.sort(edge)) == 1).mean() >= 0.75)


def _first_break(numbers: Floats) -> int | None:
    return next((int(index) + 1 for index in np.flatnonzero(np.diff(numbers) != 1)), None)


def _are_whole(values: Floats) -> bool:
    """One value usually settles it."""
    parts = (values.flat[:1], values)
    return all(np.isfinite(each).all() and (each == np.round(each)).all() for each in parts)


def _drop_column_numbers(body: list[Row], notes: list[str]) -> None:
    is_whole = _are_whole(body[len(body) // 2].values)
    for edge in (0, -1):
        if len(body) > 1 and _is_numbering(body[edge].values, among_whole=is_whole):
            header = body.pop(edge)
            notes += [cell for cell in header.cells if not NUMBER.fullmatch(cell)]
    for row in body[1:]:
        is_long = row.size > 2 * _MIN_SIDE_PX
        if is_long and row.values[0] == 1 and np.array_equal(row.values, range(1, row.size + 1)):
            raise row.error("the columns are numbered again. Save one frame a file")


def _check_header(header: Row, width_px: int, cell_count: int) -> None:
    """Where columns are numbered, such as `3` or `x3`, all must be there and in order."""
    names = [_NUMBERED.fullmatch(cell[:40]) for cell in header.cells]
    named = [float(each[1]) for each in names if each]
    numbers = np.array(header.values if header.size >= _MIN_SIDE_PX else named)
    if not _is_numbering(numbers, among_whole=False):
        return
    if not width_px <= len(numbers) <= cell_count:
        raise header.error(f"it numbers {len(numbers)} columns, but the table has {width_px}")
    if _first_break(numbers[-width_px:]):
        raise header.error("the column numbers skip, repeat or are out of order")


def _drop_labels(body: list[Row], notes: list[str]) -> None:
    """A last column of words, and first ones that are empty, say `Frame 1` or name each row."""
    if not any(re.search(r"\d", row.cells[-1]) or row.numbers[-1] for row in body):
        notes += {row.cells[-1] for row in body}
        for row in body:
            row.drop_label(-1)
    while not any(row.numbers[0] for row in body):
        labelled = [row for row in body if row.cells[0]]
        if len(labelled) == len(body):
            strays = [row for row in body if not _NUMBERED.fullmatch(row.cells[0][:40])]
        else:
            strays = [row for row in labelled if row is not body[0]]
        if strays:
            label = strays[0].cells[0][:40]
            raise strays[0].error(f"`{label}` is not a row of this frame. Save one frame a file")
        notes.append(body[0].cells[0])
        for row in body:
            row.drop_label(0)


def _grid(body: list[Row]) -> Floats:
    width = Counter(row.width for row in body).most_common(1)[0][0]
    for row in body:
        if row.size < row.width:
            cell = row.cells[row.numbers.index(None)][:40]
            raise row.error(f"`{cell}` is not a temperature" if cell else "a cell is empty")
        if row.width != width:
            raise row.error(f"it has {row.width} numbers, but most rows have {width}")
    return np.array([row.values for row in body])


def _without_row_numbers(values: Floats, body: list[Row]) -> Floats:
    for edge in (0, -1):
        while values.shape[1] > 1 and _is_numbering(
            values[:, edge], among_whole=_are_whole(values)
        ):
            if place := _first_break(values[:, edge]):
                raise body[place].error("the row numbers skip, repeat or are out of order")
            values = np.delete(values, edge, axis=1)
    return values


def _refuse_unclear_marks(
    body: list[Row], values: Floats, delimiter: str, expects_counts: bool
) -> None:
    with_commas = [row for row in body if "," in row.written]
    if with_commas and any("." in row.written for row in body):
        raise with_commas[0].error("it has commas in its numbers, but the table also has points")
    # 29,354 is a likely temperature, and a likely count too.
    may_be_counts = bool(with_commas) if delimiter == "," else expects_counts
    if may_be_counts and all(_THOUSANDS.fullmatch(row.numbers[2] or "") for row in body):
        raise body[0].error(
            f"`{body[0].numbers[2]}` could have a decimal mark or a thousands mark. "
            "Save temperatures with two decimals, and counts with no mark"
        )
    if delimiter == "," and _are_whole(values):
        # Neighbouring pixels are more alike than those two apart, unless every other is a fraction.
        next_to, two_apart = (np.abs(np.diff(each)).mean() for each in (values, values[:, ::2]))
        if next_to > 2 * two_apart + 0.5:
            raise InputError(
                "commas seem to mark both its cells and its decimals. Save it with semicolons "
                "between the cells, or with decimal points"
            )


def _unit(body: list[Row], notes: list[str], values: Floats) -> Unit | None:
    named, of_readings = stated_units(notes)
    named = named.union(*(row.units for row in body))
    # A title's readings are in the unit of the export; but a difference in K says nothing.
    units = named or of_readings - {"K"}
    if len(units) > 1:
        raise InputError(f"it names the units {' and '.join(sorted(units))}. Leave only one")
    if not named and units == {"F"} and np.median(values) < _FREEZING_ROOM_F:
        raise InputError(
            "its title has readings in °F, but its table looks like °C. "
            "Add a first line `Unit: C` or `Unit: F`"
        )
    return next(iter(units), None)


def _in_celsius_or_counts(values: Floats, unit: Unit | None, expects_counts: bool) -> Floats:
    if unit == "F":
        return np.asarray((values - 32) / 1.8)
    if unit == "K":
        return values + ABSOLUTE_ZERO_C
    are_counts = _are_whole(values) and np.abs(values).max() < 2**31
    if unit == "counts" and not are_counts:
        raise InputError("its unit is counts, but its numbers are not whole counts")
    if are_counts and unit != "C" and (unit or expects_counts or values.min() > HOTTEST_C):
        return values.astype(np.int32)
    return values
