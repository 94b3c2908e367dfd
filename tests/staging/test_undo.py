"""`runner undo`, after real calls."""

import errno
import json
import os
import pty
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from runner.base.home import Home
from runner.staging import undo_keeping, undo_store
from tests.staging.test_journal import SIGNALLED
from tests.support.git import be_a_person, repository, sh, shell_in
from tests.support.lab import ok, tree

GIT = "{extends: workspace, git: write}"


@pytest.fixture(autouse=True)
def home(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    be_a_person(desk.folder, monkeypatch)
    return Home.locate()


@pytest.fixture
def run(desk, home):
    """Gives the call's trace id."""
    shell = shell_in(desk)

    def run(*arguments, **options):
        ok(result := shell(*arguments, **options))
        return result.meta["trace_id"]

    return run


def undo(desk, trace_id):
    done = desk.cli("undo", trace_id, "--json", "--yes")
    result = json.loads(done.stdout)
    assert done.returncode == (result["status"] == "error")
    return result


def undone(desk, trace_id):
    result = undo(desk, trace_id)
    assert result["status"] == "success", result["data"]
    return result


def refusal(desk, trace_id, code):
    before, result = looks(desk.workspace), undo(desk, trace_id)
    assert (result["status"], result["data"].get("code")) == ("error", code), result
    assert looks(desk.workspace) == before
    return result["data"]["error"]


def looks(folder):
    statuses = {str(path.relative_to(folder)): path.lstat() for path in folder.rglob("*")}
    return tree(folder), {
        name: (each.st_mode, each.st_uid, not stat.S_ISDIR(each.st_mode) and each.st_mtime_ns)
        for name, each in statuses.items()
    }


def test_every_kind_of_change_is_put_back(desk, run):
    sh(
        desk.workspace,
        "mkdir -p d/e empty tofile moved open; chmod 700 d/e; for f in a b c mode d/e/f tofile/x todir moved/y; do "
        "echo $f > $f; done; chmod 640 b; ln -s a link; ln -s /elsewhere out; : > nothing",
    )
    before = looks(desk.workspace)
    call = run(
        "echo new > a; rm b nothing out; mv c renamed; chmod +x mode; rm -r d empty tofile todir; echo z > tofile; "
        "mkdir -p todir/deep made; echo n > todir/deep/n; mv moved elsewhere; ln -sfn renamed link; chmod 700 open"
    )
    assert looks(desk.workspace) != before
    result = undone(desk, call)
    assert looks(desk.workspace) == before
    assert {"path": "b", "change": "created", "bytes": 2} in result["files"]
    record = json.loads(desk.cli("log", result["meta"]["trace_id"], "--json").stdout)
    assert (record["skill"], record["params"], record["files"]) == ("undo", {"trace_id": call}, result["files"])
    assert "already undone" in refusal(desk, call, "not_found")


@pytest.mark.parametrize(
    "since",
    [
        "cp -p a ../was; echo NEW > a; touch -r ../was a",
        "chmod 600 a",
        "echo mine > sub/gone",
        "mv made other",
        "mv sub ../sub; ln -s ../sub sub",
    ],
)
def test_nothing_is_undone_once_a_file_has_changed(desk, run, since):
    desk.write("a", "old"), desk.write("sub/gone", "old"), desk.write("other-file", "old")
    call = run("echo new > a; rm sub/gone; echo new > made; echo new > other-file")
    sh(desk.workspace, since)
    refusal(desk, call, "conflict")


def test_calls_are_undone_in_reverse_order(desk, run):
    desk.write("a", "0")
    before = looks(desk.workspace)
    calls = [run("echo 1 > a; mkdir d; echo 1 > d/b"), run("echo 2 >> a; mv d e"), run("rm -r a e")]
    assert " a" in refusal(desk, calls[0], "conflict")
    for call in reversed(calls):
        undone(desk, call)
    assert looks(desk.workspace) == before


def test_a_persons_file_keeps_its_folder(desk, run):
    call = run("mkdir -p out/deep; echo 1 > out/deep/made")
    desk.write("out/deep/mine", "mine")
    result = undone(desk, call)
    assert tree(desk.workspace) == {"out/deep/mine": b"mine"} and "out/deep/mine" in result["summary"]
    assert [file["path"] for file in result["files"]] == ["out/deep/made"]


def test_a_command_is_undone_under_its_live_session(desk):
    desk.write("a", "old")
    shell = desk.shell()
    result = shell("echo new > a; mkdir d; touch d/b; sleep 600 & exit 1", session="s")
    undone(desk, result.meta["trace_id"])
    after = shell("ls; cat a", session="s")
    assert (ok(after)["stdout"], after.files) == ("a\nold", [])


def test_it_shows_the_changes_and_asks_first(desk, run):
    call = run("echo 1 > made")
    unasked = json.loads(desk.cli("undo", call, "--json", input="y\n").stdout)["data"]
    assert (unasked["code"], unasked["files"][0]["path"]) == ("confirmation_required", "made")
    for answer, is_left in ((b"n\n", True), (b"y\n", False)):
        person, terminal = pty.openpty()
        os.write(person, answer)
        done = desk.cli("undo", call, stdin=terminal, real=True)
        os.close(person), os.close(terminal)
        assert "delete      made" in done.stdout and "Undo it?" in done.stderr
        assert (desk.workspace / "made").exists() == is_left == bool(done.returncode)


def test_restricted_mode_needs_a_person(desk, run, monkeypatch):
    call = run("echo 1 > made")
    monkeypatch.setenv("RUNNER_RESTRICTED", "1")
    refusal(desk, call, "not_permitted")


def test_commits_are_undone_though_git_has_refreshed_its_index(desk, run):
    repository(desk.workspace)
    state = "git log --format=%s; git status --short; git reflog; git fsck --no-dangling"
    before = sh(desk.workspace, state)
    first = run("echo 1 >> a.txt; git commit -qam Second", GIT)
    second = run("echo 2 > n; git add n; git commit -qm Third", GIT)
    index = (desk.workspace / ".git/index").read_bytes()
    sh(desk.workspace, "touch -d 2020-01-01 a.txt; git status; git tag kept")
    assert (desk.workspace / ".git/index").read_bytes() != index
    undone(desk, second)
    sh(desk.workspace, "git status")
    undone(desk, first)
    assert sh(desk.workspace, state) == before
    assert sh(desk.workspace, "git show kept:n") == "2\n"


def test_what_a_person_has_staged_since_is_a_conflict(desk, run):
    repository(desk.workspace)
    call = run("echo 1 >> a.txt; git commit -qam Second", GIT)
    sh(desk.workspace, "echo 1 > mine; git add mine")
    assert ".git/index" in refusal(desk, call, "conflict")


def test_a_new_repository_goes_whole_or_stays_whole(desk, run):
    first = run("git init -q; echo 1 > a; git add a; git commit -qm One", GIT)
    undone(desk, run("echo 2 > a; git commit -qam Two", GIT))
    sh(desk.workspace, "git branch mine")
    assert "mine" in refusal(desk, first, "conflict")
    sh(desk.workspace, "rm .git/refs/heads/mine .git/logs/refs/heads/mine")
    undone(desk, first)
    assert os.listdir(desk.workspace) == []


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_database_is_put_back_unless_it_is_open_or_has_new_rows(desk, mode):
    def rows():
        with closing(sqlite3.connect(path)) as database:
            return [row for (row,) in database.execute("select * from t")]

    def add_and_die(row):
        script = f"pragma journal_mode={mode}; create table if not exists t (x); insert into t values ({row})"
        sh(
            desk.workspace,
            f"python3 -c \"import sqlite3, os; (d := sqlite3.connect('d.db')).executescript('{script}'); os._exit(0)\"",
        )

    path = desk.workspace / "d.db"
    add_and_die(1)
    body = "import sqlite3; d = sqlite3.connect('d.db'); d.execute('insert into t values (2)'); d.commit(); d.close()"
    ok(result := desk.run(body, "extends: workspace"))
    assert rows() == [1, 2]
    with closing(sqlite3.connect(path)):
        assert "open" in undo(desk, result.meta["trace_id"])["data"]["error"]
    undone(desk, result.meta["trace_id"])
    assert rows() == [1]
    ok(result := desk.run(body, "extends: workspace"))
    add_and_die(3)
    refusal(desk, result.meta["trace_id"], "conflict")
    assert rows() == [1, 2, 3]


@pytest.mark.parametrize("why", ["hard link", "other file system"])
def test_what_cannot_be_moved_is_copied(desk, run, monkeypatch, why):
    def cross(*_, **__):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    twin = desk.folder / "twin"
    os.link(desk.write("a", "old"), twin)
    if why == "other file system":
        twin.unlink()
        monkeypatch.setattr(
            undo_keeping.os,
            "rename",
            lambda *names, real=os.rename, **at: (cross if "/undo/" in str(names[1]) else real)(*names, **at),
        )
    call = run("echo new > a")
    twin.write_text("edited")
    undone(desk, call)
    assert tree(desk.workspace) == {"a": b"old"}


def test_a_kept_file_that_has_changed_is_not_put_back(desk, run):
    with desk.write("log", "old").open("a") as still_open:
        call = run("rm log; echo 1 > other")
        still_open.write("more")
    assert "has been changed" in refusal(desk, call, "not_found")


def test_an_undo_that_is_killed_changes_nothing(desk, run):
    desk.write("a", "old"), desk.write("b", "old")
    before, call = looks(desk.workspace), run("echo new > a; echo new > b")
    words = desk.command("undo", call, "--yes")[3:]
    subprocess.run([sys.executable, "-c", SIGNALLED, "6", "9", *words], cwd=desk.workspace)
    assert [(desk.workspace / name).read_text() for name in "ab"] == ["old", "new\n"]
    undone(desk, call)
    assert looks(desk.workspace) == before


def test_a_result_says_when_its_call_was_too_large_to_keep(desk, home):
    desk.configure("undo: {call_size: 100KB}")
    desk.write("large", "x" * 200_000)
    shell = shell_in(desk)
    assert "undo" not in shell("cp large copy").meta
    result = shell("rm large")
    assert result.meta["undo"] == "too_large" and "cannot undo this call" in result.summary
    assert "too large" in refusal(desk, result.meta["trace_id"], "not_found")


def test_a_full_home_does_not_fail_the_call(desk, monkeypatch, home):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(undo_store.KeptCall, "write", full)
    ok(result := shell_in(desk)("echo 1 > a"))
    assert (result.meta["undo"], tree(desk.workspace), undo_store.kept_calls(home)) == ("failed", {"a": b"1\n"}, [])


@pytest.mark.parametrize(("bound", "left"), [("keep_calls: 2", 2), ("keep_size: 120KB", 2), ("keep_size: 0", 0)])
def test_the_oldest_go_first(desk, run, home, bound, left):
    desk.configure(f"undo: {{{bound}}}")
    desk.write("a", "x" * 50_000)
    calls = [run("echo 1 >> a") for _ in range(3)]
    assert [call.trace_id for call in undo_store.kept_calls(home)] == calls[3 - left :]


def test_what_is_too_old_is_not_undone_and_is_pruned(desk, run, home):
    old, young = run("echo 1 > a"), run("echo 1 > b")
    call = undo_store.kept_calls(home)[0]
    call.folder.rename(call._replace(moment=time.time_ns() - 8 * 86400 * 10**9).folder)
    assert "too old" in refusal(desk, old, "not_found")
    nowhere = os.environ | {"DOCKER_HOST": f"unix://{desk.folder}/none.sock"}
    for flags, gone in (([], old), (["--all"], young)):
        removed = json.loads(desk.cli("prune", "--yes", "--json", *flags, env=nowhere).stdout)["removed"]
        assert [each["name"] for each in removed if each["kind"] == "undo"] == [gone]
    assert undo_store.kept_calls(home) == []


def test_nothing_is_kept_of_a_call_that_changes_no_file(desk, run, home):
    calls = [run("true"), run("echo 1 > a", dry_run=True), run("echo 1 > ~/notes/a", "state: [~/notes]")]
    assert not (home.state / "undo").exists()
    assert all("changed no file" in refusal(desk, call, "not_found") for call in calls)
    assert "No call has" in refusal(desk, "../1", "not_found")


def test_what_is_kept_is_private_and_hidden_from_skills(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.workspace / "home"))
    desk.write("a", "the old text").chmod(0o644), desk.write("b", "the old text")
    shell = shell_in(desk)
    ok(shell("rm a"))
    kept = [top := Path(desk.workspace, "home/state/undo"), *top.rglob("*")]
    assert b"the old text" in tree(top).values() and not any(path.stat().st_mode & 0o077 for path in kept)
    assert ok(shell("grep -rl 'the old text' ."))["stdout"] == "./b\n"
