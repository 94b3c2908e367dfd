"""Copies a SQLite database and its logs as they were at one moment, while other programs go on using them."""

import os
import stat
import sys
import time
from contextlib import ExitStack, suppress
from typing import BinaryIO, NamedTuple

from runner.base.failure import Failure
from runner.base.nofollow import open_regular
from runner.base.paths import shown
from runner.base.record_locks import is_locked, share
from runner.policy.grant import Grant
from runner.staging.formats import left_out, look
from runner.staging.sqlite_format import (
    INDEX,
    JOURNAL,
    LOGS,
    WAL,
    WAL_HEADER,
    Content,
    spans_databases,
    without_old_frames,
)
from runner.staging.stamps import Stamp, stamp_of, wait_until_after

_READERS = (2**30 + 2, 510)
"""The bytes of a database that SQLite's readers lock, and that a writer needs for itself to commit."""
_CHECKPOINTS = (123, 1)
"""The byte of the index without which nobody moves pages from the log to the database."""


class Given(NamedTuple):
    """A database as the skill gets it. Keys are the logs' endings, and an empty one for the database itself."""

    stamps: dict[str, Stamp | None]
    """What the host had under each name."""
    sources: dict[str, str]
    """Where the content is of those that the skill sees."""


def stamps_of(path: str) -> dict[str, Stamp | None]:
    return {part: stamp_of(look(path + part)) for part in ("", *LOGS)}


def snapshot(path: str, copy: str, grant: Grant, seconds: float, can_roll_back: bool = True) -> Given | None:
    """None if it is never still enough. The first try takes no lock, and so holds up nobody.

    A reader that cannot write to the copy cannot roll a journal back, and so needs a moment that has none.
    """
    deadline, with_locks = time.monotonic() + seconds, False
    while True:
        with suppress(FileNotFoundError), ExitStack() as held:
            if given := _try(path, copy, grant, with_locks, can_roll_back, held):
                return given
        if with_locks and time.monotonic() > deadline:
            return None
        time.sleep(0.002 * with_locks)
        with_locks = True


def _try(path: str, copy: str, grant: Grant, with_locks: bool, can_roll_back: bool, held: ExitStack) -> Given | None:
    file = held.enter_context(open_regular(path))
    is_shared = with_locks and _lock(file, _READERS, held)
    if is_shared:
        with suppress(OSError):
            _lock(held.enter_context(open_regular(path + INDEX)), _CHECKPOINTS, held)
    stamps = stamps_of(path)
    if stamps[""] != stamp_of(os.fstat(file.fileno())):
        return None
    # A writer that keeps its journal in memory leaves nothing to tell half a transaction by.
    if not (stamps[WAL] or stamps[JOURNAL]) and is_locked(file.fileno(), *_READERS, by_a_writer=True):
        return None
    wait_until_after(max(stamp.changed for stamp in stamps.values() if stamp))
    files = {"": file} | {
        part: held.enter_context(open_regular(path + part))
        for part in LOGS
        if (stamp := stamps[part]) and stat.S_ISREG(stamp.mode)
    }
    wal = Content.of(files[WAL]) if WAL in files else Content()
    header, sources = wal.read(0, WAL_HEADER), {}
    for part, each in files.items():
        if (content := _shown_of(path, part, each, grant)) is not None:
            if part == JOURNAL and (spans_databases(content) or (content.is_a(JOURNAL) and not can_roll_back)):
                return None
            sources[part] = _write(copy + part, content, os.fstat(each.fileno()))
    now = stamps_of(path)
    # A write-ahead log may grow meanwhile, as long as it is not begun anew, which gives it another header.
    is_still = now[""] == stamps[""] and (is_shared or now[JOURNAL] == stamps[JOURNAL])
    return Given(stamps, sources) if is_still and wal.read(0, WAL_HEADER) == header else None


def _lock(file: BinaryIO, place: tuple[int, int], held: ExitStack) -> bool:
    held.callback(share, file.fileno(), *place, is_wanted=False)
    return share(file.fileno(), *place)


def _shown_of(path: str, part: str, file: BinaryIO, grant: Grant) -> Content | None:
    """A database's own log comes with it. Any other file of that name needs a grant of its own."""
    content = Content.of(file)
    if grant.can_read(path + part):
        return content
    if not content.is_a(part):
        return None
    if os.fstat(file.fileno()).st_nlink > 1 or grant.sensitive.hides(path + part):  # perhaps another database's
        raise left_out(path, path + part, grant)
    return without_old_frames(content) if part == WAL else content


def _write(copy: str, content: Content, like: os.stat_result) -> str:
    with open(copy, "wb") as file:
        file.writelines(content.chunks())
    if sys.platform != "win32":
        os.chmod(copy, like.st_mode & 0o777 | 0o600)
        if os.geteuid() == 0:
            with suppress(OSError):  # an owner that this namespace cannot name
                os.chown(copy, like.st_uid, like.st_gid)
    os.utime(copy, ns=(like.st_mtime_ns, like.st_mtime_ns))
    return copy


def never_still(path: str, grant: Grant) -> Failure:
    error = f"Another program is in the middle of writing the database {shown(path, grant.workspace)}."
    remedy = "Call again once it has finished. If it has crashed, open the database once with sqlite3."
    return Failure("conflict", error, remedy)
