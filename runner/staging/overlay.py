"""Reads the changes in an overlay's upper layer, once the skill's processes are gone or stopped.

In that layer a deleted name is a character device 0:0, and a folder that was made anew is marked opaque.
"""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO, Protocol

from runner.base.nofollow import entries_of, is_folder, open_regular, reach, status_of
from runner.base.paths import shown, within
from runner.base.units import MB
from runner.policy.grant import Grant
from runner.staging.attributes import attributes_of
from runner.staging.changes import Change, ChangeSet, cannot_write
from runner.staging.folder_watch import FolderWatch
from runner.staging.stamps import stamp_of
from runner.staging.view import Mount


class Witness(Protocol):
    """Of what the host did under an overlay. `FolderWatch` has the meanings."""

    def is_older(self, status: os.stat_result | None) -> bool: ...

    def mode_before(self, folder: str) -> int | None: ...

    def catch_up(self) -> None: ...

    def is_untouched(self, path: str) -> bool: ...

    def close(self) -> None: ...


class Upper:
    def __init__(self, mount: Mount, grant: Grant, watch: Witness | None = None) -> None:
        """Make it before the overlay."""
        self._top, self._grant = mount.path, grant
        self._added = [os.path.join(mount.path, folder) for folder in mount.added]
        self._watch = watch or FolderWatch(mount.path, grant.writes_near(mount.path))
        self.close: Callable[[], None] = (lambda: None) if watch else self._watch.close

    def collect(self, layer: int, changes: ChangeSet) -> None:
        self._layer, self._changes = layer, changes
        top = os.fstat(layer)
        _open_up(layer, 0o700)
        pending = [("", self._folder("", top, status_of(self._top), in_anew=False))]
        while pending:
            below, is_anew = pending.pop()
            names = set()
            for name, status in entries_of(below, layer):
                names.add(name)
                if folder := self._entry(os.path.join(below, name), status, is_anew):
                    pending.append(folder)
            for path, host in self._shown_in(self._path(below)) if is_anew else ():
                if os.path.basename(path) not in names:
                    self._delete(path, host)
        self._after_the_walk()
        self._watch.catch_up()
        for path, change in changes.changes.items():
            if within(path, self._top) and not self._is_known(change):
                changes.changes[path] = change._replace(is_stale=True)

    def _after_the_walk(self) -> None:
        """For a layer that is read more than once."""

    def _is_known(self, change: Change) -> bool:
        """Whether what the host has there is what the skill saw. Calls may share a new folder of their grants."""
        is_new = change.kind != "deleted" and not (change.replaces_a_file or change.attributes)
        added = next((folder for folder in self._added if within(change.path, folder)), None) if is_new else None
        return self._watch.is_untouched(os.path.dirname(added) if added else change.path)

    def _path(self, name: str) -> str:
        return os.path.join(self._top, name) if name else self._top

    def _change(self, path: str, kind: str, host: os.stat_result | None) -> Change:
        parent = None if path == self._top else status_of(os.path.dirname(path))
        inside = (os.path.dirname(path), parent.st_ino) if parent and is_folder(parent) else None
        is_stale = bool(host) and not self._watch.is_older(host)
        return Change(path, kind, stamp_of(host), inside, is_stale)  # type: ignore[arg-type]

    def _entry(self, name: str, status: os.stat_result, in_anew: bool) -> tuple[str, bool] | None:
        """Notes one name's change. For a folder, returns it and whether it hides what the host has there."""
        path, mode = self._path(name), status.st_mode
        try:
            host = status_of(path)
        except PermissionError as error:
            raise cannot_write(error, shown(path, self._grant.workspace)) from None
        if stat.S_ISDIR(mode):
            self._open_up(name, 0o700)
            return name, self._folder(name, status, host, in_anew)
        if stat.S_ISCHR(mode) and status.st_rdev == 0:
            self._delete(path, host)
            return None
        for inner in self._shown_in(path) if is_folder(host) else ():
            self._delete(*inner)
        if stat.S_ISREG(mode):
            self._file(name, status, host)
        elif stat.S_ISLNK(mode):
            with reach(name, self._layer) as place:
                target = os.readlink(place.name, dir_fd=place.folder)
            self._changes.add(self._change(path, "link", host)._replace(target=target, modified=status.st_mtime_ns))
        else:
            self._changes.add(self._change(path, "special", host))
        return None

    def _folder(self, name: str, status: os.stat_result, host: os.stat_result | None, in_anew: bool) -> bool:
        path = self._path(name)
        change = self._change(path, "folder", host)._replace(mode=stat.S_IMODE(status.st_mode))
        if not (host and is_folder(host)):
            self._changes.add(change._replace(modified=status.st_mtime_ns))
            return False
        if in_anew or self._is_made_anew(name, status):
            self._changes.add(change._replace(modified=status.st_mtime_ns))
            return True
        before = stat.S_IFDIR | 0o755 if path in self._added else self._watch.mode_before(path)
        if status.st_mode not in (host.st_mode, before):
            self._changes.add(change._replace(origin=path))
        return False

    def _is_made_anew(self, name: str, status: os.stat_result) -> bool:
        return self._mark(name, "opaque") == b"y"

    def _file(self, name: str, status: os.stat_result, host: os.stat_result | None) -> None:
        path = self._path(name)
        self._open_up(name, 0o600)
        if host and _looks(host) == _looks(status):  # opening a file for writing is enough to copy it up
            with suppress(FileNotFoundError), open_regular(name, self._layer) as ours, open_regular(path) as theirs:
                if all(chunk == theirs.read(MB) for chunk in iter(lambda: ours.read(MB), b"")):
                    return
        was_copied_up = self._mark(name, "origin") is not None  # perhaps under another name, and with its attributes
        change = self._change(path, "file", host)._replace(
            mode=stat.S_IMODE(status.st_mode),
            size=status.st_size,
            modified=status.st_mtime_ns,
            attributes=attributes_of(name, self._layer) if was_copied_up else None,
        )
        with open_regular(name, self._layer) as file:
            self._changes.add(change, _exactly(file, status.st_size))

    def _delete(self, top: str, host: os.stat_result | None) -> None:
        pending = [(top, host)]
        while pending:
            path, host = pending.pop()
            self._changes.add(self._change(path, "deleted", host))
            pending += self._shown_in(path) if is_folder(host) else ()

    def _shown_in(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        with suppress(PermissionError, FileNotFoundError, NotADirectoryError):  # the skill could not look inside either
            for name, status in entries_of(folder):
                if self._grant.can_read(path := os.path.join(folder, name)):
                    yield path, status

    def _mark(self, name: str, mark: str) -> bytes | None:
        with reach(name, self._layer) as place, suppress(OSError):
            return os.getxattr(
                f"/proc/self/fd/{place.folder}/{place.name}", f"user.overlay.{mark}", follow_symlinks=False
            )
        return None

    def _open_up(self, name: str, mode: int) -> None:
        with reach(name, self._layer) as place:
            opened = place.open(os.O_PATH)
        try:
            _open_up(opened, mode)
        finally:
            os.close(opened)


def _open_up(opened: int, mode: int) -> None:
    """The skill may have taken away its own permissions. In a session, it may also have swapped in a link."""
    status, path = os.fstat(opened), f"/proc/self/fd/{opened}"
    if not (stat.S_ISLNK(status.st_mode) or os.access(path, os.R_OK | (os.X_OK if mode & stat.S_IXUSR else 0))):
        os.chmod(path, status.st_mode | mode)


def _exactly(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Whatever a process that has woken itself does to the file meanwhile."""
    for start in range(0, size, MB):
        yield file.read(count := min(MB, size - start)).ljust(count, b"\0")


def _looks(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_mode, status.st_size, status.st_mtime_ns
