"""Renaming that never destroys a file, and making it last."""

import errno
import functools
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from runner.base.nofollow import Place, reach

_NO_REPLACE, _EXCHANGE = (4, 2) if sys.platform == "darwin" else (1, 2)


def move(source: str, destination: str) -> None:
    """Raises FileExistsError if that name is taken."""
    with reach(source) as old, reach(destination) as new:
        if not _rename(old, new, _NO_REPLACE):
            if new.status():
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), destination)
            os.rename(old.name, new.name, src_dir_fd=old.folder, dst_dir_fd=new.folder)


def exchange(spare: str, path: str) -> None:
    """Each takes the other's name. Where the file system cannot do that in one step, `path` is absent for a moment."""
    with reach(spare) as one, reach(path) as other:
        if _rename(one, other, _EXCHANGE):
            return
    move(spare, f"{spare}.new")
    move(path, spare)
    move(f"{spare}.new", path)


def _rename(old: Place, new: Place, flags: int) -> bool:
    """False if the system or the file system lacks those flags."""
    if old.folder is None or not (function := _renameat()):
        return False
    if function(old.folder, os.fsencode(old.name), new.folder, os.fsencode(new.name), flags) == 0:
        return True
    import ctypes

    if (number := ctypes.get_errno()) in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        return False
    raise OSError(number, os.strerror(number), new.name)


@functools.cache
def _renameat() -> Any:
    import ctypes

    return getattr(ctypes.CDLL(None, use_errno=True), "renameatx_np" if sys.platform == "darwin" else "renameat2", None)


def sync(paths: Iterable[str]) -> None:
    """Waits until these files and folders are on the disk, as far as they can be opened for that."""
    for path in paths:
        try:
            with reach(path) as place:
                descriptor = place.open(os.O_RDWR if sys.platform == "win32" else os.O_RDONLY | os.O_NONBLOCK)
        except (PermissionError, FileNotFoundError, NotADirectoryError):
            continue
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(descriptor)


def start_writing(descriptor: int) -> None:
    """So that many files go to the disk together, and `sync` finds little left to wait for."""
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError):
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
