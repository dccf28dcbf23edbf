"""The folder of built engines, which any number of agents may share."""

import hashlib
import io
import json
import os
import zipfile
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from gearwatch_models.atomic import write_atomically
from gearwatch_models.folders import locked

SYSTEM_FOLDER = Path("/var/cache/gearwatch")
MOST_ENTRIES = 32
_SUFFIX = ".engine.zip"
_READABLE_BY_ALL = 0o644

Entry = dict[str, bytes]


def default_folder() -> Path:
    """The service's folder for those who may write to it, root included; else the user's own."""
    if os.access(SYSTEM_FOLDER, os.W_OK):
        return SYSTEM_FOLDER
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gearwatch"


def key_of(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]


class Cache:
    """Entries are zip files for their checksums: a damaged plan can crash TensorRT."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, key: str) -> Entry:
        """Empty if it is missing or damaged."""
        path = self._path(key)
        try:
            with zipfile.ZipFile(path) as archive:
                entry = {name: archive.read(name) for name in archive.namelist()}
        except Exception:  # noqa: BLE001 (zipfile has an error for each place that damage can hit)
            return {}
        with suppress(OSError):
            os.utime(path)  # those used longest ago are dropped first
        return entry

    def locked(self) -> AbstractContextManager[None]:
        """One build at a time: two would spoil each other's timings, and may not fit in memory."""
        return locked(self._folder)

    def write(self, key: str, entry: Entry) -> None:
        """Only while locked."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in entry.items():
                archive.writestr(name, content)
        write_atomically(self._path(key), buffer.getvalue())
        self._path(key).chmod(_READABLE_BY_ALL)  # whatever root's umask is
        by_age = sorted(self._folder.glob(f"*{_SUFFIX}"), key=lambda path: path.stat().st_mtime_ns)
        drafts_of_killed_builds = self._folder.glob(f".*{_SUFFIX}.*")
        for path in (*by_age[:-MOST_ENTRIES], *drafts_of_killed_builds):
            path.unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}{_SUFFIX}"
