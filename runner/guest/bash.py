"""Starts one command, as `bash -c` would run it."""

from __future__ import annotations

import ctypes
import os
import signal

from .link import write_all
from .linux import memfd_create
from .processes import PR_SET_DUMPABLE, volunteer_for_the_oom_killer

LONGEST_ARGUMENT = 120_000
"""The kernel takes 128 kB. A longer command is read from a descriptor."""
_FROM_A_DESCRIPTOR = b'eval "exec 3<&-; $(</dev/fd/3)"'
_LIBC = ctypes.CDLL(None)


def start_bash(command: bytes, folder: str, env: dict[str, str], streams: list[int], is_metered: bool) -> int:
    if pid := os.fork():
        return pid
    try:
        signal.set_wakeup_fd(-1)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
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
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve("/bin/bash", [b"bash", b"-c", command], env | {"PWD": folder})
    except OSError as error:
        os.write(2, f"bash: {error.filename}: {error.strerror}\n".encode(errors="replace"))
    finally:
        os._exit(127)
