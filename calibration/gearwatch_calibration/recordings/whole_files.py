"""For formats that are loaded whole. A file is opened for its layout, and again for its values."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from gearwatch_calibration.recordings.variables import Opener, Variables
from gearwatch_models.errors import InputError

KEEP_S = 5.0


class _Keeper:
    """Holds the last file for a moment only, since an agent runs for months."""

    def __init__(self) -> None:
        self._kept: list[Variables] = []
        self._timer = threading.Timer(KEEP_S, self._kept.clear)
        self._lock = threading.Lock()

    def keep_only(self, *found: Variables) -> None:
        with self._lock:
            self._timer.cancel()
            self._kept[:] = found
            self._timer = threading.Timer(KEEP_S, self._kept.clear)
            self._timer.daemon = True
            self._timer.start()


_keeper = _Keeper()
_in_memory: WeakValueDictionary[tuple[int, ...], Variables] = WeakValueDictionary()


def loaded_whole(load: Callable[[Path], Variables]) -> Opener:
    @contextmanager
    def opener(path: Path) -> Iterator[Variables]:
        status = path.stat()
        key = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if (found := _in_memory.get(key)) is None:
            _keeper.keep_only()
            found = _in_memory[key] = load(path)
        yield found
        _keeper.keep_only(found)

    return opener


def require_at_most(limit_mb: int, size_bytes: int, remedy: str) -> None:
    if size_bytes > limit_mb * 2**20:
        raise InputError(
            f"it holds over {limit_mb} MB, the limit for a format that is loaded whole. {remedy}"
        )
