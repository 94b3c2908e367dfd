"""The runner's side of the conversation with one sandbox. `runner.guest` shows the whole of it."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from runner.base.channel import field
from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.result import Result
from runner.call.run.limit_failures import past_limit
from runner.call.run.recipe import Setup
from runner.call.run.transcript import TooMuchOutput, Transcript
from runner.call.run.watchdog import Watchdog
from runner.engine.protocol import Sandbox, Usage
from runner.gateway.access import Access
from runner.gateway.ledger import Ledger
from runner.guest.frames import BadFrame, encode
from runner.guest.layout import DISK_SLACK
from runner.policy.grant import Grant
from runner.staging.changes import ChangeSet, DiskFull
from runner.staging.copies import Seen, receive_changes, send_copies
from runner.staging.overlay import Upper, moment_before_call
from runner.staging.view import View

if TYPE_CHECKING:
    from runner.gateway.gateway import Gateway


class Session:
    def __init__(self, setup: Setup, earlier: "Session | None" = None) -> None:
        """It serves one call: in a new sandbox, or in the one that `earlier` has left ready to go again."""
        self.setup = setup
        self.limits = setup.limits
        self.owner: object = earlier and earlier.owner
        """Whose calls the sandbox has served."""
        self.number: int = earlier.number + 1 if earlier else 1
        self.can_go_again = False
        self.rests_since = 0.0
        self.run_use: tuple[float, float] | None = None
        """Seconds and CPU seconds, without the imports."""
        self._run_began: tuple[float, float] | None = None
        self.transcript = Transcript(self.limits.output, setup.kind == "script")
        self.exit_code: int | None = None
        self.usage = Usage()
        self.ledger = Ledger()
        self.on_call: Callable[[bytes, Callable[[Result], None]], None] | None = None
        self._access: Access | None = None
        self._gateway: Gateway | None = None
        self._sandbox: Sandbox = earlier._sandbox if earlier else setup.engine.start(setup.blueprint)
        self._cpu_before: float = earlier._cpu_before + earlier.usage.cpu_seconds if earlier else 0
        self._channel = self._sandbox.channel
        self._has_begun = self._has_changes = False
        self._copied = 0
        self._largest_process = 0
        self._seen: Seen = {}
        self._since = 0

    @property
    def start(self) -> str:
        return "reused" if self.number > 1 else "warm" if self._has_begun else "cold"

    @contextmanager
    def watched(self, monitor: Monitor) -> Iterator[Watchdog]:
        """Everything that waits on the sandbox happens in here, where each way of going wrong becomes a Failure."""
        self.transcript.progress = monitor.progress
        name, is_enforced = self.setup.name, "watched" not in self.setup.engine.enforcement().values()
        watchdog = Watchdog(self._sandbox, name, self.limits, monitor, is_enforced)
        try:
            with watchdog:
                try:
                    yield watchdog
                except (EOFError, ConnectionError):
                    watchdog.check()
                    raise self._sandbox.why_it_ended() from None
        except (TooMuchOutput, DiskFull) as excess:
            self.can_go_again = False
            raise past_limit(name, "disk" if isinstance(excess, DiskFull) else "output", self.limits) from None
        except BadFrame as error:
            self.can_go_again = False
            problem = f"The sandbox of {name} sent something that the runner cannot accept: {error}."
            raise Failure("invalid_output", problem, "Ask the skill's owner to look at the call's record.") from None
        finally:
            self.can_go_again &= not (watchdog.has_struck or watchdog.gave_way)
            cpu_seconds, peak_memory, _ = watchdog.usage
            if self._run_began:
                self.run_use = time.monotonic() - self._run_began[0], cpu_seconds - self._run_began[1]
            self.usage = Usage(max(0, cpu_seconds - self._cpu_before), max(peak_memory, self._largest_process))

    def do_imports(self, watchdog: Watchdog) -> None:
        """Ends with the skill ready, or with its `exit_code` set."""
        if self._has_begun:
            return
        self._has_begun, setup = True, self.setup
        watchdog.begin_imports()
        if self.number > 1:
            self._channel.send("again")
        else:
            self._channel.send(
                "start",
                setup.certificates.encode(),
                action={"kind": setup.kind, "target": setup.target, "interpreter": setup.interpreter},
                env=self._sandbox.env | dict(setup.env),
                disk=self.limits.disk,
                roots=setup.staged,
                scratch=self._sandbox.scratch_folders,
                memory_step=self._sandbox.memory_step,
                reuse=setup.is_reusable,
            )
        while not self.transcript.is_ready and self.exit_code is None:
            self._hear()

    def get_ready(self, monitor: Monitor) -> None:
        """Does the imports ahead of a call, and leaves the sandbox at rest. It has an `exit_code` if they failed."""
        with self.watched(monitor) as watchdog:
            self.do_imports(watchdog)
            if self.number > 1:
                self._sandbox.allow_files(0)
            self._channel.send("idle")
        self.rests_since = time.monotonic()

    def is_still_ready(self) -> bool:
        if self._sandbox.has_spoken():
            try:
                with self.watched(Monitor()) as watchdog:
                    watchdog.begin_imports()
                    while self._sandbox.has_spoken() and self.exit_code is None:
                        self._hear()
            except Failure:
                return False
        return self.exit_code is None

    def run(self, watchdog: Watchdog, view: View, access: Access, request: dict[str, Any]) -> None:
        """Attaches the grant, makes the call, and waits until the skill's processes are gone."""
        watchdog.begin_transfer()
        if view.mounts:
            self._channel.send("stage")  # ahead of them, or their layers would count as the call's writes
            self._since = moment_before_call()
            self._sandbox.attach(view.mounts)
        if view.copies[1:]:
            self._copied = view.copied_bytes
            self._sandbox.allow_files(self._copied)
        with self._channel.gathering():
            if not view.mounts:
                self._channel.send("stage")
            self._seen = send_copies(self._channel, view, self._sandbox.own_mounts)
            watchdog.begin_run()
            self._run_began = time.monotonic(), watchdog.usage.cpu_seconds
            self.transcript.on_call = self._hear_of_a_call
            self._access, for_worker = access, encode("request", json.dumps(request).encode())
            self._channel.send(
                "run", for_worker, seconds=self.limits.timeout, connections=access.limits.open_connections
            )
        while self.exit_code is None:
            self._hear()
        if self._gateway:
            watchdog.begin_transfer()
            self._gateway.close()

    def _hear_of_a_call(self, number: int, asked: bytes) -> None:
        def reply(result: Result) -> None:
            self._channel.send("send", encode("result", result.to_json().encode(), number=number))

        if not self.on_call:
            raise BadFrame("it may call no skill")
        self.on_call(asked, reply)

    def _hear_of_network(self, access: Access, message: dict[str, Any], body: bytes) -> None:
        if self._gateway is None:
            from runner.gateway.gateway import Gateway

            self._gateway = Gateway(access, self.setup.posing_as, self._channel, self.ledger)
        self._gateway.hear(message, body)

    def _hear(self) -> None:
        message, body = self._channel.receive()
        if message["kind"] in ("worker", "stdout", "stderr"):
            self.transcript.add(message["kind"], body)
        elif message["kind"] == "net" and self._access:
            self._hear_of_network(self._access, message, body)
        elif message["kind"] == "scratch":
            self._sandbox.allow_files(self._copied + min(field(message, "bytes", int), self.limits.disk + DISK_SLACK))
            self._channel.send("room")
        elif message["kind"] == "usage":
            breach = message.get("breach") if message.get("breach") in ("memory", "processes") else None
            self._sandbox.note(Usage(field(message, "cpu_ms", int) / 1000, field(message, "peak", int), breach))
        elif message["kind"] == "end" and isinstance(exit_code := message.get("exit_code"), int):
            self.exit_code, self._largest_process = exit_code, field(message, "largest_process", int)
            if message.get("breach"):
                raise DiskFull
            self._has_changes = message.get("has_changes") is not False
            self.can_go_again = self.setup.is_reusable and message.get("can_go_again") is True
        else:
            raise BadFrame(f"its supervisor gave up ({body[:300].decode(errors='replace')})")

    def collect(self, watchdog: Watchdog, view: View, grant: Grant, changes: ChangeSet, with_content: bool) -> None:
        if not (self._has_changes or view.mounts):
            return
        watchdog.begin_transfer()
        could_go_again, self.can_go_again = self.can_go_again, False  # not if this stops halfway
        receive_changes(self._channel, view, self._seen, changes, with_content)
        self.can_go_again = could_go_again
        watchdog.check()
        for path, layer in self._sandbox.upper_layers():
            Upper(path, layer, self._since, grant, changes).collect()

    def stop(self) -> None:
        """At once. `close` then waits for the sandbox to be gone."""
        self._sandbox.kill()
        if self._gateway:
            self._gateway.close(patience=0)

    def close(self) -> None:
        self._sandbox.destroy()
