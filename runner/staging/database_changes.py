"""Turns what a skill left of a database and its logs into one change of the database, or into none.

Merely reading one makes an index, and moves pages from the log to the database. So only committed content counts.
"""

import os
import stat
from contextlib import ExitStack
from functools import partial

from runner.base.failure import Failure
from runner.base.nofollow import open_regular
from runner.base.paths import shown
from runner.base.record_locks import is_paged
from runner.policy.grant import Grant
from runner.staging.changes import Change, ChangeSet
from runner.staging.formats import LMDB, SQLITE, kind_of, look
from runner.staging.in_use import in_use, is_in_use
from runner.staging.snapshot import Given, stamps_of
from runner.staging.sqlite_format import INDEX, JOURNAL, LOGS, WAL, Content, committed, spans_databases
from runner.staging.stamps import stamp_of
from runner.staging.view import View

_SLACK = 2**16
"""By which SQLite lets a database outgrow its file and its log: the page that it keeps for locks."""


def changed_meanwhile(path: str, grant: Grant) -> Failure:
    name = shown(path, grant.workspace)
    error = f"Another program changed the database {name} while the skill used it."
    remedy = (
        f"Call again. While it is being written, a skill can read it only if a parameter or --read {name} names it."
    )
    return Failure("conflict", error, remedy)


def settle_databases(changes: ChangeSet, given: dict[str, Given], grant: Grant, view: View, began: int) -> list[Change]:
    """Returns the removals of logs that the grant itself does not cover."""
    removals: list[Change] = []
    paths = dict.fromkeys(path for change in changes.changes.values() for path in _databases_of(change))
    for path in filter(grant.can_read, paths):
        kind = SQLITE if path in given else kind_of(path)
        if kind is SQLITE or (kind is None and _is_made(path, changes)):
            try:
                with ExitStack() as files:
                    removals += _Sqlite(path, changes, given.get(path), grant, began, files).settle(view)
            except (FileNotFoundError, PermissionError):
                raise changed_meanwhile(path, grant) from None
        elif kind:
            for part in changes.changes.keys() & {path, path + kind.log}:
                changes.changes[part] = changes.changes[part]._replace(database=path)
            is_deleted = path in changes.changes and changes.changes[path].kind == "deleted"
            if kind is LMDB and not is_deleted:  # its table of readers is no data
                changes.remove(path + "-lock")
                changes.remove(os.path.join(os.path.dirname(path), "lock.mdb"))
    return removals


def _databases_of(change: Change) -> list[str]:
    """Those that it may be, or belong to."""
    folder, name = os.path.split(change.path)
    is_one = is_paged(change.size) or bool(change.seen and change.replaces_a_file and is_paged(change.seen.size))
    owners = [change.path.removesuffix(end) for end in (*LOGS, INDEX, ".wal", "-lock") if name[1:].endswith(end)]
    return owners + [os.path.join(folder, "data.mdb")] * (name == "lock.mdb") + [change.path] * is_one


def _left(changes: ChangeSet, change: Change | None) -> Content:
    return Content(change.size, partial(changes.read, change)) if change and change.kind == "file" else Content()


def _committed(parts: dict[str, Content]) -> Content:
    return committed(*(parts.get(part, Content()) for part in ("", WAL, JOURNAL)))


def _is_made(path: str, changes: ChangeSet) -> bool:
    """A first transaction that was cut short may not have written the first page."""
    database, journal = (_left(changes, changes.changes.get(path + part)) for part in ("", JOURNAL))
    return database.is_a("") or (database.size > 0 and database.is_blank and journal.is_a(JOURNAL))


