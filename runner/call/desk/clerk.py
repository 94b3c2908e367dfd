"""Checks a stand-in's order against the plan, and fills it."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.presence import announce
from runner.base.progress_monitor import Monitor
from runner.base.temporary import temporary_folder
from runner.base.units import MB, size_text
from runner.base.words import listed
from runner.call.host import Host
from runner.call.plan import Plan
from runner.call.prepare import run_builder
from runner.call.run.job import Job
from runner.gateway.streams import GuestStream
from runner.packages.allowance import MOST_SECONDS, Allowance
from runner.packages.failures import for_a_command
from runner.packages.model import Target, Workshop, wheel_platform
from runner.packages.ordered import node_folder, python_folder, wish_of
from runner.packages.orders import ORDER, ForLeave, ForNode, ForPython, ForSystem, Question
from runner.packages.parcel import Parcel, line

SLOWEST_TAKING = 5 * MB
"""Bytes a second. A sandbox that takes its files more slowly does so in its own time."""


class _Stop(threading.Event):
    """Cancels the host's work once there is a reason."""

    def __init__(self, find_reason: Callable[[], object]) -> None:
        super().__init__()
        self._find_reason = find_reason
        self.reason: object = None

    def is_set(self) -> bool:
        self.reason = self.reason or self._find_reason()
        return bool(self.reason)


class Clerk:
    """Serves one command, one order at a time."""

    def __init__(self, plan: Plan, host: Host, monitor: Monitor) -> None:
        self._plan, self._host, self._monitor = plan, host, monitor
        self._allowance = Allowance(plan.limits.disk, [host.home.cache_folder("packages"), Path(tempfile.gettempdir())])

    def serve(self, text: bytes, stream: GuestStream, clock: Job) -> None:
        try:
            order = ORDER.validate_json(text)
            if isinstance(order, ForSystem):
                self._require(order.names)
            elif isinstance(order, ForPython | ForNode):
                self._install(order, stream, clock)
            else:
                self._answer(order, stream, clock)
            stream.write(line("done"))
        except ValidationError as error:
            problem = error.errors()[0]
            why = f"The order cannot be read: {'.'.join(map(str, problem['loc']))[:200]}: {problem['msg'][:200]}."
            stream.write(line("refused", why=why))
        except Failure as failure:
            stream.write(line("refused", why=for_a_command(failure)))

    def _install(self, order: ForPython | ForNode, stream: GuestStream, clock: Job) -> None:
        skill = self._plan.skill
        may_install = bool(skill.policy.installs)
        fetch: Callable[[Workshop, Home, Monitor], Path | None]
        if isinstance(order, ForPython):
            wish = wish_of(order, skill.needs, may_install)
            if not (wish.lacking or (wish.wants_news and may_install)):
                return
            fetch, lacking, file = partial(python_folder, wish), wish.lacking, "requirements.txt"
        else:
            fetch, lacking, file = partial(node_folder, order), order.lacking, "package.json"
        if not may_install:
            if not lacking:
                return
            error = f"{skill.name} does not have {listed(lacking)}, and its policy allows no installs."
            raise Failure("not_permitted", error, f"Add that to the skill's {file}, or `installs: true` to its policy.")
        with self._at_work(stream, clock) as monitor:
            folder = fetch(self._workshop(order, monitor), self._host.home, monitor)
        if folder:
            self._send(Parcel(folder), stream, clock)

    def _answer(self, question: Question, stream: GuestStream, clock: Job) -> None:
        if not (skill := self._plan.skill).policy.installs:
            error = f"The policy of {skill.name} allows no installs, so the operator's indexes are not asked."
            raise Failure("not_permitted", error, "Add `installs: true` to it.")
        if isinstance(question, ForLeave):
            return
        from runner.packages.questions import answer

        with temporary_folder(ignore_cleanup_errors=True) as scratch:
            with self._at_work(stream, clock) as monitor:
                folder = answer(question, Path(scratch), self._host.home, monitor)
            self._send(Parcel(folder), stream, clock)

    @contextmanager
    def _at_work(self, stream: GuestStream, clock: Job) -> Iterator[Monitor]:
        with self._allowance.off_the_clock(clock.paused, MOST_SECONDS), self._allowance.watching() as excess:
            stop = _Stop(lambda: excess() or stream.has_spoken(0))  # it has nothing more to say, so it has hung up
            monitor = self._monitor._replace(cancel_signals=[*self._monitor.cancel_signals, stop])
            try:
                announce(self._host.home, monitor.check)
                yield monitor
            except Failure as failure:
                raise (stop.reason if isinstance(stop.reason, Failure) else failure) from None

    def _workshop(self, order: ForPython | ForNode, monitor: Monitor) -> Workshop:
        engine, said = self._plan.engine, Target(order.python, wheel_platform(order.processor, order.glibc))
        return engine.workshop(self._plan.skill, said, monitor, partial(run_builder, engine, self._host, monitor))

    def _send(self, parcel: Parcel, stream: GuestStream, clock: Job) -> None:
        if parcel.size > (limit := self._plan.limits.disk):
            error = f"Those packages take {size_text(parcel.size)}, and the sandbox may write {size_text(limit)}."
            raise Failure("disk_limit", error, "Ask for a higher `limits.disk`, or list them among the skill's own.")
        with self._allowance.off_the_clock(clock.paused, 1 + parcel.size / SLOWEST_TAKING):
            for chunk in parcel.chunks():
                stream.write(chunk)

    def _require(self, names: list[str]) -> None:
        """`names` are the system's packages of which the sandbox has found no sign."""
        remedy = "Ask the skill's owner to add `needs: {{{}}}` to skill.yaml."
        if self._plan.engine.name == "native":
            from runner.engine.native.plan import has_package

            names = [name for name in names if not has_package(name)]
            remedy = (
                "Ask the operator to install that on the host. For a container, skill.yaml can have `needs: {{{}}}`."
            )
        if names:
            error = f"The sandbox does not have {listed(names)}, and a command cannot install system packages."
            raise Failure("not_permitted", error, remedy.format(f"apt: [{', '.join(names)}]"))
