"""SQLite databases in the states that other programs leave them in."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

_SERVE = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=60)
for line in sys.stdin:
    print(database.execute(line).fetchall(), flush=True)
"""
_KEEP_WRITING = """
import select, sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=60)
database.executescript(f"pragma journal_mode={sys.argv[2]}; pragma synchronous=off; pragma wal_autocheckpoint=20")
print(flush=True)
while not select.select([sys.stdin], [], [], 0.001)[0]:
    with database:
        database.execute("update t set n = n + 1")
"""
SPILL = (
    "pragma cache_size=1",
    "begin",
    "update t set n = -1",
    "with recursive c(i) as (select 1 union all select i + 1 from c limit 50) insert into t select -1, zeroblob(3000) from c",
)
"""Half a transaction, of which some pages have reached the disk."""


def make(path, rows=1, mode="wal", padding=0):
    """Each row is on a page of its own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"pragma synchronous=off; pragma journal_mode={mode}; create table t(n, pad)")
        database.executemany("insert into t values (1, zeroblob(3000))", [()] * rows)
        database.execute("create table padding as select zeroblob(?)", (padding,))
    return path


def numbers(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
        return [n for (n,) in database.execute("select n from t")]


def _started(code, *arguments):
    command = [sys.executable, "-IS", "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@contextmanager
def held(path, *statements, crashes=False):
    """Another program has it open. Yields a function that has it run a statement."""
    with _started(_SERVE, path) as program:

        def run(statement):
            print(statement, file=program.stdin, flush=True)
            assert program.stdout.readline()

        for statement in ("pragma synchronous=off", "select count(*) from t", *statements):
            run(statement)
        yield run
        if crashes:
            program.kill()


def crash(path, *statements):
    with held(path, *statements, crashes=True):
        return path


def insert(*values):
    return [f"insert into t(n) values ({value})" for value in values]


@contextmanager
def being_written(path, mode):
    """Each transaction raises every row by one."""
    with _started(_KEEP_WRITING, path, mode) as program:
        program.stdout.readline()
        yield
        assert program.poll() is None
