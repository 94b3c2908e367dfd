"""One command in the sandbox: its shell, its streams and its clock."""

from __future__ import annotations

import os
import select
import time

from .bash import start_bash
from .follower import Follower
from .frames import CHUNK
from .layout import WINDOW
from .lines import tried
from .link import PIPEFUL
from .marks import mark_what_starts_now
from .own_links import broken_links, make_links
from .processes import close_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .link import Link

LAST_READS = 64
"""More than a pipe holds, so a process that goes on writing cannot hold up the end."""


class Job:
    def __init__(self, host: Link, terms: dict[str, Any]) -> None:
        """`terms` are what `run` said of it."""
        self.terms, self.number, self.pid = terms, terms["number"], 0
        self.exit_code: int | None = None
        self.may_leave: bool = terms["may_leave"]
        self.deadline = float("inf")
        self.streams: dict[int, str] = {}
        self._host, self._stdin, self._unsent, self._has_all_input = host, -1, bytearray(), False
        self._may_send = WINDOW if terms["overlaps"] else float("inf")  # or its slow reader would hold up the others
        self._follower = Follower() if terms["reports_cwd"] else None

    def start(self, command: bytes, env: dict[str, str], is_metered: bool) -> None:
        terms = self.terms
        (stdout, its_stdout), (stderr, its_stderr) = os.pipe(), os.pipe()
        its_stdin, self._stdin = os.pipe() if terms["has_input"] else (os.open(os.devnull, os.O_RDONLY), -1)
        self.streams = {stdout: "stdout", stderr: "stderr"}
        for ours in {stdout, stderr, self._stdin} - {-1}:
            os.set_blocking(ours, False)
        if terms["is_merged"]:
            os.dup2(its_stderr, its_stdout)
        theirs = [its_stdin, its_stdout, its_stderr]
        make_links(terms["links"])
        mark_what_starts_now(self.number)
        try:
            self.pid = start_bash(
                command, terms["folder"], terms["variables"] | env, theirs, is_metered, self._follower
            )
        finally:
            close_all(theirs)
            if self._follower:
                self._follower.let_go()

    def allow(self, seconds: float) -> None:
        if self.exit_code is None and not self.terms["is_untimed"]:
            self.deadline = time.monotonic() + seconds + self.terms["grace"]

    def obey(self, message: dict[str, Any], body: bytes) -> None:
        if message["kind"] == "stdin" and self._stdin >= 0:
            self._unsent += body
            self._has_all_input = message["step"] == "eof"
            self._pass_on()
        elif message["kind"] == "took":
            self._may_send += message["size"]
        elif message["kind"] == "hang_up":
            for stream in [each for each, name in self.streams.items() if name == message["stream"]]:
                self._close(stream)

    def interests(self) -> dict[int, int]:
        wanted = dict.fromkeys(self.streams if self._may_send > 0 else (), select.POLLIN)
        return wanted | ({self._stdin: select.POLLOUT} if self._unsent else {})

    def handle(self, descriptor: int) -> None:
        if descriptor == self._stdin:
            self._pass_on()
        elif descriptor in self.streams:
            self._relay(descriptor)

    def _pass_on(self) -> None:
        try:
            size = os.write(self._stdin, self._unsent[:CHUNK]) if self._unsent else 0
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._host.send("stdin", step="gone", number=self.number)
            self._close_input()
            return
        del self._unsent[:size]
        if not self._has_all_input:
            self._host.send("stdin", step="took", number=self.number, size=size)
        elif not self._unsent:
            self._close_input()

    def _close_input(self) -> None:
        if self._stdin >= 0:
            os.close(self._stdin)
        self._stdin = -1
        self._unsent.clear()

    def _relay(self, stream: int) -> bool:
        if data := tried(os.read, stream, PIPEFUL):
            self._may_send -= len(data)
            self._host.send(self.streams[stream], data, number=self.number)
        elif data is not None:
            self._close(stream)
        return bool(data)

    def _close(self, stream: int) -> None:
        del self.streams[stream]
        os.close(stream)

    def relay_some(self) -> None:
        for stream in list(self.streams) if self._may_send > 0 else ():
            self._relay(stream)

    def drain(self) -> None:
        for stream in list(self.streams):
            for _ in range(LAST_READS):
                if not self._relay(stream):
                    break

    def note_exit(self, exit_code: int) -> None:
        self.exit_code, self.deadline = exit_code, float("inf")
        self._close_input()

    def tell_of_places(self) -> None:
        """While its follower is not stopped."""
        folder, broken = self._follower.last_folder() if self._follower else "", broken_links(self.terms["links"])
        if folder or broken:
            self._host.send("places", number=self.number, folder=folder, broken=broken[:20])
