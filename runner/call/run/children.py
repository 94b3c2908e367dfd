"""The calls that one skill makes through `ctx`. Each has its own sandbox, and its changes are held for the parent."""

import itertools
import threading
from collections.abc import Callable
from contextlib import suppress

from runner.base.failure import Failure
from runner.base.jsontext import parse_json
from runner.base.progress_monitor import Monitor
from runner.base.result import Result
from runner.base.words import clipped
from runner.call.plan import Plan
from runner.call.request import MOST_CALLS, Parent, Request
from runner.call.steps import in_this_context
from runner.guest.frames import BadFrame
from runner.staging.held import Held

MOST_AT_ONCE = 8
CallChild = Callable[[Request, Monitor], Result]


class Children:
    def __init__(self, plan: Plan, held: Held, monitor: Monitor, call: CallChild | None) -> None:
        self.unconfirmed: Failure | None = None
        self.denied: list[dict[str, str]] = []
        above = plan.request.parent
        ancestors, count = (above.ancestors, above.counter) if above else ((), itertools.count(1))
        self._parent = Parent(plan.skill, plan.request.dry_run, (*ancestors, plan.skill.source), count, held)
        self._own, self._monitor, self._call = plan.request, monitor, call
        self._over = threading.Event()
        self._turns = threading.Semaphore(MOST_AT_ONCE)
        self._threads: list[threading.Thread] = []

    def begin(self, asked: bytes, reply: Callable[[Result], None]) -> None:
        """`asked` comes from the skill. It chooses a callee and parameters, and nothing else of the request."""
        if not self._call:
            raise BadFrame("it may call no skill")
        try:
            name, action, params = parse_json(asked)
        except (ValueError, TypeError):
            raise BadFrame("a call to another skill is not JSON") from None
        if not (isinstance(name, str) and isinstance(action, str | None)) or len(self._threads) >= 2 * MOST_CALLS:
            raise BadFrame("a call to another skill has no name, or is far past the most that may be made")
        own = self._own
        request = Request(name, own.trace, action, params, own.dry_run, caller=own.caller, parent=self._parent)
        serving = (self._call, request._replace(confirm=own.confirm, uploads=own.uploads), reply)
        serve = in_this_context(self._serve)
        self._threads.append(threading.Thread(target=serve, args=serving, name="skill-child", daemon=True))
        self._threads[-1].start()

    def _serve(self, call: CallChild, request: Request, reply: Callable[[Result], None]) -> None:
        progress, signals = self._monitor
        monitor = Monitor(lambda line: progress(f"{clipped(request.skill, 64)}: {line}"), [*signals, self._over])
        with self._turns:
            result = call(request._replace(trace=request.trace.child()), monitor)
        if result.status == "error" and (data := result.data)["code"] == "confirmation_required":
            details = {key: value for key, value in data.items() if key == "confirmation_id"}
            self.unconfirmed = Failure(data["code"], data["error"], data["suggestion"], details=details)
        self.denied += result.denied
        with suppress(OSError, ValueError):  # the parent has ended
            reply(result)

    def close(self) -> None:
        """Calls that the skill did not wait for are cancelled."""
        self._over.set()
        for thread in self._threads:
            thread.join()
