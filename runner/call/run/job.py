"""The runner's end of one command: its streams, its clock, and what it is to hear of at its end."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from runner.base.channel import Channel, field
from runner.base.failure import Failure
from runner.base.units import MB
from runner.base.words import clipped
from runner.call.plan import Plan
from runner.call.run.command_output import CommandOutput
from runner.call.run.places import unlinked_note
from runner.call.run.watchdog import Watchdog
from runner.gateway.streams import GuestStream
from runner.guest.frames import CHUNK, BadFrame
from runner.guest.layout import WINDOW

LONGEST_PAUSE_SECONDS = 3600
"""What the supervisor is told. It keeps a clock only for when the runner cannot get through."""
MOST_UNDELIVERED = 32 * MB
"""A window, and what is left in its pipes at its end."""

Desk = Callable[[GuestStream, "Job"], None]
"""Serves a program in the sandbox that asks the runner for something, and may have the clock `paused` for that."""


class Job:
    """If it `overlaps`, any thread may hear its output, which then waits for its own to `deliver` it."""

    def __init__(self, number: int, plan: Plan, channel: Channel, watchdog: Watchdog, desk: Desk | None) -> None:
        assert plan.request.command
        self.number, self.command, self.watchdog, self.desk = number, plan.request.command, watchdog, desk
        self.output = CommandOutput(plan.limits.output)
        self.overlaps = self.has_exited = False
        self.undelivered = 0
        self.last_folder = ""
        self.notes: list[str] = []
        self.edited: set[str] = set()
        """Paths that the host changed while it ran. It may have read them before that."""
        self.clashes: set[str] = set()
        """Those that the sandbox changed too."""
        self.taken_over: set[str] = set()
        """Those to which a later command's end applied a change, perhaps this one's."""
        self.dropped: set[str] = set()
        """Changes that went with those of another command, and may have been its own."""
        self.strays: set[str] = set()
        """The same, for new files outside the grant, which fail no command."""
        self.saw_changes_applied = False
        self._channel = channel
        self._stdin: GuestStream | None = None
        self._links: list[tuple[str, str]] = []
        self._heard: deque[tuple[str, bytes]] = deque()
        self._state, self._is_cut_off, self._taken = threading.Condition(), False, 0
        if listener := self.command.output:
            self.output.pass_on(listener, plan.access.secrets, lambda stream: self.tell("hang_up", stream=stream))

    @property
    def is_untimed(self) -> bool:
        return self.overlaps and self.command.is_background and not self.command.timeout

    def tell(self, kind: str, **fields: object) -> None:
        with suppress(OSError, ValueError):  # whoever listens next finds that the sandbox is gone
            self._channel.send(kind, number=self.number, **fields)

    def start(self, request: dict[str, Any], terms: dict[str, object]) -> None:
        command, self._links = self.command, request["links"]
        terms |= {"number": self.number, "folder": request["workspace"], "has_input": bool(command.stdin)}
        terms |= {"is_merged": command.is_merged, "reports_cwd": command.reports_cwd, "links": self._links}
        terms |= {"variables": dict(command.variables), "overlaps": self.overlaps, "is_untimed": self.is_untimed}
        if command.timeout:
            self.watchdog.lower_timeout(command.timeout)
        self._channel.send("run", command.text.encode(errors="surrogateescape"), grace=self.watchdog.grace, **terms)
        if self.watchdog.interrupted:  # a moment ago, when the supervisor did not know of it yet
            self.tell("interrupt")
        if command.stdin:
            self._stdin = GuestStream(self.number, self._channel, "stdin")
            arguments = (command.stdin, self._stdin, self.watchdog)
            threading.Thread(target=_feed, args=arguments, name="skill-stdin", daemon=True).start()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Its timeout does not run."""
        self.tell("clock", seconds=self.watchdog.seconds_left + LONGEST_PAUSE_SECONDS)
        try:
            with self.watchdog.paused():
                yield
        finally:
            if not self.watchdog.is_paused:
                self.tell("clock", seconds=self.watchdog.seconds_left)

    def hear(self, message: dict[str, Any], body: bytes) -> None:
        if (kind := message["kind"]) in ("stdout", "stderr"):
            self.pass_on(kind, body)
        elif kind == "stdin" and self._stdin:
            is_taken = message.get("step") == "took"
            self._stdin.hear("took" if is_taken else "gone", field(message, "size", int) if is_taken else 0, b"")
        elif kind == "places":
            self.last_folder, broken = field(message, "folder", str), field(message, "broken", list)
            self.notes = [unlinked_note(*link) for at, link in enumerate(self._links) if at in broken][:3]
        elif kind == "exited" and self.overlaps:
            self.watchdog.end_run()
            with self._state:
                self.has_exited = True
                self._state.notify()

    def pass_on(self, stream: str, data: bytes) -> None:
        """`stream` may also be `progress`."""
        if not self.overlaps:
            self._give(stream, data)
        elif data:
            with self._state:
                if self.undelivered > MOST_UNDELIVERED:
                    raise BadFrame("a command sent more output than it had room for")
                self.undelivered += len(data)
                if self._heard and self._heard[-1][0] == stream != "progress" and len(self._heard[-1][1]) < 4096:
                    data = self._heard.pop()[1] + data  # or tiny pieces would cost far more
                self._heard.append((stream, data))
                self._state.notify()

    def deliver(self) -> None:
        while self._heard:
            with self._state:
                stream, data = self._heard.popleft()
                self.undelivered -= len(data)
            self._give(stream, data)
            self._taken += 0 if stream == "progress" else len(data)
            if self._taken >= WINDOW // 4:
                self.tell("took", size=self._taken)
                self._taken = 0

    def _give(self, stream: str, data: bytes) -> None:
        self.output.progress(data.decode()) if stream == "progress" else self.output.add(stream, data)

    def deliver_until_it_exits(self) -> None:
        """While another thread listens to the sandbox. Raises EOFError if that is gone."""
        is_over = False
        while not is_over:
            with self._state:
                self._state.wait_for(lambda: self._heard or self.has_exited or self._is_cut_off)
                is_over = self.has_exited or self._is_cut_off
            self.deliver()
        if self._is_cut_off:
            raise EOFError

    def cut_off(self) -> None:
        with self._state:
            self._is_cut_off = True
            self._state.notify()
        if self._stdin:
            self._stdin.hear("gone", 0, b"")


def _feed(source: bytes | Callable[[int], bytes], stdin: GuestStream, watchdog: Watchdog) -> None:
    try:
        with suppress(OSError, ValueError):  # the command has had enough, or is gone
            for piece in [source] if isinstance(source, bytes) else iter(lambda: _piece_of(source), b""):
                stdin.write(piece)
            stdin.finish()
    except Failure as failure:  # with no end of file, or the command would take a part for the whole
        watchdog.called_off = failure


def _piece_of(read: Callable[[int], bytes]) -> bytes:
    try:
        return bytes(memoryview(read(CHUNK)))
    except Exception as error:
        problem = f"stdin could not be read to its end: {clipped(repr(error), 200)}."
        raise Failure("invalid_params", problem, "Give text, bytes, or an open binary file that blocks.") from None
