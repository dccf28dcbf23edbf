"""One versioned SQLite file that mends itself, and says why when it cannot."""

import logging
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

log = logging.getLogger(__name__)

LEAVE_FREE_BYTES = 64_000_000
"""Of the disk, for alarms and for other programs."""
_BUSY_S = 0.5
_SIDE_FILES = ("", "-wal", "-shm", "-journal")


class StoreError(Exception):
    """Nothing was stored. The same work may succeed later."""


class Database:
    """For one thread at a time."""

    def __init__(
        self, path: Path, version: int, schema: str, *, pragmas: str = "", layout: str = ""
    ) -> None:
        """`pragmas` run at every opening. A new file gets `layout` before them, `schema` after."""
        self.damage_count = 0
        self._layout = layout
        self.path, self._version, self._schema, self._pragmas = path, version, schema, pragmas
        self._connection: sqlite3.Connection | None = None
        self._failure: str | None = None
        self._damage: str | None = None

    @property
    def problem(self) -> str | None:
        """A failure stands until a write succeeds. Damage stands for the whole run."""
        return self._failure or self._damage

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of it is stored, or StoreError is raised and none is."""
        try:
            connection = self._connection or self._open()
            changes_before = connection.total_changes
            with connection:
                yield connection
        except (sqlite3.Error, OSError) as error:
            self._fail(error)
            raise StoreError(self.problem) from error
        if self._failure and connection.total_changes > changes_before:
            log.info("%s can be written again", self.path)
            self._failure = None

    def close(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
        self._connection = None

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = self._connection = sqlite3.connect(
            self.path, timeout=_BUSY_S, check_same_thread=False
        )
        if self._layout and not self.path.stat().st_size:
            connection.executescript(self._layout)
        connection.executescript(self._pragmas)  # a locking mode must precede the first read
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > self._version:
            raise OSError(f"it has format {version}, from a later gearwatch")
        if version == 0:
            connection.executescript(
                f"BEGIN; {self._schema}; PRAGMA user_version = {self._version}; COMMIT"
            )
        return connection

    def _fail(self, error: Exception) -> None:
        # A failing disk raises subclasses. The base class itself stands for a damaged file.
        if type(error) is sqlite3.DatabaseError:
            try:
                self._set_aside(str(error))
            except OSError as refusal:
                error = refusal
            else:
                return
        self.close()
        failure = f"cannot use {self.path}: {getattr(error, 'strerror', None) or error}"
        if failure != self._failure:
            log.warning("%s", failure)
        self._failure = failure

    def _set_aside(self, cause: str) -> None:
        aside = f"{self.path}.damaged-{secrets.token_hex(3)}"
        # Before closing, which would fold the log into the damaged file.
        for suffix in _SIDE_FILES:
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(aside + suffix)
        self.close()
        self.damage_count += 1
        self._damage = f"{self.path} was damaged ({cause}), and is kept as {Path(aside).name}"
        log.warning("%s", self._damage)
