"""Takes the sandbox's marks out of an index that the skill has changed, and has it match the host's files."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from runner.base.failure import Failure
from runner.base.nofollow import open_regular, status_of
from runner.base.paths import shown, within
from runner.base.units import MB
from runner.base.words import clipped, listed, yaml_line
from runner.guest.git_index import status_for
from runner.policy.git_files import Repository
from runner.policy.grant import Grant
from runner.policy.sensitive import fold
from runner.staging.changes import Change, ChangeSet
from runner.staging.git.folders import read
from runner.staging.git.index import MAX_BYTES, SIGNATURE, SKIP_WORKTREE, BadIndex, Entry, Index, parse, written
from runner.staging.git.masks import masked, path_of, read_index, seeing
from runner.staging.git.shown import Shown, Sight

MOST_REREAD = 256 * MB
_NO_PART_OF_A_NAME = frozenset({"", ".", "..", ".git", "git~1"})


def settle_index(repository: Repository, given: Shown, changes: ChangeSet, grant: Grant, sight: Sight) -> list[bytes]:
    """Returns the names that are new in it."""
    top, folder, _ = repository
    change = changes.changes[path := os.path.join(folder, "index")]
    try:
        if given.problem or change.kind != "file":
            raise BadIndex(given.problem or "it is gone")
        index = _parsed(change, given.hash_name, changes)
        original, stamp = read_index(folder, given.hash_name)
    except BadIndex as error:
        if given.has_masks:
            raise unreadable(shown(path, grant.workspace), str(error)) from None
        settle_unmarked_index(change, given.hash_name, changes, grant)
        return []
    changes.remove(path)
    if index.meaning() == given.meaning:  # Git has only refreshed it
        return []
    is_seen = seeing(top, grant, sight)
    before = masked(original, is_seen)
    if before.meaning() != given.meaning:
        changes.restore(change._replace(is_stale=True))
        return []
    marked = {entry.key for entry, plain in zip(before.entries, original.entries, strict=True) if entry != plain}
    old, new = ({entry.key: entry.meaning for entry in each.entries} for each in (before, index))
    out_of_reach = [name for name, stage in marked if old[name, stage] != new.get((name, stage))]
    differing = [entry for entry in index.entries if old.get(entry.key) != entry.meaning]
    _check_names(differing, path, grant)
    for entry in differing:
        file = path_of(top, entry.name)
        is_read_later = not entry.more_flags & SKIP_WORKTREE or os.path.lexists(file)  # which would confirm a guess
        if is_read_later and (not is_seen(entry.name) or (file in changes.changes and not grant.can_write(file))):
            out_of_reach.append(entry.name)
    if out_of_reach:
        raise out_of_step("change its record of", [path_of(top, name) for name in out_of_reach], grant)
    own = {entry.key for entry in original.entries if entry.key in marked or old[entry.key] == new.get(entry.key)}
    newest = stamp.modified // 10**9 if stamp else 0
    # Git doubts an entry that is as new as its index, and the new index would not show that.
    theirs = {each.key: each.doubted() if each.modified >= newest else each for each in original.entries}
    entries = [theirs[entry.key] if entry.key in own else entry for entry in index.entries]
    content, _ = written(index._replace(entries=entries))
    changes.add(change._replace(seen=stamp, is_stale=False, size=len(content)), [content])
    return [entry.name for entry in differing if entry.key not in old]


def settle_unmarked_index(change: Change, hash_name: str, changes: ChangeSet, grant: Grant, top: str = "") -> None:
    """It is written anew, so that Git finds in it only what the runner has found. `top` is a new repository's."""
    if changes.read(change, 0, len(SIGNATURE)) != SIGNATURE:
        return
    try:
        index = _parsed(change, hash_name, changes)
    except BadIndex as error:
        raise unreadable(shown(change.path, grant.workspace), str(error)) from None
    _check_names(index.entries, change.path, grant)
    files = (path_of(top, entry.name) for entry in index.entries) if top else ()
    if unseen := [file for file in files if not grant.can_read(file) and os.path.lexists(file)]:
        raise out_of_step("change its record of", unseen, grant)
    content, _ = written(index)
    changes.remove(change.path)
    changes.add(change._replace(size=len(content)), [content])


