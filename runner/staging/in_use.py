"""Whether a program has a database open. Were the file replaced, that program would go on writing to the old one."""

import sys
from contextlib import suppress

from runner.base.failure import Failure
from runner.base.nofollow import open_regular
from runner.base.paths import within
from runner.base.record_locks import is_locked

_OVER_A_NETWORK = ("nfs", "cifs", "smb")


def in_use(name: str) -> Failure:
    error = f"Another program has the database {name} open, so changing it would lose rows or corrupt it."
    return Failure("conflict", error, "Close that program and call again, or have the skill work on a copy.")


def is_in_use(path: str) -> bool:
    """An idle program may hold no lock."""
    if sys.platform == "win32":  # where a file that is open cannot be replaced
        return False
    try:
        with open_regular(path) as file:
            if is_locked(file.fileno()):
                return True
            answer = _has_a_writer(file.fileno())
    except OSError:
        return False
    return _is_listed_as_open(path) if answer is None or (answer and _is_remote(path)) else answer


def _has_a_writer(descriptor: int) -> bool | None:
    """The kernel leases a file only while nobody has it open for writing, and only to its owner."""
    if sys.platform == "linux":
        import fcntl
        import signal

        try:
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # should it be opened just now: SIGIO would kill
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return True if isinstance(error, BlockingIOError) else None
        with suppress(BlockingIOError):
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        return False
    return None


def _is_remote(path: str) -> bool:
    """There a lease is refused for other reasons too."""
    import psutil

    return any(
        each.fstype.startswith(_OVER_A_NETWORK) and within(path, each.mountpoint)
        for each in psutil.disk_partitions(all=True)
    )


def _is_listed_as_open(path: str) -> bool:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if any(file.path == path and getattr(file, "mode", "") != "r" for file in process.open_files()):
                return True
    return False
