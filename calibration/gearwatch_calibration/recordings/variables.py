"""What the formats that hold named arrays share: which of those are signals."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from gearwatch_calibration.recordings import words
from gearwatch_calibration.recordings.columns import HEAD_ROWS, Column, roles_of
from gearwatch_calibration.recordings.contents import (
    CHUNK_ROWS,
    MAX_CHANNELS,
    Chunk,
    Contents,
    Rate,
    in_blocks_of,
    numbered,
)
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import GearwatchError, InputError

_LONGEST_SETTING = 64


@dataclass(frozen=True)
class Series:
    name: str
    length: int
    pieces: Callable[[], Iterator[Floats]]
    """Numbers, or NumPy's times."""
    unit: str = ""
    rate: Rate | None = None


@dataclass
class Variables:
    series: list[Series] = field(default_factory=list)
    settings: list[tuple[str, Any]] = field(default_factory=list)
    """Single numbers and words, such as the rate."""
    left_out: list[str] = field(default_factory=list)

    def add(self, name: str, array: Any) -> None:
        """Anything with NumPy's shape, dtype and slices. A matrix's long side is time."""
        long_axes = [axis for axis, size in enumerate(array.shape) if size != 1]
        sizes = [array.shape[axis] for axis in long_axes]
        if not sizes:
            self.settings.append((name, np.asarray(array[(0,) * len(array.shape)]).item()))
        elif array.dtype.kind not in "uifMm" or 0 in sizes:
            return
        elif len(sizes) > 2 or (len(sizes) == 2 and min(sizes) > MAX_CHANNELS):
            self.left_out.append(f"{name or 'its array'} has the shape {array.shape}")
        else:
            along = long_axes[int(np.argmax(sizes))]
            count = min(sizes) if len(sizes) == 2 else 1
            for index in range(count):
                place = [index if axis in long_axes else 0 for axis in range(len(array.shape))]
                numbered_name = f"{name}_{index + 1}" if name and count > 1 else name
                pieces = partial(_slices, array, place, along)
                self.series.append(Series(numbered_name, max(sizes), pieces))


def _slices(array: Any, place: list[int], along: int) -> Iterator[Floats]:
    for start in range(0, array.shape[along], CHUNK_ROWS):
        yield array[(*place[:along], slice(start, start + CHUNK_ROWS), *place[along + 1 :])]


def in_memory(name: str, values: Floats, unit: str, rate: Rate | None = None) -> Series:
    return Series(name, len(values), lambda: iter([values]), unit, rate)


Opener = Callable[[Path], AbstractContextManager[Variables]]


class VariableContents(Contents):
    def __init__(self, opener: Opener, format_name: str, path: Path) -> None:
        self._opener, self._format_name, self._path = opener, format_name, path
        with self._open() as found:
            longest = max((each.length for each in found.series), default=0)
            by_length: dict[int, list[Column]] = defaultdict(list)
            for index, each in enumerate(found.series):
                if each.length > min(_LONGEST_SETTING, longest // 10):
                    by_length[each.length].append(_column(index, each))
        settings = [(name.rpartition(".")[2], value) for name, value in found.settings]
        numbers = [(name, float(v)) for name, v in settings if _is_number(v)]
        rate = words.the_rate([words.stated_rate(name, v, error=1e-7 * v) for name, v in numbers])
        units = {
            v for name, v in settings if name.lower() in ("unit", "units") and isinstance(v, str)
        }
        unit = units.pop() if len(units) == 1 else ""
        roles = [roles_of(columns, rate) for columns in by_length.values()]
        signals = [replace(s, unit=s.unit or unit) for each in roles for s in each.signals]
        self.signals = sorted(signals, key=lambda signal: signal.column)
        speeds = {value for name, value in numbers if words.is_rpm(name) and value >= 0}
        speeds = speeds or {each.rpm for each in roles if each.rpm is not None}
        self.rpm = speeds.pop() if len(speeds) == 1 else None
        if not signals and found.left_out:
            raise InputError(f"it holds no signal in time: {found.left_out[0]}")

    def chunks(self, columns: list[int]) -> Iterator[Chunk]:
        with self._open() as found:
            each = [in_blocks_of(CHUNK_ROWS, _numbers(found.series[n])) for n in columns]
            yield from numbered(np.column_stack(parts) for parts in zip(*each, strict=True))

    @contextmanager
    def _open(self) -> Iterator[Variables]:
        try:
            with self._opener(self._path) as found:
                yield found
        except (GearwatchError, MemoryError):
            raise
        except Exception as error:  # these libraries have no error types of their own
            cause = f"{type(error).__name__}: {error}"[:200]
            raise InputError(f"it is damaged, or is not {self._format_name} ({cause})") from error


def _is_number(setting: object) -> bool:
    """TDMS properties often hold theirs as text."""
    if isinstance(setting, str):
        return setting.strip().replace(".", "", 1).isdecimal()
    return isinstance(setting, int | float)


def _numbers(series: Series) -> Iterator[Floats]:
    """Times become seconds from the first."""
    start = None
    for piece in series.pieces():
        if piece.dtype.kind in "Mm" and len(piece):
            start = piece[0] if start is None else start
            yield (piece - start) / np.timedelta64(1, "s")
        else:
            yield piece


def _column(index: int, series: Series) -> Column:
    name, unit = words.name_and_unit(series.name)
    is_time = next(series.pieces()).dtype.kind in "Mm"
    head = next(in_blocks_of(HEAD_ROWS, _numbers(series))).astype(np.float64)
    unit = "s" if is_time else series.unit.strip() or unit
    return Column(index, name, unit, head[np.isfinite(head)], False, series.rate, series.length)


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise GearwatchError(
            f"this format needs the library {name.partition('.')[0]}, which cannot be loaded "
            f"({error}). In gearwatch's folder, run: pip install '.[formats]'"
        ) from error
