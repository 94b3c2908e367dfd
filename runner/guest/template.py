"""For `reuse: fork`: the process that did the imports stays behind, and each call gets a fresh fork of it."""

from __future__ import annotations

import _socket
import ctypes
import gc
import os
import signal
import struct
import sys

from .processes import PR_SET_DUMPABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .link import Link

_HARMLESS = ("/dev/null", "/dev/urandom", "/dev/random")


def fork_for_each_call(supervisor: _socket.socket, runner: Link, scratch: list[str]) -> None:
    """Returns in each fork. If the imports left something that forks would share, it returns at once, for one call."""
    streams = [runner.incoming, runner.outgoing, 1, 2]
    if not _shares_nothing([supervisor.fileno(), *streams], scratch):
        supervisor.close()
        return
    sys.stdout.flush()
    sys.stderr.flush()
    generators, cores, prctl = _random_generators(), os.sched_getaffinity(0), ctypes.CDLL(None).prctl
    gc.freeze()
    # A call is the same user. It cannot get at our memory now, and no signal of its can run code here.
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    handlers = {
        each: signal.signal(each, signal.SIG_IGN) for each in signal.Signals if callable(signal.getsignal(each))
    }
    handlers[signal.SIGCHLD] = handlers.get(signal.SIGCHLD, signal.getsignal(signal.SIGCHLD))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    while pid := os.fork():
        nothing = os.open(os.devnull, os.O_RDWR)
        _put_in_place([nothing] * 4, streams)
        supervisor.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]).to_bytes(4, signed=True))
        if not (extras := supervisor.recvmsg(1, _socket.CMSG_SPACE(16))[1]):
            os._exit(0)
        _put_in_place(list(struct.unpack("4i", extras[0][2])), streams)
    supervisor.close()
    os.setsid()
    os.sched_setaffinity(0, cores)
    prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
    for number, handler in handlers.items():
        signal.signal(number, handler)
    _reseed(generators)


def _put_in_place(descriptors: list[int], places: list[int]) -> None:
    for descriptor, place in zip(descriptors, places, strict=True):
        os.dup2(descriptor, place, inheritable=place in (1, 2))
    for descriptor in set(descriptors):
        os.close(descriptor)


def _shares_nothing(own: list[int], scratch: list[str]) -> bool:
    """No thread of Python's, no other process, no open file, and no mapping that a call could write to."""
    if len(sys._current_frames()) > 1 or sum(name.isdigit() for name in os.listdir("/proc")) > 2:
        return False
    links = (f"/proc/self/fd/{name}" for name in os.listdir("/proc/self/fd") if int(name) not in own)
    if any(os.readlink(link) not in _HARMLESS for link in links if os.path.lexists(link)):
        return False
    writable = tuple(f"{folder}/" for folder in scratch)
    with open("/proc/self/maps", errors="replace", newline="\n") as maps:
        rows = [(row[1], row[4], row[-1].removesuffix("\n")) for row in (line.split(None, 5) for line in maps)]
    if any(path.endswith("(deleted)") or how[1::2] == "ws" for how, _, path in rows):
        return False
    return all(_is_read_only(path, int(inode)) for _, inode, path in rows if path.startswith(writable))


def _is_read_only(path: str, inode: int) -> bool:
    """Python itself may be installed below a folder that can be written, such as /tmp or the workspace."""
    try:
        is_that_file = os.path.realpath(path) == path and os.stat(path).st_ino == inode
        return is_that_file and bool(os.statvfs(path).f_flag & os.ST_RDONLY)
    except OSError:
        return False


def _random_generators() -> list[Any]:
    kinds = [("random", "Random"), ("numpy.random", "BitGenerator")]
    loaded = tuple(getattr(sys.modules[module], name) for module, name in kinds if module in sys.modules)
    return [thing for thing in gc.get_objects() if issubclass(type(thing), loaded)] if loaded else []


def _reseed(generators: list[Any]) -> None:
    for generator in generators:
        if hasattr(generator, "seed"):
            generator.seed()
        else:
            fresh = type(generator)()
            generator.__setstate__(fresh.__getstate__())  # with the seed sequence that `spawn` draws from
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].seed()
    ctypes.CDLL(None).srand(int.from_bytes(os.urandom(3)))
