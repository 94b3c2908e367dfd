"""A home that cannot be written is the operator's to mend, whichever step happens to meet it."""

import errno
import os
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.outer_sandbox import LEAVE_IT, is_in_sandbox
from runner.base.paths import within

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_REFUSED = (errno.EROFS, errno.EACCES, errno.EPERM, errno.EIO, *NO_ROOM)
_NOT_CREATABLE = (errno.ENOENT, errno.ENOTDIR, errno.EEXIST, errno.ELOOP, errno.ENAMETOOLONG, *_REFUSED)
_OF_THE_RECORDS = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR")


def fault_of_home(error: object) -> Failure | None:
    """For an error about the records, a file in the home, or a folder on the way to it."""
    if getattr(error, "sqlite_errorname", "").startswith(_OF_THE_RECORDS):
        return unwritable(Home.locate().state, error)
    if not (isinstance(error, OSError) and isinstance(error.filename, str | os.PathLike)):
        return None
    home, path = Home.locate(), os.fspath(error.filename)
    for folder in (home.cache, home.state):
        if os.path.isdir(folder):
            is_at_fault = error.errno in _REFUSED and within(path, str(folder))
        else:
            is_at_fault = error.errno in _NOT_CREATABLE and within(str(folder), path)
        if is_at_fault:
            return unwritable(folder, error)
    return None


def unwritable(folder: Path, error: object) -> Failure:
    problem = f"The runner cannot write to its own folder {folder}: {getattr(error, 'strerror', error)}."
    remedy = "Make it writable, with room to spare, or set RUNNER_HOME to a folder that is."
    return Failure("internal_error", problem, f"{LEAVE_IT} Or: {remedy}" if is_in_sandbox() else remedy)
