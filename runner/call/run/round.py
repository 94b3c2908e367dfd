"""One call's conversation with a sandbox: imports, attach, run, collect. `runner.guest` shows the whole of it."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from runner.base.channel import field
from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.result import Result
from runner.base.words import clipped, printable
from runner.call.outcome import Outcome
from runner.call.run.limit_failures import past_limit
from runner.call.run.recipe import Recipe
from runner.call.run.reply import left_running_note, traceback_in
from runner.call.run.transcript import TooMuchOutput, Transcript
from runner.call.run.watchdog import Watchdog
from runner.call.steps import step_done
from runner.engine.protocol import Sandbox, Usage
from runner.gateway.access import Access
from runner.gateway.ledger import Ledger
from runner.guest.frames import BadFrame, encode
from runner.guest.layout import DISK_SLACK
from runner.policy.grant import Grant
from runner.staging.changes import ChangeSet, DiskFull
from runner.staging.copies import Seen, receive_changes, send_copies
from runner.staging.view import View

if TYPE_CHECKING:
    from runner.gateway.gateway import Gateway
    from runner.staging.overlay import Upper

LAST_WORDS_SECONDS = 2
"""For a script that has passed the limit on output to reach its end, where a verdict or an error usually is."""

OnCall = Callable[[bytes, Callable[[Result], None]], None]


class Round:
    def __init__(self, sandbox: Sandbox, recipe: Recipe, number: int = 1, cpu_before: float = 0) -> None:
        self.number = number
        self.can_go_again = False
        self.has_background = False
        """Whether processes are left, as only a session allows."""
        self.transcript = Transcript(recipe.limits.output, recipe.kind == "script")
        self.exit_code: int | None = None
        self.usage = Usage()
        self.ledger = Ledger()
        self._sandbox, self._channel, self._recipe, self._limits = sandbox, sandbox.channel, recipe, recipe.limits
        self._cpu_before = cpu_before
        self._start = "cold"
        self._run_began: tuple[float, float] | None = None
        self._run_use: tuple[float, float] | None = None
        self._access: Access | None = None
        self._gateway: Gateway | None = None
        self._has_changes = False
        self._left_running: list[str] = []
        self._copied = self._written = self._largest_process = 0
        self._uppers: dict[str, Upper] = {}
        self._seen: Seen = {}
        self._looking = threading.Lock()

    def next(self) -> "Round":
        return Round(self._sandbox, self._recipe, self.number + 1, self._cpu_before + self.usage.cpu_seconds)

    @contextmanager
    def watched(self, monitor: Monitor) -> Iterator[Watchdog]:
        """Everything that waits on the sandbox happens in here, where each way of going wrong becomes a Failure."""
        self.transcript.progress = monitor.progress
        name, is_enforced = self._recipe.name, self._recipe.is_enforced
        watchdog = Watchdog(self._sandbox, name, self._limits, monitor, is_enforced, self._looking)
        try:
            with watchdog:
                try:
                    yield watchdog
                except (EOFError, ConnectionError):
                    watchdog.check()
                    raise self._sandbox.why_it_ended() from None
        except (TooMuchOutput, DiskFull, Failure) as ending:
            raise self._first_cause(ending) from None
        except BadFrame as error:
            self.can_go_again = False
            problem = f"The sandbox of {name} sent something that the runner cannot accept: {error}."
            raise Failure("invalid_output", problem, "Ask the skill's owner to look at the call's record.") from None
        finally:
            self.can_go_again &= not (watchdog.has_struck or watchdog.gave_way)
            cpu_seconds, peak_memory, _ = watchdog.usage
            if self._run_began:
                self._run_use = time.monotonic() - self._run_began[0], cpu_seconds - self._run_began[1]
            self.usage = Usage(max(0, cpu_seconds - self._cpu_before), max(peak_memory, self._largest_process))

    def _first_cause(self, ending: Exception) -> Failure:
        """Another limit may end a script that has passed that on output."""
        if isinstance(ending, Failure) and (ending.code == "cancelled" or not self.transcript.is_past_limit):
            return ending
        self.can_go_again = False
        if isinstance(ending, DiskFull) and not self.transcript.is_past_limit:
            return past_limit(self._recipe.name, "disk", self._limits)
        failure = past_limit(self._recipe.name, "output", self._limits)
        failure.details = self.transcript.start_and_end(self.exit_code)
        return failure

    def do_imports(self, watchdog: Watchdog) -> None:
        """Ends with the skill ready, or with its `exit_code` set."""
        if self.transcript.is_ready:
            return
        recipe = self._recipe
        watchdog.begin_imports()
        if self.number > 1:
            self._channel.send("again")
        else:
            self._channel.send(
                "start",
                recipe.certificates.encode(),
                action={"kind": recipe.kind, "target": recipe.target, "interpreter": recipe.interpreter},
                env=self._sandbox.env | dict(recipe.env),
                zone=recipe.zone_rules.hex(),
                disk=self._limits.disk,
                output=self._limits.output,
                roots=recipe.staged,
                scratch=self._sandbox.scratch_folders,
                memory_step=self._sandbox.memory_step,
                reuse=recipe.is_reusable,
            )
        while not self.transcript.is_ready and self.exit_code is None:
            self.hear()
        step_done("imports")

    def rest(self) -> None:
        """Until a call comes."""
        self._start = "reused" if self.number > 1 else "warm"
        if self.number > 1:
            self._sandbox.allow_files(0)
        self._channel.send("idle")

    def run(
        self, watchdog: Watchdog, view: View, grant: Grant, access: Access, request: dict[str, Any], on_call: OnCall
    ) -> None:
        """Attaches the grant, makes the call, and waits until the skill's processes are gone."""
        watchdog.begin_transfer()
        self._attach(view, grant)
        with self._channel.gathering():
            self._send_files(view)
            watchdog.begin_run()
            self._run_began, self._access = (time.monotonic(), watchdog.usage.cpu_seconds), access
            self.transcript.on_call = partial(self._hear_of_a_call, on_call)
            self._begin(request, seconds=self._limits.timeout, connections=access.limits.open_connections)
        step_done("attach")
        self._see_it_end(watchdog)
        step_done("run")
        if self.transcript.is_past_limit:
            raise TooMuchOutput
        if self._gateway and not self.has_background:
            watchdog.begin_transfer()
            self._gateway.close()

    def _see_it_end(self, watchdog: Watchdog) -> None:
        while self.exit_code is None:
            self.hear()
            if self.transcript.is_past_limit:
                watchdog.stop_within(LAST_WORDS_SECONDS)

    def _attach(self, view: View, grant: Grant) -> None:
        if view.copies[1:] or any(mount.laid for mount in view.mounts):
            self._copied = view.copied_bytes
            self._sandbox.allow_files(self._copied)
        if view.mounts:
            from runner.staging.overlay import Upper

            self._channel.send("stage")  # ahead of them, or their layers would count as the call's writes
            self._uppers = {mount.path: Upper(mount, grant) for mount in view.mounts if mount.is_folder}
            self._sandbox.attach(view.mounts)

    def _send_files(self, view: View) -> None:
        if not view.mounts:
            self._channel.send("stage")
        self._seen = send_copies(self._channel, view, self._sandbox.own_mounts)

    def _begin(self, request: dict[str, Any], **terms: object) -> None:
        self._channel.send("run", encode("request", json.dumps(request).encode()), **terms)

    def _hear_of_a_call(self, on_call: OnCall, number: int, asked: bytes) -> None:
        def reply(result: Result) -> None:
            self._channel.send("send", encode("result", result.to_json().encode(), number=number))

        on_call(asked, reply)

    def _hear_of_network(self, access: Access, message: dict[str, Any], body: bytes) -> None:
        if self._gateway is None:
            from runner.gateway.gateway import Gateway

            self._gateway = Gateway(access, self._recipe.posing_as, self._channel, self.ledger)
        self._gateway.hear(message, body)

    def hear(self) -> None:
        message, body = self._channel.receive()
        if not self._heard(message, body):
            raise BadFrame(f"its supervisor gave up ({body[:300].decode(errors='replace')})")

    def _receive(self) -> tuple[dict[str, Any], bytes]:
        """The answer to what was asked. In a session, other things go on meanwhile."""
        while self._heard(*(frame := self._channel.receive())):
            pass
        return frame

    def _heard(self, message: dict[str, Any], body: bytes) -> bool:
        if message["kind"] in ("worker", "stdout", "stderr"):
            self.transcript.add(message["kind"], body)
        elif message["kind"] == "net" and self._access:
            self._hear_of_network(self._access, message, body)
        elif message["kind"] == "scratch":
            self._written = min(field(message, "bytes", int), self._limits.disk + DISK_SLACK)
            self._sandbox.allow_files(self._copied + self._written)
            self._channel.send("room")
        elif message["kind"] == "usage":
            breach = message.get("breach") if message.get("breach") in ("memory", "processes") else None
            self._sandbox.note(Usage(field(message, "cpu_ms", int) / 1000, field(message, "peak", int), breach))
        elif message["kind"] == "end" and isinstance(exit_code := message.get("exit_code"), int):
            self.exit_code, self._largest_process = exit_code, field(message, "largest_process", int)
            self._left_running = [
                printable(clipped(name, 20)) for name in body[:500].decode(errors="replace").split("\0") if name
            ]
            if message.get("breach"):
                raise DiskFull
            self._has_changes = message.get("has_changes") is not False
            self.can_go_again = self._recipe.is_reusable and message.get("can_go_again") is True
        else:
            return False
        return True

    def collect(self, watchdog: Watchdog, view: View, changes: ChangeSet, with_content: bool) -> None:
        if not (self._has_changes or view.mounts):
            return
        watchdog.begin_transfer()
        could_go_again, self.can_go_again = self.can_go_again, False  # not if this stops halfway
        self._channel.send("collect", content=with_content)
        receive_changes(self._receive, view, self._seen, changes, with_content)
        self.can_go_again = could_go_again
        watchdog.check()
        self._collect_layers(changes)

    def _collect_layers(self, changes: ChangeSet) -> None:
        for path, layer in self._sandbox.upper_layers():
            self._uppers[path].collect(layer, changes)

    def hang_up(self) -> None:
        if self._gateway:
            self._gateway.close(patience=0)

    def close(self) -> None:
        for upper in self._uppers.values():
            upper.close()

    def outcome(self, denied_to_children: list[dict[str, str]]) -> Outcome:
        """As far as the sandbox goes."""
        network = (self.ledger.denied() + denied_to_children[:200], self.ledger.connections())
        said = (self.transcript.logs(), traceback_in(self.transcript))
        notes = [
            *filter(None, [self.transcript.unbuilt]),
            *left_running_note(self._left_running, self._why_nothing_stays()),
        ]
        return Outcome(self._start, self.usage, self._run_use, *network, *said, bool(self._uppers), notes=notes)

    def _why_nothing_stays(self) -> str:
        return "Nothing outlives a call, so start a server and use it within the same one."
