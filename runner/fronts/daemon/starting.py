"""Starts daemons. The client makes the socket and passes it on, so nobody has to wait to learn that one is coming."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing, suppress

from runner.base.failure import Failure
from runner.base.home import PACKAGE, Home
from runner.base.outer_sandbox import LEAVE_IT, is_in_sandbox
from runner.base.words import clipped
from runner.config.load import load_config
from runner.config.model import Config
from runner.fronts.daemon.client import Call, Offer, is_ci, why_no_server
from runner.fronts.daemon.register import Register
from runner.fronts.daemon.wire import BACKLOG, at
from runner.fronts.streams import Streams

MOST_DAEMONS = 8
MOST_UNASKED = 4
"""With as many, none starts for speed alone."""
_PROGRAM = """\
import os, sys
if os.fork():
    os._exit(0)
place, module, lock, listener, *rest = sys.argv[1:]
os.write(int(lock), b"%d" % os.getpid())
for descriptor in (lock, listener):
    os.set_inheritable(int(descriptor), False)
if place not in sys.path:
    sys.path.insert(0, place)
__import__(module, fromlist=["be_the_daemon"]).be_the_daemon(int(listener), *rest)
"""
"""It forks so as to be nobody's child, since whoever ends a command often ends all below it."""
_MODULE = "runner.fronts.cli.commands.daemon_main"


def why_no_daemon(config: Config) -> str:
    """Empty if one starts by itself for commands from this process."""
    if why := why_no_server():
        return why
    if config.daemon == "off":
        return f"{config.path} has `daemon: off`"
    if is_ci():
        return "CI is set"
    return "the runner is inside another sandbox" if is_in_sandbox() else ""


def start_for_later(offer: Offer, config: str | None) -> bool:
    """Without waiting, and unless another command was first. A failure costs only speed."""
    with suppress(Failure, OSError):
        if offer.is_in_good_hands or why_no_daemon(load_config(home := Home.locate(), config)):
            return False
        if config and load_config(home).restricted:  # which allows no other config
            return False
        register = Register(home)
        with register.starting(_give_up):
            living = set(map(register.socket_of, register.living()))
            if living <= offer.refusals.keys() and len(living) < MOST_UNASKED:
                _start(register, home, config)
                return True
    return False


def _give_up() -> None:
    raise BlockingIOError


def require_daemons(config: Config) -> None:
    """Raises Failure if there can be none for a session."""
    if why := why_no_server():
        remedy = "Use the library, `runner serve` or `runner mcp`" if sys.platform == "win32" else "Unset RUNNER_SERVER"
    elif config.daemon == "off":
        why, remedy = "the host config switches it off", f"The operator can set `daemon: auto` in {config.path}"
    else:
        return
    error = f"A session lives in the background runner, and {why}."
    raise Failure("not_permitted", error, f"{remedy}. Or leave out --session.")


def offer_or_start(
    offer: Offer, streams: Streams, home: Home, config: str | None, while_waiting: Callable[[], None]
) -> Call | None:
    """For a session. None means that one does not answer. Raises Failure."""
    register = Register(home)
    with register.starting(while_waiting):
        if (call := offer.make(list(map(register.socket_of, register.living())), streams)) or offer.has_waited:
            return call
        if len(register.living()) >= MOST_DAEMONS:
            error = f"{MOST_DAEMONS} background runners are there already, each for other variables or another config."
            raise Failure("busy", error, "Call with the same ones each time. `runner daemon stop` ends them all.")
        try:
            path, its_parent = _start(register, home, config)
        except OSError as error:
            raise _unavailable(error.strerror or str(error)) from None
        its_parent.wait()
        if (call := offer.make([path], streams)) or offer.has_waited:
            return call
    raise _unavailable(last_words(register) or f"It does not take this command: {offer.refusals.get(path)}")


def _start(register: Register, home: Home, config: str | None) -> tuple[str, "subprocess.Popen[bytes]"]:
    daemon, lock = register.enrol()
    environment = os.environ | ({"RUNNER_HOME": str(home.config)} if os.environ.get("RUNNER_HOME") else {})
    with closing(lock), socket.socket(socket.AF_UNIX) as listener, open(register.errors, "wb") as errors:
        at(path := register.socket_of(daemon), listener.bind)
        os.chmod(path, 0o600)  # nobody can connect before `listen`
        listener.listen(BACKLOG)
        kept = [lock.fileno(), listener.fileno()]
        words = [str(PACKAGE.parent), _MODULE, *map(str, kept), daemon, os.getcwd(), config or ""]
        return path, subprocess.Popen(
            # -P, and a start from the root, so that it imports nothing from a workspace.
            [sys.executable, "-P", "-c", _PROGRAM, *words],
            cwd="/",
            env=environment,
            start_new_session=True,
            pass_fds=kept,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )


def last_words(register: Register) -> str:
    """The last line of error from the daemon that was started last."""
    with suppress(OSError):
        return clipped("".join(register.errors.read_text(errors="replace").splitlines()[-1:]))
    return ""


def _unavailable(why: str) -> Failure:
    remedy = LEAVE_IT if is_in_sandbox() else "See `runner doctor`, or leave out --session."
    return Failure("service_unavailable", f"The background runner could not be started. {why.rstrip('.')}.", remedy)
