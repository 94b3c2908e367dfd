"""Hands `runner exec` to a running `runner serve`, whose half is in `commands.exec_server`.

It imports only what is built into the interpreter or loaded by then: `socket`, `json` or `typing` would each take
as long as the call.

1. The client sends its command line and circumstances.
2. The server hangs up, and the client runs by itself; or it names the parameters that it wants read.
3. The client sends those. Only now does the call start, and from here the client never runs it again.
4. The server sends lines for stderr and stdout, and the exit code. Hanging up cancels the call.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

import runner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PATIENCE_SECONDS = 2
"""For a server that has been stopped or is swamped."""
_LOST = (
    '{"status": "error", "data": {"error": "%s", "code": "internal_error", '
    '"suggestion": "See with `runner log` whether it finished, before you call again.", '
    '"retryable": false, "fix_by": "operator"}, "summary": "%s", "files": [], "denied": [], "meta": {}}'
) % (("The server went away during the call.",) * 2)


def exec_via_server(argv: list[str]) -> int | None:
    """The exit code, or None if nothing has been done."""
    if sys.platform != "linux" or "exec" not in argv[:3] or os.environ.get("RUNNER_SERVER") == "off" or os.isatty(1):
        return None
    try:
        server = _socket.socket(_socket.AF_UNIX)
    except OSError:  # a sandbox around this command forbids it
        return None
    try:
        try:
            if os.stat(path := address()).st_uid != os.geteuid():
                return None
            server.settimeout(PATIENCE_SECONDS)
            server.connect(path)
            os.umask(umask := os.umask(0o077))
            send(server, (identity(), argv, os.getcwd(), umask, dict(os.environ)))
            file, most = receive(server)
            source = open(0 if file == "-" else file, "rb", closefd=file != "-") if file else None  # noqa: SIM115
        except (OSError, EOFError):
            return None
        return _follow(server, source.read(most) if source else None)
    except KeyboardInterrupt:
        return 130
    finally:
        server.close()


def _follow(server: _socket.socket, params: bytes | None) -> int:
    server.settimeout(None)
    try:
        send(server, params)
        for number in (_signal.SIGINT, _signal.SIGTERM):
            _signal.signal(number, lambda *_: server.shutdown(_socket.SHUT_WR))
        while isinstance(message := receive(server), str):
            _write(2, message)
        result, code = message
    except (OSError, EOFError):
        result, code = _LOST, 1
    return int(code) if _write(1, result) else 1


def _write(descriptor: int, line: str) -> bool:
    try:
        with open(descriptor, "w", errors="backslashreplace", closefd=False) as stream:
            stream.write(line + "\n")
    except OSError:  # the reader has had enough
        return False
    return True


def address() -> str:
    """In the state folder of `Home`, which is too slow to ask."""
    if named := os.environ.get("RUNNER_HOME"):
        return os.path.join(os.path.expanduser(named), "state", "server", "exec.sock")
    usual = os.environ.get("XDG_STATE_HOME", "").strip() or os.path.expanduser("~/.local/state")
    return os.path.join(usual, "skill-runner", "server", "exec.sock")


def identity() -> tuple[object, ...]:
    """Two processes that agree on this run the same code, with the same rights, and see the same files and network."""
    code = (runner.__version__, runner.__file__, os.stat(runner.__file__).st_ctime_ns, sys.version, sys.prefix)
    rights = (os.geteuid(), os.getegid(), sorted(os.getgroups()))
    return code, rights, [os.readlink(f"/proc/self/ns/{kind}") for kind in ("mnt", "net", "user")]


def send(peer: _socket.socket, message: "Any") -> None:
    content = marshal.dumps(message, 4)
    peer.sendall(len(content).to_bytes(4) + content)


def receive(peer: _socket.socket) -> "Any":
    """Raises EOFError. The peer is a process of the same user."""
    return marshal.loads(_exactly(peer, int.from_bytes(_exactly(peer, 4))))


def _exactly(peer: _socket.socket, count: int) -> bytearray:
    content = bytearray()
    while len(content) < count:
        if not (more := peer.recv(min(count - len(content), 2**20))):
            raise EOFError
        content += more
    return content
