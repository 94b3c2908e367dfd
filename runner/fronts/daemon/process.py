"""A daemon's life. It leaves when it is told to, when it has long had no session, or when nobody can reach it."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from runner import __version__
from runner.api import ServingRunner
from runner.base.home import Home
from runner.call.request import Caller
from runner.fronts.daemon.client import DAEMON_PATIENCE_SECONDS, at
from runner.fronts.daemon.door import Door
from runner.fronts.daemon.register import Entry, Register
from runner.fronts.daemon.visit import Declined, Visit
from runner.fronts.sockets import BACKLOG

LAST_WORDS_SECONDS = 5
"""For cancelled commands to be answered, whose clients may have stopped reading."""
_GLANCE_SECONDS = 0.5


class Daemon:
    def __init__(self, config: str | None) -> None:
        self.config, self.home = config, Home.locate()
        self.runner, self.register = ServingRunner(config=config), Register(self.home)
        self.id, self._sign_of_life = self.register.enrol()
        self._socket = self.register.socket_of(self.id)
        self._stopping, self._state = threading.Event(), threading.Condition()
        self._started, self._at_work = time.time(), list[Visit]()
        self._last_needed = time.monotonic() + DAEMON_PATIENCE_SECONDS  # its first client has yet to come

    def serve(self, answer: Callable[[Visit], None], ready: Callable[[], None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # On a thread, since the handler may interrupt this one while it holds the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=self._stopping.set).start())
        door = Door(answer, self._stopping, {"status": self._status, "end": self._end, "stop": self._stopping.set})
        with closing(self.runner), socket.socket(socket.AF_UNIX) as listener:
            at(self._socket, listener.bind)
            os.chmod(self._socket, 0o600)  # nobody can connect before `listen`
            listener.listen(BACKLOG)
            threading.Thread(target=door.serve, args=[listener], name="door", daemon=True).start()
            ready()
            while not self._stopping.wait(_GLANCE_SECONDS):
                self._stop_unless_needed()
            self._leave()

    @contextmanager
    def working(self, visit: Visit) -> Iterator[None]:
        with self._state:
            if self._stopping.is_set():
                raise Declined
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
        return any(all(each[key] == getattr(entry, key) for key in who) for each in self._sessions())

    def _sessions(self) -> list[dict[str, Any]]:
        return self.runner.services.sessions.described(None, None)

    def _stop_unless_needed(self) -> None:
        services = self.runner.services
        with self._state:
            if self._at_work or len(services.sessions):
                self._last_needed = time.monotonic()
            if time.monotonic() - self._last_needed > services.spares.settings.idle or not os.path.exists(self._socket):
                self._stopping.set()

    def _leave(self) -> None:
        def why(entry: dict[str, Any]) -> str:
            if self.holds(Entry(*(entry[key] for key in Entry._fields))):
                return "its background runner was stopped"
            return str(entry.get("why", "it was idle for too long, met a limit, or its skill or policy changed"))

        with suppress(OSError):  # the home may be gone
            self.register.explain(why, self.id)
            Path(self._socket).unlink(missing_ok=True)
        with self._state:
            if not self._state.wait_for(lambda: not self._at_work, LAST_WORDS_SECONDS):
                for visit in self._at_work:
                    visit.cut_off()
                self._state.wait_for(lambda: not self._at_work)

    def _status(self) -> dict[str, Any]:
        own = {"version": __version__, "config": self.config, "started": self._started, "commands": len(self._at_work)}
        return own | {"sessions": self._sessions()}

    def _end(self, name: str, workspace: str, caller: tuple[Any, ...] | None) -> int:
        return self.runner.services.sessions.end(name, workspace, Caller(*caller) if caller else None)
