"""What the host decides about a file's companions, which is the same on every engine."""

import os
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing

import pytest

from runner.staging import databases, in_use
from runner.staging.sqlite_format import _checksum
from runner.staging.view import SMALL_BYTES, SMALL_FILES
from tests.support.databases import SPILL, crash, held, insert, make, numbers
from tests.support.lab import code, ok, tree

OPEN = "import sqlite3; database = sqlite3.connect(params.get('db', 'a.db'), isolation_level=None)\n"
ROWS = "[n for n, in database.execute('select n from t')]"
READ, ADD = f"{OPEN}return {ROWS}", f"{OPEN}database.execute('insert into t(n) values (9)')\n"
DUCKDB = b"\0" * 8 + b"DUCK".ljust(4088, b"\0")


def pad(lab):
    for number in range(SMALL_FILES + 1):
        lab.write(f"padding/{number}")


def test_reading_under_a_write_grant_changes_nothing_for_the_program_that_has_it_open(lab):
    with held(make(lab.workspace / "a.db"), *insert(2)):
        before = tree(lab.workspace)
        assert ok(lab.run(f"{OPEN}rows = {ROWS}; database.close(); return rows", "write: [.]")) == [1, 2]
        assert tree(lab.workspace) == before


@pytest.mark.parametrize("granted", ["a.db", "."])
def test_a_row_that_is_only_in_the_skills_log_still_needs_a_write_grant(lab, granted):
    path = make(lab.workspace / "a.db")
    assert code(lab.run(ADD + "globals()['kept'] = database", f"read: [{granted}]")) == "path_denied"
    assert numbers(path) == [1]


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_half_a_transaction_that_the_skill_leaves_is_undone(lab, mode):
    body = f"{OPEN}database.executescript('pragma journal_mode={mode}; create table t(n, pad)')\n"
    body += f"for each in {[*insert(1), *SPILL]}: database.execute(each)\nglobals()['kept'] = database"
    assert not lab.run(body, "write: [{param: db}]", {"db": "a.db"}).denied
    assert list(tree(lab.workspace)) == ["a.db"]
    assert numbers(lab.workspace / "a.db") == [1]


def test_a_row_that_reaches_only_the_hosts_log_during_the_call_is_a_conflict(lab):
    path = make(lab.workspace / "a.db")
    assert code(lab.run_around(ADD + "pause(ctx)", lambda: crash(path, *insert(2)), "write: [a.db]")) == "conflict"
    assert numbers(path) == [1, 2]


def test_an_old_log_is_not_applied_to_another_database(lab):
    path = crash(make(lab.workspace / "a.db"), *insert(2))
    make(lab.workspace / "b.db")
    before, copy = tree(lab.workspace), "Path('a.db').write_bytes(Path('b.db').read_bytes() + bytes(4096))"
    assert "still the old one's" in lab.run(copy, "read: [b.db]\nwrite: [a.db]").summary
    assert tree(lab.workspace) == before
    path.unlink()
    assert "left from another database" in lab.run(copy, "read: [b.db]\nwrite: [a.db]").summary


def test_a_database_is_deleted_and_moved_with_its_log(lab):
    crash(make(lab.workspace / "old/a.db"), *insert(2)), crash(make(lab.workspace / "b.db"), *insert(2))
    ok(lab.run("os.rename('old', 'new')", "write: [.]")), ok(lab.run("os.unlink('b.db')", "write: [b.db]"))
    assert numbers(lab.workspace / "new/a.db") == [1, 2]
    assert sorted(os.listdir(lab.workspace)) == ["b.db-shm", "new"]


