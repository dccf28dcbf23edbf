"""MAT files. Version 7.3 is HDF5, and is read in parts; SciPy loads the older ones whole."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gearwatch_calibration.recordings.variables import Variables, library
from gearwatch_calibration.recordings.whole_files import loaded_whole, require_at_most

MAX_MB = 1024
_HDF5_START, _HDF5_MAGIC = 512, b"\x89HDF"
_LONGEST_WORD = 256


def open_mat(path: Path) -> AbstractContextManager[Variables]:
    with path.open("rb") as file:
        start = file.read(_HDF5_START + len(_HDF5_MAGIC))
    is_hdf5 = start.startswith(_HDF5_MAGIC) or start[_HDF5_START:] == _HDF5_MAGIC
    return _open_hdf5(path) if is_hdf5 else _open_older(path)


@contextmanager
def _open_hdf5(path: Path) -> Iterator[Variables]:
    with library("h5py").File(path, "r") as file:
        _add_hdf5(found := Variables(), "", file)
        yield found


@loaded_whole
def _open_older(path: Path) -> Variables:
    scipy_io, remedy = library("scipy.io"), "Save it with -v7.3"
    require_at_most(MAX_MB, path.stat().st_size, remedy)
    shapes = [shape for _, shape, _ in scipy_io.whosmat(path)]
    require_at_most(MAX_MB, 8 * sum(map(math.prod, shapes)), remedy)  # it may be compressed
    _add_loaded(found := Variables(), "", scipy_io.loadmat(path, simplify_cells=True))
    return found


def _within(parent: str, name: object) -> str:
    return f"{parent}.{name}" if parent else str(name)


def _add_loaded(found: Variables, name: str, value: Any) -> None:
    if isinstance(value, dict):
        for key, inner in value.items():
            if not key.startswith("__"):
                _add_loaded(found, _within(name, key), inner)
    elif isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        for number, inner in enumerate(value, 1):
            own = inner.get("Name", inner.get("name")) if isinstance(inner, dict) else None
            _add_loaded(found, _within(name, own if isinstance(own, str) else number), inner)
    elif (array := np.asarray(value)).dtype.names:
        found.left_out.append("a table or another MATLAB object must be saved as plain arrays")
    else:
        found.add(name, array)


def _add_hdf5(found: Variables, name: str, node: Any) -> None:
    if hasattr(node, "keys"):
        for key in node:
            if not key.startswith("#"):  # MATLAB's own bookkeeping
                _add_hdf5(found, _within(name, key), node[key])
    elif "MATLAB_object_decode" in node.attrs or node.dtype.kind == "O":
        found.left_out.append(f"{name} is a cell array or an object. Save it as plain arrays")
    elif node.attrs.get("MATLAB_class") in (b"char", "char"):
        if node.size <= _LONGEST_WORD:
            found.settings.append((name, "".join(map(chr, node[()].ravel()))))
    elif "MATLAB_empty" not in node.attrs:
        found.add(name, node)
