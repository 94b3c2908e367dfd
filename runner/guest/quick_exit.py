"""Ends a worker without Python's own shutdown, which takes longer than most calls once pandas is loaded."""

from __future__ import annotations

import atexit
import ctypes
import gc
import io
import os
import resource
import signal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_flush_c_streams = ctypes.CDLL(None).fflush
DONE = signal.SIGUSR1
"""Tells the supervisor that the worker has nothing left to do but exit with 0."""
LARGE_KILOBYTES = 32 * 1024
_worker = 0


def note_the_worker() -> None:
    """As against its forks. Not for a template, which the supervisor stops for reasons of its own."""
    global _worker
    _worker = os.getpid()


def leave(code: int) -> NoReturn:
    """Freeing much memory takes the kernel longer than most calls, and the supervisor need not wait for that."""
    try:
        if not code and os.getpid() == _worker and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > LARGE_KILOBYTES:
            os.kill(1, DONE)
            os.kill(_worker, signal.SIGSTOP)
    finally:
        os._exit(code)


def run_exit_handlers() -> None:
    """A file that the skill left open must still be written whole."""
    atexit._run_exitfuncs()
    if any(os.path.isfile(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd")):
        for thing in gc.get_objects():
            if type(thing) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                flush(thing)


def flush(*streams: io.IOBase) -> None:
    for stream in streams:
        try:
            stream.flush()
        except (ValueError, AttributeError):  # closed, or taken away
            continue


def leave_script(code: object, loaded_ahead: set[str]) -> NoReturn:
    """As the interpreter would, except that the modules that were loaded ahead are not taken apart."""
    try:
        if not isinstance(code, int | None):
            print(code, file=sys.stderr)
        if "threading" in sys.modules:
            sys.modules["threading"]._shutdown()
        run_exit_handlers()
        for name in [name for name in sys.modules if name not in loaded_ahead]:
            del sys.modules[name]
        gc.collect()  # which closes what the script's own variables still hold, such as an archive
        flush(sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)  # type: ignore[arg-type]
        _flush_c_streams(None)
    except BaseException:
        code = 120
    leave(0 if code is None else code & 255 if isinstance(code, int) else 1)
