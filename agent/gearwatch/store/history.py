"""`history.db`: what each sensor said and measured, a row every ten seconds."""

import json
import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gearwatch.store.database import Database, StoreError
from gearwatch_models.errors import GearwatchError, InputError
from gearwatch_models.verdict import Decision, State, Verdict

FORMAT_VERSION = 1
ROW_S = 10
HISTORY_NAME = "history.db"
_SCHEMA = """
CREATE TABLE rows (id INTEGER PRIMARY KEY, time INTEGER, era TEXT, sensor TEXT, json TEXT);
CREATE INDEX by_time ON rows (time, era)"""
_PRAGMAS = "PRAGMA cache_size = -128"  # kB. Only the two ends of the file are ever touched
_MAX_UNSAVED_ROWS = 10_000
_KEPT_AT_THEIR_HIGHEST = ("peak", "max", "max_c")
_READ_ROWS = 5000

Row = tuple[int, str, str, str]
"""The Unix time of its start, the era, the sensor, and its values as JSON.

An era is one run on one setting of the clock, so rows of a repeated hour do not mix.
"""


@dataclass
class Interval:
    """One sensor's ten seconds. It keeps the gravest state: a brief fault must not average out."""

    start: int
    machine_state: State = State.HEALTHY
    in_maintenance: bool = False
    _gravest: Decision | None = None
    _numbers: dict[str, list[float]] = field(default_factory=dict)
    _words: dict[str, str] = field(default_factory=dict)

    def add_verdict(self, verdict: Verdict) -> None:
        if self._gravest is None or verdict.decision.state >= self._gravest.state:
            self._gravest = verdict.decision
        self.add_values("novelty", verdict.score.novelty if verdict.score else None)

    def add_values(self, name: str, value: Any) -> None:
        """Nested names are joined with dots, and the channels of a list are counted from 1."""
        if isinstance(value, float | int):
            self._numbers.setdefault(name, []).append(value)
        elif isinstance(value, str):
            self._words[name] = value
        elif isinstance(value, dict):
            for key, each in value.items():
                self.add_values(f"{name}.{key}" if name else key, each)
        elif isinstance(value, list):
            for channel, each in enumerate(value, 1):
                self.add_values(f"{name}.{channel}" if len(value) > 1 else name, each)

    def values(self, tags: dict[str, str]) -> dict[str, Any] | None:
        """None without a verdict, so that no row looks healthy for want of one."""
        if self._gravest is None:
            return None
        said = {key: each for key, each in self._gravest.fields().items() if each is not None}
        machine = {"code": self.machine_state, "maintenance": self.in_maintenance, "tags": tags}
        numbers = {
            name: max(seen)
            if any(part in _KEPT_AT_THEIR_HIGHEST for part in name.split("."))
            else float(f"{sum(seen) / len(seen):.5g}")
            for name, seen in self._numbers.items()
        }
        return said | numbers | self._words | {"machine": machine}


class History:
    """For one thread. Rows that cannot be written wait for the next batch."""

    def __init__(self, folder: Path) -> None:
        self.max_bytes = 0.0
        self.lost_count = 0
        self._database = Database(folder / HISTORY_NAME, FORMAT_VERSION, _SCHEMA, pragmas=_PRAGMAS)
        self._unsaved: deque[Row] = deque(maxlen=_MAX_UNSAVED_ROWS)

    @property
    def problem(self) -> str | None:
        return self._database.problem

    def append(self, rows: list[Row]) -> None:
        self.lost_count += max(len(self._unsaved) + len(rows) - _MAX_UNSAVED_ROWS, 0)
        self._unsaved += rows
        if not self._unsaved:
            return
        with suppress(StoreError):
            with self._database.transaction() as connection:
                connection.executemany("INSERT INTO rows VALUES (NULL,?,?,?,?)", self._unsaved)
                while self._used_bytes(connection) > self.max_bytes and self._trim(connection):
                    pass
            self._unsaved.clear()

    def close(self) -> None:
        self._database.close()

    @staticmethod
    def _used_bytes(connection: sqlite3.Connection) -> int:
        pages, free, size = (
            connection.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)

    @staticmethod
    def _trim(connection: sqlite3.Connection) -> int:
        oldest = "SELECT id FROM rows ORDER BY id LIMIT 500"
        return connection.execute(f"DELETE FROM rows WHERE id IN ({oldest})").rowcount


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """Each query must be short, since the agent cannot write during one."""
    path = folder / HISTORY_NAME
    if not path.exists():
        raise InputError(f"there is no history in {folder}")
    try:
        # Writable where that is allowed, since a crash can leave a write to be rolled back.
        uri = f"{path.absolute().as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, timeout=10, uri=True)) as file:
            if file.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise InputError(f"{path} is from a later gearwatch. Upgrade this one")
            yield file
    except (sqlite3.Error, ValueError) as error:
        raise GearwatchError(f"cannot read {path}: {error}") from error


def read_rows(
    folder: Path, since: float, until: float
) -> Iterator[tuple[int, str, str, dict[str, Any]]]:
    """In order of time."""
    query = (
        "SELECT time, era, id, sensor, json FROM rows WHERE (time, era, id) > (?, ?, ?) "
        f"AND time < ? ORDER BY time, era, id LIMIT {_READ_ROWS}"
    )
    with reading(folder) as file:
        place: tuple[Any, ...] = (since - ROW_S, "\uffff", 0)
        while rows := file.execute(query, (*place, until)).fetchall():
            for time, era, _, sensor, text in rows:
                yield time, era, sensor, json.loads(text)
            place = rows[-1][:3]
