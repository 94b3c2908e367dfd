"""Hands `runner exec` to `runner serve`, and a session's `runner shell` to a daemon. Their half is in `door`.

It imports only what is built into the interpreter or loaded by then: `socket`, `json` or `typing` would each take
as long as the call.

1. The client sends `call`, with its command line and circumstances.
2. The server hangs up, and the client goes on without it; or it names the parameters that it wants read.
3. The client sends those. Only now does the call start, and from here the client never runs it again.
4. The server sends `(1 or 2, bytes)` to be written, `(0, count)` to be read, and at last the exit code. The client
   sends `(0, bytes)` as it was asked or `(0, errno)`, and `(1 or 2, None)` once that takes no more. Hanging up
   cancels the call.
"""

import _socket
import _thread
import marshal
import os
import sys

import runner
from runner.fronts.streams import REFUSED, Streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PATIENCE_SECONDS = 2
"""For a server that has been stopped or is swamped."""
DAEMON_PATIENCE_SECONDS = 30
"""Longer, since nobody else can run a command in its sessions."""
_LONGEST_ADDRESS = 100
_AS_RESULT = (
    '{"status": "error", "data": {"error": "%(error)s", "code": "%(code)s", "suggestion": "%(suggestion)s", '
    '"retryable": false, "fix_by": "operator"}, "summary": "%(error)s", "files": [], "denied": [], "meta": {}}'
)


def hand_over(argv: list[str]) -> int | None:
    """The exit code, or None if nothing has been done."""
    if sys.platform == "win32" or os.environ.get("RUNNER_SERVER") == "off":
        return None
    verb, *words = _own_words(argv)
    try:
        if verb == "exec" and sys.platform == "linux" and not os.isatty(1):
            call = offer(argv, Streams(), [address()], PATIENCE_SECONDS)
        elif verb == "shell" and any(word.partition("=")[0] == "--session" for word in words):
            call = offer(argv, Streams(), daemons(), DAEMON_PATIENCE_SECONDS)
        else:
            return None
        return call.follow() if call else None
    except TimeoutError:
        return None if verb == "exec" else stalled(argv, Streams())
    except KeyboardInterrupt:
        return 130


def _own_words(argv: list[str]) -> list[str]:
    """From the verb to the `--`."""
    start = 2 if argv[:1] == ["--config"] else int("".join(argv[:1]).startswith("--config="))
    return argv[start : argv.index("--") if "--" in argv else None] or [""]


def offer(argv: list[str], streams: Streams, paths: list[str], patience: float) -> "Call | None":
    """To each server in turn, until one takes it. Raises TimeoutError if none did, and one did not answer."""
    has_waited = False
    for path in paths:
        server = None
        try:
            server = connected(path, patience)
            os.umask(umask := os.umask(0o077))
            circumstances = (os.getcwd(), umask, dict(os.environ), streams.terminals, streams.is_merged)
            send(server, ("call", identity(), argv, *circumstances))
            file, most = receive(server)
            source = open(0 if file == "-" else file, "rb", closefd=file != "-") if file else None  # noqa: SIM115
        except (OSError, EOFError) as error:
            has_waited |= isinstance(error, TimeoutError)
            if server:
                server.close()
        else:
            return Call(server, argv, streams, source.read(most) if source else None)
    if has_waited:
        raise TimeoutError
    return None


