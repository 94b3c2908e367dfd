"""Works out what a session's sandbox must be told, so that it has the granted files as the host has them now.

Copies are compared by their stamps. An overlay is simply laid anew, unless a process is left that may be using it. It
would then go on showing old names, so each change on the host is repeated in it.
"""

import os
import stat
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from runner.base.nofollow import status_of
from runner.base.paths import within
from runner.base.record_locks import is_paged
from runner.policy.grant import Grant
from runner.staging.changes import Change
from runner.staging.companions import BESIDE_A_DATABASE
from runner.staging.copies import Seen, can_be_copied
from runner.staging.formats import look
from runner.staging.hiding import still_holds
from runner.staging.review import Review, is_temporary
from runner.staging.stamps import Stamp, identity_of, stamp_of
from runner.staging.tree_watch import Changed, TreeWatch
from runner.staging.view import Copy, Overlaid, View, copy_of

FEW_CHANGES = 50

MOST_COMPARED = 1000


class Renewal(NamedTuple):
    removed: list[tuple[str, bool]]
    """Each with whether the host has something there that must stay hidden."""
    put: View
    """Only what is new."""
    moved: tuple[str, ...] = ()
    """Names under an overlay that the host has given to something else, or taken away."""
    taken_back: tuple[str, ...] = ()
    """Files that lose what was written to them, by the last command or by any other process."""
    undone: frozenset[str] = frozenset()
    """What is renewed because the host did not take the sandbox's version as it was."""


