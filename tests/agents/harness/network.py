"""A network namespace with only loopback, in which commands can be run."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

# It hands out a socket that listens in there, and keeps the namespace until its stdin ends.
_HOLDER = """\
import fcntl, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
listener, test = socket.create_server(("127.0.0.1", 0)), socket.socket(fileno=0)
socket.send_fds(test, [b"."], [listener.fileno()])
test.recv(1)
"""


class Network:
    def __init__(self):
        is_root = os.geteuid() == 0
        unshare = ["unshare", "--net", *([] if is_root else ["--map-current-user", "--keep-caps"])]
        self._to_holder, theirs = socket.socketpair()
        with theirs:
            self._holder = subprocess.Popen([*unshare, sys.executable, "-ISc", _HOLDER], stdin=theirs)
        [descriptor] = socket.recv_fds(self._to_holder, 1, 1)[1]
        self.listener = socket.socket(fileno=descriptor)
        self.enter = ["nsenter", f"--target={self._holder.pid}", "--net"]
        self.enter += [] if is_root else ["--user", "--preserve-credentials"]

    def close(self):
        """Ends whatever the test left running in it."""
        own = os.readlink(f"/proc/{self._holder.pid}/ns/net")
        assert own != os.readlink("/proc/self/ns/net")
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(process / "ns/net") == own:
                    os.kill(int(process.name), signal.SIGKILL)
        self._to_holder.close()
        self._holder.wait()
