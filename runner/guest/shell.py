"""The supervisor's half of a shell's rounds: one command, or a session's many."""

from __future__ import annotations

import json
import os
import select
import signal
import time

from .doors import Doors
from .egress import Egress
from .frames import CHUNK, encode
from .job import Job
from .layout import CERTIFICATES
from .leftovers import files_being_written, folders_in_use, left_running, living, wait_until_stopped
from .lines import tried
from .live_files import LiveFiles
from .marks import command_of
from .processes import Processes, are_there_others, signal_all
from .round import IDLE_SECONDS, WATCH_SECONDS, Round, leave_after
from .scratch_reset import Baseline
from .venvs import Links, put_links_back, take_links_away
from .worker import unbuilt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .link import DuplexLink
    from .meter import Reading
    from .scratch import Scratch

BACKGROUND_SECONDS = 0.05
"""Between looks, while only background processes run."""
BEAT_SECONDS, PORT_SECONDS = 0.1, 0.25
LATE_SECONDS = 2
"""After the runner should have killed the sandbox."""
_NEVER = float("inf")


class Shell(Round):
    _files: LiveFiles

    def __init__(
        self, host: DuplexLink, start: dict[str, Any], scratch: Scratch, meter: Callable[[], Reading] | None
    ) -> None:
        super().__init__(host, Processes(0, None), None, scratch, meter, Baseline([]))
        self._files, self._doors, self._env = LiveFiles(), Doors(host), start["env"]
        self._jobs: dict[int, Job] = {}
        """The commands that have not ended, by their numbers."""
        self._latest = 0
        self._venv_links: Links = []
        self._unheard: set[int] = set()
        """Streams of earlier commands that a process still holds. Closing them would end it."""
        self._has_background = self._is_stopped = self._tells_of_ports = False
        self._next_beat = self._next_ports = 0.0
        host.send("worker", encode("ready", unbuilt()))

    def _obey(self, message: dict[str, Any], body: bytes) -> None:
        if (kind := message["kind"]) == "run":
            self._run(message, body)
        elif kind in ("stdin", "took", "hang_up", "interrupt", "clock", "finish"):
            if job := self._jobs.get(message["number"]):
                self._obey_about(job, message, body)
        elif kind == "line":
            self._doors.obey(message, body)
        elif kind == "trust":
            tried(_replace_certificates, body)
            self._env |= message["env"]
        elif kind == "ping":
            self._host.send("pong", number=message["number"])
        elif kind == "go_on":
            self._is_stopped = False
            self._go_on()
        elif kind == "moved":
            self._files.refuse_if_in_use(set(json.loads(body)), folders_in_use())
        elif kind == "clashes":
            for path in self._files.clashes(*map(set, json.loads(body))):
                self._host.send("clash", os.fsencode(path))
        elif kind == "who_writes":
            for path in files_being_written():
                self._host.send("written", os.fsencode(path))
        elif not self._obey_about_files(message):
            super()._obey(message, body)

    def _obey_about(self, job: Job, message: dict[str, Any], body: bytes) -> None:
        if message["kind"] == "interrupt":
            job.may_leave = False
            self._end_processes_of(job)
        elif message["kind"] == "clock":
            job.allow(message["seconds"])
            self._set_the_clock()
        elif message["kind"] == "finish":
            self._finish(job)
        else:
            job.obey(message, body)

    def _obey_about_files(self, message: dict[str, Any]) -> bool:
        if message["kind"] == "stage":
            self._idle, self._staging = False, True
            self._stop()
            self._scratch.pause()
        elif message["kind"] == "remove":
            self._files.remove(message["path"], message["conceal"])
        elif message["kind"] == "unsettled":
            self._files.unsettle(message["paths"])
        elif message["kind"] == "staged" and "forgiven" in message:
            self._files.renew(message["roots"], message["mounts"], is_alone=not (self._has_background or self._jobs))
            self._scratch.resume(*message["forgiven"])
            self._staging = False
            self._host.send("staged", self._files.problem.encode(errors="replace")[:1000], given=self._scratch.given)
        else:
            return False
        return True

    def _run(self, message: dict[str, Any], command: bytes) -> None:
        self._egress = self._egress or Egress(self._host, message["connections"])
        self._egress.begin_again()
        self._latest, self._tells_of_ports = message["number"], message["ports"]
        self._jobs[self._latest] = job = Job(self._host, message)
        self._is_stopped, now = False, time.monotonic()
        self._next_ports, self._next_beat = now + PORT_SECONDS, now + BEAT_SECONDS
        put_links_back(self._venv_links)
        job.allow(message["seconds"])
        self._set_the_clock()
        try:
            job.start(command, self._env, bool(self._meter))
            self._go_on()  # only now, or an earlier process could stop the child before its exec, and us with it
        except BlockingIOError:  # at the limit on processes, which the runner sees for itself
            self._exited(job, -signal.SIGKILL)

    def _set_the_clock(self) -> None:
        if (deadline := min((job.deadline for job in self._jobs.values()), default=_NEVER)) < _NEVER:
            leave_after(max(0, deadline - time.monotonic()) + LATE_SECONDS)
        else:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _relay_each(self) -> None:
        for job in self._jobs.values():
            job.relay_some()

    def _drain(self) -> None:
        for job in self._jobs.values():
            job.drain()

    def _interests(self) -> dict[int, int]:
        interests = super()._interests() | self._doors.interests() | dict.fromkeys(self._unheard, select.POLLIN)
        for job in self._jobs.values():
            interests |= job.interests()
        return interests

    def _patience(self) -> float:
        if not all(job.terms["is_untimed"] for job in self._jobs.values()):
            return WATCH_SECONDS
        return BACKGROUND_SECONDS if self._jobs or self._has_background else IDLE_SECONDS * 4

    def _handle(self, source: int, events: int) -> None:
        if source not in self._unheard:
            for job in self._jobs.values():
                job.handle(source)
            self._doors.handle(source, events)
            super()._handle(source, events)
        elif tried(os.read, source, CHUNK) == b"":
            self._unheard.remove(source)
            os.close(source)

    def _look(self) -> None:
        if not (self._jobs or self._has_background) or self._is_stopped:
            return
        super()._look()
        now = time.monotonic()
        if self._tells_of_ports and now >= self._next_ports:
            self._next_ports = now + PORT_SECONDS
            self._doors.glance_at_ports()
        if now >= self._next_beat and all(job.terms["overlaps"] for job in self._jobs.values()):
            self._next_beat = now + BEAT_SECONDS
            self._host.send("pong", number=0)

    def _stop(self) -> None:
        if not self._is_stopped and are_there_others():
            signal_all(signal.SIGSTOP)
            wait_until_stopped()
        self._is_stopped = True
        self._venv_links += take_links_away()

    def _go_on(self) -> None:
        if not self._is_stopped:
            put_links_back(self._venv_links)
        if not (self._is_stopped or self._is_held):
            super()._go_on()

    def _processes_of(self, job: Job) -> set[int]:
        """With any that claims to be of no command."""
        marks = {pid: command_of(pid) for pid in living()}
        own = {pid for pid, mark in marks.items() if mark is None or mark == job.number or mark > self._latest}
        return own | ({job.pid} & marks.keys() if job.exit_code is None else set())

    def _end_processes_of(self, job: Job) -> None:
        while True:
            signal_all(signal.SIGSTOP)  # so that none can fork its way past the listing
            if not (its := self._processes_of(job)):
                break
            for pid in its:
                tried(os.kill, pid, signal.SIGKILL)
            time.sleep(0.001)
        self._go_on()

    def _reap(self) -> None:
        ended = self._processes.reap_each()
        for job in [each for each in self._jobs.values() if each.exit_code is None and each.pid in ended]:
            self._exited(job, ended[job.pid])

    def _exited(self, job: Job, exit_code: int) -> None:
        """The runner may be busy with another command, so one that overlaps waits to be told to `finish`."""
        job.note_exit(exit_code)
        self._set_the_clock()
        if job.terms["overlaps"]:
            job.drain()
            self._host.send("exited", number=job.number)
        else:
            self._finish(job)

    def _finish(self, job: Job) -> None:
        assert job.exit_code is not None
        job.tell_of_places()
        if not job.terms["lasts"]:
            self._end(job.exit_code)
            return
        left, has_own = self._settle_processes(job) if are_there_others() else ([], False)
        del self._jobs[job.number]
        self._reap()
        self._has_background = bool(self._jobs) or are_there_others()
        self._stop()
        job.drain()
        self._unheard |= job.streams.keys()
        while not self._has_background and self._egress and self._egress.has_unsent():
            self._wait_and_relay()
        if self._tells_of_ports and self._has_background and not has_own:
            self._doors.glance_at_ports()
        elif self._tells_of_ports:
            self._doors.tell_of_ports(self._has_background)
        is_full = self._scratch.is_full() or self._scratch.is_full_with_holes()
        self._tell_the_end(job.exit_code, "disk" if is_full else None, left, has_background=self._has_background)

    def _settle_processes(self, job: Job) -> tuple[list[str], bool]:
        """Returns those that may not stay, and whether it had left any."""
        left = left_running(living() - self._processes_of(job), meanwhile=self._relay_each)
        if not job.may_leave:
            self._end_processes_of(job)
        return [] if job.may_leave else left, bool(left)

    def _end(self, exit_code: int = -signal.SIGKILL, breach: str | None = None, is_a_fork: bool = False) -> None:
        """Of the whole sandbox."""
        take_links_away()
        super()._end(exit_code, breach)
        self._jobs.clear()


def _replace_certificates(certificates: bytes) -> None:
    """An earlier command may have put a link or a FIFO there."""
    tried(os.unlink, CERTIFICATES)
    with open(CERTIFICATES, "xb") as file:
        file.write(certificates)
