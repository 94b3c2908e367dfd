"""A SQLite database is read whole whoever has it open, and written only while nobody does."""

import pytest

from runner.staging.view import SMALL_BYTES, SMALL_FILES
from tests.support.databases import SPILL, being_written, crash, held, insert, make, numbers
from tests.support.lab import code, ok, tree
from tests.support.marks import MOUNTED, OVERLAID, case, not_in_pods

pytestmark = not_in_pods

OPEN = "import sqlite3; database = sqlite3.connect('data/app.db')\n"
READ = OPEN + "rows = [n for n, in database.execute('select n from t')]; database.close(); return rows"
ADD = OPEN + "database.execute('insert into t(n) values (9)'); database.commit()\n"
GRANTS = {"file": "{param: db}", "large file": "data/app.db", "folder": ".", "large folder": "."}


def granted(marks, *ways):
    cases = [case(marks, way) if way.startswith("large") else way for way in ways or GRANTS]
    return pytest.mark.parametrize("way", cases)


def prepared(lab, way, **options):
    for number in range(SMALL_FILES + 1 if way == "large folder" else 0):
        lab.write(f"padding/{number}")
    return make(lab.workspace / "data/app.db", padding=SMALL_BYTES * (way == "large file"), **options)


def run(lab, body, verb, way):
    return lab.run(body, f"{verb}: [{GRANTS[way]}]", {"db": "data/app.db"} if way == "file" else {})


@granted(MOUNTED)
def test_rows_that_are_only_in_the_log_are_read(lab, way):
    path = prepared(lab, way)
    with held(path, *insert(2, 3)) as other:
        before = tree(path.parent)
        result = run(lab, READ, "read", way)
        assert (ok(result), result.files, result.denied) == ([1, 2, 3], [], [])
        assert tree(path.parent) == before
        other(*insert(4))
    assert numbers(path) == [1, 2, 3, 4]


@granted(MOUNTED, "large file", "large folder")
def test_a_closed_database_in_wal_mode_can_be_read(lab, way):
    path = prepared(lab, way)
    assert ok(run(lab, OPEN + "return database.execute('select n from t').fetchall()", "read", way)) == [[1]]
    assert list(tree(path.parent)) == ["app.db"]


@pytest.mark.parametrize("mode", ["wal", "delete"])
@granted(MOUNTED, "file", "large folder")
def test_a_busy_writer_is_seen_between_two_transactions(lab, way, mode):
    path = prepared(lab, way, rows=40, mode=mode)
    with being_written(path, mode):
        result = lab.run(READ, f"read: [{GRANTS[way]}]", {"db": "data/app.db"})
    if result.status == "error":  # on a machine so loaded that the writer never leaves a gap
        assert "in the middle of writing" in result.summary
    else:
        assert result.data == result.data[:1] * 40


@granted(MOUNTED, "file", "large folder")
def test_half_a_transaction_is_not_read(lab, way):
    path = crash(prepared(lab, way, rows=3, mode="delete"), *SPILL)
    before = tree(path.parent)
    if (lab.engine, way) == ("docker", "large folder"):  # where SQLite could not roll it back
        refused = lab.run(READ, "read: [.]", {"db": "data/app.db"})
        assert code(refused) == "conflict" and "If it has crashed" in refused.data["suggestion"]
    else:
        assert ok(run(lab, READ, "read", way)) == [1, 1, 1]
    assert tree(path.parent) == before and "app.db-journal" in before


@pytest.mark.parametrize("mode", ["wal", "delete"])
@granted(OVERLAID, "file", "large folder")
def test_a_database_that_another_program_has_open_is_not_replaced(lab, way, mode):
    path = prepared(lab, way, mode=mode)
    with held(path, *insert(2)) as other:
        result = run(lab, ADD, "write", way)
        assert code(result) == "conflict" and "has the database data/app.db open" in result.summary
        other(*insert(3))
    ok(run(lab, ADD, "write", way))
    assert list(tree(path.parent)) == ["app.db"]
    assert numbers(path) == [1, 2, 3, 9]


@granted(OVERLAID, "file", "folder", "large folder")
def test_the_log_of_a_crashed_program_and_the_skills_own_are_both_kept(lab, way):
    path = crash(prepared(lab, way), *insert(2))
    result = run(lab, ADD + "globals()['never_closed'] = database", "write", way)
    assert result.files[0] == {"path": "data/app.db", "change": "modified", "bytes": path.stat().st_size}
    assert not result.denied and "app.db-wal" not in tree(path.parent)
    assert numbers(path) == [1, 2, 9]
