"""What the runner does with a supervisor that lies, a disk that fills, and its own death."""

import io
import json
import os
import subprocess
import sys

import pytest

from runner.base.channel import Channel
from runner.guest.frames import BadFrame, encode
from runner.staging.changes import ChangeSet, DiskFull
from runner.staging.copies import receive_changes
from runner.staging.view import View
from tests.support.lab import tree


def received(tmp_path, *frames):
    changes, stream = ChangeSet(tmp_path, 2**20), io.BytesIO(b"".join([*frames, encode("done")]))
    try:
        receive_changes(Channel(stream.read, len), View("/w", ("/w",)), {}, changes, with_content=True)
    finally:
        changes.close()
    return list(changes.changes)


def file(path, size=0):
    return encode("change", path=path, type="file", mode=0o644, size=size)


def test_an_honest_change_is_taken(tmp_path):
    assert received(tmp_path, file("/w/a/b", 2), encode("content", b"ab")) == ["/w/a/b"]


@pytest.mark.parametrize(
    "path",
    ["/w/../x", "/w/./a", "/w//a", "/w/", "/w", "/wx/a", "a", "/w/a\0", "/w/" + "a" * 256, "/w/\ud800", 7],
    ids=ascii,
)
def test_every_name_is_checked(tmp_path, path):
    with pytest.raises(BadFrame):
        received(tmp_path, file(path))


@pytest.mark.parametrize(
    "frames",
    [
        [file("/w/a", 1), encode("content", b"ab")],
        [file("/w/a", 1)],
        [file("/w/a", -1)],
        [file("/w/a", 2**40)],
        [b"\xff" * 8],
    ],
    ids=["more content", "less content", "negative size", "past the disk limit", "oversized frame"],
)
def test_sizes_are_checked(tmp_path, frames):
    with pytest.raises((BadFrame, DiskFull)):
        received(tmp_path, *frames)


# The real command, except that its Nth journal entry is the last thing it does.
_FAULTY = """
import errno, itertools, os, sys
from runner.fronts.cli import main
from runner.staging.journal import Journal
fault, at, note, count = sys.argv[1], int(sys.argv[2]), Journal.note, itertools.count(1)
def faulty(journal, *step):
    is_now = next(count) == at
    if is_now and fault == "full":
        raise OSError(errno.ENOSPC, "No space left on device")
    note(journal, *step)
    if is_now:
        os.kill(os.getpid(), 9)
Journal.note = faulty
sys.exit(main(sys.argv[3:]))
"""


@pytest.mark.parametrize("fault", ["killed", "full"])
def test_a_set_is_applied_whole_or_not_at_all(desk, fault, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    body = "Path('a').write_text('new'); os.remove('d/b'); os.rmdir('d'); os.mkdir('e'); Path('e/c').write_text('new')"
    name, harmless = desk.function(body, "extends: workspace"), desk.function("pass")
    desk.write("a", "old"), desk.write("d/b", "old")
    before, after = tree(desk.workspace), {"a": b"new", "e/c": b"new"}
    for step in range(1, 30):
        command = [sys.executable, "-c", _FAULTY, fault, str(step), *desk.command("exec", name)[3:]]
        done = subprocess.run(command, cwd=desk.workspace, capture_output=True)
        assert (desk.workspace / "a").read_text() in ("old", "new")
        if fault == "full" and done.returncode:
            assert json.loads(done.stdout)["data"]["code"] == "disk_limit" and tree(desk.workspace) == before
        desk.runner.run(harmless)
        if tree(desk.workspace) != before:
            break
        assert sorted(os.listdir(desk.workspace)) == ["a", "d"]
    assert step > 5 and tree(desk.workspace) == after
