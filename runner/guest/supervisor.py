"""PID 1 of a sandbox. When it exits, the kernel ends everything else in there."""

from __future__ import annotations

import _socket
import ctypes
import os
import resource
import select
import signal
import sys
import time

from . import git_index, layout, worker
from .browsers import place_browsers
from .egress import Egress
from .files import StagedFiles
from .frames import CHUNK
from .link import DuplexLink, Link, wait_for
from .processes import Pipes, Processes, close_all, signal_all
from .scratch import Scratch
from .scratch_reset import Baseline
from .template import fork_for_each_call
from .zone import place_zone

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .meter import Reading

PR_SET_DUMPABLE = 4
WATCH_SECONDS = 0.005
IDLE_SECONDS = 0.25
METER_SECONDS = 0.02
LATE_SECONDS = 5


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
    place_browsers(start["env"], start["roots"])
    scratch = Scratch(start["disk"], start["roots"], start["scratch"], start["memory_step"])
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
            _volunteer_for_the_oom_killer()
        runner = Link(requests, replies)
        worker.main(runner, start, lambda: fork_for_each_call(its_end, runner, writable) if its_end else None)
        os._exit(0)

    close_all([*pipes.theirs, *([its_end.detach()] if its_end else [])])
    host = DuplexLink(host)
    try:
        _serve(host, Processes(pid, template), pipes, scratch, meter, writable)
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
        Supervisor(host, processes, pipes, scratch, meter, baseline).serve()
        close_all(pipes.ours)
        baseline.restore()
        scratch.start_again()
        processes.fork_again(pipes := Pipes())
        close_all(pipes.theirs)


def _volunteer_for_the_oom_killer() -> None:
    """So that the supervisor lives to say what happened."""
    try:
        with open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")
    except OSError:
        pass


def _leave_after(seconds: float) -> None:
    """For when the runner keeps the clock but cannot get through to stop us."""
    deadline = time.monotonic() + seconds
    signal.signal(signal.SIGALRM, lambda *_: time.monotonic() < deadline or os._exit(0))  # the skill can send one too
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)


