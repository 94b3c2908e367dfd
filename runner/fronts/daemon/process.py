"""A daemon's life. It leaves when it is told to, has long been idle, is out of date, or cannot be reached."""

import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from runner.api import ServingRunner
from runner.base.home import Home
from runner.base.stamp import stamp_of
from runner.base.store import code_version
from runner.call.request import Caller
from runner.config.load import load_config
from runner.fronts.daemon.door import Door, take_own_folder
from runner.fronts.daemon.register import Entry, Register
from runner.fronts.daemon.visit import Declined, Visit

LAST_WORDS_SECONDS = 5
"""For cancelled commands to be answered, whose clients may have stopped reading."""
_GLANCE_SECONDS = 0.5
_FIRST_CLIENT_SECONDS = 2
"""However short `spares.idle` is, a client that waits at the socket gets in."""
_INSTALLATION_SECONDS = 2


class Daemon:
    def __init__(self, daemon_id: str, folder: str, config: str | None) -> None:
        if not take_own_folder():  # then its threads cannot each stand in their client's, and it serves this one alone
            os.chdir(folder)
        self.id, self.config, self.home = daemon_id, config, Home.locate()
        self.runner, self.register = ServingRunner(config=config), Register(self.home)
        self.runner.services.follow(settings := load_config(self.home, config))
        self.runner.services.engines(settings.engine, settings).wake()
        self.runner.services.spares.expects_repeats = True  # a command before this one has run by itself
        self._socket = self.register.socket_of(self.id)
        self._stopping, self._state = threading.Event(), threading.Condition()
        self._at_work: list[Visit] = []
        self._last_needed = self._last_compared = time.monotonic() + _FIRST_CLIENT_SECONDS
        self._installation = (code_version(), stamp_of(sys.executable))
        self._is_out_of_date = False

    def serve(self, listener: socket.socket, answer: Callable[[Visit], None], describe: Callable[[], Any]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # On a thread, since the handler may interrupt this one while it holds the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=self._stopping.set).start())
        questions: dict[str, Any] = {"end": self._end, "stop": self._stopping.set, "rest": self._rest}
        gc.freeze()  # or each collection would go through all that was imported
        with closing(self.runner), listener:
            Door(answer, self._stopping, describe, questions).open(listener)
            while not self._stopping.wait(_GLANCE_SECONDS):
                self._stop_unless_needed()
            self._leave()

    @contextmanager
    def working(self, visit: Visit) -> Iterator[None]:
        with self._state:
            if self._stopping.is_set() or self._is_out_of_date:
                raise Declined("it is leaving")
            self._at_work.append(visit)
        try:
            yield
        finally:
            with self._state:
                self._at_work.remove(visit)
                self._last_needed = time.monotonic()
                self._state.notify_all()

    def holds(self, entry: Entry) -> bool:
        who = ("name", "workspace", "user", "conversation", "source")
        sessions = self.runner.services.sessions.described(None, None)
        return any(all(each[key] == getattr(entry, key) for key in who) for each in sessions)

    def _stop_unless_needed(self) -> None:
        services, now = self.runner.services, time.monotonic()
        if now - self._last_compared > _INSTALLATION_SECONDS:
            self._last_compared, self._is_out_of_date = now, self._installation != _installation_now()
        with self._state:
            if self._at_work or len(services.sessions):
                self._last_needed = now
            is_idle = now - self._last_needed > services.spares.settings.idle
            if is_idle or (self._is_out_of_date and not self._at_work) or not os.path.exists(self._socket):
                self._stopping.set()

    def _rest(self) -> bool:
        """Leaves, if nothing but time is lost by that."""
        with self._state:
            if not (self._at_work or len(self.runner.services.sessions)):
                self._stopping.set()
        return self._stopping.is_set()

    def _leave(self) -> None:
        def why(entry: dict[str, Any]) -> str:
            if self.holds(Entry(*(entry[key] for key in Entry._fields))):
                return "the runner was updated" if self._is_out_of_date else "its background runner was stopped"
            return str(entry.get("why", "it was idle for too long, met a limit, or its skill or policy changed"))

        with suppress(OSError):  # the home may be gone
            Path(self._socket).unlink()
            self.register.explain(why, self.id)
        with self._state:
            if not self._state.wait_for(lambda: not self._at_work, LAST_WORDS_SECONDS):
                for visit in self._at_work:
                    visit.cut_off()
                self._state.wait_for(lambda: not self._at_work)

    def _end(self, name: str, workspace: str, who: tuple[Any, ...] | None) -> int:
        """Whatever the roles, which neither the list of sessions nor the register tells apart."""
        sessions = self.runner.services.sessions
        if not who:
            return sessions.end(name, workspace, None)
        asked = Caller(*who)
        meant = (each for each in sessions.callers() if each._replace(roles=asked.roles) == asked)
        return sum(sessions.end(name, workspace, each) for each in meant)


def _installation_now() -> object:
    try:
        return code_version.__wrapped__(), stamp_of(sys.executable)
    except OSError:
        return None
