"""A call's databases. Each goes in as a consistent snapshot with its logs, and comes back as one whole file."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home_faults import NO_ROOM
from runner.base.nofollow import open_regular
from runner.base.paths import shown, within
from runner.base.units import MB, size_text
from runner.base.words import listed
from runner.policy.grant import Grant
from runner.staging.changes import Change, ChangeSet, cannot_write_home
from runner.staging.database_changes import changed_meanwhile, settle_databases
from runner.staging.formats import look
from runner.staging.snapshot import Given, never_still, snapshot, stamps_of
from runner.staging.sqlite_format import INDEX, JOURNAL, LOGS, WAL, Content
from runner.staging.stamps import Stamp, stamp_of
from runner.staging.stand_ins import StandIns
from runner.staging.view import MAX_BYTES, SMALL_BYTES, Copy, Mount, View

UNNAMED_BYTES = 32 * MB
"""For snapshots of those under an overlay that the call does not name, and may well not use."""
PATIENCE_SECONDS, UNNAMED_SECONDS = 3, 0.1
RECENT_NS = 60 * 10**9


class Databases:
    def __init__(self, grant: Grant, stand_ins: StandIns, state: Path, began: int) -> None:
        self._grant, self._stand_ins, self._state, self._began = grant, stand_ins, state, began
        self._given: dict[str, Given] = {}
        self._live: dict[str, Stamp | None] = {}
        """Those that the skill sees as they are at each moment."""
        self._named: set[str] = set()
        self._room, self._room_for_unnamed = MAX_BYTES, UNNAMED_BYTES

    def added_to(self, view: View, paths: list[str], named: set[str], can_write_overlays: bool) -> View:
        self._named = named
        copies, mounts = {copy.path: copy for copy in view.copies}, {mount.path: mount for mount in view.mounts}
        for path in paths:
            overlay = next((each for each in mounts.values() if each.is_folder and within(path, each.path)), None)
            try:
                if overlay:
                    mounts[overlay.path] = self._under(overlay, path, can_write_overlays)
                elif path not in mounts or not self._can_stay_mounted(path):
                    self._as_copies(path, copies, mounts)
            except OSError as error:
                if error.errno in NO_ROOM:
                    raise cannot_write_home(error, self._state) from None
                problem = f"{shown(path, view.workspace)} or its log cannot be read: {error.strerror}."
                raise Failure("not_found", problem, "Check their permissions, or choose another path.") from None
        return view._replace(copies=tuple(copies.values()), mounts=tuple(mounts.values()))

    def _can_stay_mounted(self, path: str) -> bool:
        """A mounted file shares its locks with the host, which is enough unless there is a write-ahead log."""
        stamps = stamps_of(path)
        if any(_is_in_effect(path, part) for part in LOGS) or (stamps[WAL] and _size(stamps) <= self._room):
            return False
        self._given[path] = Given(stamps, {"": path})
        if _is_in_wal_mode(path):
            self._live[path] = stamps[""]
            self._named.add(path)
        return True

    def _as_copies(self, path: str, copies: dict[str, Copy], mounts: dict[str, Mount]) -> None:
        if not (given := self._snapshot(path, PATIENCE_SECONDS)):
            raise never_still(path, self._grant)
        for part, stamp in given.stamps.items():
            if part in given.sources or not stamp:
                copies.pop(path + part, None)
                mounts.pop(path + part, None)
            if stamp and (source := given.sources.get(part)):
                seen = stamp._replace(mode=self._mode_of(path, part, stamp))
                copies[path + part] = Copy(path + part, "file", os.path.getsize(source), source, seen)

    def _under(self, overlay: Mount, path: str, can_write: bool) -> Mount:
        """One that is in use gets a snapshot, which is laid over it."""
        stamps, name, given = stamps_of(path), os.path.relpath(path, overlay.path), None
        is_recent = stamps[""] and self._began - stamps[""].changed < RECENT_NS
        if stamps[WAL] or _is_in_effect(path, JOURNAL) or is_recent:
            if path in self._named and (_size(stamps) <= self._room or _is_in_effect(path, WAL)):
                if not (given := self._snapshot(path, PATIENCE_SECONDS, can_write)):
                    raise never_still(path, self._grant)
            elif _size(stamps) <= min(self._room_for_unnamed, self._room):
                self._room_for_unnamed -= max(_size(stamps), MB)
                with suppress(PermissionError):
                    given = self._snapshot(path, UNNAMED_SECONDS)
        laid = dict(given.sources) if given else {}
        if given:
            for part, source in laid.items():
                if stamp := given.stamps[part]:
                    os.chmod(source, self._mode_of(path, part, stamp) & 0o777 | 0o400)
        else:
            self._live[path] = stamps[""]
        if not can_write and _is_in_wal_mode(path):  # SQLite needs both, and could not make them
            lacking = (part for part in (WAL, INDEX) if part not in laid and (given or not look(path + part)))
            laid |= dict.fromkeys(lacking, self._empty_file())
        absent = (name + part for part in LOGS if given and not given.stamps[part] and part not in laid)
        files = ((name + part, source) for part, source in laid.items() if _can_exist(name + part))
        return overlay._replace(hidden=(*overlay.hidden, *filter(_can_exist, absent)), laid=(*overlay.laid, *files))

    def _mode_of(self, path: str, part: str, stamp: Stamp) -> int:
        """A large one that may only be read is read-only, as if mounted, or SQLite would write all of it on closing."""
        is_fixed = not part and stamp.size > SMALL_BYTES and not self._grant.can_write(path)
        return (
            stamp.mode & ~0o222
            if is_fixed and not _is_in_effect(self._given[path].sources[""], JOURNAL)
            else stamp.mode
        )

    def _snapshot(self, path: str, seconds: float, can_roll_back: bool = True) -> Given | None:
        self._room -= _size(stamps_of(path))
        if self._room < 0:
            error = (
                f"The database {shown(path, self._grant.workspace)} has to be copied with its log, "
                f"and is past the most that is copied: {size_text(MAX_BYTES)}."
            )
            remedy = "Close the programs that use it, or run `PRAGMA wal_checkpoint(TRUNCATE)` on it, and call again."
            raise Failure("disk_limit", error, remedy)
        if given := snapshot(path, self._stand_ins.new_name(), self._grant, seconds, can_roll_back):
            self._given[path] = given
        return given

    def _empty_file(self) -> str:
        (empty := Path(self._stand_ins.new_name())).touch()
        empty.chmod(0o644)
        return str(empty)

    def settle(self, changes: ChangeSet, view: View) -> tuple[list[Change], list[str]]:
        """Returns the removals of logs that the grant itself does not cover, and notes for the summary."""
        moved = [path for path, stamp in self._live.items() if stamp_of(look(path)) != stamp]
        if named := [path for path in moved if path in self._named]:
            raise changed_meanwhile(named[0], self._grant)
        removals = settle_databases(changes, self._given, self._grant, view, self._began)
        if not (names := [shown(path, view.workspace) for path in moved]):
            return removals, []
        return removals, [
            f"Another program wrote to {listed(names)} during the call. If the skill read that, its answer may be "
            f"wrong: name it in a parameter, or pass --read {names[0]}, and the skill gets a snapshot."
        ]


def _can_exist(path: str) -> bool:
    return len(os.fsencode(os.path.basename(path))) <= 255


def _size(stamps: dict[str, Stamp | None]) -> int:
    return sum(stamp.size for stamp in stamps.values() if stamp and stat.S_ISREG(stamp.mode))


def _is_in_effect(path: str, log: str) -> bool:
    try:
        with open_regular(path + log) as file:
            return Content.of(file).is_a(log)
    except OSError as error:
        return isinstance(error, PermissionError)


def _is_in_wal_mode(path: str) -> bool:
    with open_regular(path) as file:
        return Content.of(file).is_in_wal_mode
