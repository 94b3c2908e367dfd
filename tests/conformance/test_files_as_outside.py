"""What a skill's commands leave has the permissions, owners and times that the same commands would leave outside."""

import os
import stat
import struct
import subprocess

import pytest

from runner.staging.view import SMALL_FILES
from tests.support.lab import code, ok, tree, write
from tests.support.marks import OVERLAID, case, cold_only

pytestmark = cold_only  # a sandbox's start has no part in this
WRITES = "extends: workspace"
LONG_AGO = 1_000_000_000_123_456_789
GUEST = os.geteuid() or 54321  # without root, an overlay cannot copy up an ACL that names another user
ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"


@pytest.fixture(autouse=True, params=["small", case(OVERLAID, "large")])
def _size(request, lab):
    for number in range(SMALL_FILES + 1 if request.param == "large" else 0):
        lab.write(f"padding/{number}")


def acl(bits):
    """For the owner and one more user. In the mode, its mask looks like the group's bits."""
    entries = [(1, bits, -1), (2, bits, GUEST), (4, 0, -1), (16, bits, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def furnish(top):
    modes = {"key": 0o600, "plain": 0o644, "shared": 0o600, "private/a": 0o644, "team/a": 0o644, "guests/a": 0o600}
    for name, mode in modes.items():
        write(top / name, name).chmod(mode)
    (top / "link").symlink_to("plain"), (top / "private/empty").mkdir(0o700)
    (top / "private").chmod(0o700), (top / "team").chmod(0o2770)
    for name, attribute, bits in (
        ("shared", ACCESS, 6),
        ("guests/a", ACCESS, 6),
        ("guests", ACCESS, 7),
        ("guests", DEFAULT, 7),
    ):
        os.setxattr(top / name, attribute, acl(bits))
    if os.geteuid() == 0:
        os.chown(top / "team/a", 54321, 54322), os.chown(top / "key", -1, 54322)
    for number, path in enumerate(sorted(top.rglob("*"))):
        os.utime(path, ns=(LONG_AGO + number,) * 2, follow_symlinks=False)


def described(top):
    def one(path):
        status, names = path.lstat(), os.listxattr(path, follow_symlinks=False)
        attributes = {name: os.getxattr(path, name) for name in names if name in (ACCESS, DEFAULT)}
        is_touched = status.st_mtime_ns > 1.5e18 or path.name == "guests"  # an edit replaces a file in it
        time = "now" if is_touched else status.st_mtime_ns
        return stat.filemode(status.st_mode), status.st_uid, status.st_gid, time, attributes

    return {str(path.relative_to(top)): one(path) for path in top.rglob("*")}, tree(top)


COMMANDS = [
    "mv private hidden",
    "mv team crew",
    "mv guests visitors",
    "mv guests visitors; echo more >> visitors/a",
    "mv private/empty vacant; touch private",
    "mv key moved; mv shared lent; mv link pointer",
    "mv shared lent; echo more >> lent",
    "mv key plain",
    "mkdir -m 700 new; echo secret > new/a",
    "mkdir -m 2730 new",
    "chmod 600 plain; chmod 640 key; chmod 750 team; chmod 755 private",
    "chmod 600 shared",
    "echo more >> shared; echo more >> key; echo more >> guests/a",
    "sed -i s/e/E/ key plain",
    "umask 077; echo secret > draft; mv draft plain",
    "touch -d 2001-02-03T00:00:00Z plain new",
    "rm -r private; mkdir -m 700 private; rm key; mkdir key; rm -r guests; echo > guests",
]


def test_commands_leave_what_they_would_outside(lab):
    script = "".join(f"(cd {number} && {command})\n" for number, command in enumerate(COMMANDS))
    outside, inside = lab.folder / "outside", lab.workspace
    for number in range(len(COMMANDS)):
        furnish(outside / str(number)), furnish(inside / str(number))
    subprocess.run(["sh", "-ec", script], cwd=outside, check=True, umask=0o022)
    ok(lab.run("subprocess.run(['sh', '-ec', params['script']], check=True)", WRITES, {"script": script}))
    assert inside.stat().st_mode == outside.stat().st_mode
    for number, command in enumerate(COMMANDS):
        assert described(inside / str(number)) == described(outside / str(number)), command


def test_a_file_that_takes_anothers_place_is_no_more_open_than_that_was(lab):
    furnish(lab.workspace)
    before = {name: each[:3] + each[4:] for name, each in described(lab.workspace)[0].items()}
    ok(lab.run("for name in 'key', 'shared': Path('draft').write_text('new'); os.replace('draft', name)", WRITES))
    assert {name: each[:3] + each[4:] for name, each in described(lab.workspace)[0].items()} == before
    assert (lab.workspace / "key").read_text() == "new"


def test_a_copy_does_not_open_to_the_group_what_an_acl_or_another_group_had(lab):
    furnish(lab.workspace)
    lab.write("theirs").chmod(0o640)
    if is_root := os.geteuid() == 0:
        os.chown(lab.workspace / "theirs", -1, 54322)
    script = (
        "cp -p shared copy; mv shared lent; sed -i s/e/E/ lent; cp -p theirs ours; cp -a guests more; mkdir -m 750 new"
    )
    result = lab.run("subprocess.run(['sh', '-c', params['script']])", WRITES, {"script": script})
    for name in ("copy", "lent", "more", "more/a", *["ours"] * is_root):
        path = lab.workspace / name
        assert not path.stat().st_mode & 0o077 or ACCESS in os.listxattr(path) or path.stat().st_gid == 54322, name
    assert "lent" in result.summary.partition("the mode of")[2]
    assert stat.S_IMODE((lab.workspace / "new").stat().st_mode) == 0o750


def test_a_write_through_a_memory_map_is_applied_and_a_read_changes_nothing(lab):
    lab.write("written", "0" * 300_000), lab.write("read", "1" * 300_000)
    maps = "import mmap; to, other = (mmap.mmap(os.open(name, os.O_RDWR), 0) for name in ('written', 'read'))"
    result = lab.run(f"{maps}; to[0] += other[0] - ord('0')", WRITES)
    assert [file["path"] for file in result.files] == ["written"]
    assert (lab.workspace / "written").read_text() == "1" + "0" * 299_999


def test_changes_to_folders_alone_are_named(lab):
    (lab.workspace / "old").mkdir()
    assert lab.run("os.rmdir('old'); os.mkdir('new')", WRITES).summary.endswith("folders alone: new and old.")


def test_the_workspace_itself_can_be_closed(lab):
    result = lab.run("return fails(os.chmod, '.', 0o700)", WRITES)
    assert stat.S_IMODE(lab.workspace.stat().st_mode) == (0o755 if ok(result) == "EPERM" else 0o700)


def test_a_mode_that_is_not_given_is_named(lab):
    lab.write("a"), lab.write("b")
    result = lab.run("os.chmod('a', 0o666); os.chmod('b', 0o664)", WRITES)
    assert [stat.S_IMODE((lab.workspace / name).stat().st_mode) for name in "ab"] == [0o664, 0o664]
    assert result.summary.count("the mode of a is not the one that the skill gave") == 1


def test_a_skill_cannot_lock_later_calls_out(lab):
    lab.write("old/a")
    result = lab.run(
        "os.makedirs('new/b/c'); os.chmod('new', 0); Path('old/b').touch(); os.chmod('old', 0o555)", WRITES
    )
    assert [stat.S_IMODE((lab.workspace / name).stat().st_mode) for name in ("new", "old")] == [0o700, 0o755]
    assert result.summary.count("the mode of new and old is not the one") == 1
    ok(lab.run("subprocess.run(['rm', '-r', 'new', 'old'], check=True)", WRITES))


def test_a_folder_that_may_only_be_read_keeps_its_mode(lab):
    lab.write("data/a").parent.chmod(0o700)
    assert code(lab.run("os.chmod('data', 0o755)", "extends: read-workspace")) == "path_denied"
    assert stat.S_IMODE((lab.workspace / "data").stat().st_mode) == 0o700


def test_a_hidden_file_that_a_rename_leaves_behind_is_named(lab):
    lab.write("app/.env", "secret"), lab.write("app/a", "text"), lab.write("lib/a")
    assert "left behind" not in lab.run("subprocess.run(['mv', 'lib', 'library'])", WRITES).summary
    result = lab.run("subprocess.run(['mv', 'app', 'service'])", WRITES)
    assert result.summary.endswith("left behind in a folder that it moved or removed: app/.env.")
    assert (lab.workspace / "app/.env").read_text() == "secret" and (lab.workspace / "service/a").exists()
