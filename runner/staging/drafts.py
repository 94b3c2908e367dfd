"""Makes a change's file, link or folder on the host, with its owner, permissions and time."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from runner.base.nofollow import Place, reach
from runner.staging.attributes import give_owner, give_permissions
from runner.staging.changes import Change
from runner.staging.moves import start_writing

_SAID_OUTRIGHT = 0o3020
"""Bits that no umask of a sandbox's leaves. The others pass through the host's umask, as for any new file."""


def make_draft(path: str, change: Change, content: Iterable[bytes]) -> None:
    with reach(path) as place:
        if change.kind == "link":
            os.symlink(change.target, place.name, dir_fd=place.folder)
            give_owner(place, change.attributes)
        else:
            mode = 0o600 if change.attributes else change.mode
            with open(place.open(os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.writelines(content)
                file.flush()
                start_writing(file.fileno())
                _give_rights(place, file.fileno(), change)
        _give_time(place, change)


def make_folder(change: Change) -> None:
    mode = 0o777 if change.mode & 0o777 == 0o755 else change.mode & 0o777  # as a plain mkdir asks
    with reach(change.path) as place:
        os.mkdir(place.name, 0o700 if change.attributes else mode, dir_fd=place.folder)
        if place.folder is not None:
            descriptor = place.open(os.O_RDONLY | os.O_DIRECTORY)
            try:
                _give_rights(place, descriptor, change)
            finally:
                os.close(descriptor)


def finish_folder(change: Change) -> None:
    """Once it is filled."""
    with reach(change.path) as place:
        _give_time(place, change)


def _give_rights(place: Place, descriptor: int, change: Change) -> None:
    give_owner(place, change.attributes)
    mode = change.mode
    if place.folder is not None and change.attributes:
        give_permissions(descriptor, change.attributes, mode)
    elif place.folder is not None and mode & _SAID_OUTRIGHT:
        os.fchmod(descriptor, stat.S_IMODE(os.fstat(descriptor).st_mode) | mode & _SAID_OUTRIGHT)


def _give_time(place: Place, change: Change) -> None:
    if change.modified is not None:
        follows = os.utime not in os.supports_follow_symlinks
        with suppress(PermissionError):  # some shared file systems leave that to their server
            os.utime(place.name, ns=(change.modified,) * 2, dir_fd=place.folder, follow_symlinks=follows)
