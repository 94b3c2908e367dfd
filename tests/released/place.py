"""The one place where a fixture is made and opened, and its form in Git.

Approvals, state, releases and keys are named after absolute paths, so a fixture holds only where it was made. Each
process therefore gets a /tmp of its own, in a mount namespace: nothing is shared, locked or left behind.
"""

import ctypes
import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import yaml

ROOT = Path("/tmp/skill-runner-released")
HOME, SKILLS, WORKSPACE = ROOT / "home", ROOT / "skills", ROOT / "workspace"
DATABASE = HOME / "state/records/calls.sqlite"
JOURNAL = HOME / "state/journal/applying.jsonl"

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
libc = ctypes.CDLL(None, use_errno=True)


def enter():
    """Call it before any thread starts."""
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(CLONE_NEWNS):
        checked(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS))
        for name, text in ("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1"):
            Path("/proc/self", name).write_text(text)
    mount("none", "/", MS_REC | MS_PRIVATE)
    cover_tmp(keeping=[__file__, sys.executable, *sys.path])

    os.umask(0o022)
    WORKSPACE.mkdir(parents=True)
    os.chdir(WORKSPACE)
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH") if name in os.environ}
    os.environ.clear()
    os.environ.update(kept, HOME=str(ROOT / "user"), LOGNAME="operator", RUNNER_HOME=str(HOME), DESK_TOKEN="made-up")
    os.environ["CI"] = "1"  # so that no daemon outlives the question


def cover_tmp(keeping):
    """Python or the checkout may lie in the real one."""
    paths = [
        Path(form(path)) for path in keeping if os.path.exists(path) for form in (os.path.abspath, os.path.realpath)
    ]
    tops = {Path(*path.parts[:3]) for path in paths if Path("/tmp") in path.parents}
    opened = {top: os.open(top, os.O_PATH) for top in tops}
    mount("tmpfs", "/tmp", 0, b"tmpfs")
    for top, descriptor in opened.items():
        top.mkdir()
        mount(f"/proc/self/fd/{descriptor}", top, MS_BIND | MS_REC)
        os.close(descriptor)


def mount(source, target, flags, kind=None):
    checked(libc.mount(os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), None))


def checked(status):
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def pack(paths):
    """One text, which no linter, line-end setting or search for skills reaches into. A folder's content is null."""

    def as_block(dumper, text):
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)

    def content(path):
        return dumped() if path == DATABASE else path.read_text() if path.is_file() else None

    yaml.SafeDumper.add_representer(str, as_block)
    programs = [str(path.relative_to(ROOT)) for path in paths if path.is_file() and path.stat().st_mode & 0o100]
    files = {str(path.relative_to(ROOT)): content(path) for path in paths}
    return yaml.safe_dump({"made": time.time(), "programs": programs, "files": files}, sort_keys=False, width=2**20)


def dumped():
    with closing(sqlite3.connect(DATABASE)) as database:
        names = ("journal_mode", "user_version")
        settings = [f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};" for name in names]
        return "\n".join([*settings, *database.iterdump(), ""])


def unpack(text):
    """As if it had been made a moment ago, on this disk. No key or digest is touched."""
    packed = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    for name, content in packed["files"].items():
        (path := ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.mkdir(exist_ok=True)
        elif path == DATABASE:
            restore(content, age=time.time() - packed["made"])
        else:
            path.write_text(content)
            path.chmod(0o755 if name in packed["programs"] else 0o644)
    steps = map(json.loads, JOURNAL.read_text().splitlines())
    JOURNAL.write_text("".join(json.dumps(on_this_disk(*step)) + "\n" for step in steps))


def restore(dump, age):
    with closing(sqlite3.connect(DATABASE, isolation_level=None)) as database:
        database.executescript(dump)
        for table in ("confirmations", "receipts"):
            database.execute(f"UPDATE {table} SET expires = expires + ?", (age,))


def on_this_disk(kind, *details):
    """The journal knows a file that it has put in place by its inode, size and time, and its workspace by its inode."""
    if kind == "workspace":
        return [kind, details[0], os.stat(details[0]).st_ino]
    if kind != "put":
        return [kind, *details]
    path, (_, size, _), backup = details
    return [kind, path, [os.stat(path).st_ino, size, os.stat(path).st_mtime_ns], backup]
