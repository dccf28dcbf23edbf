"""The outbox's SQLite file, kept under its cap."""

import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gearwatch.outputs.mqtt.letters import BEFORE_ALL, Errand, Letter, Outcome
from gearwatch.store.database import LEAVE_FREE_BYTES, Database, StoreError

FORMAT_VERSION = 1
_PAGE_BYTES = 4096
_LAYOUT = f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL"
# Exclusive, because a reader from outside could keep the log from ever being folded in.
_PRAGMAS = """
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = 128; PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = 256
"""
# The tally spares counting gigabytes at each start.
_SCHEMA = """
    CREATE TABLE letters (id INTEGER PRIMARY KEY, durable INTEGER, crc32 INTEGER, content BLOB);
    CREATE TABLE tally (letters INTEGER, durable INTEGER, trial_writes INTEGER);
    INSERT INTO tally VALUES (0, 0, 0);
    CREATE TRIGGER added AFTER INSERT ON letters
        BEGIN UPDATE tally SET letters = letters + 1, durable = durable + new.durable; END;
    CREATE TRIGGER removed AFTER DELETE ON letters
        BEGIN UPDATE tally SET letters = letters - 1, durable = durable - old.durable; END
"""
_LOG_BYTES = 2_000_000
"""The part of the cap that is left for the log. Small transactions keep it within that."""
_STEP_BYTES, _STEP_ROWS, _STEP_PAGES = 128_000, 64, 32
_CHORE_STEPS = 32
_READ_ROWS = 400
_SMALLEST_PAGES = 2_000_000 // _PAGE_BYTES