def test_another_file_with_the_name_of_a_log_is_neither_shown_nor_removed(lab):
    other = crash(make(lab.workspace / "other.db"), *insert(77))
    make(lab.workspace / "a.db", mode="delete"), lab.write("a.db-journal", "Dear diary")
    (link := lab.workspace / "a.db-wal").symlink_to(f"{other}-wal")
    assert ok(lab.run(f"seen = os.listdir()\n{ADD}return seen", "write: [a.db]")) == ["a.db"]
    assert (lab.workspace / "a.db-journal").read_text() == "Dear diary" and link.is_symlink()
    link.unlink(), link.hardlink_to(f"{other}-wal")
    result = lab.run(READ, "read: [a.db]")
    assert code(result) == "path_denied" and "--read a.db-wal" in result.data["suggestion"]


def test_what_lies_past_the_end_of_a_log_is_not_shown(lab):
    crash(make(lab.workspace / "a.db"), *insert(2))
    with open(lab.workspace / "a.db-wal", "ab") as log:
        log.write(b"private" * 1000)
    assert ok(lab.run("return b'private' in Path('a.db-wal').read_bytes()", "read: [a.db]")) is False


def test_a_writer_with_no_journal_is_waited_for_and_then_named(lab, monkeypatch):
    monkeypatch.setattr(databases, "PATIENCE_SECONDS", 0)
    with held(make(lab.workspace / "a.db", mode="delete"), "pragma journal_mode=memory", *SPILL):
        result = lab.run(READ, "read: [a.db]")
    assert code(result) == "conflict" and "in the middle of writing the database a.db" in result.summary


@pytest.mark.parametrize("policy", ["read: [a.db]", "write: [.]"])
def test_the_host_program_keeps_its_locks_and_the_runner_no_descriptor(lab, policy):
    path, call = make(lab.workspace / "a.db"), lab.callable(READ, policy)
    attempt = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('begin immediate')"

    def descriptors():
        return [fd for fd in os.listdir("/proc/self/fd") if os.path.realpath(f"/proc/self/fd/{fd}") == str(path)]

    with closing(sqlite3.connect(path, isolation_level=None)) as ours:
        ours.executescript("insert into t(n) values (2); begin immediate")
        assert [ok(call()) for _ in range(3)] == [[1, 2]] * 3
        assert len(descriptors()) == 2
        assert b"locked" in subprocess.run([sys.executable, "-IS", "-c", attempt, path], capture_output=True).stderr
        assert (lab.workspace / "a.db-wal").exists()  # which the last to close it removes
    ok(call())
    assert not descriptors()


def test_a_program_is_found_where_the_kernel_gives_no_lease(tmp_path, monkeypatch):
    monkeypatch.setattr(in_use, "_has_a_writer", lambda _: None)
    with held(path := make(tmp_path / "a.db", mode="delete")):
        assert in_use.is_in_use(str(path))
    assert not in_use.is_in_use(str(path))


def test_a_database_too_deep_to_be_found_is_read_while_still_and_otherwise_by_name(lab):
    name = "a/b/c/d/store"
    body = f"params['db'] = {name!r}\n{OPEN}rows = {ROWS}; pause(ctx); database.close(); return rows"
    with held(make(lab.workspace / name), *insert(2)) as other:
        pad(lab)
        assert ok(lab.run_around(body, lambda: None, "read: [.]")) == [1, 2]
        result = lab.run_around(body, lambda: other(*insert(3)), "read: [.]")
        if lab.engine == "native":
            assert code(result) == "conflict" and f"--read {name}" in result.data["suggestion"]
        else:  # under a read-only mount, opening it leaves no trace
            assert ok(result) == [1, 2]
        assert ok(lab.run_around(body, lambda: other(*insert(4)), "read: [.]", read=[name])) == [1, 2, 3]


def test_a_mounted_database_that_is_written_during_the_call_is_a_conflict(lab):
    path = make(lab.workspace / "a.db", padding=SMALL_BYTES)

    def write():
        with held(path, *insert(2)):
            pass

    assert code(lab.run_around(f"pause(ctx)\n{READ}", write, "read: [a.db]")) == "conflict"


