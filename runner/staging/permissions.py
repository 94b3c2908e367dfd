"""The owner, mode and ACL that each changed file gets: those that the same commands would leave outside a sandbox.

A file that the skill edits or renames keeps its own. One that replaces another gets no more than that had.
"""

import os
import stat
from collections import defaultdict

from runner.base.nofollow import status_of
from runner.policy.grant import Grant
from runner.staging.attributes import attributes_of
from runner.staging.borrowed_modes import BorrowedModes, favours_the_group
from runner.staging.changes import Change

_KINDS = {"file": stat.S_IFREG, "folder": stat.S_IFDIR, "link": stat.S_IFLNK}


def with_permissions(changes: dict[str, Change], grant: Grant) -> list[Change]:
    """In the order of their paths, without the folders that stay as they are."""
    origins, borrowed = _origins(changes), BorrowedModes(grant)
    settled = (_settled(change, origins.get(path), grant, borrowed) for path, change in sorted(changes.items()))
    return [change for change in settled if change.is_stale or change.withheld or not _stays(change)]


def _stays(change: Change) -> bool:
    return bool(change.kind == "folder" and change.seen and change.seen.mode == stat.S_IFDIR | change.mode)


def _origins(changes: dict[str, Change]) -> dict[str, str]:
    """Where each file was before, as far as it is known.

    An overlay does not say, and there `mv` has to copy a folder. What `mv` copies keeps its size and its time.
    """
    gone = {path: change.seen for path, change in changes.items() if change.seen and change.origin != path}
    by_looks = defaultdict[object, list[str]](list)
    for path, seen in gone.items():
        size = seen.size if stat.S_ISREG(seen.mode) else 0
        for name in (os.path.basename(path), None):
            by_looks[stat.S_IFMT(seen.mode), size, seen.modified, name].append(path)
    origins = {path: change.origin for path, change in changes.items() if change.origin}

    def is_like(path: str, origin: str) -> bool:
        change, seen = changes.get(path), gone.get(origin)
        kind_and_mode = change and _KINDS.get(change.kind, 0) | change.mode
        return bool(path not in origins and seen and seen.mode == kind_and_mode)

    for path, change in sorted(changes.items(), reverse=True):  # what is in a folder says where that came from
        looks = (_KINDS.get(change.kind, 0), change.size, change.modified)
        if path not in origins and (
            alike := by_looks.get((*looks, os.path.basename(path))) or by_looks.get((*looks, None))
        ):
            origins[path] = max(alike[:100], key=lambda origin: _names_in_common(origin, path))
        (parent, name), (its_parent, its_name) = os.path.split(path), os.path.split(origins.get(path, ""))
        if name == its_name and is_like(parent, its_parent):
            origins[parent] = its_parent
    for path in sorted(changes):  # and a folder says so of what was edited in it afterwards
        parent, name = os.path.split(path)
        if parent in origins and is_like(path, origin := os.path.join(origins[parent], name)):
            origins[path] = origin
    return origins


def _names_in_common(one: str, other: str) -> int:
    return len(set(one.split(os.sep)) & set(other.split(os.sep)))


def _settled(change: Change, origin: str | None, grant: Grant, borrowed: BorrowedModes) -> Change:
    if change.kind not in _KINDS:
        return change
    kind, seen = _KINDS[change.kind], change.seen
    old = stat.S_IMODE(seen.mode) if seen and stat.S_IFMT(seen.mode) == kind else None
    original = status_of(origin) if origin and (origin == change.path or grant.can_change(origin)) else None
    original = original if original and stat.S_IFMT(original.st_mode) == kind else None
    before = stat.S_IMODE(original.st_mode) if original else old or 0
    mode, attributes = change.mode, change.attributes
    if kind == stat.S_IFDIR and old is not None and origin != change.path:  # the host's folder stays in its place
        mode = _in_place_of(old, mode, kind)
    elif origin and original:
        attributes = attributes or attributes_of(origin)
    elif old is not None and not attributes:
        mode, attributes = _in_place_of(old, mode, kind), attributes_of(change.path)
    elif not attributes and borrowed.may_mislead(change, kind):
        mode &= ~favours_the_group(mode)
    given = mode & ((0o3775 if kind == stat.S_IFDIR else 0o775) | before & stat.S_IWOTH)
    if mode != old:  # or later calls could not change it, and this one could not be undone
        given |= 0o700 if kind == stat.S_IFDIR else 0o400
    return change._replace(mode=given, attributes=attributes, withheld=change.mode & ~given | given & ~mode)


def _in_place_of(old: int, new: int, kind: int) -> int:
    """A mode that merely came from the sandbox's umask says nothing, except whether the file is a program."""
    if kind == stat.S_IFDIR:
        return old if new & 0o777 == 0o755 else old & (new | 0o7000)
    mode = old & (0o777 if new & 0o666 == 0o644 else new | 0o111)
    if not new & stat.S_IXUSR:
        return mode & 0o666 if old & stat.S_IXUSR else mode
    return mode & (0o766 | (mode & 0o044) >> 2) if old & stat.S_IXUSR else mode | (mode & 0o444) >> 2
