"""Keeps a file and its companions together through one call. A call that meets no database opens no file for this."""

import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.paths import shown, within
from runner.base.record_locks import close_parked, is_paged
from runner.base.words import listed
from runner.policy.grant import Grant
from runner.staging import formats
from runner.staging.changes import Change, ChangeSet
from runner.staging.review import Review, review
from runner.staging.stand_ins import StandIns
from runner.staging.view import View

if TYPE_CHECKING:
    from runner.staging.databases import Databases

BESIDE_A_DATABASE = (*formats.LOG_ENDINGS, "-shm", "-lock", "lock.mdb")


class Companions:
    def __init__(self, grant: Grant, home: Home, stand_ins: StandIns) -> None:
        self._grant, self._home, self._stand_ins = grant, home, stand_ins
        self._began = time.time_ns()
        self._databases: Databases | None = None

    def _for_databases(self) -> "Databases":
        if self._databases is None:
            from runner.staging.databases import Databases

            self._databases = Databases(self._grant, self._stand_ins, self._home.state, self._began)
        return self._databases

    def added_to(self, view: View, texts: list[str], can_write_overlays: bool) -> View:
        """`texts` are the call's parameters, which may name a database that is too deep to be found."""
        named = {access.path for access in self._grant.accesses if access.kind == "file"}
        paths = [copy.path for copy in view.copies if is_paged(copy.size)]
        if view.mounts:
            named |= {os.path.realpath(os.path.join(view.workspace, text)) for text in texts if text.isprintable()}
            paths += sorted(path for path in named if any(within(path, mount.path) for mount in view.mounts))
            paths += [mount.path for mount in view.mounts if not mount.is_folder]
            paths += (path.removesuffix("-wal").removesuffix("-journal") for path in view.found.databases)
        kinds = {path: kind for path in dict.fromkeys(paths) if (kind := self._kind_of(path))}
        for path, kind in kinds.items():
            is_left_out = kind is not formats.SQLITE and not self._grant.can_read(path + kind.log)
            if is_left_out and (log := formats.look(path + kind.log)) and log.st_size:
                raise formats.left_out(path, path + kind.log, self._grant)
        found = [path for path, kind in kinds.items() if kind is formats.SQLITE]
        return self._for_databases().added_to(view, found, named, can_write_overlays) if found else view

    def _kind_of(self, path: str) -> formats.Database | None:
        return formats.kind_of(path) if self._grant.can_read(path) else None

    def review(self, changes: ChangeSet, view: View) -> Review:
        grant, logs, notes = self._grant, list[Change](), list[str]()
        if self._databases or any(map(_may_be_of_a_database, changes.changes.values())):
            logs, notes = self._for_databases().settle(changes, view)
        reviewed = review(changes, grant, view)
        written = [change.path for change in reviewed.accepted if change.kind == "file"]
        notes += [*self._of_strays(reviewed.strays, written), *self._of_office_locks(written), *self._of_ungranted()]
        return reviewed._replace(accepted=reviewed.accepted + logs, notes=reviewed.notes + notes)

    def _of_strays(self, names: list[str], written: list[str]) -> Iterator[str]:
        """A known part that would be dropped fails the call. What only looks like one is named."""
        grant = self._grant
        strays = {os.path.normpath(os.path.join(grant.workspace, name)) for name in names}
        for path in written if strays else ():
            logs = [path + ending for ending in formats.LOG_ENDINGS]
            if parts := [part for part in (*formats.parts_named_for(path), *logs) if part in strays]:
                raise formats.dropped(path, parts, grant)
        stems = {_stem(path) for path in written} if strays else ()
        if alike := sorted(path for path in strays if _stem(path) in stems):
            what = listed([shown(path, grant.workspace) for path in alike])
            yield f"Dropped, though perhaps part of the result: {what}. {formats.how_to_grant('write', alike, grant)}"

    def _of_office_locks(self, written: list[str]) -> Iterator[str]:
        locks = [(path, lock) for path in written if (lock := formats.office_lock_of(path))]
        for path, lock in locks[:3]:
            name = shown(path, self._grant.workspace)
            yield f"{name} seems to be open in an office program ({lock}). Saving it there would undo this change."

    def _of_ungranted(self) -> Iterator[str]:
        if parts := list(dict.fromkeys(part for _, its in formats.ungranted_parts(self._grant) for part in its)):
            names = listed([shown(part, self._grant.workspace) for part in parts])
            how = formats.how_to_grant("read", parts, self._grant)
            yield f"The skill could not see {names}, part of a file that it got, so its answer may be wrong. {how}"

    def explain(self, error: Exception) -> None:
        """To the skill such a part was simply absent."""
        if isinstance(error, Failure) and error.code in ("skill_error", "not_found", "invalid_params"):
            error.suggestion = " ".join([*self._of_ungranted(), error.suggestion])

    def close(self) -> None:
        close_parked()


def _may_be_of_a_database(change: Change) -> bool:
    was_paged = change.replaces_a_file and change.seen is not None and is_paged(change.seen.size)
    return was_paged or is_paged(change.size) or change.path.endswith(BESIDE_A_DATABASE)


def _stem(path: str) -> tuple[str, str]:
    folder, name = os.path.split(path)
    return folder, name.partition(".")[0] or name
