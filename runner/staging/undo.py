"""Works out the changes that put back what a call changed, and applies them like any others."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.nofollow import entries_of, is_folder, status_of
from runner.base.paths import shown
from runner.base.words import clipped, listed
from runner.config.model import UndoSettings
from runner.policy.git_files import has_a_head
from runner.policy.sensitive import folded_path
from runner.staging.apply import apply_changes
from runner.staging.changes import Change, ChangeSet
from runner.staging.formats import LOG_ENDINGS, kind_of, look
from runner.staging.in_use import is_in_use
from runner.staging.recovery import recover_if_needed
from runner.staging.stamps import Stamp, stamp_of, wait_until_after
from runner.staging.undo_keeping import content_at, digest_of, may_be_an_index, target_of
from runner.staging.undo_store import Account, Entry, KeptCall, Version, kept_calls, surplus

_GIT_OBJECT = re.compile(r"(.*)[/\\]objects[/\\](?:[0-9a-f]{2}|pack)(?:[/\\][^/\\]+)?", re.DOTALL)


def find(trace_id: str, bounds: UndoSettings, home: Home) -> KeptCall | None:
    calls = kept_calls(home)
    return next((call for call in calls[len(surplus(calls, bounds)) :] if call.trace_id == trace_id), None)


class Undoing:
    """Of the files as they are when it is made. Raises Failure."""

    def __init__(self, call: KeptCall, home: Home) -> None:
        recover_if_needed(home)
        self._call, self._home = call, home
        self.account = _account_of(call)
        self._all = {entry.path: entry for entry in self.account.entries}
        self._entries = {path: entry for path, entry in self._all.items() if not self._is_a_shared_object(entry)}
        self._changed: list[str] = []
        self._strangers: list[str] = []
        try:
            self._now = {path: stamp_of(status_of(path)) for path in self._entries}
            wait_until_after(max((now.changed for now in self._now.values() if now), default=0))
            self._leaving = {
                (folded_path(path), now.inode) for path, now in self._now.items() if now and self._all[path].new
            }
            changes = [change for entry in self._entries.values() for change in self._changes_for(entry)]
        except OSError as error:
            problem = f"A file of that call cannot be checked: {error.strerror}: {clipped(str(error.filename))}."
            raise Failure("conflict", problem, "Make it readable, and undo again.", retryable=False) from None
        if self._changed:
            raise self._conflict(sorted(set(self._changed)))
        self._changes = sorted(changes, key=lambda change: change.path)

    @property
    def files(self) -> list[dict[str, Any]]:
        """As in a result, with the folders."""

        def how(change: Change) -> str:
            return "deleted" if change.kind == "deleted" else "modified" if change.seen else "created"

        def name(change: Change) -> str:
            is_a_folder = change.kind == "folder" or (change.kind == "deleted" and not change.replaces_a_file)
            return self._shown(change.path) + "/" * is_a_folder

        stays = {folder for path in self._strangers for folder in self._made_folders_above(path)}
        changes = (change for change in self._changes if change.path not in stays)
        return [{"path": name(change), "change": how(change), "bytes": change.size} for change in changes]

    @property
    def notes(self) -> list[str]:
        names = sorted(map(self._shown, self._strangers))
        return [f"Not from that call, and so left with the folders that hold them: {listed(names)}."] if names else []

    def apply(self) -> None:
        def mark(_: object) -> None:
            with suppress(OSError):  # a second undo would be refused all the same
                self._call.mark_undone(self.account)

        apply_changes(self._changes, _OldContent(self._call, self._all), self.account.workspace, self._home, mark)

    def _shown(self, path: str) -> str:
        return shown(path, self.account.workspace)

    def _conflict(self, paths: list[str]) -> Failure:
        names = list(map(self._shown, paths))
        error = f"Nothing was undone, because {listed(names)} changed after that call."
        remedy = "Undo the later calls first, the latest first. If a person made the change, put it right by hand."
        return Failure("conflict", error, remedy, retryable=False, details={"changed": names[:100]})

    def _is_a_shared_object(self, entry: Entry) -> bool:
        """A tag or a branch that was made since may need it. Git drops it in time if none does."""
        found = None if entry.old else _GIT_OBJECT.fullmatch(entry.path)
        return bool(found and not self._is_made(os.path.join(found[1], "objects")) and has_a_head(found[1]))

    def _is_made(self, folder: str) -> bool:
        entry = self._all.get(folder)
        return bool(entry and _is_a_folder(entry.new) and not _is_a_folder(entry.old))

    def _made_folders_above(self, path: str) -> Iterator[str]:
        while self._is_made(path := os.path.dirname(path)):
            yield path

    def _changes_for(self, entry: Entry) -> Iterator[Change]:
        path, old, new, now = entry.path, entry.old, entry.new, self._now[entry.path]
        if now and not new and (folded_path(path), now.inode) in self._leaving:
            now = None  # its new name, where letter case is ignored
        is_back = (not old and not now and _is_a_folder(new)) or (
            _is_a_folder(old) and not new and now and now.is_folder
        )
        if is_back:
            return
        if not (_is_still(entry, now) and self._has_a_place(path)):
            self._changed.append(path)
            return
        if self._is_made(path):
            yield from self._clearing(path)
        change = self._putting_back(path, old, now) if old else Change(path, "deleted", now)
        yield self._minding_logs(change, entry.database or (path if kind_of(path) else ""))

    def _has_a_place(self, path: str) -> bool:
        parent = os.path.dirname(path)
        return parent in self._all or is_folder(status_of(parent))

    def _clearing(self, folder: str) -> Iterator[Change]:
        """For what has come into a folder that the call made."""
        for name, status in list(entries_of(folder)):
            if (path := os.path.join(folder, name)) in self._entries:
                continue
            above = list(self._made_folders_above(path))
            if (found := _GIT_OBJECT.fullmatch(path)) and found[1] in above and has_a_head(found[1]):
                yield Change(path, "deleted", stamp_of(status))  # nothing refers to it, or that would be a conflict
                yield from self._clearing_objects(path) if is_folder(status) else ()
            elif any(self._all[each].old or has_a_head(each) for each in above):  # it has to go whole
                self._changed.append(path)
            else:
                self._strangers.append(path)

    def _clearing_objects(self, folder: str) -> Iterator[Change]:
        for name, status in entries_of(folder):
            yield Change(os.path.join(folder, name), "deleted", stamp_of(status))

    def _putting_back(self, path: str, old: Version, now: Stamp | None) -> Change:
        mode = stat.S_IMODE(old.mode)
        if old.attributes and os.name == "posix" and os.geteuid() not in (0, old.attributes.user):
            mode &= ~stat.S_ISUID  # it gets another owner
        change = Change(path, "folder", now, mode=mode, modified=old.modified, attributes=old.attributes)
        if stat.S_ISLNK(old.mode):
            return change._replace(kind="link", target=old.digest)
        return change if _is_a_folder(old) else change._replace(kind="file", size=old.size)

    def _minding_logs(self, change: Change, database: str) -> Change:
        """A database's latest rows may be in its log alone."""
        if change.path != database:
            return change._replace(database=database)
        if is_in_use(database):
            error = f"Nothing was undone, because a program has the database {self._shown(database)} open."
            raise Failure("conflict", error, "Close that program, and undo again.")
        logs = tuple((database + ending, stamp_of(look(database + ending))) for ending in LOG_ENDINGS)
        for log, stamp in logs:
            if stamp and log not in self._entries and any(next(content_at(log), b"")[:8]):
                self._changed.append(database)
        return change._replace(database=database, logs=logs)


