"""NumPy's .npy and .npz. Read by seeking, since a memory map keeps all that it has touched."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from gearwatch_calibration.recordings.variables import Variables
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError


class _StoredArray:
    """Gives single values, and slices along one axis."""

    def __init__(self, open_file: Callable[[], IO[bytes]]) -> None:
        self._field: str | None = None
        # Going back in a compressed file means starting again, so each channel has its own place.
        self._file_of = cache(lambda _start: open_file())
        # Channels that lie side by side are asked for the same rows in turn.
        self._items = lru_cache(maxsize=1)(self._read_items)
        formats: Any = np.lib.format
        with open_file() as file:
            is_first = formats.read_magic(file) == (1, 0)
            read = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
            self.shape, is_fortran, self._stored = read(file)
            self._start = file.tell()
        self.dtype = self._stored
        self._strides = [
            math.prod(self.shape[:axis] if is_fortran else self.shape[axis + 1 :])
            for axis in range(len(self.shape))
        ]

    def field(self, name: str) -> "_StoredArray":
        view = copy(self)
        view._field, view.dtype = name, self._stored[name]
        return view

    def __getitem__(self, place: tuple[int | slice, ...]) -> Floats:
        channel, first, count, stride = 0, 0, 1, 1
        for index, size, step in zip(place, self.shape, self._strides, strict=True):
            if isinstance(index, slice):
                first, count, stride = index.start, len(range(size)[index]), step
            else:
                channel += index * step
        beside = channel % stride
        values = self._items(channel - beside, first * stride, count * stride)[beside::stride]
        return np.array(values[self._field] if self._field else values)

    def _read_items(self, start: int, offset: int, count: int) -> Floats:
        file, size = self._file_of(start), self._stored.itemsize
        file.seek(self._start + (start + offset) * size)
        if len(content := file.read(count * size)) < count * size:
            raise InputError("it is cut short")
        return np.frombuffer(content, self._stored)


def _add(found: Variables, name: str, open_file: Callable[[], IO[bytes]]) -> None:
    array = _StoredArray(open_file)
    if array.dtype.hasobject:
        found.left_out.append(f"{name or 'it'} is pickled, which is not safe to read")
    elif array.dtype.names:
        for field in array.dtype.names:
            found.add(field, array.field(field))
    else:
        found.add(name, array)


@contextmanager
def open_npy(path: Path) -> Iterator[Variables]:
    with ExitStack() as files:
        _add(found := Variables(), "", lambda: files.enter_context(path.open("rb")))
        yield found


@contextmanager
def open_npz(path: Path) -> Iterator[Variables]:
    with zipfile.ZipFile(path) as archive, ExitStack() as files:

        def open_member(member: str) -> IO[bytes]:
            return files.enter_context(archive.open(member))

        found = Variables()
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            _add(found, "" if name == "arr_0" else name, partial(open_member, member))
        yield found
