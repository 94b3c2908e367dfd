"""PID 1 of a sandbox. When it exits, the kernel ends everything else in there."""

from __future__ import annotations

import _socket
import ctypes
import os
import signal
import sys

from . import layout, worker
from .browsers import place_browsers
from .link import DuplexLink, Link
from .processes import PR_SET_DUMPABLE, Pipes, Processes, close_all, volunteer_for_the_oom_killer
from .round import Round
from .scratch import Scratch
from .scratch_reset import Baseline
from .shell import Shell
from .stand_ins import place_stand_ins
from .template import fork_for_each_call
from .zone import place_zone

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .meter import Reading


def main(meter: Callable[[], Reading] | None = None) -> None:
    # The worker is the same user. This keeps it out of our memory and our descriptors.
    libc = ctypes.CDLL(None)
    if os.getpid() != 1 or libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0:
        sys.exit("the supervisor must be a non-dumpable PID 1")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # PID 1 gets only the signals that it handles
    host = Link(os.dup(0), os.dup(1))
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    try:
        start, certificates = host.receive()
    except EOFError:
        return
    if certificates:
        with open(layout.CERTIFICATES, "wb") as file:
            file.write(certificates)
    if start["zone"]:
        place_zone(start["env"], bytes.fromhex(start["zone"]))
    place_browsers(start["env"], start["roots"], is_shell := start["action"]["kind"] == "shell")
    if is_shell:
        place_stand_ins(start["env"])
    scratch = Scratch(start["disk"], start["roots"], start["scratch"], start["memory_step"])
    if is_shell:
        duplex = DuplexLink(host)
        _until_the_end(duplex, lambda: Shell(duplex, start, scratch, meter).serve())
    pipes = Pipes()
    template, its_end = _socket.socketpair() if start["reuse"] else (None, None)
    writable = list(dict.fromkeys([*layout.PRIVATE, *start["roots"], *start["scratch"]]))

    if (pid := os.fork()) == 0:
        host.close()
        scratch.close()
        requests, replies, stdout, stderr = pipes.theirs
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        close_all([nothing, stdout, stderr, *pipes.ours, *([template.detach()] if template else [])])
        libc.prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
        if meter:
            volunteer_for_the_oom_killer()
        runner = Link(requests, replies)
        worker.main(runner, start, lambda: fork_for_each_call(its_end, runner, writable) if its_end else None)
        os._exit(0)

    close_all([*pipes.theirs, *([its_end.detach()] if its_end else [])])
    duplex = DuplexLink(host)
    _until_the_end(duplex, lambda: _serve(duplex, Processes(pid, template), pipes, scratch, meter, writable))


def _until_the_end(host: Link, serve: Callable[[], None]) -> None:
    try:
        serve()
    except (EOFError, BrokenPipeError, ConnectionResetError):  # the runner has what it wants, or is gone
        pass
    except Exception as error:
        host.send("crashed", repr(error).encode(errors="replace")[:1000])
    os._exit(0)


def _serve(
    host: DuplexLink,
    processes: Processes,
    pipes: Pipes,
    scratch: Scratch,
    meter: Callable[[], Reading] | None,
    writable: list[str],
) -> None:
    """Serves one call, and then another for as long as the runner says `again`."""
    baseline = Baseline(writable)
    while True:
        Round(host, processes, pipes, scratch, meter, baseline).serve()
        close_all(pipes.ours)
        baseline.restore()
        scratch.start_again()
        processes.fork_again(pipes := Pipes())
        close_all(pipes.theirs)
