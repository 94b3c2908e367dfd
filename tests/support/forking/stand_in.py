"""Stands where `python -m runner` would: hands its circumstances to `parent.py`, passes on signals, and ends alike.

It imports only what is built in, since it starts for every command.
"""

import _signal
import _socket
import marshal
import posix
import sys

address, *words = sys.argv[1:]
command = _socket.socket(_socket.AF_UNIX)
command.connect(address)
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
command.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
command.sendall(marshal.dumps((words, posix.getcwd(), posix.umask(0), posix.environ)))
for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
    _signal.signal(number, lambda number, _: command.send(bytes([number])))
code = command.recv(1)
if not code:
    posix.kill(posix.getpid(), _signal.SIGKILL)
try:  # noqa: SIM105
    command.recv(1)  # until its locks and ports are free
except ConnectionResetError:  # it left a signal unread
    pass
posix._exit(code[0])
