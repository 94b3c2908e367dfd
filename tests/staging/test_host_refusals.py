"""What the policy allows and the host's own file system does not."""

import json
import os
import stat
import subprocess
import sys

import pytest

from runner.staging.view import SMALL_FILES
from tests.support.lab import tree, write
from tests.support.programs import required

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs setpriv and unshare")

WRITES = "extends: workspace"


@pytest.fixture(autouse=True)
def home(desk, monkeypatch):
    """Its own, so that a journal that is left behind troubles no other test."""
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    return desk.folder / "home"


def run(desk, body, policy=WRITES, wrapper=None):
    """The result's `data`. File permissions bind the runner even when it is root."""
    bound = (
        [required("setpriv"), "--bounding-set=-dac_override,-dac_read_search,-fowner,-chown"]
        if os.geteuid() == 0
        else []
    )
    command = [*(wrapper or bound), *desk.command("exec", desk.function(f"{body}\nreturn {{'code': 'ok'}}", policy))]
    return json.loads(subprocess.run(command, cwd=desk.workspace, capture_output=True).stdout)["data"]


def leave_journal(home, *steps):
    write(home / "state/journal/applying.jsonl", "".join(f"{json.dumps(step)}\n" for step in [["format", 1], *steps]))


@pytest.mark.parametrize("padding", [0, SMALL_FILES + 1])
def test_a_folder_that_cannot_be_entered(desk, padding):
    for number in range(padding):
        desk.write(f"padding/{number}")
    (desk.workspace / "a/b/c/locked").mkdir(0, parents=True)
    assert run(desk, "os.chmod('a/b/c/locked', 0o700); Path('a/b/c/locked/x').touch()")["code"] == "path_denied"
    assert run(desk, "os.rmdir('a/b/c/locked')")["code"] == "ok"
    assert os.listdir(desk.workspace / "a/b/c") == []


def test_a_file_in_a_sticky_folder(desk):
    """Only root can set up a file of another user's."""
    file = desk.write("shared/a", "before")
    file.chmod(0o666), file.parent.chmod(0o1777)
    if os.geteuid() == 0:
        os.chown(file, 54321, -1), os.chown(file.parent, 54322, -1)
        assert run(desk, "Path('shared/a').write_text('after')")["code"] == "path_denied"
        assert tree(desk.workspace) == {"shared/a": b"before"}
        os.chown(file, 0, -1)
    assert run(desk, "Path('shared/a').write_text('after')")["code"] == "ok"
    assert tree(desk.workspace) == {"shared/a": b"after"}


def test_a_spare_file_that_cannot_be_removed_stops_no_call(desk, home):
    leave_journal(home, ["draft", str(desk.write("locked/.runner-0-1"))])
    (desk.workspace / "locked").chmod(0o500)
    assert run(desk, "pass")["code"] == "ok"


def test_a_file_that_cannot_be_put_back_is_named_and_kept(desk, home):
    backup = desk.write("locked/.runner-0-1", "before")
    leave_journal(home, ["backup", str(backup), str(backup.with_name("a"))])
    backup.parent.chmod(0o500)
    refusal = run(desk, "pass")
    assert str(backup) in refusal["error"] and "writable" in refusal["suggestion"]
    backup.parent.chmod(0o700)
    assert run(desk, "pass")["code"] == "ok" and tree(desk.workspace) == {"locked/a": b"before"}


def test_a_folder_is_put_back_with_its_mode_and_owner(desk, home):
    owner = 54321 if os.geteuid() == 0 else os.geteuid()
    leave_journal(home, ["rmdir", str(desk.workspace / "d"), 0o1777, owner, os.getegid()])
    desk.runner.run(desk.function("pass"))
    status = (desk.workspace / "d").stat()
    assert (stat.S_IMODE(status.st_mode), status.st_uid) == (0o1777, owner)


@pytest.mark.parametrize(("size", "expected"), [(1000, "ok"), (66_000, "disk_limit"), (900_000, "disk_limit")])
def test_the_runners_own_disk_is_full(desk, home, size, expected):
    (spool := home / "state/spool").mkdir(parents=True)
    unshare = [required("unshare"), "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    wrapper = [*unshare, "sh", "-c", 'mount -t tmpfs -o size=64k none "$0" && "$@"', spool]
    assert run(desk, f"Path('a').write_bytes(b'x' * {size})", wrapper=wrapper)["code"] == expected
    assert bool(tree(desk.workspace)) == (expected == "ok")
