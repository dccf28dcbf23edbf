"""A folder of captures or snapshots, each in a folder of its own, kept under a size."""

import errno
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from gearwatch.store.database import LEAVE_FREE_BYTES
from gearwatch_models.atomic import write_atomically

_INDEX_NAME = "capture.json"
_NAME = re.compile(r"\w[\w.-]{0,99}")


class _Index(BaseModel):
    format_version: Literal[1] = 1
    order: int
    """Counts up, whatever the clock does."""
    first_of_episode: bool


def stored_names(folder: Path) -> list[str]:
    """The newest first, for any thread. Names start with their time."""
    return sorted((index.parent.name for index in folder.glob(f"*/{_INDEX_NAME}")), reverse=True)


def stored_files(folder: Path, name: str) -> list[Path]:
    """Empty unless an archive made that folder. Links and unfinished files are left out."""
    place = folder / name
    if not _NAME.fullmatch(name) or place.is_symlink() or not (place / _INDEX_NAME).is_file():
        return []
    files = (each for each in place.iterdir() if each.is_file() and not each.is_symlink())
    return sorted(each for each in files if not each.name.startswith("."))


class Archive:
    """For one thread. Folders that it did not make are neither counted nor touched."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.max_bytes = 0.0
        self.removed_count = 0
        self._known: dict[str, tuple[_Index, int]] = {}

    def store(self, name: str, write: Callable[[Path], None], *, first_of_episode: bool) -> None:
        """Storing a name again adds to its folder."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self._take_stock()
        # The outbox and the alarms need the last of the disk more than old routine records do.
        while (is_short := shutil.disk_usage(self.folder).free < LEAVE_FREE_BYTES) and (
            spare := [n for n in self._by_worth() if not self._known[n][0].first_of_episode]
        ):
            self._remove(spare[0])
        if is_short and not first_of_episode:
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        place = self.folder / name
        if name not in self._known:
            order = 1 + max((index.order for index, _ in self._known.values()), default=0)
            place.mkdir(exist_ok=True)
            index = _Index(order=order, first_of_episode=first_of_episode)
            write_atomically(place / _INDEX_NAME, index.model_dump_json().encode())
        try:
            write(place)
        finally:
            self._measure(name)
            if self.max_bytes:
                self._shrink()

    def _shrink(self) -> None:
        excess = sum(size for _, size in self._known.values()) - self.max_bytes
        # One that could not stay even alone goes first, or it would take all others with it.
        for name in sorted(self._by_worth(), key=lambda n: self._known[n][1] <= self.max_bytes):
            if excess <= 0:
                return
            excess -= self._remove(name)

    def _by_worth(self) -> list[str]:
        ranks = {name: (i.first_of_episode, i.order) for name, (i, _) in self._known.items()}
        return sorted(ranks, key=ranks.__getitem__)

    def _take_stock(self) -> None:
        names = {path.name for path in self.folder.iterdir()}
        self._known = {name: each for name, each in self._known.items() if name in names}
        for name in names - set(self._known):
            self._measure(name)

    def _measure(self, name: str) -> None:
        place = self.folder / name
        with suppress(OSError, ValueError):
            index = _Index.model_validate_json((place / _INDEX_NAME).read_bytes())
            self._known[name] = index, sum(path.stat().st_size for path in place.iterdir())

    def _remove(self, name: str) -> int:
        shutil.rmtree(self.folder / name)
        self.removed_count += 1
        return self._known.pop(name)[1]