class Supervisor:
    """Sees one call through."""

    def __init__(
        self,
        host: DuplexLink,
        processes: Processes,
        pipes: Pipes,
        scratch: Scratch,
        meter: Callable[[], Reading] | None,
        baseline: Baseline,
    ) -> None:
        self._host = host
        self._processes = processes
        self._is_running = True
        self._is_over = False
        self._baseline = baseline
        self._requests = pipes.requests
        self._streams = pipes.streams
        self._unsent = bytearray()
        self._files = StagedFiles()
        self._scratch = scratch
        self._egress: Egress | None = None
        self._meter = meter
        self._reading: Reading | None = None
        self._next_look = self._next_reading = 0.0
        self._room = 0
        self._room_asked: int | None = None
        self._is_held = False
        self._idle = False
        self._staging = False
        self._may_reap = True

    def serve(self) -> None:
        while not self._is_over:
            if self._is_running and self._may_reap and not self._staging:
                self._may_reap = False
                if (exit_code := self._processes.reap()) is not None:
                    self._end(exit_code)
            if self._is_running and not self._staging and time.monotonic() >= self._next_look:
                self._look()
            self._wait_and_relay()

    def _obey(self, message: dict[str, Any], body: bytes) -> None:
        if message["kind"] == "net":
            if self._egress:
                self._egress.obey(message, body)
        elif message["kind"] == "idle":
            self._idle = True
        elif message["kind"] == "room":
            self._room, self._room_asked = self._room_asked or 0, None
            if self._is_held:
                self._is_held = False
                signal_all(signal.SIGCONT)
        elif message["kind"] == "stage":
            self._idle, self._staging = False, True
            if self._processes.template:
                self._baseline.take()
            signal_all(signal.SIGCONT)
            self._scratch.pause()
        elif message["kind"] == "entry":
            self._files.put(message, body)
        elif message["kind"] == "known":
            git_index.recognise(message["index"], body, message["files"])
        elif message["kind"] == "staged":
            self._files.seal(message["roots"], message["mounts"])
            self._scratch.resume()
            self._staging = False
        elif message["kind"] == "send":
            self._unsent += body
        elif message["kind"] == "run":
            self._egress = Egress(self._host, message["connections"])
            self._unsent += body
            _leave_after(message["seconds"] + LATE_SECONDS)
        elif message["kind"] == "collect":
            self._files.report(self._host, message["content"])
        elif message["kind"] == "again":
            self._is_over = True

    def _wait_and_relay(self) -> None:
        while frame := self._host.decoder.take():
            self._obey(*frame)
            if self._is_over:
                return
        if self._idle:  # a spare takes no CPU time while it waits
            signal_all(signal.SIGSTOP)
        interests = self._egress.interests() if self._egress else {}
        interests |= dict.fromkeys((self._host.incoming, self._processes.child_ended, *self._streams), select.POLLIN)
        template = self._processes.template.fileno() if self._processes.template and self._is_running else None
        interests |= {template: select.POLLIN} if template and not self._staging else {}
        interests |= {self._requests: select.POLLOUT} if self._unsent else {}
        patience = IDLE_SECONDS if self._idle or not (self._is_running or self._egress) else WATCH_SECONDS
        for source, events in wait_for(interests, patience):
            if source == self._host.incoming:
                self._host.listen()
            elif source == self._processes.child_ended:
                os.read(source, CHUNK)
                self._may_reap = True
            elif source == template:
                if (exit_code := self._processes.hear_the_template()) is not None:
                    self._end(exit_code, is_a_fork=True)
                    return
            elif source == self._requests:
                self._pass_on()
            elif source in self._streams:
                self._relay(source)
            elif self._egress:
                self._egress.handle(source, events)

    def _pass_on(self) -> None:
        try:
            del self._unsent[: os.write(self._requests, self._unsent[:CHUNK])]
        except BrokenPipeError:
            self._unsent.clear()

    def _relay(self, stream: int) -> bool:
        try:
            data = os.read(stream, CHUNK)
        except BlockingIOError:
            return False
        if data:
            self._host.send(self._streams[stream], data)
        else:
            del self._streams[stream]
        return bool(data)

    def _relay_each(self) -> None:
        for stream in list(self._streams):
            self._relay(stream)

    def _look(self) -> None:
        self._next_look = time.monotonic() + WATCH_SECONDS
        if self._scratch.is_full():
            self._end(breach="disk")
            return
        if self._room_asked is None and (needed := self._scratch.news()) is not None:
            self._room_asked = needed
            self._host.send("scratch", bytes=needed)
        if self._room_asked and self._scratch.has_outgrown(self._room):  # or its files would count as its memory
            self._is_held = True
            signal_all(signal.SIGSTOP)
        if time.monotonic() >= self._next_reading and not self._idle:
            self._tell_usage()

    def _tell_usage(self) -> None:
        self._next_reading = time.monotonic() + METER_SECONDS
        if self._meter and (reading := self._meter()) != self._reading:
            cpu, peak, breach = self._reading = reading
            self._host.send("usage", cpu_ms=round(cpu * 1000), peak=peak, breach=breach)

    def _end(self, exit_code: int = -signal.SIGKILL, breach: str | None = None, is_a_fork: bool = False) -> None:
        self._is_running = False
        signal.setitimer(signal.ITIMER_REAL, 0)
        left = [] if breach else self._processes.left_running(meanwhile=self._relay_each)
        self._processes.end_all(spare_the_template=is_a_fork)
        for stream in list(self._streams):
            while self._relay(stream):
                pass
        while self._egress and self._egress.has_unsent():
            self._wait_and_relay()
        if self._egress:
            self._egress.close()
        self._egress = None
        if self._scratch.is_full() or self._scratch.is_full_with_holes():
            breach = "disk"
        self._tell_usage()
        largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        self._host.send(
            "end",
            "\0".join(left).encode(),
            exit_code=exit_code,
            breach=breach,
            largest_process=largest,
            has_changes=self._files.has_changes(),
            can_go_again=bool(self._processes.template) and self._baseline.is_whole,
        )
