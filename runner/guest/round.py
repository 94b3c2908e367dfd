"""The supervisor's half of a round: relays what passes, keeps count of the files, and says how the skill ended."""

from __future__ import annotations

import os
import select
import signal
import time

from . import git_index
from .egress import Egress
from .files import StagedFiles
from .frames import CHUNK
from .link import PIPEFUL, DuplexLink, wait_for
from .processes import Pipes, Processes, signal_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .meter import Reading
    from .scratch import Scratch
    from .scratch_reset import Baseline

WATCH_SECONDS = 0.005
IDLE_SECONDS = 0.25
METER_SECONDS = 0.02
LATE_SECONDS = 5


def leave_after(seconds: float) -> None:
    """For when the runner keeps the clock but cannot get through to stop us."""
    deadline = time.monotonic() + seconds
    signal.signal(signal.SIGALRM, lambda *_: time.monotonic() < deadline or os._exit(0))  # the skill can send one too
    signal.setitimer(signal.ITIMER_REAL, seconds, 1)


class Round:
    """Sees one call through."""

    def __init__(
        self,
        host: DuplexLink,
        processes: Processes,
        pipes: Pipes | None,
        scratch: Scratch,
        meter: Callable[[], Reading] | None,
        baseline: Baseline,
    ) -> None:
        self._host = host
        self._processes = processes
        self._is_running = True
        self._is_over = False
        self._baseline = baseline
        self._requests = pipes.requests if pipes else -1
        self._streams = pipes.streams if pipes else {}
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
                self._reap()
            if self._is_running and not self._staging and time.monotonic() >= self._next_look:
                self._look()
            self._wait_and_relay()

    def _reap(self) -> None:
        if (exit_code := self._processes.reap()) is not None:
            self._end(exit_code)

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
                self._go_on()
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
            self._files.checksums.take(message["index"])
        elif message["kind"] == "staged":
            self._files.seal(message["roots"], message["mounts"])
            self._scratch.resume()
            self._staging = False
        elif message["kind"] == "send":
            self._unsent += body
        elif message["kind"] == "run":
            self._egress = Egress(self._host, message["connections"])
            self._unsent += body
            leave_after(message["seconds"] + LATE_SECONDS)
        elif message["kind"] == "collect":
            self._files.report(self._host, message["content"])
        elif message["kind"] == "again":
            self._is_over = True

    def _go_on(self) -> None:
        signal_all(signal.SIGCONT)

    def _wait_and_relay(self) -> None:
        while frame := self._host.decoder.take():
            self._obey(*frame)
            if self._is_over:
                return
        if self._idle:  # a spare takes no CPU time while it waits
            signal_all(signal.SIGSTOP)
        interests = self._interests()
        template = self._processes.template.fileno() if self._processes.template and self._is_running else None
        interests |= {template: select.POLLIN} if template and not self._staging else {}
        for source, events in wait_for(interests, self._patience()):
            if source == self._host.incoming:
                self._host.listen()
            elif source == self._processes.child_ended:
                os.read(source, 256)
                self._may_reap = True
            elif source == template:
                if (exit_code := self._processes.hear_the_template()) is not None:
                    self._end(exit_code, is_a_fork=True)
                    return
            elif source == self._requests:
                self._pass_on()
            elif source in self._streams:
                self._relay(source)
            else:
                self._handle(source, events)

    def _interests(self) -> dict[int, int]:
        interests = self._egress.interests() if self._egress else {}
        interests |= dict.fromkeys((self._host.incoming, self._processes.child_ended, *self._streams), select.POLLIN)
        return interests | ({self._requests: select.POLLOUT} if self._unsent else {})

    def _patience(self) -> float:
        return IDLE_SECONDS if self._idle or not (self._is_running or self._egress) else WATCH_SECONDS

    def _handle(self, source: int, events: int) -> None:
        if self._egress:
            self._egress.handle(source, events)

    def _pass_on(self) -> None:
        try:
            del self._unsent[: os.write(self._requests, self._unsent[:CHUNK])]
        except BrokenPipeError:
            self._unsent.clear()

    def _relay(self, stream: int) -> bool:
        try:
            data = os.read(stream, PIPEFUL)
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

    def _drain(self) -> None:
        for stream in list(self._streams):
            while self._relay(stream):
                pass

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
        self._drain()
        while self._egress and self._egress.has_unsent():
            self._wait_and_relay()
        if self._egress:
            self._egress.close()
        self._egress = None
        if self._scratch.is_full() or self._scratch.is_full_with_holes():
            breach = "disk"
        can_go_again = bool(self._processes.template) and self._baseline.is_whole
        self._tell_the_end(exit_code, breach, left, can_go_again=can_go_again)

    def _tell_the_end(self, exit_code: int, breach: str | None, left: list[str], **more: bool) -> None:
        self._tell_usage()
        self._host.send(
            "end",
            "\0".join(left).encode(),
            exit_code=exit_code,
            breach=breach,
            largest_process=self._processes.largest,
            has_changes=self._files.has_changes(),
            **more,
        )
