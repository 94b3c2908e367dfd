"""Results of `read` actions that ask to be kept. Identical calls that are in flight share one run."""

import hashlib
import json
import os
import stat
import threading
from collections.abc import Callable

from runner.base.failure import Failure
from runner.base.nofollow import entries_of, open_regular, status_of
from runner.base.paths import shown
from runner.base.progress_monitor import Monitor
from runner.base.result import Result
from runner.base.store import key_of
from runner.base.units import MB
from runner.call.plan import Plan
from runner.call.report.report import Report
from runner.policy.grant import Grant
from runner.records.memory.protocol import Memory
from runner.staging.formats import state_of_companions

MOST_FILES, MOST_BYTES = 2000, 256 * MB
"""A call that is granted more is not cached, since working out its key would cost too much."""


class _Flight:
    def __init__(self) -> None:
        self.landed = threading.Event()
        self.outcome: str | Failure | None = None


class ResultCache:
    def __init__(self, size: int) -> None:
        self.size = size
        self._flights: dict[str, _Flight] = {}

    def through(
        self, plan: Plan, report: Report, memory: Memory, monitor: Monitor, act: Callable[[], Report]
    ) -> Report:
        policy = plan.skill.policy
        is_plain_read = plan.action.effect == "read" and not (policy.writes_files or policy.state or policy.calls)
        if not (plan.action.cache and self.size and is_plain_read) or (inputs := _inputs(plan.grant)) is None:
            return act()
        key = _key(plan, inputs)
        while (leader := self._flights.setdefault(key, flight := _Flight())) is not flight:
            while not leader.landed.wait(0.02):
                monitor.check()
            if isinstance(leader.outcome, str):
                return report.cached(Result.from_dict(json.loads(leader.outcome)))
            if failure := leader.outcome:
                return report.failed(failure)
        try:
            if stored := memory.cached(key):
                flight.outcome = stored
                return report.cached(Result.from_dict(json.loads(stored)))
            report = act()
            if isinstance(report.error, Failure) and report.error.code != "cancelled":
                flight.outcome = report.error
            elif not report.error and _inputs(plan.grant) == inputs:  # else it is not known what the skill saw
                flight.outcome = report.result.to_json()
                memory.cache(key, flight.outcome, plan.action.cache, self.size)
            return report
        finally:
            del self._flights[key]
            flight.landed.set()


def _key(plan: Plan, inputs: list[object]) -> str:
    skill, runtime, loan = plan.skill, plan.runtime, plan.loan
    if plan.known_as != skill.source:  # these lie in each replica's own cache, named by what they are made from
        runtime, loan = os.path.basename(runtime), loan._replace(fonts=os.path.basename(loan.fonts))
    what = (plan.known_as, skill.digest, skill.policy, runtime, plan.action.name)
    lent = (loan, plan.zone, plan.identity())
    context = (plan.scope, plan.request.caller[:2], plan.request.dry_run, plan.settings, lent)
    return key_of(what, plan.params_text, plan.access.env, context, inputs)


def _inputs(grant: Grant) -> list[object] | None:
    """The content of all that is granted, or None if that is too much or cannot be read."""
    found, room = [], MOST_BYTES
    try:
        pending = [(access.path, status) for access in grant.accesses if (status := status_of(access.path))]
        for path, status in pending:
            if len(pending) > MOST_FILES or (room := room - status.st_size) < 0:
                return None
            content = os.readlink(path) if stat.S_ISLNK(status.st_mode) else ""
            if stat.S_ISDIR(status.st_mode):
                inside = ((os.path.join(path, name), its) for name, its in entries_of(path))
                pending += (entry for entry in inside if grant.can_read(entry[0]))
            elif stat.S_ISREG(status.st_mode):
                with open_regular(path) as file:
                    content = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
            found.append((shown(path, grant.workspace), content))
    except OSError:
        return None
    return [*sorted(found), *state_of_companions(grant)]
