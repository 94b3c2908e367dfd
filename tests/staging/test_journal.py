"""A disk that fills, a person who is quick, and the runner's own death, while changes are applied."""

import asyncio
import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from runner.base.home import Home
from runner.staging import apply, journal, moves, recovery
from tests.support.lab import code, ok, tree, write

WRITES = "extends: workspace"
CHANGES = "Path('a').write_text('new'); os.remove('d/b'); os.rmdir('d'); os.mkdir('e'); Path('e/c').write_text('new')"
BEFORE, AFTER = {"a": b"old", "d/b": b"old"}, {"a": b"new", "e/c": b"new"}
STEPS = ("note", "make_draft", "make_folder", "exchange", "move", "_remove_folder")

# The real command, which sends itself a signal after the Nth thing that it does to the disk.
SIGNALLED = f"""
import itertools, os, sys
from runner.fronts.cli import main
from runner.staging import apply
at, number, count = int(sys.argv[1]), int(sys.argv[2]), itertools.count(1)
def fatal(real):
    def step(*arguments, **options):
        real(*arguments, **options)
        if next(count) == at:
            os.kill(os.getpid(), number)
    return step
for name in {STEPS}:
    setattr(apply, name, fatal(getattr(apply, name)))
sys.exit(main(sys.argv[3:]))
"""


@pytest.fixture(autouse=True)
def home(desk, monkeypatch):
    """Its own, so that a journal that is left behind troubles no other test."""
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    desk.write("a", "old"), desk.write("d/b", "old")
    return desk.folder / "home"


def signalled(desk, name, step, number=signal.SIGKILL):
    command = [sys.executable, "-c", SIGNALLED, str(step), str(number.value), *desk.command("exec", name)[3:]]
    return subprocess.run(command, cwd=desk.workspace, capture_output=True)


def before(patch, name, action):
    real = getattr(apply, name)
    patch.setattr(apply, name, lambda *arguments, **options: (action(*arguments), real(*arguments, **options))[1])


def disk_full(desk, name, step):
    count = itertools.count(1)

    def fail(*_):
        if next(count) == step:
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        for each in STEPS:
            before(patch, each, fail)
        result = desk.runner.run(name)
    assert result.status == "success" or (code(result) == "disk_limit" and tree(desk.workspace) == BEFORE)


def disk_full_without_exchange(desk, name, step):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(moves, "_renameat", lambda: None)
        disk_full(desk, name, step)


@pytest.mark.parametrize("fault", [signalled, disk_full, disk_full_without_exchange])
def test_a_set_is_applied_whole_or_not_at_all(desk, fault):
    name, harmless = desk.function(CHANGES, WRITES), desk.function("pass")
    for step in range(1, 30):
        fault(desk, name, step)
        assert (desk.workspace / "a").read_text() in ("old", "new")
        ok(desk.runner.run(harmless))
        if tree(desk.workspace) != BEFORE:
            break
        assert sorted(os.listdir(desk.workspace)) == ["a", "d"]
    assert step > 5 and tree(desk.workspace) == AFTER and sorted(os.listdir(desk.workspace)) == ["a", "e"]


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_a_set_that_has_begun_finish_and_be_reported(desk, number):
    done = signalled(desk, desk.function(CHANGES, WRITES), 7, number)
    assert json.loads(done.stdout)["status"] == "success" and tree(desk.workspace) == AFTER


def test_a_cancel_that_comes_too_late_gives_the_result(desk, monkeypatch):
    name, has_begun, is_cancelled, results = desk.function(CHANGES, WRITES), threading.Event(), threading.Event(), []
    before(monkeypatch, "exchange", lambda *_: (has_begun.set(), is_cancelled.wait(60)))

    async def call_and_go_on():
        results.append(await desk.runner.arun(name))
        await asyncio.sleep(60)

    async def main():
        task = asyncio.create_task(call_and_go_on())
        await asyncio.to_thread(has_begun.wait, 60)
        task.cancel(), await asyncio.sleep(0), is_cancelled.set()
        await asyncio.wait([task])
        return task.cancelled()

    assert asyncio.run(main()) and [result.status for result in results] == ["success"]
    assert tree(desk.workspace) == AFTER


@pytest.mark.parametrize("has_exchange", [True, False])
@pytest.mark.parametrize(("step", "path"), [("exchange", "a"), ("move", "e/c"), ("move", "d/b")])
def test_what_a_person_saves_at_the_last_moment_is_kept(desk, monkeypatch, step, path, has_exchange):
    def save(*paths):
        if str(desk.workspace / path) in paths:
            desk.write("saving", "person").rename(desk.workspace / path)

    before(monkeypatch, step, save)
    if not has_exchange:
        monkeypatch.setattr(moves, "_renameat", lambda: None)
    assert code(desk.run(CHANGES, WRITES)) == "conflict"
    assert tree(desk.workspace) == BEFORE | {path: b"person"}


def half_applied(desk):
    signalled(desk, desk.function(CHANGES, WRITES), 10)
    assert (desk.workspace / "a").read_text() == "new" and not (desk.workspace / "d/b").exists()
    return desk.function("pass")


