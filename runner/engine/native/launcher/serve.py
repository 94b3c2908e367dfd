"""The launcher: forks a keeper for each set of descriptors that the runner sends to its standard input.

It reads nothing else, so no sandbox inherits anything about another.
"""

import _socket
import gc
import os
import select
import signal
import socket
import sys

from runner.guest import supervisor
from runner.guest.linux import pidfd_open

from . import keeper, kernel
from .identity import map_ids


def main() -> None:
    runner_gone = pidfd_open(os.getppid())
    requests = socket.socket(fileno=os.dup(0))
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nothing, standard)
    os.close(nothing)
    _forget_the_host()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests.send(b".")
    launcher = os.getpid()
    while runner_gone not in select.select([requests.fileno(), runner_gone], [], [])[0]:
        if not (descriptors := socket.recv_fds(requests, 1, 8)[1]):
            break
        outsider, insider = _socket.socketpair()
        if (pid := os.fork()) == 0:
            insider.close()
            requests.close()
            os.close(runner_gone)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() != launcher:
                os._exit(0)
            keeper.main(outsider, *descriptors)  # only a sandbox's PID 1 comes back
            supervisor.main()
            os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)
        outsider.close()
        if os.geteuid() == 0:
            map_ids(pid, insider)
        insider.close()
    os._exit(0)


def _forget_the_host() -> None:
    """A skill finds a Python that has just started, in which it may have a `runner` of its own."""
    sys.path.pop()
    sys.path_importer_cache.clear()
    sys.dont_write_bytecode = True
    for name in [name for name in sys.modules if name.partition(".")[0] == "runner"]:
        del sys.modules[name]
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    os.umask(0o022)
    gc.freeze()  # so that a fork's collector leaves the shared pages alone