def _check_names(entries: list[Entry], path: str, grant: Grant) -> None:
    """Git checks a name as it enters the index, and later writes wherever that leads: to a hook, say."""
    for entry in entries:
        name = os.fsdecode(entry.name)
        parts = re.split(r"[/\\:]" if os.name == "nt" else "/", name.removesuffix("/"))  # a sparse index has folders
        if not _NO_PART_OF_A_NAME.isdisjoint(map(fold, parts)):
            why = f"it lists {clipped(ascii(name))}, which is no file of the checkout"
            raise unreadable(shown(path, grant.workspace), why)


def content_after(folder: str, name: str, changes: ChangeSet, most: int) -> bytes:
    change = changes.changes.get(os.path.join(folder, name))
    return changes.whole(change, most) if change else read(folder, name, most)


def _parsed(change: Change, hash_name: str, changes: ChangeSet) -> Index:
    beside = partial(content_after, os.path.dirname(change.path), changes=changes, most=MAX_BYTES)
    return parse(changes.whole(change, MAX_BYTES), hash_name, beside)


def unreadable(name: str, why: str) -> Failure:
    error = f"Git's index, {name}, cannot be used: {why}."
    return Failure("path_denied", error, "Leave the index to Git, and check it with `git status`.", denied_paths=[name])


def out_of_step(verb: str, paths: list[str], grant: Grant) -> Failure:
    first, names = min(paths), sorted({shown(path, grant.workspace) for path in paths})
    if grant.sensitive.protects(first):
        why, remedy = "hidden or protected", f"the operator can add {yaml_line('unprotect', names)} to the host config"
    elif within(first, grant.workspace):
        why, remedy = "outside what it may write", f"its policy needs {yaml_line('write', names)}"
    else:
        why, remedy = "outside its workspace", "call from the top of the repository"
    error = f"Git would {verb} {listed(names)}, which the skill cannot change: {names[0]} is {why}."
    suggestion = f"Run that command outside the skill, or use one that leaves the file alone. Otherwise {remedy}."
    return Failure("path_denied", error, suggestion, denied_paths=names[:100])


class Refresher:
    """Applying gives files new inodes and times, and `git diff-index` would take them for changed."""

    def __init__(self, applied: dict[str, Change]) -> None:
        self._applied, self._room = applied, MOST_REREAD

    def refreshed(self, repository: Repository, hash_name: str) -> tuple[Change, bytes] | None:
        try:
            index, stamp = read_index(repository.folder, hash_name)
        except BadIndex:
            return None
        change = self._applied[os.path.join(repository.folder, "index")]
        if not stamp or (stamp.size, stamp.modified) != (change.size, change.modified):
            return None
        fresh = index._replace(entries=list(self._read_again(repository.top, index)))
        content, _ = written(fresh)
        return None if fresh == index else (change._replace(seen=stamp, inside=None, size=len(content)), content)

    def _read_again(self, top: str, index: Index) -> Iterator[Entry]:
        device = (os.stat(top).st_dev & 0xFFFFFFFF).to_bytes(4)
        for entry in index.entries:
            path = path_of(top, entry.name)
            may_differ = entry.status[16:20] != device or entry == entry.doubted() or path in self._applied
            if may_differ and self._room >= 0 and within(path, top):
                with suppress(OSError):
                    if status := status_of(path):
                        self._room -= status.st_size
                        if self._room >= 0 and _blob(path, status, index.hash_name) == entry.object:
                            entry = entry._replace(status=status_for(status, entry.status))
            yield entry


def _blob(path: str, status: os.stat_result, hash_name: str) -> bytes:
    digest = hashlib.new(hash_name, b"blob %d\0" % status.st_size)
    if stat.S_ISLNK(status.st_mode):
        digest.update(os.fsencode(os.readlink(path)))
    else:
        with open_regular(path) as file:
            while part := file.read(MB):
                digest.update(part)
    return digest.digest()