def test_a_cached_result_is_not_given_once_the_log_has_changed(lab):
    files = {"skill.yaml": "actions: {run: {function: 'main:run', effect: read, cache: 1h}}"}
    call = lab.callable(READ, "read: [a.db]", files=files)
    with held(make(lab.workspace / "a.db"), *insert(2)) as other:
        assert ok(call()) == [1, 2] and call().meta["cached"]
        other(*insert(3))
        assert ok(call()) == [1, 2, 3]


def test_duckdb_needs_its_log_granted_and_is_not_replaced_while_open(lab):
    path, log = lab.write("a.duckdb", DUCKDB), lab.write("a.duckdb.wal", "rows")
    result = lab.run("pass", "read: [a.duckdb]")
    assert code(result) == "path_denied" and "--read a.duckdb.wal" in result.data["suggestion"]
    append = lab.callable("Path('a.duckdb.wal').write_text('more rows')", "write: [.]")
    with path.open("r+b"):
        assert code(append()) == "conflict"
    ok(append())
    assert log.read_text() == "more rows"


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("roads.shp", "roads.prj"),
        ("ROADS.SHP", "ROADS.DBF"),
        ("map.tif", "map.tfw"),
        ("map.tif", "map.tif.aux.xml"),
        ("scan.img", "scan.hdr"),
        ("model.onnx", "model.onnx.data"),
        ("all.zip", "all.z01"),
        ("all.7z.001", "all.7z.002"),
        ("all.part1.rar", "all.part2.rar"),
    ],
)
def test_a_part_that_is_left_out_is_named_and_stays_unseen(lab, name, part):
    lab.write(name), lab.write(part), lab.write("other.prj")
    call = lab.callable("return os.listdir()", "read: [{param: file}]")
    result = call({"file": name})
    assert ok(result) == [name] and result.summary.endswith(f"pass --read {part}.")
    assert "could not see" not in call({"file": [name, part]}).summary


def test_a_skill_that_fails_for_lack_of_a_part_is_told_how_to_get_it(lab):
    lab.write("a.shp"), lab.write("a.shx")
    assert "--read a.shx" in lab.run("open('a.shx')", "read: [a.shp]").data["suggestion"]


def test_a_part_that_would_be_dropped_fails_the_call_or_is_named(lab):
    call = lab.callable("for name in params['names']: Path(name).touch()", "write: [{param: out}]")
    result = call({"out": "a.shp", "names": ["a.shp", "a.dbf"]})
    assert code(result) == "path_denied" and "--write a.dbf" in result.data["suggestion"]
    assert not tree(lab.workspace)
    assert "--write a.index" in call({"out": "a.novel", "names": ["a.novel", "a.index"]}).summary


@pytest.mark.parametrize("lock", [".~lock.report.docx#", "~$port.docx"])
def test_a_document_that_is_open_in_an_office_program_is_named(lab, lock):
    lab.write("report.docx"), lab.write(lock)
    result = lab.run("Path('report.docx').write_text('new')", "write: [report.docx]")
    assert result.status == "success" and f"open in an office program ({lock})" in result.summary


def test_a_log_that_states_a_vast_size_does_not_stall_the_host(lab):
    page = make(lab.workspace / "a.db").read_bytes()[:4096]
    header, frame = struct.pack(">6I", 0x377F0683, 3007000, 4096, 0, 1, 2), struct.pack(">II", 1, 1_000_000)
    sums = _checksum(header, ">", (0, 0))
    stated = (struct.pack(">II", *each) for each in (sums, _checksum(frame + page, ">", sums)))
    lab.write("a.db-wal", header + next(stated) + frame + header[16:] + next(stated) + page)
    assert code(lab.run("open('a.db-wal', 'ab').write(b'0')", "write: [.]")) == "disk_limit"


def test_a_database_whose_name_leaves_no_room_for_a_log(lab):
    pad(lab)
    make(lab.workspace / "a.db", mode="delete").rename(lab.workspace / f"{'a' * 252}.db")
    assert ok(lab.run("return 1", "write: [.]")) == 1