class _Sqlite:
    def __init__(
        self, path: str, changes: ChangeSet, given: Given | None, grant: Grant, began: int, files: ExitStack
    ) -> None:
        self._path, self._changes, self._grant, self._began = path, changes, grant, began
        self._is_live = given is None
        self._stamps, sources = given or self._as_it_is()
        self._before = {part: Content.of(files.enter_context(open_regular(at))) for part, at in sources.items()}
        self._made = {part: change for part in ("", *LOGS, INDEX) if (change := self._change_of(part))}
        self._after = self._before | {part: _left(changes, change) for part, change in self._made.items()}

    def _as_it_is(self) -> Given:
        stamps = stamps_of(self._path)
        parts = (part for part, stamp in stamps.items() if stamp and stat.S_ISREG(stamp.mode))
        return Given(stamps, {part: self._path + part for part in parts if self._grant.can_read(self._path + part)})

    def _change_of(self, part: str) -> Change | None:
        """A file that only has a log's name is reviewed like any other."""
        change = self._changes.changes.get(self._path + part)
        if not change or not part:
            return change
        if change.kind not in ("file", "deleted"):
            return None
        contents = (self._before.get(part, Content()), _left(self._changes, change))
        return change if part == INDEX or all(each.is_a(part) or each.is_blank for each in contents) else None

    def settle(self, view: View) -> list[Change]:
        if not self._made:
            return []
        path, main = self._path, self._made.get("")
        if main and main.attributes and any(mount.laid for mount in view.mounts):  # they may be a snapshot's
            self._made[""] = main = main._replace(attributes=None, origin=path if self._stamps[""] else "")
            self._changes.changes[path] = main
        if not any(self._stamps.values()) and self._grant.can_write(path + WAL):  # new, and welcome with its logs
            return []
        is_untouched = self._made.keys() <= {INDEX}  # which spares going through a long log
        after = Content() if is_untouched else _committed(self._after)
        is_same = not main or self._looks_the_same(main)
        is_real = after.size <= sum(part.size for part in self._after.values()) + _SLACK  # a log can state any size
        is_only_read = is_untouched or (is_same and is_real and after.equals(_committed(self._before)))
        if self._is_live and not self._has_been_still():
            raise changed_meanwhile(path, self._grant)
        if is_only_read and not (main and self._is_free()):
            for change in self._made.values():
                self._changes.remove(change.path)
                if change.kind == "deleted" and self._grant.can_write(change.path) and self._is_free():
                    self._changes.restore(change._replace(database=path))
            return []
        return self._write(after, is_only_read)

    def _looks_the_same(self, main: Change) -> bool:
        """Whether SQLite could have made this change by working in a log."""
        stamp, logs = self._stamps[""], {log for log in LOGS if self._before.get(log, Content()).is_a(log)}
        if not stamp or main.kind != "file" or main.mode != stat.S_IMODE(stamp.mode):
            return False
        if logs and logs.isdisjoint(self._made):  # which would cover up a file that was put in its place
            return any(map(self._after[""].equals, (self._before[""], _committed(self._before))))
        return bool(logs) or main.modified == stamp.modified

    def _has_been_still(self) -> bool:
        is_old = all(stamp.changed <= self._began for stamp in self._stamps.values() if stamp)
        return is_old and stamps_of(self._path) == self._stamps

    def _is_free(self) -> bool:
        path = self._path
        return self._grant.can_write(path) and stamps_of(path) == self._stamps and not is_in_use(path)

    def _write(self, content: Content, is_only_read: bool) -> list[Change]:
        path, stamp, main = self._path, self._stamps[""], self._made.get("")
        if main is None and stamp:
            main = Change(path, "file", stamp, mode=stat.S_IMODE(stamp.mode), origin=path)
        if main is None:
            return []
        if self._grant.can_write(path):
            self._refuse_foreign_logs(is_only_read)
        logs = tuple((path + log, self._stamps[log]) for log in LOGS)
        main = main._replace(seen=stamp or main.seen, database=path, logs=logs)
        for part in self._made:
            self._changes.remove(path + part)
        if main.kind == "file" and ("" not in self._made or content is not self._after[""]):
            self._changes.add(main._replace(size=content.size), content.chunks())
        else:
            self._changes.restore(main)
        removals: list[Change] = []
        for part in (*LOGS, INDEX):
            if not self._grant.can_write(path + part):
                removals += self._removal_of(part) if part in self._before else ()
            elif main.kind == "file":
                for removal in self._removal_of(part):
                    self._changes.add(removal)
            elif part in self._made:  # the database is gone, and the skill has decided about the rest
                self._changes.restore(self._made[part])
        return removals

    def _refuse_foreign_logs(self, is_only_read: bool) -> None:
        """Those that belong to another state of the database, and that SQLite would apply all the same."""
        path, main = self._path, self._made.get("")
        name = shown(path, self._grant.workspace)
        if self._stamps[""] and is_in_use(path):
            raise in_use(name)
        if spans_databases(self._after.get(JOURNAL, Content())):
            error = f"The skill left {name} in the middle of a transaction over several databases."
            raise Failure("conflict", error, "Ask the skill's owner to finish it.", fix_by="author", retryable=False)
        for log in LOGS if main and main.kind == "file" and not is_only_read else ():
            if log not in self._before and self._is_in_effect(log):
                error = f"{name}{log} is left from another database, and would be applied to the new {name}."
                raise Failure("conflict", error, "Move it away, and call again.", retryable=False)
            if log not in self._made and self._is_in_effect(log):
                error = (
                    f"The skill put another database in the place of {name}, but {name}{log} is still the old one's."
                )
                remedy = f"Open {name} once with sqlite3, which clears its log, or delete both. Then call again."
                raise Failure("conflict", error, remedy, retryable=False)

    def _is_in_effect(self, log: str) -> bool:
        if log in self._before:
            return self._before[log].is_a(log)
        if not ((stamp := self._stamps[log]) and stat.S_ISREG(stamp.mode)):
            return False
        with open_regular(self._path + log) as file:
            return Content.of(file).is_a(log)

    def _removal_of(self, part: str) -> list[Change]:
        """A log goes once it is worked in."""
        stamp = stamp_of(look(self._path + part)) if part == INDEX else self._stamps[part]
        is_done_with = part in self._made or (part in self._before and self._before[part].is_a(part))
        return [Change(self._path + part, "deleted", stamp, database=self._path)] if stamp and is_done_with else []
