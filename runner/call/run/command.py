"""A round whose work is a shell command."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from runner.base.channel import field
from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.words import clipped
from runner.call.outcome import Outcome
from runner.call.plan import Plan
from runner.call.run.command_output import CommandOutput
from runner.call.run.lines import Lines
from runner.call.run.places import unlinked_note
from runner.call.run.recipe import Recipe
from runner.call.run.reply import Reply
from runner.call.run.round import Round
from runner.call.run.watchdog import Watchdog
from runner.engine.protocol import Sandbox
from runner.gateway.streams import GuestStream
from runner.guest.frames import CHUNK
from runner.staging.changes import ChangeSet
from runner.staging.view import View

_SIGKILL = 9
LONGEST_PAUSE_SECONDS = 3600
"""What the supervisor is told. It keeps a clock only for when the runner cannot get through."""

Desk = Callable[[GuestStream, "CommandRound"], None]
"""Serves a program in the sandbox that asks the runner for something, and may have the clock `paused` for that."""


class CommandRound(Round):
    transcript: CommandOutput

    def __init__(self, sandbox: Sandbox, recipe: Recipe) -> None:
        super().__init__(sandbox, recipe)
        self.transcript = CommandOutput(recipe.limits.output)
        self._lines = Lines(self._channel, lambda stream: self._desk(stream, self) if self._desk else None)
        self._desk: Desk | None = None
        self._watchdog: Watchdog | None = None
        self._stdin: GuestStream | None = None
        self._count = 0
        self.last_folder = ""
        self._links: list[tuple[str, str]] = []
        self._unlinked: list[str] = []
        self._terms = {"lasts": False, "may_leave": False, "ports": False}

    def take_on(self, plan: Plan, desk: Desk | None) -> None:
        """Ahead of `run`."""
        assert plan.request.command
        self._command, self._desk, self._count = plan.request.command, desk, self._count + 1
        if listener := self._command.output:
            self.transcript.pass_on(
                listener, plan.access.secrets, lambda stream: self._channel.send("hang_up", stream=stream)
            )

    @contextmanager
    def watched(self, monitor: Monitor) -> Iterator[Watchdog]:
        try:
            with super().watched(monitor) as self._watchdog:
                yield self._watchdog
        finally:
            self._watchdog = None
            if self._stdin:
                self._stdin.hear("gone", 0, b"")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The command's timeout does not run."""
        if not (watchdog := self._watchdog):
            yield
            return
        number = self._count
        self._channel.send("clock", number=number, seconds=watchdog.seconds_left + LONGEST_PAUSE_SECONDS)
        try:
            with watchdog.paused():
                yield
        finally:
            if not watchdog.is_paused:
                self._channel.send("clock", number=number, seconds=watchdog.seconds_left)

    def _begin(self, request: dict[str, Any], **terms: object) -> None:
        command = self._command
        terms |= {"number": self._count, "folder": request["workspace"], "has_input": bool(command.stdin)}
        if command.timeout and self._watchdog:
            self._watchdog.lower_timeout(command.timeout)
        terms |= {"is_merged": command.is_merged, "reports_cwd": command.reports_cwd}
        terms |= {"variables": dict(command.variables), "links": request["links"]}
        self._links = request["links"]
        self._channel.send("run", command.text.encode(errors="surrogateescape"), **terms, **self._terms)
        if command.stdin:
            self._stdin = GuestStream(self._count, self._channel, "stdin")
            arguments = (command.stdin, self._stdin, self._watchdog)
            threading.Thread(target=_feed, args=arguments, name="skill-stdin", daemon=True).start()

    def _heard(self, message: dict[str, Any], body: bytes) -> bool:
        if message["kind"] == "line":
            self._lines.hear(message, body)
        elif message["kind"] == "stdin":
            if self._stdin and field(message, "number", int) == self._stdin.number:
                is_taken = message.get("step") == "took"
                self._stdin.hear("took" if is_taken else "gone", field(message, "size", int) if is_taken else 0, b"")
        elif message["kind"] == "places":
            self.last_folder, broken = field(message, "folder", str), field(message, "broken", list)
            self._unlinked = [unlinked_note(*link) for at, link in enumerate(self._links) if at in broken][:3]
        elif not super()._heard(message, body):
            return False
        if message["kind"] == "end":
            self.transcript.finish()
        return True

    def hang_up(self) -> None:
        super().hang_up()
        self._lines.hang_up()

    @property
    def data(self) -> dict[str, Any]:
        return self.transcript.data(-_SIGKILL if self.exit_code is None else self.exit_code)

    def outcome(self, denied_to_children: list[dict[str, str]]) -> Outcome:
        outcome, ledger = super().outcome(denied_to_children), self.ledger.take()
        refusals = ledger.refusals(self._access.domains) if self._access else None
        notices = [refusals] if refusals else []
        outcome = outcome._replace(data=self.data if self._count else None, notes=[*outcome.notes, *self._unlinked])
        outcome = outcome._replace(last_folder=self.last_folder)
        return outcome._replace(denied=ledger.denied(), connections=ledger.connections(), notices=notices)

    def _why_nothing_stays(self) -> str:
        return "To keep it running, give the commands a session."


def play_command(
    plan: Plan,
    round: Round,
    watchdog: Watchdog,
    view: View,
    message: dict[str, Any],
    changes: ChangeSet,
    desk: Desk | None,
) -> Reply:
    assert isinstance(round, CommandRound)
    round.take_on(plan, desk)
    round.do_imports(watchdog)
    round.run(watchdog, view, plan.grant, plan.access, message, on_call=lambda *_: None)
    round.collect(watchdog, view, changes, with_content=not watchdog.interrupted)
    return Reply(round.data)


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
