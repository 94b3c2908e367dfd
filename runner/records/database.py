"""One SQLite file, shared by every runner on this home."""

import sqlite3
import threading
import time
from collections.abc import Sequence
from typing import Any

from runner.base.forks import before_each_fork, no_fork
from runner.base.home import Home
from runner.base.stamp import stamp_of

FORMAT = 1
WAIT_SECONDS = 10

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS calls (
    number INTEGER PRIMARY KEY,
    trace_id TEXT NOT NULL,
    parent_id TEXT,
    started REAL NOT NULL,
    skill TEXT,
    version TEXT,
    action TEXT,
    code TEXT,
    duration_ms INTEGER,
    user TEXT,
    conversation TEXT,
    fingerprint TEXT,
    record TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS calls_by_trace ON calls (trace_id);
CREATE INDEX IF NOT EXISTS calls_by_fingerprint ON calls (fingerprint) WHERE fingerprint IS NOT NULL;
CREATE TABLE IF NOT EXISTS confirmations (
    id TEXT PRIMARY KEY,
    expires REAL NOT NULL,
    question TEXT NOT NULL,
    confirmed_by TEXT
);
CREATE TABLE IF NOT EXISTS receipts (key TEXT PRIMARY KEY, expires REAL NOT NULL, request TEXT NOT NULL, result TEXT);
CREATE INDEX IF NOT EXISTS receipts_by_age ON receipts (expires);
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, expires REAL NOT NULL, size INTEGER NOT NULL, result TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Database:
    """Safe to use from many threads. Raises sqlite3.Error and OSError."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._connection: sqlite3.Connection | None = None
        self._path, self._inode = "", 0
        self._lock = threading.Lock()
        # SQLite notes in the process's memory which locks it has. A child would believe that it had them too.
        before_each_fork(self, Database.close)

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        with no_fork, self._lock:
            return self._open().execute(query, values).fetchall()

    def change(self, statement: str, values: Sequence[object] = ()) -> sqlite3.Cursor:
        with no_fork, self._lock:
            return self._open().execute(statement, values)

    def _open(self) -> sqlite3.Connection:
        if self._connection and _inode(self._path) != self._inode:  # somebody has deleted or replaced it
            self._connection.close()
            self._connection = None
        if self._connection is None:
            path = self._home.state_folder("records") / "calls.sqlite"
            connection = sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False)
            try:
                _set_up(connection)
            except sqlite3.Error:
                connection.close()
                raise
            self._connection, self._path, self._inode = connection, str(path), _inode(str(path))
        return self._connection

    def close(self) -> None:
        with no_fork, self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None


def _inode(path: str) -> int:
    return (stamp_of(path) or (0,))[0]


def _set_up(database: sqlite3.Connection) -> None:
    found = database.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise sqlite3.DatabaseError("a newer version of the runner wrote it")
    database.execute("PRAGMA synchronous = NORMAL")
    if found < FORMAT:
        _share(database)
        database.executescript(_SCHEMA)


def _share(database: sqlite3.Connection) -> None:
    """SQLite does not wait its turn for this one change."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            database.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
