"""Who owns a file and who may use it, beyond its mode."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from runner.base.nofollow import Place, reach

_ACLS = ("system.posix_acl_access", "system.posix_acl_default")


class Attributes(NamedTuple):
    user: int
    group: int
    extended: tuple[tuple[str, bytes], ...] = ()
    """Its ACLs, and the attributes that people and their programs set."""

    @property
    def has_acl(self) -> bool:
        return any(name in _ACLS for name, _ in self.extended)


def attributes_of(path: str, start: int | None = None) -> Attributes | None:
    with suppress(FileNotFoundError, NotADirectoryError), reach(path, start) as place:
        if status := place.status():
            return _shared(Attributes(status.st_uid, status.st_gid, tuple(_extended(place))))
    return None


@lru_cache(256)
def _shared(attributes: Attributes) -> Attributes:
    """Most of a large set's files have the same."""
    return attributes


def _extended(place: Place) -> Iterator[tuple[str, bytes]]:
    if sys.platform == "linux":
        path = f"/proc/self/fd/{place.folder}/{place.name}"
        try:
            names = os.listxattr(path, follow_symlinks=False)
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
            return
        for name in names:
            if name in _ACLS:
                yield name, os.getxattr(path, name, follow_symlinks=False)
            elif name.startswith("user.") and not name.startswith("user.overlay."):
                with suppress(OSError):  # these take the right to read the file
                    yield name, os.getxattr(path, name, follow_symlinks=False)


def give_owner(place: Place, attributes: Attributes | None) -> None:
    """Without attributes it is new, and what root makes belongs to the owner of its folder."""
    if place.folder is None:
        return
    is_root = os.geteuid() == 0
    if not attributes and is_root:
        attributes = Attributes((folder := os.fstat(place.folder)).st_uid, folder.st_gid)
    if attributes:
        with suppress(PermissionError):
            user = attributes.user if is_root else -1
            os.chown(place.name, user, attributes.group, dir_fd=place.folder, follow_symlinks=False)


def give_permissions(descriptor: int, attributes: Attributes, mode: int) -> None:
    """For a file or a folder that has been given its owner."""
    if sys.platform == "linux":
        for name in _ACLS:  # what it has inherited from the folder that it was made in
            with suppress(OSError):
                os.removexattr(descriptor, name)
        for name, value in sorted(attributes.extended, reverse=True):  # an ACL may take away the right to write others
            with suppress(*(() if name in _ACLS else (OSError,))):
                os.setxattr(descriptor, name, value)
    if os.fstat(descriptor).st_gid != attributes.group:  # another group gets no more than everybody has
        mode &= ~0o2070 | (mode & 0o7) << 3
    os.fchmod(descriptor, mode)