def _account_of(call: KeptCall) -> Account:
    try:
        account = call.read()
    except (OSError, ValueError, TypeError):
        raise _damaged("that call") from None
    if account.is_undone:
        raise Failure("not_found", "That call is already undone.", "To have its changes again, repeat it.")
    return account


def _damaged(what: str) -> Failure:
    error = f"Nothing was undone, because what was kept of {what} is missing or has been changed."
    return Failure("not_found", error, "Restore the files from a backup.")


def _is_a_folder(version: Version | None) -> bool:
    return bool(version and stat.S_ISDIR(version.mode))


def _is_still(entry: Entry, now: Stamp | None) -> bool:
    """By content, since undoing a later call leaves another inode."""
    path, new = entry.path, entry.new
    if not (new and now):
        return not (new or now)
    if _is_a_folder(new):
        return now.mode == new.mode if _is_a_folder(entry.old) else now.is_folder
    if stat.S_ISLNK(new.mode):
        return stat.S_ISLNK(now.mode) and target_of(path) == new.digest
    is_index = may_be_an_index(path) and stat.S_ISREG(now.mode)  # which Git makes anew, by its own umask
    return (is_index or (now.mode, now.size) == (new.mode, new.size)) and digest_of(
        path, content_at(path)
    ) == new.digest


class _OldContent(ChangeSet):
    def __init__(self, call: KeptCall, entries: dict[str, Entry]) -> None:
        super().__init__(call.folder, 0)
        self._folder, self._entries = os.path.realpath(call.folder), entries

    def content_of(self, change: Change) -> Iterable[bytes]:
        """Checked as it is read, which is before any file is touched."""
        old, digest = self._entries[change.path].old, hashlib.sha256()
        assert old
        path = os.path.join(self._folder, old.stored_as)
        try:
            for part in content_at(path):
                digest.update(part)
                yield part
            status = os.stat(path)
        except OSError:
            raise _damaged(change.path) from None
        # A program that had the old file open may have written to it.
        if not (
            digest.hexdigest() == old.digest
            if old.digest
            else (status.st_size, status.st_mtime_ns) == (old.size, old.modified)
        ):
            raise _damaged(change.path)
