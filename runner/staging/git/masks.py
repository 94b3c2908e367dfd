"""Git takes a tracked file that it cannot find for deleted, unless its entry says that it is not checked out."""

import functools
import os
from collections.abc import Callable

from runner.base.nofollow import open_regular
from runner.base.paths import within
from runner.policy.git_files import Repository
from runner.policy.grant import Grant
from runner.policy.sensitive import fold, folded_names, is_credential
from runner.staging.formats import look
from runner.staging.git.folders import hash_name_of, read
from runner.staging.git.index import MAX_BYTES, SIGNATURE, SKIP_WORKTREE, BadIndex, Index, parse, written
from runner.staging.git.shown import Shown, Sight
from runner.staging.stamps import Stamp, stamp_of, wait_until_after

UNREADABLE = b"The runner cannot read this index, and so cannot show it.\n"
"""Git fails on this, where on the real one it might give a wrong answer."""


def work_out(repository: Repository, grant: Grant, sight: Sight) -> Shown:
    hash_name = hash_name_of(read(repository.common, "config"))
    try:
        original, stamp = read_index(repository.folder, hash_name)
    except BadIndex as error:
        stamp = stamp_of(look(path := os.path.join(repository.folder, "index")))
        is_closed = stamp and not stamp.is_folder and (os.path.islink(path) or not os.access(path, os.R_OK))
        stand_in = UNREADABLE if is_closed or read(repository.folder, "index", 4).startswith(SIGNATURE) else b""
        return Shown(stamp, stand_in=stand_in, has_masks=bool(stand_in), problem=str(error))
    index = masked(original, seeing(repository.top, grant, sight))
    has_masks = index != original
    if not has_masks and any(within(repository.top, mounted) for mounted in sight.mounted):
        return Shown(stamp, hash_name, index.meaning())
    content, places = written(index)
    files = (
        (at, path_of(repository.top, entry.name), entry.looks)
        for at, entry in zip(places, index.entries, strict=True)
        if not entry.more_flags
    )
    copied = tuple(file for file in files if not any(within(file[1], mounted) for mounted in sight.mounted))
    stand_in = b"" if not stamp or content == read(repository.folder, "index", MAX_BYTES) else content
    checksum = content[-20:] if hash_name == "sha1" else content[-32:]
    return Shown(stamp, hash_name, index.meaning(), checksum, stand_in, has_masks, copied)


def read_index(folder: str, hash_name: str) -> tuple[Index, Stamp | None]:
    """An empty one if there is none. Raises BadIndex."""
    try:
        with open_regular(os.path.join(folder, "index")) as file:
            status = os.fstat(file.fileno())
            wait_until_after(status.st_ctime_ns)
            content = file.read(min(status.st_size, MAX_BYTES) + 1)
    except FileNotFoundError:
        return Index(hash_name, []), None
    except OSError as error:
        raise BadIndex(error.strerror) from None
    return parse(content, hash_name, lambda name: read(folder, name, MAX_BYTES)), stamp_of(status)


def masked(index: Index, is_seen: Callable[[bytes], bool]) -> Index:
    entries = [
        entry if is_seen(entry.name) else entry._replace(more_flags=entry.more_flags | SKIP_WORKTREE)
        for entry in index.entries
    ]
    return index._replace(entries=entries)


def path_of(top: str, name: bytes) -> str:
    return os.path.normpath(f"{top}/{os.fsdecode(name)}")


def seeing(top: str, grant: Grant, sight: Sight) -> Callable[[bytes], bool]:
    """Whether the sandbox would have the file of that name. The grant is asked for few of a large repository's."""
    exceptions = {*sight.unreadable, *grant.sensitive.private}

    def asked(path: str) -> bool:
        return grant.can_read(path) and not any(within(path, each) for each in sight.unreadable)

    @functools.cache
    def about(name: bytes) -> tuple[str, list[str] | None]:
        folder = path_of(top, name)
        return folder, folded_names(folder) if asked(folder) else None

    def is_seen(name: bytes) -> bool:
        parent, _, last = name.rpartition(b"/")
        (folder, names), text = about(parent), os.fsdecode(last)
        path = folder + os.sep + text
        return bool(names and path not in exceptions and not is_credential([*names, fold(text)])) or asked(path)

    return is_seen
