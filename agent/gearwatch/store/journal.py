"""`alarms.db`: each alarm's state, maintenance and tags, and the log of who did what."""

import os
import sqlite3
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures import TimeoutError as FutureTimeoutError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from gearwatch.alarms.alarm import Act, Alarm, Period
from gearwatch.payloads import utc_text
from gearwatch.store.database import Database, StoreError
from gearwatch.store.folder import JOURNAL_NAME

FORMAT_VERSION = 1
MAX_ENTRIES = 100_000
_MAX_UNSAVED_ENTRIES = 1000
_SCHEMA = """
CREATE TABLE state (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE log (
    id INTEGER PRIMARY KEY, time TEXT, what TEXT, alarm TEXT, event TEXT, who TEXT, note TEXT
)"""
_ENTRY_KEYS = ("time", "what", "alarm", "event", "by", "note")
_PATIENCE_S = 1.0

_Entry = tuple[Any, ...]
"""A running number, then the values of those keys."""
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Maintenance:
    period: Period
    by: str | None
    note: str | None


@dataclass(frozen=True)
class Tag:
    value: str | None
    """None hides the YAML file's."""
    in_file: str | None
    """What the file said then. An edit of the file is the later word."""


def standing(given: dict[str, Tag], file_tags: dict[str, str]) -> dict[str, Tag]:
    """Without those that the file has overtaken, or merely repeats."""
    return {n: tag for n, tag in given.items() if tag.value != tag.in_file == file_tags.get(n)}


def tags_in_force(given: dict[str, Tag], file_tags: dict[str, str]) -> dict[str, str]:
    merged = file_tags | {name: tag.value for name, tag in standing(given, file_tags).items()}
    return {name: text for name, text in merged.items() if text is not None}


@dataclass(frozen=True)
class Kept:
    alarms: list[Alarm] = field(default_factory=list)
    maintenance: Maintenance | None = None
    tags: dict[str, Tag] = field(default_factory=dict)


_KEPT = TypeAdapter(Kept)


class Journal:
    """What cannot be written now is held, and goes with the next `save` that works.

    It waits for the disk, so that an alarm is stored before it is told, but not for long.
    """

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / JOURNAL_NAME, FORMAT_VERSION, _SCHEMA)
        self._entries: deque[_Entry] = deque(maxlen=_MAX_UNSAVED_ENTRIES)
        self._saved_through = self._entry_count = 0
        self._disk = ThreadPoolExecutor(1, "journal")
        self._job: Future[Any] | None = None

    @property
    def problem(self) -> str | None:
        is_stuck = self._job and not self._job.done()
        return (
            f"{self._database.path}: the disk is too slow" if is_stuck else self._database.problem
        )

    def load(self) -> Kept | None:
        """None if there is a file that cannot be read for now. It must then not be overwritten."""
        kept = self._soon(self._read)
        return kept or (None if os.path.exists(self._database.path) else Kept())  # noqa: PTH110 (Path's can raise)

    def enter(self, what: str, act: Act, alarm: Alarm | None = None) -> None:
        about = (alarm.id, alarm.event) if alarm else (None, None)
        self._entry_count += 1
        self._entries.append((self._entry_count, utc_text(act.at), what, *about, act.by, act.note))

    def save(self, kept: Kept) -> bool:
        return bool(self._soon(partial(self._write, _KEPT.dump_json(kept), self._unsaved())))

    def latest(self, count: int) -> list[dict[str, Any]]:
        """Oldest first."""
        rows = [*(self._soon(partial(self._read_log, count)) or []), *self._unsaved()]
        return [dict(zip(_ENTRY_KEYS, row[1:], strict=True)) for row in rows[-count:]]

    def close(self) -> None:
        self._soon(self._database.close)
        self._disk.shutdown(wait=False)

    def _unsaved(self) -> list[_Entry]:
        return [entry for entry in self._entries if entry[0] > self._saved_through]

    def _soon(self, work: Callable[[], _Result]) -> _Result | None:
        if self._job and not self._job.done():
            return None
        job = self._disk.submit(work)
        self._job = job
        with suppress(StoreError, FutureTimeoutError):
            return job.result(_PATIENCE_S)
        return None

    def _read(self) -> Kept:
        with self._database.transaction() as connection:
            stored = connection.execute("SELECT json FROM state").fetchone()
            try:
                return _KEPT.validate_json(stored[0]) if stored else Kept()
            except ValueError as error:
                raise sqlite3.DatabaseError("its alarms cannot be read") from error

    def _read_log(self, count: int) -> list[_Entry]:
        with self._database.transaction() as connection:
            query = "SELECT * FROM log ORDER BY id DESC LIMIT ?"
            return connection.execute(query, (count,)).fetchall()[::-1]

    def _write(self, state: bytes, entries: list[_Entry]) -> bool:
        rows = [entry[1:] for entry in entries if entry[0] > self._saved_through]
        with self._database.transaction() as connection:
            connection.execute("REPLACE INTO state VALUES (0, ?)", (state,))
            connection.executemany("INSERT INTO log VALUES (NULL,?,?,?,?,?,?)", rows)
            connection.execute(
                "DELETE FROM log WHERE id <= (SELECT max(id) FROM log) - ?", (MAX_ENTRIES,)
            )
        self._saved_through = entries[-1][0] if entries else self._saved_through
        return True