class Call:
    """One that a server has agreed to."""

    def __init__(self, server: _socket.socket, argv: list[str], streams: Streams, params: bytes | None) -> None:
        self._server, self._argv, self._streams, self._params = server, argv, streams, params
        self._sending, self._not_asked = _thread.allocate_lock(), _thread.allocate_lock()
        self._wanted = 0
        self._closed: set[int] = set()

    def follow(self) -> int:
        """Starts it, and returns its exit code."""
        is_shell = _own_words(self._argv)[0] == "shell"
        self._server.settimeout(None)
        self._streams.on_signal(self._hang_up)
        try:
            self._send(self._params)
            while not isinstance(message := receive(self._server), int):
                self._write(*message) if message[0] else self._read(message[1])
        except (OSError, EOFError):
            error = f"The {'background runner' if is_shell else 'server'} went away during the call."
            suggestion = "See with `runner log` whether it finished, before you call again."
            return _failed(self._argv, self._streams, "internal_error", error, suggestion)
        return self._streams.exit_code(message) if is_shell else message or int(1 in self._closed)

    def _write(self, descriptor: int, content: bytes) -> None:
        try:
            self._streams.write(descriptor, content)
        except BrokenPipeError:
            if descriptor not in self._closed:
                self._closed.add(descriptor)
                self._send((descriptor, None))

    def _read(self, most: int) -> None:
        """On another thread, since stdin may never end."""
        is_first, self._wanted = not self._wanted, most
        _thread.start_new_thread(self._feed, ()) if is_first else self._not_asked.release()

    def _feed(self) -> None:
        while self._not_asked.acquire():
            try:
                self._send((0, self._streams.read(self._wanted)))
            except OSError as error:
                self._send((0, error.errno))

    def _send(self, message: object) -> None:
        with self._sending:
            try:
                send(self._server, message)
            except OSError:  # what the server has said by then is still to be read
                return

    def _hang_up(self) -> None:
        try:
            self._server.shutdown(_socket.SHUT_WR)
        except OSError:  # the server was first
            return


def stalled(argv: list[str], streams: Streams) -> int:
    error, suggestion = "A background runner does not answer.", "Call again, or end it with `runner daemon stop`."
    return _failed(argv, streams, "service_unavailable", error, suggestion)


def _failed(argv: list[str], streams: Streams, code: str, error: str, suggestion: str) -> int:
    verb, *words = _own_words(argv)
    if verb == "exec" or "--json" in words:
        streams.tell(_AS_RESULT % {"code": code, "error": error, "suggestion": suggestion}, 1)
    else:
        streams.tell(f"runner: {code}: {error} {suggestion}")
    return 1 if verb == "exec" else REFUSED


def address() -> str:
    return os.path.join(_state(), "server", "exec.sock")


def daemons() -> list[str]:
    """Their sockets, the oldest first."""
    folder = os.path.join(_state(), "daemon")
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".sock")]
    except OSError:
        return []


def _state() -> str:
    """That of `Home`, which is too slow to ask."""
    if named := os.environ.get("RUNNER_HOME"):
        return os.path.join(os.path.expanduser(named), "state")
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    return os.path.join(os.environ.get("XDG_STATE_HOME", "").strip() or os.path.expanduser(usual), "skill-runner")


def connected(path: str, patience: float) -> _socket.socket:
    """Raises OSError, also where a sandbox around this command forbids sockets."""
    if os.stat(path).st_uid != os.geteuid():
        raise PermissionError
    server = _socket.socket(_socket.AF_UNIX)
    try:
        server.settimeout(patience)
        at(path, server.connect)
    except OSError:
        server.close()
        raise
    return server


def at(path: str, bind_or_connect: "Callable[[str], object]") -> None:
    """A path that is too long for an address is reached from its folder, so no other thread may be using ours."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        bind_or_connect(path)
        return
    here = os.open(".", getattr(os, "O_PATH", os.O_RDONLY))
    try:
        os.chdir(os.path.dirname(path))
        bind_or_connect(os.path.basename(path))
    finally:
        os.fchdir(here)
        os.close(here)


def identity() -> tuple[object, ...]:
    """Two processes that agree on this run the same code, with the same rights, and see the same files and network."""
    code = (runner.__version__, runner.__file__, os.stat(runner.__file__).st_ctime_ns, sys.version, sys.prefix)
    rights = (os.geteuid(), os.getegid(), sorted(os.getgroups()))
    kinds = ("mnt", "net", "user") if sys.platform == "linux" else ()
    return code, rights, [os.readlink(f"/proc/self/ns/{kind}") for kind in kinds], sys.getfilesystemencoding()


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