class Mirror:
    def __init__(self) -> None:
        self.watch = TreeWatch()
        self.seen: Seen = {}
        """How each copy's original was when the two last agreed."""
        self.unsettled: set[str] = set()
        """Parts of databases that a process has open. They stay, and are judged with each command's changes."""
        self._view: View | None = None
        self._changed: Changed | None = {}
        self._dropped: set[str] = set()
        """Where the sandbox has a change that the host did not take."""
        self._taken_back: set[str] = set()
        self._merged: set[str] = set()
        """What differs only in form, and stays while a process may have it open: a database with a log, or a mode."""
        self._logs: set[str] = set()
        """The write-ahead logs that the sandbox has made or written."""
        self._applied: Seen = {}
        self._in_upper_layers: Seen = {}
        """As `seen`, for what an overlay no longer takes from the host."""

    def look_for_the_untold(self) -> None:
        """The kernel tells of no write through a memory map, or through a hard link in another folder."""
        latest = chain(reversed(self._in_upper_layers.items()), reversed(self.seen.items()))
        for path, stamp in islice(latest, MOST_COMPARED):
            if stamp and not stamp.is_folder and self._changed is not None and _is_edited(path, stamp):
                self._changed.setdefault(path, False)

    def is_behind(self, has_background: bool) -> bool:
        is_inexact = not has_background and (self.unsettled or self._merged)
        return bool(self._dropped or is_inexact or self._changed != {} or self.watch.has_news())

    def look_at_the_host(self, tops: list[str], is_shown: Callable[[str], bool]) -> bool:
        """Ahead of planning a view. Returns whether each change is known by name."""
        if (changed := self.watch.take(tops, is_shown)) is None or self._changed is None:
            self._changed = None
            return False
        self._changed |= {path: is_name or self._changed.get(path, False) for path, is_name in changed.items()}
        return True

    def overlaid(self, grant: Grant) -> Overlaid:
        """What has become large stays so, and is searched again only when that could find something new."""
        view, changed = self._view, self._changed
        is_little = changed is not None and len(changed) <= FEW_CHANGES
        return [
            (top, found if is_little and still_holds(found, top, changed or (), grant.sensitive) else None)
            for top, found in (view.searches if view else ())
        ]

    def renewal(self, view: View, is_shown: Callable[[str], bool], has_background: bool) -> Renewal:
        if not (old := self._view):
            return Renewal([], view)
        dropped = self._dropped | (set() if has_background else self.unsettled | self._merged)
        for path in self._merged:
            if path in dropped or not _is_still(self._applied.get(path), look(path)):
                dropped |= {part for part in self.unsettled if part.removeprefix(path) in ("", *BESIDE_A_DATABASE)}
        overlaid = {path for path in dropped if _is_overlaid(path, old)}
        removed, copies = self._of_copies(view, dropped - overlaid)
        if has_background and view.mounts:
            for step in self._under_overlays(view, overlaid, is_shown):
                copies.append(step) if isinstance(step, Copy) else removed.append(step)
        if spared := self.unsettled - dropped:  # a program on the host that only reads makes logs of its own
            removed = [each for each in removed if each[0] not in spared]
            copies = [each for each in copies if each.path not in spared]
        aliases = tuple(each for each in view.aliases if each not in old.aliases or each[0] in dropped)
        own_files = tuple(each for each in view.own_files if each not in old.own_files)
        put = {copy.path for copy in copies}
        known = tuple(each for each in view.known_to_git if each.index_path in put and not has_background)
        new = view._replace(copies=tuple(copies), aliases=aliases, own_files=own_files, known_to_git=known)
        moved = (path for path, _ in removed if (self._changed or {}).get(path) and _is_overlaid(path, view))
        return Renewal(removed, new, tuple(moved), tuple(sorted(self._taken_back)), frozenset(dropped))

    def database_in_the_way(self, renewal: Renewal) -> str | None:
        """A process that has it open would go on writing to a log that no longer counts."""
        touched = {*(path for path, _ in renewal.removed), *(copy.path for copy in renewal.put.copies)}
        return next((log[:-4] for log in self._logs if not touched.isdisjoint((log, log[:-4]))), None)

    def _of_copies(self, view: View, dropped: set[str]) -> tuple[list[tuple[str, bool]], list[Copy]]:
        wanted = {each.path: each for each in view.copies if each.kind != "file" or os.access(each.path, os.R_OK)}
        gone = (self.seen.keys() | dropped) - wanted.keys() - view.places.keys()
        copies = []
        for path, copy in wanted.items():
            old, now = self.seen.get(path), copy.stamp or stamp_of(look(path))
            if path in dropped or path not in self.seen or not _is_alike(old, now):
                copies.append(copy)
                if old and now and not old.is_folder and old.inode != now.inode:  # who has it open keeps the old one
                    gone.add(path)
        return [(path, False) for path in sorted(gone)], copies

    def _under_overlays(
        self, view: View, dropped: set[str], is_shown: Callable[[str], bool]
    ) -> Iterator[Copy | tuple[str, bool]]:
        laid = {os.path.join(mount.path, name): source for mount in view.mounts for name, source in mount.laid}
        changed, emptied = dict.fromkeys(dropped, False) | (self._changed or {}), set[str]()
        for path in sorted(filter(lambda each: _is_overlaid(each, view), changed)):
            status, is_needed = look(path), path in dropped or os.path.dirname(path) in emptied
            if path in self._applied and _is_still(self._applied[path], status) and not is_needed:
                continue
            if not (status and can_be_copied(path, status) and is_shown(path)):
                yield path, status is not None
                continue
            if changed[path]:
                emptied.add(path)
                yield path, False
            source = laid.get(path)
            yield (
                Copy(path, "file", os.path.getsize(source), source, stamp_of(status))
                if source
                else copy_of(path, status)
            )

    def renewed(self, view: View, renewal: Renewal, sent: Seen) -> None:
        for path, _ in renewal.removed:
            self.seen.pop(path, None)
            self._in_upper_layers.pop(path, None)
        for path, stamp in sent.items():
            self._stamps_for(path, view)[path] = stamp
        renewed = sent.keys() | {path for path, _ in renewal.removed}
        self.unsettled, self._merged = self.unsettled - renewed, self._merged - renewed
        self._logs -= renewed
        self._applied = {path: stamp for path, stamp in self._applied.items() if path in self._merged}
        self._view, self._changed, self._dropped, self._taken_back = view, {}, set(), set()

    def _stamps_for(self, path: str, view: View) -> Seen:
        return self._in_upper_layers if _is_overlaid(path, view) else self.seen

    def overlays_are_gone(self) -> None:
        self.unsettled, self._merged, self._logs, self._in_upper_layers = set(), set(), set(), {}

    def try_again(self, paths: list[str]) -> None:
        self._dropped.update(paths)

    def settled(self, reported: dict[str, Change], applied: Review | None) -> None:
        """After a command. `applied` is None if none of its changes reached the host."""
        if not (view := self._view):
            return
        changes = {path: each for path, each in reported.items() if each.seen or not is_temporary(path, view)}
        for path in (path for path in changes if path.endswith("-wal")):
            self._logs.add(path) if changes[path].kind == "file" else self._logs.discard(path)
        if applied is None:
            self._dropped |= changes.keys()
            self._taken_back |= {path for path, change in changes.items() if change.kind == "file"}
            return
        accepted, self.unsettled = {change.path: change for change in applied.accepted}, set()
        for path in changes.keys() | accepted.keys():
            change, taken, status = changes.get(path), accepted.get(path, _PLAIN), status_of(path)
            if path in applied.placed:
                is_alike = applied.placed[path] == identity_of(status) and (taken.kind == "file" or not taken.withheld)
                self._merged |= {path} if taken.database or (is_alike and taken.withheld) else set()
            else:
                kind = change and change.kind
                is_alike = _is_that_folder(change, status) or (kind == "deleted" and status is None)
                if not is_alike and _is_of_a_database(path, change) and not _is_stray(path, applied, view):
                    self._keep_open(path)
                    if path not in accepted:
                        continue
                    is_alike = True  # the host's has been worked in, and has gone
            if not is_alike:
                self._dropped.add(path)
                continue
            self._applied[path] = stamp = stamp_of(status)
            stamps = self._stamps_for(path, view)
            stamps.update({path: stamp}) if stamp else stamps.pop(path, None)

    def _keep_open(self, part: str) -> None:
        self.unsettled.add(part)
        self._merged.add(database := part.removesuffix("-wal").removesuffix("-shm"))
        self._applied.setdefault(database, stamp_of(status_of(database)))

    def close(self) -> None:
        self.watch.close()


_PLAIN = Change("", "file", None)


def _is_that_folder(change: Change | None, status: os.stat_result | None) -> bool:
    """The host may have given it another mode."""
    return bool(change and change.kind == "folder" and status and status.st_mode == stat.S_IFDIR | change.mode)


def _is_of_a_database(path: str, change: Change | None) -> bool:
    return path.endswith(BESIDE_A_DATABASE) or bool(change and change.seen and is_paged(change.size))


def _is_stray(path: str, applied: Review, view: View) -> bool:
    return any(os.path.normpath(os.path.join(view.workspace, name)) == path for name in applied.strays)


def _is_overlaid(path: str, view: View) -> bool:
    return any(within(path, mount.path) for mount in view.mounts)


def _is_still(stamp: Stamp | None, status: os.stat_result | None) -> bool:
    return stamp.is_still(status) if stamp else status is None


def _is_edited(path: str, stamp: Stamp) -> bool:
    try:
        return stamp_of(os.lstat(path)) != stamp
    except OSError:  # that much is told
        return False


def _is_alike(old: Stamp | None, now: Stamp | None) -> bool:
    return bool(now and old[:2] == now[:2]) if old and old.is_folder else old == now
