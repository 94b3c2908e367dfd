"""Learns the folder in which a shell ends, with no change to its command.

The kernel forgets a process's folder as it ends. So a second process shares the shell's, and is asked afterwards.
"""

from __future__ import annotations

import _socket
import os
import signal

from .lines import tried
from .linux import memfd_create, sibling_in_the_same_folder

PATIENCE_SECONDS = 1
# With no trap, bash becomes its last program, and `make -C sub` would then pass for a `cd`.
_STAY_BASH = 'exec {0}<&-; unset BASH_ENV; trap "" EXIT; : "$0"\n'


class Follower:
    def __init__(self) -> None:
        """Make it before the fork."""
        self._ours, self._its = _socket.socketpair()

    def start(self) -> None:
        """In the child that becomes bash, while nothing can look into it."""
        if tried(sibling_in_the_same_folder) != 0:
            return
        try:
            signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals())
            os.closerange(0, self._its.fileno())
            os.closerange(self._its.fileno() + 1, 65536)
            self._its.recv(1)
            self._its.sendall(b"%d %b" % (os.getpid(), tried(os.getcwdb) or b""))
        finally:
            os._exit(0)

    def variables(self, env: dict[str, str]) -> dict[str, str]:
        """In the child too. A policy's own BASH_ENV is left alone."""
        if "BASH_ENV" in env:
            return {}
        script = memfd_create("start")
        os.write(script, _STAY_BASH.format(script).encode())
        os.set_inheritable(script, True)
        return {"BASH_ENV": f"/dev/fd/{script}"}

    def let_go(self) -> None:
        """In the parent, after the fork."""
        self._its.close()

    def last_folder(self) -> str:
        """Empty if the command has killed the follower, or removed its own folder. The follower is gone afterwards."""
        self._ours.settimeout(PATIENCE_SECONDS)
        tried(self._ours.sendall, b"?")
        pid, _, folder = (tried(self._ours.recv, 8192) or b"").partition(b" ")
        self._ours.close()
        if pid:
            tried(os.kill, int(pid), signal.SIGKILL)
            tried(os.waitpid, int(pid), 0)
        return os.fsdecode(folder)
