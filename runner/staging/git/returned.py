"""Takes the sandbox's marks out of an index that the skill has changed, and has it match the host's files."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from runner.base.failure import Failure
from runner.base.nofollow import open_regular, status_of
from runner.base.paths import shown, within
from runner.base.units import MB
from runner.base.words import listed, yaml_line
from runner.guest.git_index import status_for
from runner.policy.git_files import Repository
from runner.policy.grant import Grant
from runner.staging.changes import Change, ChangeSet
from runner.staging.git.folders import read
from runner.staging.git.index import MAX_BYTES, SKIP_WORKTREE, BadIndex, Entry, Index, parse, written
from runner.staging.git.masks import masked, path_of, read_index, seeing
from runner.staging.git.shown import Shown, Sight

MOST_REREAD = 256 * MB


def settle_index(repository: Repository, given: Shown, changes: ChangeSet, grant: Grant, sight: Sight) -> None:
    top, folder, _ = repository
    change = changes.changes[path := os.path.join(folder, "index")]
    try:
        if given.problem or change.kind != "file":
            raise BadIndex(given.problem or "it is gone")
        index = parse(changes.whole(change, MAX_BYTES), given.hash_name, lambda name: _beside(folder, name, changes))
        original, stamp = read_index(folder, given.hash_name)
    except BadIndex as error:
        if given.has_masks:
            raise unreadable(shown(path, grant.workspace), str(error)) from None
        return
    for other in [each for each in changes.changes if each.startswith(os.path.join(folder, "sharedindex."))]:
        changes.remove(other)
    changes.remove(path)
    if index.meaning() == given.meaning:  # Git has only refreshed it
        return
    is_seen = seeing(top, grant, sight)
    before = masked(original, is_seen)
    if before.meaning() != given.meaning:
        changes.restore(change._replace(is_stale=True))
        return
    marked = {entry.key for entry, plain in zip(before.entries, original.entries, strict=True) if entry != plain}
    old, new = ({entry.key: entry.meaning for entry in each.entries} for each in (before, index))
    out_of_reach = [name for name, stage in marked if old[name, stage] != new.get((name, stage))]
    for entry in index.entries:
        if old.get(entry.key) != entry.meaning and not entry.more_flags & SKIP_WORKTREE:
            file = path_of(top, entry.name)
            if not is_seen(entry.name) or (file in changes.changes and not grant.can_write(file)):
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


def _beside(folder: str, name: str, changes: ChangeSet) -> bytes:
    change = changes.changes.get(os.path.join(folder, name))
    return changes.whole(change, MAX_BYTES) if change else read(folder, name, MAX_BYTES)


def unreadable(name: str, why: str) -> Failure:
    error = f"Git's index, {name}, cannot be used: {why}. Without it, files that are hidden would look deleted."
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


def refreshed(repository: Repository, hash_name: str, applied: list[Change]) -> tuple[Change, bytes] | None:
    """Applying gives files new inodes and times, and `git diff-index` would take them for changed."""
    path = os.path.join(repository.folder, "index")
    try:
        index, stamp = read_index(repository.folder, hash_name)
    except BadIndex:
        return None
    change = next(each for each in applied if each.path == path)
    if not stamp or (stamp.size, stamp.modified) != (change.size, change.modified):
        return None
    fresh = index._replace(entries=list(_read_again(repository.top, index, {each.path for each in applied})))
    content, _ = written(fresh)
    return None if fresh == index else (change._replace(seen=stamp, inside=None, size=len(content)), content)


def _read_again(top: str, index: Index, changed: set[str]) -> Iterator[Entry]:
    room, device = MOST_REREAD, (os.stat(top).st_dev & 0xFFFFFFFF).to_bytes(4)
    for entry in index.entries:
        may_differ = entry.status[16:20] != device or entry == entry.doubted() or path_of(top, entry.name) in changed
        if may_differ and within(path := path_of(top, entry.name), top):
            with suppress(OSError):
                if (status := status_of(path)) and (room := room - status.st_size) >= 0:
                    is_same = _blob(path, status, index.hash_name) == entry.object
                    entry = entry._replace(status=status_for(status, entry.status)) if is_same else entry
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
