"""Who has which session, how many there may be, and what became of those that ended."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.base.units import duration_text, size_text
from runner.base.words import sentence
from runner.call.plan import Plan
from runner.call.request import Caller
from runner.call.run.sessions.terms import fits_the_sandbox, is_as_wide, is_held_back
from runner.config.model import SessionSettings

if TYPE_CHECKING:
    from runner.call.run.sessions.session import Session

MOST_REMEMBERED = 1000
DECIDE_SECONDS = 2


class _Key(NamedTuple):
    name: str
    source: str
    places: tuple[str, str]
    """The scope and the workspace, which differ on a server. Either picks it out."""
    caller: Caller
    is_held_back: bool
    """A dry run's gateway lets less through, so it cannot share a sandbox with a real one."""


class _Held:
    def __init__(self, session: "Session", decide_again: Callable[[], Plan]) -> None:
        self.session, self.decide_again, self.decided_at = session, decide_again, time.monotonic()
        self.plan = session.plan
        """The widest that it was given."""


class Sessions:
    def __init__(self, settings: SessionSettings, home: Home) -> None:
        self.settings, self._home = settings, home
        self._held: dict[_Key, _Held] = {}
        self._ended: dict[_Key, str] = {}
        self._closing: list[Session] = []
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._live())

    @property
    def remembers_any(self) -> bool:
        self._live()
        return bool(self._ended)

    def _live(self) -> dict[_Key, _Held]:
        with self._lock:
            self._closing = [each for each in self._closing if not each.is_gone]
            for key, held in [*self._held.items()]:
                if held.session.ending:
                    self._closing.append(self._held.pop(key).session)
                    if held.session.has_started:
                        self._ended[key] = held.session.ending
            while len(self._ended) > MOST_REMEMBERED:
                del self._ended[next(iter(self._ended))]
            return dict(self._held)

    @contextmanager
    def turn(self, plan: Plan, monitor: Monitor, decide_again: Callable[[], Plan]) -> Iterator["Session"]:
        """`decide_again` says what the same request would get by then, or raises."""
        key, deadline = _key_of(plan), time.monotonic() + plan.limits.timeout

        def while_waiting() -> None:
            monitor.check()
            if time.monotonic() > deadline:
                error = f"The session {key.name} is still running another command."
                raise Failure("busy", error, "Call again when that has ended, or name another session.")

        session = self._session_for(key, plan, decide_again)
        with session.turn(plan, while_waiting):
            if session.ending:
                raise self._has_ended(key, session.ending)
            yield session

    def _session_for(self, key: _Key, plan: Plan, decide_again: Callable[[], Plan]) -> "Session":
        from runner.call.run.sessions.session import Session

        with self._lock:
            if (held := self._live().get(key)) and not is_as_wide(plan, held.plan):
                held.session.end(_CHANGED)
            elif held and not fits_the_sandbox(plan, held.plan):
                held.session.end(_WIDENED)
            if key in self._live():
                self._held[key].plan = plan
                self._held[key].decide_again, self._held[key].decided_at = decide_again, time.monotonic()
            elif self._ended.get(key, _WIDENED) != _WIDENED:
                raise self._has_ended(key, self._ended[key])
            else:
                self._make_room(plan.request.caller)
                self._held[key] = _Held(
                    Session(plan, self._home, lambda each: self._look_after(key, each)), decide_again
                )
                self._held[key].session.news += [_STARTED_ANEW] if self._ended.pop(key, None) else []
            return self._held[key].session

    def _has_ended(self, key: _Key, why: str) -> Failure:
        with self._lock:
            self._live()
            self._ended.pop(key, None)
        error = f"The session {key.name} has ended, because {sentence(why)} This command was not run."
        advice = "Its processes, /tmp and installs are gone. Call again, and a new session of that name starts."
        return Failure("not_found", error, advice)

    def _make_room(self, caller: Caller) -> None:
        while len(self._live()) >= self.settings.most:
            if not self._end_one(f"only {self.settings.most} may be kept (sessions.most)", caller):
                error = f"All {self.settings.most} sessions that the runner may keep are in use (sessions.most)."
                raise Failure("busy", error, "Call again later, or without a session.")

    def _end_one(self, why: str, for_caller: Caller) -> bool:
        """The least lately used, of the user who has the most."""
        live = self._live()
        shares = Counter([for_caller.user, *(key.caller.user for key in live)])
        idle = [(key, held.session) for key, held in live.items() if not held.session.is_in_use]
        if idle:
            max(idle, key=lambda each: (shares[each[0].caller.user], -each[1].used_at))[1].end(why)
        return bool(idle)

    def _look_after(self, key: _Key, session: "Session") -> None:
        idle, most = self.settings.idle, self.settings.memory
        if not session.is_in_use and time.monotonic() - session.used_at > idle:
            session.end(f"it was idle for {duration_text(idle)} (sessions.idle)")
        with self._lock:
            live = self._live()
            if sum(held.session.memory for held in live.values()) > most:
                self._end_one(f"all sessions together took more than {size_text(most)} (sessions.memory)", key.caller)
        if (held := live.get(key)) and time.monotonic() - held.decided_at > DECIDE_SECONDS:
            _end_unless_still_allowed(held)

    def review(self, name: str) -> None:
        """For when a command that names one has been refused."""
        for key, held in self._live().items():
            if key.name == name:
                _end_unless_still_allowed(held)

    def _chosen(self, scope: str | None, caller: Caller | None) -> list[tuple[_Key, "Session"]]:
        live = ((key, held.session) for key, held in self._live().items())
        return [(key, each) for key, each in live if scope in (None, *key.places) and caller in (None, key.caller)]

    def described(self, scope: str | None, caller: Caller | None) -> list[dict[str, Any]]:
        return [
            {"name": key.name, "skill": session.plan.skill.name, "source": key.source}
            | {"workspace": session.plan.grant.workspace, "user": key.caller.user}
            | {"conversation": key.caller.conversation, **session.described()}
            for key, session in self._chosen(scope, caller)
        ]

    def callers(self) -> set[Caller]:
        return {key.caller for key in self._live()}

    def end(self, name: str, scope: str | None, caller: Caller | None) -> int:
        named = [session for key, session in self._chosen(scope, caller) if key.name == name]
        _end_all(named, "it was told to")
        return len(named)

    def close(self) -> None:
        _end_all([held.session for held in self._live().values()] + self._closing, "the runner was closed")


_CHANGED = "its skill, its policy or what the operator grants it has changed"
_WIDENED = "its skill was granted more than its sandbox could be given"
_STARTED_ANEW = f"This session has started anew, because {_WIDENED}. Its processes, /tmp and installs are gone."


def _end_all(sessions: list["Session"], why: str) -> None:
    for session in sessions:
        session.end(why)
    for session in sessions:
        session.wait_until_gone()


def _end_unless_still_allowed(held: _Held) -> None:
    held.decided_at = time.monotonic()
    try:
        if not is_as_wide(held.decide_again(), held.plan):
            held.session.end(_CHANGED)
    except Exception as refusal:
        held.session.end(f"it is no longer allowed: {refusal}")


def _key_of(plan: Plan) -> _Key:
    request = plan.request
    assert request.command and request.command.session
    places = (plan.scope, plan.grant.workspace)
    return _Key(request.command.session, plan.skill.source, places, request.caller, is_held_back(plan))
