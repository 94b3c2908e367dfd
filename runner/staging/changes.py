"""The one form in which a sandbox's changes arrive, whichever way they were staged."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from runner.base.failure import Failure
from runner.base.forks import kept_from_forks
from runner.base.home_faults import NO_ROOM, unwritable
from runner.base.paths import shown, within
from runner.base.words import listed
from runner.guest.layout import FILE_COST
from runner.staging.attributes import Attributes
from runner.staging.stamps import Stamp

MAX_CHANGES = 25_000
MAX_NAME_BYTES = 3 * 2**20
MAX_PATH_BYTES = 4095
Placed = Mapping[str, list[int]]
"""Each file and link that was put in place, with the identity that it had then."""


class Change(NamedTuple):
    path: str
    kind: Literal["file", "folder", "link", "special", "deleted"]
    seen: Stamp | None
    """What the skill found there."""
    inside: tuple[str, int] | None = None
    """The nearest folder above it that the skill found, and that folder's inode."""
    is_stale: bool = False
    """The host has changed there, so that what the skill found is not known."""
    mode: int = 0
    size: int = 0
    modified: int | None = None
    offset: int = 0
    """Where a file's content starts in the spool."""
    target: str = ""
    origin: str = ""
    """Where the skill found this very file, under this name or another."""
    attributes: Attributes | None = None
    """What it is to keep. A new file has none."""
    withheld: int = 0
    """Bits of the mode that the skill set or cleared, and may not."""
    database: str = ""
    """The database that it is or belongs to, which no program may have open."""
    logs: tuple[tuple[str, Stamp | None], ...] = ()
    """A database's, which must still be as they were found."""
    is_vetted: bool = False
    """It is to a protected file of Git's, and has been found harmless."""

    @property
    def replaces_a_file(self) -> bool:
        return self.seen is not None and not self.seen.is_folder


class DiskFull(Exception):
    """The changes are past the call's disk limit."""


def conflict(paths: list[str], workspace: str) -> Failure:
    error = f"Something else changed {listed([shown(path, workspace) for path in paths])} while the skill ran."
    return Failure("conflict", error, "Call again, to work on the files as they are now.")


def cannot_write(error: OSError, name: str) -> Failure:
    problem = f"The host could not write {name[:300]}: {error.strerror}."
    if error.errno in NO_ROOM:
        return Failure("disk_limit", problem, "Free some space on the host's disk.", fix_by="operator")
    suggestion = "The policy allows this, but the host's own file system does not. Choose another path."
    return Failure("path_denied", problem, suggestion)


def cannot_write_home(error: OSError, folder: Path) -> Failure:
    fault = unwritable(folder, error)
    return Failure("disk_limit", fault.error, fault.suggestion, fix_by="operator") if error.errno in NO_ROOM else fault


class ChangeSet:
    """Untrusted until it is reviewed. Content waits in a nameless file, so that it takes no memory."""

    def __init__(self, spool_folder: Path, disk_limit: int) -> None:
        self.changes: dict[str, Change] = {}
        self._spool_folder = spool_folder
        self._spool: BinaryIO | None = None
        self._bytes_left = disk_limit
        self._name_bytes = 0

    def add(self, change: Change, content: Iterable[bytes] = ()) -> None:
        """`content` is not touched unless the change fits."""
        self._name_bytes += len(ascii(change.path)) + len(ascii(change.target))
        if len(self.changes) >= MAX_CHANGES or self._name_bytes > MAX_NAME_BYTES or change.path in self.changes:
            error = f"The call changed more than one call may: {MAX_CHANGES:,} files, with 3 MB of names."
            raise Failure("disk_limit", error, "Split the work into several calls, or write an archive.")
        if change.kind != "deleted":
            if len(os.fsencode(change.path)) > MAX_PATH_BYTES:  # most programs could neither open nor remove it
                error = f"The call made a path of more than {MAX_PATH_BYTES:,} bytes."
                raise Failure("invalid_output", error, "Ask the skill's owner to nest its folders less deeply.")
            self._bytes_left -= max(change.size, FILE_COST)
            if self._bytes_left < 0:
                raise DiskFull
        self.changes[change.path] = change._replace(offset=self._keep(content)) if change.size else change

    def remove(self, path: str) -> Change | None:
        """Its content can still be read."""
        if (change := self.changes.pop(path, None)) and change.kind != "deleted":
            self._bytes_left += max(change.size, FILE_COST)
        return change

    def restore(self, change: Change) -> None:
        """One that was removed."""
        self.add(change)
        self.changes[change.path] = change

    def _keep(self, content: Iterable[bytes]) -> int:
        try:
            spool = self._open_spool()
            offset = spool.seek(0, os.SEEK_END)
            spool.writelines(content)
            spool.flush()
        except OSError as error:
            if error.errno in NO_ROOM:
                raise cannot_write_home(error, self._spool_folder) from None
            raise
        return offset

    def take_below(self, folder: str) -> "ChangeSet":
        """Moves those changes to a set of their own, for a review. Their content stays here."""
        part = ChangeSet(self._spool_folder, 0)
        part.changes = {path: self.changes.pop(path) for path in list(self.changes) if within(path, folder)}
        return part

    def file_names(self, workspace: str) -> list[str]:
        return sorted(shown(path, workspace) for path, change in self.changes.items() if change.kind != "folder")

    def content_of(self, change: Change) -> Iterable[bytes]:
        return (self.read(change, start, 2**20) for start in range(0, change.size, 2**20))

    def whole(self, change: Change, most: int) -> bytes:
        """Of a larger file, one byte more than `most`."""
        return self.read(change, 0, most + 1)

    def read(self, change: Change, start: int, size: int) -> bytes:
        spool = self._open_spool()
        spool.seek(change.offset + start)
        content = spool.read(max(0, min(size, change.size - start)))
        spool.seek(0, os.SEEK_END)  # it may be read to make the content that is being added
        return content

    def _open_spool(self) -> BinaryIO:
        if self._spool is None:
            import tempfile

            self._spool = kept_from_forks(tempfile.TemporaryFile(dir=self._spool_folder))  # noqa: SIM115
        return self._spool

    def close(self) -> None:
        if self._spool:
            with suppress(OSError):  # it tries again to write what a full disk refused
                self._spool.close()
