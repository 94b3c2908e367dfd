"""The calls that one skill makes through `ctx`. Each has its own sandbox, and its changes are held for the parent."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.jsontext import parse_json
from runner.base.progress_monitor import Monitor
from runner.base.result import Result
from runner.base.words import clipped, listed
from runner.call.host import Host
from runner.call.report.report import Report
from runner.call.request import Request
from runner.catalog.callees import callees_of
from runner.guest.frames import BadFrame
from runner.skill.model import Skill
from runner.staging.held import Held

MOST_DEPTH = 4
MOST_CALLS = 100
"""Below one outermost call."""
MOST_AT_ONCE = 8


class Parent(NamedTuple):
    skill: Skill
    request: Request
    report: Report
    monitor: Monitor
    held: Held


class Children:
    def __init__(self, parent: Parent, host: Host, answer: Callable[[Request, Monitor], Result]) -> None:
        above = parent.request.siblings
        self.parent = parent
        self.ancestors: tuple[str, ...] = (*(above.ancestors if above else ()), parent.skill.source)
        self.unconfirmed: Failure | None = None
        self._count: Iterator[int] = above._count if above else itertools.count(1)
        self._host = host
        self._answer = answer
        self._over = threading.Event()
        self._turns = threading.Semaphore(MOST_AT_ONCE)
        self._threads: list[threading.Thread] = []

    def begin(self, asked: bytes, reply: Callable[[Result], None]) -> None:
        """`asked` comes from the skill. It chooses a callee and parameters, and nothing else of the request."""
        try:
            name, action, params = parse_json(asked)
        except (ValueError, TypeError):
            raise BadFrame("a call to another skill is not JSON") from None
        if not (isinstance(name, str) and isinstance(action, str | None)) or len(self._threads) >= 2 * MOST_CALLS:
            raise BadFrame("a call to another skill has no name, or is far past the most that may be made")
        own = self.parent.request
        request = Request(
            name,
            action,
            params,
            own.dry_run,
            caller=own.caller,
            confirm=own.confirm,
            uploads=own.uploads,
            siblings=self,
        )
        self._threads.append(
            threading.Thread(target=self._serve, args=(request, reply), name="skill-child", daemon=True)
        )
        self._threads[-1].start()

    def _serve(self, request: Request, reply: Callable[[Result], None]) -> None:
        progress, signals = self.parent.monitor
        monitor = Monitor(lambda line: progress(f"{clipped(request.skill, 64)}: {line}"), [*signals, self._over])
        with self._turns:
            result = self._answer(request, monitor)
        if result.status == "error" and result.data["code"] == "confirmation_required":
            details = {key: value for key, value in result.data.items() if key == "confirmation_id"}
            self.unconfirmed = Failure(
                result.data["code"], result.data["error"], result.data["suggestion"], details=details
            )
        self.parent.report.denied += result.denied
        with suppress(OSError, ValueError):  # the parent has ended
            reply(result)

    def find(self, name: str) -> Skill:
        skill = self.parent.skill
        if name not in skill.policy.calls:
            error = f"{skill.name} may call {listed(skill.policy.calls) or 'no skill'}, and not {clipped(name)}."
            raise _refusal(error, denied=name)
        if next(self._count) > MOST_CALLS or len(self.ancestors) > MOST_DEPTH:
            raise _refusal(f"One call may lead to at most {MOST_CALLS} others, {MOST_DEPTH} deep.")
        if (callee := self._host.catalog.callee(skill, name, self.parent.report.conversation)).source in self.ancestors:
            raise _refusal(f"{callee.name} is already running further up, and calls may not form a cycle.")
        return callee

    def may_wait_for(self, callee: Skill) -> bool:
        """Not if a call that has its turn could be waiting for one of ours."""
        return callees_of(callee, self._host.catalog.callee).keys().isdisjoint(self.ancestors)

    def close(self) -> None:
        """Calls that the skill did not wait for are cancelled."""
        self._over.set()
        for thread in self._threads:
            thread.join()


def _refusal(error: str, denied: Any = None) -> Failure:
    failure = Failure("not_permitted", error, "Ask the calling skill's owner to look at `calls`.", fix_by="author")
    failure.denied = [{"kind": "skill", "target": clipped(denied)}] if denied else []
    return failure
