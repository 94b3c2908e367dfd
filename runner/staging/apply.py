"""Applies reviewed changes: all of them or none.

New content is first written to a private folder near its place, and all the steps to the journal. Once both are on the
disk, names are swapped. No step destroys a file: what it displaces is kept, and checked to be what the skill saw.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from runner.base.home import Home
from runner.base.locks import locked
from runner.base.nofollow import is_folder, reach, status_of
from runner.base.paths import shown
from runner.policy.sensitive import folded_path
from runner.staging.attributes import give_owner
from runner.staging.changes import Change, ChangeSet, Placed, cannot_write, cannot_write_home, conflict
from runner.staging.drafts import finish_folder, make_draft, make_folder
from runner.staging.formats import look
from runner.staging.in_use import in_use, is_in_use
from runner.staging.journal import Step, WhenDone, journal_path, note
from runner.staging.moves import exchange, move, sync
from runner.staging.recovery import change_mode, recover, wind_up
from runner.staging.stamps import identity_of, stamp_of

_Move = tuple[Change, Step, Callable[[], object]]


def apply_changes(
    accepted: list[Change], changes: ChangeSet, workspace: str, home: Home, when_done: WhenDone | None = None
) -> Placed:
    """`when_done` is given the steps, under the lock and while the displaced files are still there. It may not fail."""
    with locked(home.state_folder("journal") / "lock"):
        recover(home)
        transaction = _Transaction(accepted, changes, workspace, journal := journal_path(home))
        try:
            transaction.run()
            if when_done:
                when_done(transaction.taken)
        except (FileExistsError, FileNotFoundError, NotADirectoryError):
            raise conflict([transaction.at], workspace) from None
        except OSError as error:
            raise cannot_write(error, shown(transaction.at, workspace)) from None
        finally:
            wind_up(journal, transaction.taken)  # tidies up after a finished set, and undoes any other
    return {step[1]: step[2] for step in transaction.taken if step[0] == "put"}


class _Transaction:
    def __init__(self, accepted: list[Change], changes: ChangeSet, workspace: str, journal: Path) -> None:
        self.at = workspace
        self.taken: list[Step] = []
        self._accepted, self._changes, self._workspace, self._journal = accepted, changes, workspace, journal
        self._removed = [change for change in accepted if _removes(change)]
        self._leaving = {(folded_path(change.path), change.seen.inode) for change in self._removed if change.seen}
        self._token, self._count = os.urandom(6).hex(), 0
        self._spare_folders: dict[str, str] = {}
        self._displaced: list[tuple[Change, str]] = []

    def run(self) -> None:
        self._check_all()
        self._note(["workspace", self._workspace, os.stat(self._workspace).st_ino])
        drafts = {change.path: self._draft(change) for change in self._accepted if change.kind in ("file", "link")}
        moves = list(self._moves(drafts))
        sync([drafts[change.path] for change in self._accepted if change.kind == "file"])
        sync([*self._spare_folders.values(), *self._spare_folders])
        self._write(*(step for _, step, _ in moves), lasting=True)
        self._check_all()
        for change, step, make in moves:
            self._take(change, step, make)
        for change in self._accepted:
            if change.kind == "folder" and not (change.seen and change.seen.is_folder):
                finish_folder(change)
        folders = {os.path.dirname(change.path) for change, _, _ in moves}
        sync(folders | {change.path for change in self._accepted if change.kind == "folder"})
        for change, spare in self._displaced:  # a program that has it open may have written since
            self._check_displaced(change, spare)
        self._write(["done"], lasting=True)
        self.taken.append(["done"])

    def _note(self, step: Step) -> None:
        self.taken.append(step)
        self._write(step)

    def _write(self, *steps: Step, lasting: bool = False) -> None:
        try:
            note(self._journal, *steps, lasting=lasting)
        except OSError as error:
            raise cannot_write_home(error, self._journal.parent) from None

    def _take(self, change: Change, step: Step, make: Callable[[], object]) -> None:
        self.at = change.path
        self.taken.append(step)
        try:
            make()
        except OSError:
            if step[0] != "put":  # the one step that may fail halfway
                self.taken.pop()
            raise
        if spare := step[1] if step[0] == "backup" else step[0] == "put" and step[3]:
            self._displaced.append((change, spare))
            self._check_displaced(change, spare)

    def _check_all(self) -> None:
        if changed := [change.path for change in self._accepted if not self._is_as_seen(change)]:
            raise conflict(changed, self._workspace)
        for change in self._accepted:
            self._check_unused(change, change.database)

    def _check_unused(self, change: Change, path: str) -> None:
        if change.database and is_in_use(path):
            raise in_use(shown(change.database, self._workspace))

    def _is_as_seen(self, change: Change) -> bool:
        self.at = change.path
        if change.inside and not ((folder := status_of(change.inside[0])) and folder.st_ino == change.inside[1]):
            return False
        if any(stamp_of(look(log)) != seen for log, seen in change.logs):
            return False
        status = status_of(change.path)
        if change.seen or not status:
            return not change.seen or change.seen.is_still(status)
        if change.kind == "folder" and is_folder(status) and not status.st_mode & 0o055 & ~change.mode:
            return True  # two calls may make the same folder
        return (folded_path(change.path), status.st_ino) in self._leaving  # the same name, where letter case is ignored

    def _stays_a_folder(self, path: str) -> bool:
        status = status_of(path)
        return bool(status and is_folder(status) and (folded_path(path), status.st_ino) not in self._leaving)

    def _check_displaced(self, change: Change, spare: str) -> None:
        found, seen = stamp_of(status_of(spare)), change.seen
        if not (found and seen and (found.identity, found.mode) == (seen.identity, seen.mode)):
            raise conflict([change.path], self._workspace)
        self._check_unused(change, spare if change.path == change.database else change.database)

    def _spare_name(self, path: str) -> str:
        """Below the nearest folder that is there both before and after, so that a draft inherits as it should."""
        self.at, folder = path, os.path.dirname(path)
        while folder not in self._spare_folders and not self._stays_a_folder(folder):
            folder = os.path.dirname(folder)
        if folder not in self._spare_folders:
            self._spare_folders[folder] = spares = os.path.join(folder, f".runner-{self._token}")
            self._note(["spares", spares])
            with reach(spares) as place:
                os.mkdir(place.name, 0o700, dir_fd=place.folder)
                give_owner(place, None)
        self._count += 1
        return os.path.join(self._spare_folders[folder], str(self._count))

    def _draft(self, change: Change) -> str:
        make_draft(draft := self._spare_name(change.path), change, self._changes.content_of(change))
        return draft

    def _moves(self, drafts: dict[str, str]) -> Iterator[_Move]:
        """Files go only once the new ones stand, unless they are in their way. So a renamed file is never hidden."""
        coming = {folded_path(change.path) for change in self._accepted if change.kind != "deleted"}
        # An old log beside a new database would be applied to it.
        early = {log for change in self._accepted for log, _ in change.logs}
        for change in self._removed:
            if folded_path(change.path) in coming or os.path.dirname(change.path) in early:
                early.add(change.path)
        yield from (self._removal(change) for change in reversed(self._removed) if change.path in early)
        for change in self._accepted:  # before it is filled
            if change.kind == "folder" and change.seen and change.seen.is_folder:
                modes = (change.path, stat.S_IMODE(change.seen.mode), change.mode)
                yield change, ["chmod", *modes], partial(change_mode, *modes)
        made: set[str] = set()
        for change in self._accepted:
            if change.kind != "deleted":
                yield from self._new_folders(change, made)
            if draft := drafts.get(change.path):
                replaces = change.replaces_a_file
                step = ["put", change.path, identity_of(status_of(draft)), draft if replaces else None]
                yield change, step, partial(exchange if replaces else move, draft, change.path)
        yield from (self._removal(change) for change in reversed(self._removed) if change.path not in early)

    def _removal(self, change: Change) -> _Move:
        if change.replaces_a_file:
            spare = self._spare_name(change.path)
            return change, ["backup", spare, change.path], partial(move, change.path, spare)
        self.at = change.path
        with reach(change.path) as place:
            status = os.lstat(place.name, dir_fd=place.folder)
        step = ["rmdir", change.path, stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid]
        return change, step, partial(_remove_folder, change.path)

    def _new_folders(self, change: Change, made: set[str]) -> Iterator[_Move]:
        """With those above it that the sandbox had from the start, to hold a grant."""
        missing, path = [], change.path if change.kind == "folder" else os.path.dirname(change.path)
        while path not in made and not self._stays_a_folder(path):
            missing.append(change if path == change.path else Change(path, "folder", None, mode=0o755))
            made.add(path)
            path = os.path.dirname(path)
        for folder in reversed(missing):
            yield folder, ["mkdir", folder.path], partial(make_folder, folder)


def _removes(change: Change) -> bool:
    """What was there has to go, and is not simply exchanged."""
    return bool(change.seen) and (change.kind == "deleted" or (change.kind == "folder") == change.replaces_a_file)


def _remove_folder(path: str) -> None:
    with reach(path) as place:
        try:
            os.rmdir(place.name, dir_fd=place.folder)
        except OSError as error:  # it holds something that the skill did not see, which stays
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
