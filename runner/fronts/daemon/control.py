"""Starts, asks and stops daemons. All raise Failure."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from runner.base.failure import Failure
from runner.base.home import PACKAGE, Home
from runner.base.outer_sandbox import LEAVE_IT, is_in_sandbox
from runner.base.words import clipped
from runner.config.model import Config
from runner.fronts.daemon.client import DAEMON_PATIENCE_SECONDS, Call, connected, offer, receive, send
from runner.fronts.daemon.door import take_own_folder
from runner.fronts.daemon.register import Register
from runner.fronts.streams import Streams

MOST_DAEMONS = 8
_PROGRAM = """\
import os, sys
if os.fork():
    os._exit(0)
place, module, folder, config = sys.argv[1:]
if place not in sys.path:
    sys.path.insert(0, place)
__import__(module, fromlist=["be_the_daemon"]).be_the_daemon(folder, config or None)
"""
"""It forks so as to be nobody's child, since whoever ends a command often ends all below it."""


def require_daemons(config: Config) -> None:
    if sys.platform == "win32":
        why, remedy = "Windows has none", "Use the library, `runner serve` or `runner mcp`"
    elif os.environ.get("RUNNER_SERVER") == "off":
        why, remedy = "RUNNER_SERVER is off", "Unset RUNNER_SERVER"
    elif config.daemon == "off":
        why, remedy = "the host config switches it off", f"The operator can set `daemon: auto` in {config.path}"
    else:
        return
    error = f"A session lives in the background runner, and {why}."
    raise Failure("not_permitted", error, f"{remedy}. Or leave out --session.")


def offer_or_start(
    argv: list[str], streams: Streams, home: Home, config: str | None, module: str, while_waiting: Callable[[], None]
) -> Call:
    """`module` has `be_the_daemon`. Raises TimeoutError if one does not answer."""
    register = Register(home)

    def offered() -> Call | None:
        return offer(argv, streams, list(map(register.socket_of, register.living())), DAEMON_PATIENCE_SECONDS)

    with register.starting(while_waiting):
        if call := offered():
            return call
        if len(register.living()) >= MOST_DAEMONS:
            error = f"{MOST_DAEMONS} background runners are there already, each for other variables or another config."
            raise Failure("busy", error, "Call with the same ones each time. `runner daemon stop` ends them all.")
        _start(home, config, module)
        if call := offered():
            return call
    raise _unavailable("It does not take this command.")


def _start(home: Home, config: str | None, module: str) -> None:
    # -P, and a start from the root, so that it imports nothing from a workspace.
    command = [sys.executable, "-P", "-c", _PROGRAM, str(PACKAGE.parent), module, os.getcwd(), config or ""]
    environment = os.environ | ({"RUNNER_HOME": str(home.config)} if os.environ.get("RUNNER_HOME") else {})
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:
        said = subprocess.run(
            command, cwd="/", env=environment, start_new_session=True, timeout=DAEMON_PATIENCE_SECONDS, **streams
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _unavailable(getattr(error, "strerror", "It took too long")) from None
    if (last := (said.splitlines() or ["It said nothing."])[-1]) != "ready":
        raise _unavailable(clipped(last))


def settle_in(folder: str) -> None:
    """For a new daemon. Where its threads cannot each stand in their client's folder, it serves this one alone."""
    if not take_own_folder():
        os.chdir(folder)


def say_ready() -> None:
    """And lets go of the pipe that `_start` reads to its end."""
    os.write(1, b"ready\n")
    with open(os.devnull, "wb") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)


def _unavailable(why: str) -> Failure:
    remedy = LEAVE_IT if is_in_sandbox() else "See `runner doctor`, or leave out --session."
    return Failure("service_unavailable", f"The background runner could not be started. {why.rstrip('.')}.", remedy)


def ask_each(home: Home, *question: object) -> dict[int, Any]:
    """The answers, by pid."""
    register, answers = Register(home), {}
    for daemon, pid in register.living().items():
        try:
            with closing(connected(register.socket_of(daemon), DAEMON_PATIENCE_SECONDS)) as server:
                send(server, question)
                answers[pid] = receive(server)
        except (FileNotFoundError, ConnectionError, EOFError):  # it is starting or leaving
            continue
        except OSError as error:
            problem = f"The background runner with the pid {pid} does not answer: {error.strerror or error}."
            remedy = LEAVE_IT if is_in_sandbox() else "Ask again, or end it with `runner daemon stop`."
            raise Failure("service_unavailable", problem, remedy) from None
    return answers


def stop_all(home: Home) -> int:
    """Returns how many there were, once they are gone."""
    register = Register(home)
    meant, deadline = register.living(), time.monotonic() + DAEMON_PATIENCE_SECONDS
    while left := meant.keys() & register.living().keys():
        for daemon in left:
            with suppress(OSError, EOFError), closing(connected(register.socket_of(daemon), 1)) as server:
                send(server, ("stop",))
                receive(server)
        if time.monotonic() > deadline:
            pids = " ".join(str(meant[daemon]) for daemon in left)
            raise Failure("service_unavailable", "A background runner does not stop.", f"Use `kill -KILL {pids}`.")
        time.sleep(0.01)
    return len(meant)
