"""Where a server listens. All raise Failure."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home_faults import fault_of_home
from runner.base.locks import try_lock
from runner.base.outer_sandbox import LEAVE_IT, is_in_sandbox
from runner.fronts.daemon.wire import BACKLOG


@contextmanager
def listening_on_path(path: str) -> Iterator[socket.socket]:
    """Only this user can connect. A socket that a killed server left is replaced."""
    if not hasattr(socket, "AF_UNIX"):
        raise Failure("service_unavailable", "This system has no Unix sockets.", "Listen on TCP, with --port.")
    with ExitStack() as stack:
        try:
            if (lock := try_lock(Path(f"{path}.lock"))) is None:
                raise Failure("conflict", f"Another server listens on {path}.", "Stop it, or choose another --socket.")
            stack.callback(lock.close)
            if Path(path).is_socket():
                os.unlink(path)
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(path)
            stack.callback(Path(path).unlink, missing_ok=True)
            os.chmod(path, 0o600)  # nobody can connect before `listen`
            listener.listen(BACKLOG)
        except OSError as error:
            problem = f"Cannot listen on {path}: {error.strerror or error}."
            raise fault_of_home(error) or _refused(error, problem, "Choose another --socket.") from None
        yield listener


def listening_on_port(address: str, port: int, called: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, port), family=family, backlog=BACKLOG)
    except OSError as error:
        problem = f"Cannot listen on {called}: {error.strerror}."
        raise _refused(error, problem, "Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def require_socket_pairs() -> None:
    """An event loop is woken through one, and stalls or leaves a traceback without it."""
    try:
        near, far = socket.socketpair()
        with near, far:
            near.send(b".")
    except OSError as error:
        problem = f"A server needs a pair of sockets, and cannot use one here: {error.strerror}."
        raise _refused(error, problem, "Allow the runner to make Unix sockets.") from None


def _refused(error: OSError, problem: str, remedy: str) -> Failure:
    is_filtered = error.errno in (errno.EPERM, errno.EACCES, errno.EAFNOSUPPORT) and is_in_sandbox()
    return Failure("service_unavailable", problem, f"{LEAVE_IT} Or: {remedy}" if is_filtered else remedy)
