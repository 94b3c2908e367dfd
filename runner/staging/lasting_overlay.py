"""An upper layer that is read after each of a session's commands. What was settled before is no change now."""

import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from runner.base.nofollow import entries_of, open_regular, reach, status_of
from runner.base.units import MB
from runner.policy.grant import Grant
from runner.staging.changes import Change, ChangeSet
from runner.staging.copies import can_be_copied
from runner.staging.overlay import Upper, Witness
from runner.staging.view import Mount

_WHITEOUT = ()


class LastingUpper(Upper):
    def __init__(self, mount: Mount, grant: Grant, watch: Witness | None) -> None:
        super().__init__(mount, grant, watch)
        self._settled: dict[str, os.stat_result] = {}
        self._walked: dict[str, os.stat_result] = {}
        self._checksums: dict[str, int | None] = {}
        """A write through a memory map may leave a file's times as they were."""

    @property
    def held(self) -> tuple[int, int]:
        """Bytes and files."""
        return sum(status.st_blocks for status in self._settled.values()) * 512, len(self._settled)

    def collect(self, layer: int, changes: ChangeSet) -> None:
        self._walked = {}
        super().collect(layer, changes)
        self._settled = self._walked
        self._checksums = {name: self._checksums[name] for name in self._settled}

    def _entry(self, name: str, status: os.stat_result, in_anew: bool) -> tuple[str, bool] | None:
        self._walked[name] = status
        before, self._checksums[name] = self._checksums.get(name), _checksum(self._layer, name, status)
        is_alike = name in self._settled and _looks(self._settled[name]) == _looks(status)
        if not in_anew and is_alike and before == self._checksums[name]:
            return (name, False) if stat.S_ISDIR(status.st_mode) else None
        return super()._entry(name, status, in_anew)

    def _is_made_anew(self, name: str, status: os.stat_result) -> bool:
        is_as_settled = name in self._settled and os.path.samestat(self._settled[name], status)
        return not is_as_settled and super()._is_made_anew(name, status)

    def _shown_in(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        """What cannot be copied is missing wherever a change on the host was repeated."""
        return (each for each in super()._shown_in(folder) if can_be_copied(*each))

    def _change(self, path: str, kind: str, host: os.stat_result | None) -> Change:
        change = super()._change(path, kind, host)
        replaces_the_unseen = host and kind != "deleted" and not can_be_copied(path, host)
        return change._replace(is_stale=True) if replaces_the_unseen else change

    def _after_the_walk(self) -> None:
        """No whiteout is left for a name in a folder that the overlay takes for its own."""
        for name in sorted(self._settled.keys() - self._walked.keys()):
            path = self._path(name)
            if _looks(self._settled[name]) != _WHITEOUT and path not in self._changes.changes:
                self._delete(path, status_of(path))

    def unsettle(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._settled.pop(os.path.relpath(path, self._top), None)

    def clashes(self, layer: int, put: set[str], removed: set[str]) -> Iterator[str]:
        """Those at which, or below which, the sandbox has a change that is not settled. Both may remove a name."""

        def is_changed(name: str, is_removed: bool) -> bool:
            status, before = _status_in(layer, name), self._settled.get(name)
            if status and stat.S_ISDIR(status.st_mode):
                return any(is_changed(os.path.join(name, each), True) for each, _ in entries_of(name, layer))
            now, then = (_looks(each) if each else None for each in (status, before))
            return now != then and bool(now or not is_removed)

        def is_lost_above(name: str) -> bool:
            status = _status_in(layer, above) if (above := os.path.dirname(name)) else None
            is_replaced = status and not stat.S_ISDIR(status.st_mode) and is_changed(above, False)
            return bool(is_replaced or (above and not status and is_lost_above(above)))

        for path in (each for each in put | removed if each.startswith(self._top + os.sep)):
            name = os.path.relpath(path, self._top)
            try:
                if is_changed(name, path in removed) or (path in put and is_lost_above(name)):
                    yield path
            except (OSError, RecursionError):  # the sandbox has closed a folder, or nested too many
                yield path

    def note_renewed(self, layer: int, paths: set[str]) -> None:
        """What is at them or below them now is the runner's doing."""

        def is_renewed(name: str) -> bool:
            return bool(name) and (self._path(name) in paths or is_renewed(os.path.dirname(name)))

        self._settled = {name: status for name, status in self._settled.items() if not is_renewed(name)}
        removed_or_put = (os.path.relpath(path, self._top) for path in paths if path.startswith(self._top + os.sep))
        for folder in {os.path.dirname(name) for name in removed_or_put}:
            with suppress(OSError):
                found = ((os.path.join(folder, name), status) for name, status in entries_of(folder, layer))
                self._settled |= {name: status for name, status in found if self._path(name) in paths}
        renewed = (each for each in self._settled.items() if self._path(each[0]) in paths)
        self._checksums |= {name: _checksum(layer, name, status) for name, status in renewed}


def _status_in(layer: int, name: str) -> os.stat_result | None:
    with suppress(FileNotFoundError, NotADirectoryError), reach(name, layer) as place:
        return place.status()
    return None


def _checksum(layer: int, name: str, status: os.stat_result) -> int | None:
    """Of a regular file. Holes are passed over, since a sparse file may be of any size."""
    if not stat.S_ISREG(status.st_mode):
        return None
    checksum = at = 0
    with suppress(OSError), open_regular(name, layer) as file:  # the seek fails past the last data
        while at < status.st_size:
            at = os.lseek(file.fileno(), at, os.SEEK_DATA)
            checksum, at = zlib.crc32(os.pread(file.fileno(), MB, at), checksum), at + MB
    return checksum


def _looks(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISCHR(status.st_mode):  # they share an inode
        return _WHITEOUT
    if stat.S_ISDIR(status.st_mode):
        return status.st_mode, status.st_ino
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
