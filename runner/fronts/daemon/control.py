"""Asks and stops daemons. All raise Failure."""

import time
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.outer_sandbox import LEAVE_IT, is_in_sandbox
from runner.fronts.daemon.client import DAEMON_PATIENCE_SECONDS
from runner.fronts.daemon.register import Register
from runner.fronts.daemon.wire import connected, receive, send


def ask(path: str, *question: object, patience: float = DAEMON_PATIENCE_SECONDS) -> Any:
    """None if nobody is there, or it is leaving. Raises OSError."""
    with suppress(FileNotFoundError, ConnectionError, EOFError), closing(connected(path, patience)) as server:
        send(server, question)
        return receive(server)
    return None


def ask_each(home: Home, *question: object) -> dict[str, Any]:
    """The answers, by the daemon's id."""
    register, answers = Register(home), {}
    for daemon, pid in register.living().items():
        try:
            answers[daemon] = ask(register.socket_of(daemon), *question)
        except OSError as error:
            problem = f"The background runner with the pid {pid} does not answer: {error.strerror or error}."
            remedy = LEAVE_IT if is_in_sandbox() else "Ask again, or end it with `runner daemon stop`."
            raise Failure("service_unavailable", problem, remedy) from None
    return {daemon: answer for daemon, answer in answers.items() if answer is not None}


def stop_all(home: Home) -> int:
    """Returns how many there were, once they are gone."""
    return _stop(register := Register(home), register.living())


def stop_the_idle(home: Home) -> None:
    """Those that have no session and no command."""
    _stop(Register(home), [daemon for daemon, is_leaving in ask_each(home, "rest").items() if is_leaving])


def _stop(register: Register, daemons: Iterable[str]) -> int:
    meant, deadline = set(daemons), time.monotonic() + DAEMON_PATIENCE_SECONDS
    while left := {daemon: pid for daemon, pid in register.living().items() if daemon in meant}:
        for daemon in left:
            with suppress(OSError):
                ask(register.socket_of(daemon), "stop", patience=1)
        if time.monotonic() > deadline:
            pids = " ".join(str(pid) for pid in left.values() if pid)
            raise Failure("service_unavailable", "A background runner does not stop.", f"Use `kill -KILL {pids}`.")
        time.sleep(0.01)
    return len(meant)