def warnings(desk):
    checks = json.loads(desk.cli("doctor", "--json", "--engine", "native").stdout)["checks"]
    return [check["found"] for check in checks if check["name"] == "unfinished changes"]


def test_a_set_waits_for_a_workspace_that_was_renamed(desk):
    harmless = half_applied(desk)
    moved = desk.workspace.rename(desk.folder / "moved")
    desk.workspace.mkdir()
    told = desk.runner.run(harmless)
    assert f"{desk.workspace} has been moved" in told.data["error"] and "Move it back" in told.data["suggestion"]
    ok(desk.runner.run(harmless))
    assert len(warnings(desk)) == 1 and not os.listdir(desk.workspace)
    moved.replace(desk.workspace)
    ok(desk.runner.run(harmless))
    assert tree(desk.workspace) == BEFORE and not warnings(desk)


def test_nothing_is_undone_once_the_backups_are_gone(desk, home):
    harmless = half_applied(desk)
    for spares in desk.workspace.rglob(".runner-*"):
        shutil.rmtree(spares)
    told = desk.runner.run(harmless).data["error"]
    assert f"{desk.workspace}/a is the new version" in told and f"{desk.workspace}/d/b is missing" in told
    ok(desk.runner.run(harmless))
    [account], [_journal] = (list(home.glob(f"state/journal/*.{ending}")) for ending in ("txt", "jsonl"))
    assert tree(desk.workspace) == AFTER and f"create {desk.workspace}/e/c" in account.read_text()
    assert str(account) in warnings(desk)[0]


def test_a_set_is_not_dropped_when_a_folder_in_it_was_moved(desk):
    desk.write("d/c", "old")
    signalled(desk, desk.function("for name in 'bc': Path('d', name).write_text('new')", WRITES), 6)
    assert [(desk.workspace / "d" / name).read_text() for name in "bc"] == ["new", "old"]
    (desk.workspace / "d").rename(desk.workspace / "e")
    assert f"{desk.workspace}/d has been moved" in desk.run("pass").data["error"] and warnings(desk)


def test_a_finished_set_fails_no_call_when_its_workspace_is_gone(desk, home):
    journal.note(
        journal.journal_path(Home.locate()), ["workspace", str(desk.folder / "gone"), 1], ["mkdir", "/a"], ["done"]
    )
    ok(desk.run("pass"))


def test_a_replaced_file_in_a_journal_of_format_1_is_put_back(desk, home):
    os.link(desk.workspace / "a", backup := desk.workspace / ".runner-0-2")
    status = desk.write(".runner-0-1", "new").replace(path := desk.workspace / "a").stat()
    put = ["put", str(path), [status.st_ino, status.st_size, status.st_mtime_ns], str(backup)]
    steps = [["format", 1], ["draft", f"{desk.workspace}/.runner-0-1"], ["backup", str(backup), str(path)], put]
    write(home / "state/journal/applying.jsonl", "".join(f"{json.dumps(step)}\n" for step in steps))
    ok(desk.run("pass"))
    assert tree(desk.workspace) == BEFORE


def test_an_edit_after_a_crash_is_kept_and_so_is_the_old_version(desk):
    harmless = half_applied(desk)
    desk.write("a", "edited")
    told, found = desk.runner.run(harmless).data["error"], tree(desk.workspace)
    old = told.rpartition("what it held before is at ")[2].removesuffix(".")
    assert (found["a"], found["d/b"], found[os.path.relpath(old, desk.workspace)]) == (b"edited", b"old", b"old")


def test_no_name_changes_before_its_content_and_its_undoing_are_on_the_disk(desk, home, monkeypatch):
    """Of what is not synced, a power cut may keep any part."""
    events, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (events.append(os.readlink(f"/proc/self/fd/{file}")), fsync(file)))
    for step in ("exchange", "move"):
        before(monkeypatch, step, lambda *paths: events.append(paths))
    monkeypatch.setattr(
        recovery, "_remove_spares", lambda _, real=recovery._remove_spares: (events.append("tidy"), real(_))
    )
    ok(desk.run(CHANGES, WRITES))
    renames = [number for number, event in enumerate(events) if isinstance(event, tuple)]
    log, drafts = (
        str(home / "state/journal/applying.jsonl"),
        {events[at][0] for at in renames if ".runner-" in events[at][0]},
    )
    assert len(drafts) == 2 and {*drafts, *map(os.path.dirname, [*drafts, log]), log} <= set(events[: renames[0]])
    afterwards = events[renames[-1] : events.index("tidy")]
    assert {str(desk.workspace), str(desk.workspace / "e")} <= set(afterwards[: afterwards.index(log)])


def test_a_journal_that_a_power_cut_has_garbled_is_read_as_far_as_it_goes(tmp_path):
    (path := tmp_path / "journal").write_bytes(b'["format", 2]\n["mkdir", "/a"]\n\0\0\0"]\n["mkd')
    assert journal.steps_in(path) == [["mkdir", "/a"]]
