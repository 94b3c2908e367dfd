"""Starts one command, as `bash -c` would run it."""

from __future__ import annotations

import ctypes
import os
import signal

from .follower import Follower
from .link import write_all
from .linux import memfd_create
from .processes import PR_SET_DUMPABLE, volunteer_for_the_oom_killer

LONGEST_ARGUMENT = 120_000
"""The kernel takes 128 kB. A longer command is read from a descriptor."""
_FROM_A_DESCRIPTOR = b'eval "exec 3<&-; $(</dev/fd/3)"'
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_LIBC = ctypes.CDLL(None)


def start_bash(
    command: bytes, folder: str, env: dict[str, str], streams: list[int], is_metered: bool, follower: Follower | None
) -> int:
    is_plain = not (is_metered or follower) and len(command) <= LONGEST_ARGUMENT
    if is_plain and (pid := _spawn(command, folder, env, streams)):
        return pid
    if pid := os.fork():
        return pid
    try:
        signal.set_wakeup_fd(-1)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        if follower:
            follower.start()
        os.closerange(3, 65536)  # before the skill's other processes may look into this one
        if is_metered:
            _LIBC.prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
            volunteer_for_the_oom_killer()
        os.setsid()
        os.chdir(folder)
        if len(command) > LONGEST_ARGUMENT:
            write_all(text := memfd_create("command"), command)
            os.set_inheritable(text, True)
            command = _FROM_A_DESCRIPTOR
        for number in _IGNORED_BY_PYTHON:
            signal.signal(number, signal.SIG_DFL)
        env = env | (follower.variables(env) if follower else {})
        os.execve("/bin/bash", [b"bash", b"-c", command], env | {"PWD": folder})
    except OSError as error:
        os.write(2, f"bash: {error.filename}: {error.strerror}\n".encode(errors="replace"))
    finally:
        os._exit(127)


def _spawn(command: bytes, folder: str, env: dict[str, str], streams: list[int]) -> int | None:
    """Saves copying this process, where the child needs nothing done in it. A fork says what is wrong, if anything.

    In a native sandbox, each of the supervisor's other descriptors closes at exec.
    """
    try:
        os.chdir(folder)
        return os.posix_spawn(
            "/bin/bash",
            [b"bash", b"-c", command],
            env | {"PWD": folder},
            file_actions=[(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)],
            setsid=True,
            setsigdef=_IGNORED_BY_PYTHON,
        )
    except BlockingIOError:
        raise
    except (OSError, NotImplementedError):  # a Python that was built for an old C library has no `setsid`
        return None
    finally:
        os.chdir("/")
