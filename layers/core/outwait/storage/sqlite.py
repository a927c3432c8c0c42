"""The store for runs without AWS. Several processes may share the file."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from outwait.errors import Conflict, Transient
from outwait.storage import Change, Stored

_PAGE = 50
# Expiry has a table of its own, because the first release needs `documents` to have these three columns.
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS documents (key TEXT PRIMARY KEY, version INTEGER, body TEXT);
    CREATE TABLE IF NOT EXISTS expiries (key TEXT PRIMARY KEY, expires_at REAL NOT NULL) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS expiries_by_time ON expiries (expires_at);
"""
_SELECT_MANY = "SELECT * FROM documents WHERE key IN (SELECT value FROM json_each(?))"
# Any other error would only come back at each retry.
_TEMPORARY = (
    "SQLITE_BUSY",
    "SQLITE_LOCKED",
    "SQLITE_PROTOCOL",
    "SQLITE_FULL",
    "SQLITE_IOERR",
    "SQLITE_NOMEM",
)


class SqliteStore:
    def __init__(self, state_dir: Path | None) -> None:
        """With no folder, the documents live in memory."""
        if state_dir:
            state_dir.mkdir(parents=True, exist_ok=True)
        self._path = state_dir / "records.sqlite3" if state_dir else ":memory:"
        self._database = sqlite3.connect(
            self._path, timeout=10, isolation_level=None, check_same_thread=False
        )
        self._lock = threading.Lock()
        with self._connection() as database:
            # A damaged page would otherwise show only when a run reached it, perhaps between two writes.
            (finding,) = database.execute("PRAGMA integrity_check(1)").fetchone()
            if finding != "ok":
                raise self._unusable("it has damaged pages")
            database.executescript(_SCHEMA)

    def get(self, key: str) -> Stored | None:
        rows = self._run("SELECT * FROM documents WHERE key = ?", key)
        return _stored(*rows[0]) if rows else None

    def swap(self, key: str, version: int, body: str) -> bool:
        if version == 0:
            return bool(self._run("INSERT OR IGNORE INTO documents VALUES (?, 1, ?) RETURNING 1", key, body))
        update = (
            "UPDATE documents SET version = version + 1, body = ? WHERE key = ? AND version = ? RETURNING 1"
        )
        return bool(self._run(update, body, key, version))

    def scan(self, prefix: str, after: str = "") -> Iterator[Stored]:
        select = "SELECT * FROM documents WHERE key > ? AND key BETWEEN ? AND ? ORDER BY key LIMIT ?"
        while rows := self._run(select, after, prefix, f"{prefix}\U0010ffff", _PAGE):
            yield from (_stored(*row) for row in rows)
            after = rows[-1][0]

    def get_many(self, keys: Sequence[str]) -> dict[str, Stored]:
        return {row[0]: _stored(*row) for row in self._run(_SELECT_MANY, json.dumps(list(keys)))}

    def change_many(self, changes: Sequence[Change], now: datetime) -> bool:
        # Leaving the database's own block commits the transaction, or rolls it back after an error.
        with self._connection() as database, database:
            database.execute("BEGIN IMMEDIATE")
            rows = database.execute(_SELECT_MANY, [json.dumps([change.key for change in changes])])
            bodies = {row[0]: _stored(*row).body for row in rows}
            if any(bodies.get(change.key) != change.old for change in changes):
                return False
            _make(database, changes)
            _purge(database, now)
        return True

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._connection() as database:
            return database.execute(statement, values).fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                yield self._database
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(_TEMPORARY):
                raise Transient(f"The record store {self._path} is unavailable: {error}") from None
            raise self._unusable(error) from None

    def _unusable(self, cause: object) -> Conflict:
        return Conflict(
            f"The records in {self._path} cannot be used: {cause}.",
            "Check that you may write to the file and its folder. If it is damaged, restore a copy or try "
            "sqlite3's `.recover`. Removing it forgets every cluster, and which machines Outwait stopped.",
        )


def _make(database: sqlite3.Connection, changes: Sequence[Change]) -> None:
    bodies = {each.key: each.new for each in changes if each.new is not None}
    expiries = {
        each.key: each.expires_at.timestamp() for each in changes if each.expires_at and each.key in bodies
    }
    deleted = [[each.key] for each in changes if each.new is None]
    without_expiry = [[each.key] for each in changes if each.key not in expiries]
    database.executemany("DELETE FROM documents WHERE key = ?", deleted)
    database.executemany("DELETE FROM expiries WHERE key = ?", without_expiry)
    database.executemany("REPLACE INTO documents VALUES (?, 1, ?)", bodies.items())
    database.executemany("REPLACE INTO expiries VALUES (?, ?)", expiries.items())


def _purge(database: sqlite3.Connection, now: datetime) -> None:
    expired = database.execute("DELETE FROM expiries WHERE expires_at < ? RETURNING key", [now.timestamp()])
    database.executemany("DELETE FROM documents WHERE key = ?", expired.fetchall())


def _stored(key: str, version: object, body: object) -> Stored:
    """SQLite lets a column hold any type, so a row that was edited by hand may be no document."""
    if not isinstance(version, int):
        return Stored(key, 0, "")
    return Stored(key, version, body if isinstance(body, str) else "")
