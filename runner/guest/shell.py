"""The supervisor's half of a shell's rounds: one command, or a session's many."""

from __future__ import annotations

import json
import os
import select
import signal
import time

from .bash import start_bash
from .doors import Doors
from .egress import Egress
from .follower import Follower
from .frames import CHUNK, encode
from .layout import CERTIFICATES
from .leftovers import files_being_written, folders_in_use, left_running, parents, wait_until_stopped
from .lines import tried
from .live_files import LiveFiles
from .own_links import broken_links, make_links
from .processes import Processes, are_there_others, close_all, signal_all
from .round import IDLE_SECONDS, LATE_SECONDS, WATCH_SECONDS, Round, leave_after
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


class Shell(Round):
    _files: LiveFiles

    def __init__(
        self, host: DuplexLink, start: dict[str, Any], scratch: Scratch, meter: Callable[[], Reading] | None
    ) -> None:
        super().__init__(host, Processes(0, None), None, scratch, meter, Baseline([]))
        self._files, self._doors, self._env = LiveFiles(), Doors(host), start["env"]
        self._command: dict[str, Any] = {}
        """What `run` said of it, until it ends."""
        self._earlier: set[int] = set()
        self._venv_links: Links = []
        self._follower: Follower | None = None
        self._unheard: set[int] = set()
        """Streams of earlier commands that a process still holds. Closing them would end it."""
        self._has_all_input = self._has_background = self._is_stopped = self._tells_of_ports = False
        self._next_beat = self._next_ports = 0.0
        host.send("worker", encode("ready", unbuilt()))

    def _obey(self, message: dict[str, Any], body: bytes) -> None:
        kind, is_this_command = message["kind"], message.get("number") == self._command.get("number")
        if kind == "run":
            self._run(message, body)
        elif kind == "stdin":
            if is_this_command and self._requests >= 0:
                self._unsent += body
                self._has_all_input = message["step"] == "eof"
                self._pass_on()
        elif kind == "hang_up":
            for stream in [each for each, name in self._streams.items() if name == message["stream"]]:
                del self._streams[stream]
                os.close(stream)
        elif kind == "interrupt":
            if is_this_command:
                self._command["may_leave"] = False
                self._end_its_processes()
        elif kind == "clock":
            if is_this_command:
                leave_after(message["seconds"] + LATE_SECONDS)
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
        elif kind == "who_writes":
            for path in files_being_written():
                self._host.send("written", os.fsencode(path))
        elif not self._obey_about_files(message):
            super()._obey(message, body)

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
            self._files.renew(message["roots"], message["mounts"], is_alone=not self._has_background)
            self._scratch.resume(*message["forgiven"])
            self._staging = False
            self._host.send("staged", self._files.problem.encode(errors="replace")[:1000], given=self._scratch.given)
        else:
            return False
        return True

    def _run(self, message: dict[str, Any], command: bytes) -> None:
        self._egress = self._egress or Egress(self._host, message["connections"])
        self._egress.begin_again()
        self._command, self._tells_of_ports = message, message["ports"]
        self._earlier = set(parents()) if self._has_background else set()
        (stdout, its_stdout), (stderr, its_stderr) = os.pipe(), os.pipe()
        its_stdin, self._requests = os.pipe() if message["has_input"] else (os.open(os.devnull, os.O_RDONLY), -1)
        self._streams, self._has_all_input = {stdout: "stdout", stderr: "stderr"}, False
        for ours in {stdout, stderr, self._requests} - {-1}:
            os.set_blocking(ours, False)
        if message["is_merged"]:
            os.dup2(its_stderr, its_stdout)
        theirs = [its_stdin, its_stdout, its_stderr]
        self._is_stopped, self._next_ports = False, time.monotonic() + PORT_SECONDS
        put_links_back(self._venv_links)
        leave_after(message["seconds"] + LATE_SECONDS)
        make_links(message["links"])
        self._follower = Follower() if message["reports_cwd"] else None
        try:
            env = message["variables"] | self._env
            self._processes.follow(
                start_bash(command, message["folder"], env, theirs, bool(self._meter), self._follower)
            )
            self._go_on()  # only now, or an earlier process could stop the child before its exec, and us with it
        except BlockingIOError:  # at the limit on processes, which the runner sees for itself
            self._end()
        close_all(theirs)
        if self._follower:
            self._follower.let_go()

    def _pass_on(self) -> None:
        try:
            size = os.write(self._requests, self._unsent[:CHUNK]) if self._unsent else 0
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._host.send("stdin", step="gone", number=self._command["number"])
            self._close_input()
            return
        del self._unsent[:size]
        if not self._has_all_input:
            self._host.send("stdin", step="took", number=self._command["number"], size=size)
        elif not self._unsent:
            self._close_input()

    def _close_input(self) -> None:
        if self._requests >= 0:
            os.close(self._requests)
        self._requests = -1
        self._unsent.clear()

    def _relay(self, stream: int) -> bool:
        has_more = super()._relay(stream)
        if stream not in self._streams:
            os.close(stream)
        return has_more

    def _interests(self) -> dict[int, int]:
        return super()._interests() | self._doors.interests() | dict.fromkeys(self._unheard, select.POLLIN)

    def _patience(self) -> float:
        return WATCH_SECONDS if self._command else BACKGROUND_SECONDS if self._has_background else IDLE_SECONDS * 4

    def _handle(self, source: int, events: int) -> None:
        if source not in self._unheard:
            self._doors.handle(source, events)
            super()._handle(source, events)
        elif tried(os.read, source, CHUNK) == b"":
            self._unheard.remove(source)
            os.close(source)

    def _look(self) -> None:
        if not (self._command or self._has_background) or self._is_stopped:
            return
        super()._look()
        now = time.monotonic()
        if self._tells_of_ports and now >= self._next_ports:
            self._next_ports = now + PORT_SECONDS
            self._doors.glance_at_ports()
        if not self._command and now >= self._next_beat:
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

    def _its_processes(self) -> set[int]:
        """All that came since it started, but for those that an earlier process began."""
        family = parents()
        others = self._earlier & family.keys()
        while more := {pid for pid, parent in family.items() if parent in others} - others:
            others |= more
        return family.keys() - others

    def _end_its_processes(self) -> None:
        while True:
            signal_all(signal.SIGSTOP)  # so that none can fork its way past the listing
            if not (its := self._its_processes()):
                break
            for pid in its:
                tried(os.kill, pid, signal.SIGKILL)
            time.sleep(0.001)
        self._go_on()

    def _end(self, exit_code: int = -signal.SIGKILL, breach: str | None = None, is_a_fork: bool = False) -> None:
        self._close_input()
        folder, self._follower = self._follower.last_folder() if self._follower else "", None
        self._host.send("places", folder=folder, broken=broken_links(self._command.get("links", []))[:20])
        if breach or not self._command.get("lasts"):
            take_links_away()
            super()._end(exit_code, breach)
            return
        signal.setitimer(signal.ITIMER_REAL, 0)
        left = self._settle_processes() if are_there_others() else []
        self._processes.reap()
        self._has_background = are_there_others()
        self._stop()
        for stream in list(self._streams):
            for _ in range(64):  # more than a pipe holds, so a process that has woken itself cannot keep this going
                if not self._relay(stream):
                    break
        self._unheard |= self._streams.keys()
        self._streams = {}
        while not self._has_background and self._egress and self._egress.has_unsent():
            self._wait_and_relay()
        if self._tells_of_ports and self._has_background and parents().keys() == self._earlier:
            self._doors.glance_at_ports()
        elif self._tells_of_ports:
            self._doors.tell_of_ports(self._has_background)
        is_full = self._scratch.is_full() or self._scratch.is_full_with_holes()
        self._command = {}
        self._tell_the_end(exit_code, "disk" if is_full else None, left, has_background=self._has_background)

    def _settle_processes(self) -> list[str]:
        """Returns those that may not stay."""
        left = left_running(parents().keys() - self._its_processes(), meanwhile=self._relay_each)
        if self._command["may_leave"]:
            return []
        self._end_its_processes()
        return left


def _replace_certificates(certificates: bytes) -> None:
    """An earlier command may have put a link or a FIFO there."""
    tried(os.unlink, CERTIFICATES)
    with open(CERTIFICATES, "xb") as file:
        file.write(certificates)