class OutboxFile:
    """For one thread. Any call may take as long as the disk likes."""

    def __init__(self, path: Path, cap_mb: int) -> None:
        self.cap_mb = cap_mb
        self._database = Database(path, FORMAT_VERSION, _SCHEMA, pragmas=_PRAGMAS, layout=_LAYOUT)
        self._first_id: int | None = None
        self._count, self._newest = 0, BEFORE_ALL
        self._cramped_at_pages: int | None = None
        self._is_proven = self._has_chores = False

    def run(self, errand: Errand) -> Outcome:
        damages, count = self._database.damage_count, self._count
        outcome = self._attempt(errand)
        if self._database.damage_count > damages:  # it was set aside, so start on a new file
            self._count, self._is_proven = 0, False
            outcome = self._attempt(errand)
            outcome.dropped_count += max(0, count - len(errand.delete))
        outcome.stored_count, outcome.newest_stored = self._count, self._newest
        outcome.has_chores, outcome.problem = self._has_chores, self._database.problem
        if self._cramped_at_pages and self._is_proven:
            outcome.problem = f"{self._database.path} cannot grow: its disk is nearly full"
        return outcome

    def close(self) -> None:
        self._database.close()

    def _attempt(self, errand: Errand) -> Outcome:
        outcome = Outcome()
        if errand.may_write:
            try:
                self._write(errand, outcome)
            except StoreError:
                outcome.write_failed = True
            self._is_proven = not outcome.write_failed
        try:
            self._read(errand.read, outcome)
        except StoreError:
            outcome.read_failed = True
        return outcome

    @contextmanager
    def _step(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        """A transaction, and the row id of this run's letter 0."""
        with self._database.transaction() as sql:
            if self._first_id is None:
                self._first_id = _one(sql, "SELECT ifnull(max(id), 0) + 1 FROM letters")
                self._newest = -1
            yield sql, self._first_id
            count = _one(sql, "SELECT letters FROM tally")
        self._count = count

    def _write(self, errand: Errand, outcome: Outcome) -> None:
        if not self._is_proven:
            with self._step() as (sql, _):
                sql.execute("UPDATE tally SET trial_writes = trial_writes + 1")
        while numbers := errand.delete[outcome.deleted_count :][:_STEP_ROWS]:
            self._delete(numbers)
            outcome.deleted_count += len(numbers)
        for letters in _in_steps(errand.store):
            self._insert(letters)
            outcome.written_count += len(letters)
            self._tidy(outcome)
        if not errand.store:
            self._tidy(outcome)

    def _delete(self, numbers: list[int]) -> None:
        with self._step() as (sql, first_id):
            marks = ",".join("?" * len(numbers))
            ids = [first_id + number for number in numbers]
            sql.execute(f"DELETE FROM letters WHERE id IN ({marks})", ids)

    def _insert(self, letters: list[Letter]) -> None:
        with self._step() as (sql, first_id):
            is_durable = any(letter.durable for letter in letters)
            sql.execute(f"PRAGMA synchronous = {'FULL' if is_durable else 'NORMAL'}")
            values: list[int | bytes] = []
            for letter in letters:
                content = letter.topic.encode() + b"\0" + letter.payload
                values += first_id + letter.number, letter.durable, zlib.crc32(content), content
            # One statement, since each gives up the GIL and must win it back. Each length of it is
            # cached with its values, so repeats of a row, which are ignored, keep the lengths few.
            row_count = 1 << (len(letters) - 1).bit_length()
            values += [values[0], 0, 0, b""] * (row_count - len(letters))
            marks = ",".join(["(?,?,?,?)"] * row_count)
            sql.execute(f"INSERT OR IGNORE INTO letters VALUES {marks}", values)
        self._newest = max(self._newest, *(letter.number for letter in letters))

    def _tidy(self, outcome: Outcome) -> None:
        """Drops what is over the limit and gives space back, a little at a time."""
        for _ in range(_CHORE_STEPS):
            dropped_count = 0
            with self._step() as (sql, _first_id):
                sql.execute("PRAGMA synchronous = NORMAL")
                pages, free = _one(sql, "PRAGMA page_count"), _one(sql, "PRAGMA freelist_count")
                limit, used = self._limit_pages(pages), pages - free
                if used > limit:
                    dropped_count = _drop_oldest(sql)
                is_roomy = pages > limit + 4 * _STEP_PAGES or free > max(4 * used, _SMALLEST_PAGES)
                must_shrink = is_roomy and free > 0 and not dropped_count
                if must_shrink:
                    sql.executescript(f"PRAGMA incremental_vacuum({_STEP_PAGES})")
                elif self._has_chores and not dropped_count:
                    sql.executescript("PRAGMA wal_checkpoint")  # only now does the file shrink
            outcome.dropped_count += dropped_count
            if not (dropped_count or must_shrink):
                self._has_chores = False
                return
            self._has_chores |= must_shrink
        self._has_chores = True

    def _limit_pages(self, pages: int) -> int:
        cap = (self.cap_mb * 10**6 - _LOG_BYTES) // _PAGE_BYTES
        spare_bytes = shutil.disk_usage(self._database.path.parent).free - LEAVE_FREE_BYTES
        if spare_bytes > 0:
            self._cramped_at_pages = None
        elif self._cramped_at_pages is None:
            self._cramped_at_pages = max(pages, _SMALLEST_PAGES)
        return min(cap, self._cramped_at_pages or cap)

    def _read(self, numbers: range, outcome: Outcome) -> None:
        with self._step() as (sql, first_id):
            found = sql.execute(
                "SELECT id - ?1, crc32, ifnull(CAST(content AS BLOB), x'') FROM letters "
                "WHERE id >= ?1 + ?2 ORDER BY id LIMIT ?3",
                (first_id, numbers.start, _READ_ROWS if numbers else 0),
            ).fetchall()
            # SQLite trusts its keys, and a garbled one would hide all the rows behind it.
            keys = [numbers.start, *(row[0] for row in found), self._newest]
            if found and keys != sorted(keys):
                raise sqlite3.DatabaseError("its rows are out of order")
        rows = [row for row in found if row[0] < numbers.stop]
        spoilt = []
        for number, crc32, content in rows:
            if content and zlib.crc32(content) == crc32:
                topic, _, payload = content.partition(b"\0")
                outcome.letters.append(
                    Letter(topic.decode(), payload, number=number, is_stored=True)
                )
            else:
                spoilt.append(number)  # SQLite does not notice a flipped bit inside a row
        outcome.read_through = rows[-1][0] if len(rows) == _READ_ROWS else numbers.stop - 1
        if spoilt:
            self._delete(spoilt)
            outcome.dropped_count += len(spoilt)


def _in_steps(letters: list[Letter]) -> Iterator[list[Letter]]:
    step: list[Letter] = []
    step_bytes = 0
    for letter in letters:
        step.append(letter)
        step_bytes += max(len(letter.topic) + len(letter.payload), _STEP_BYTES // 128)
        if step_bytes >= _STEP_BYTES:
            yield step
            step, step_bytes = [], 0
    if step:
        yield step


def _drop_oldest(sql: sqlite3.Connection) -> int:
    which = "WHERE NOT durable" if _one(sql, "SELECT letters > durable FROM tally") else ""
    oldest = f"SELECT id FROM letters {which} ORDER BY id LIMIT {_STEP_ROWS}"
    return sql.execute(f"DELETE FROM letters WHERE id IN ({oldest})").rowcount


def _one(sql: sqlite3.Connection, query: str) -> int:
    return int(sql.execute(query).fetchall()[0][0])
