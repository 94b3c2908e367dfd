"""Hands a command line to `runner serve` or a daemon. Their half is in `door`.

It imports only what is built into the interpreter or loaded by then: `socket`, `json` or `typing` would each take
as long as the call.

1. The client sends `call`, with its command line and circumstances.
2. The server says `decline` and why, and the client goes on without it; or `take`, with a file that it wants read.
3. The client sends that. Only now does the call start, and from here the client never runs it again.
4. The server sends `(1 or 2, bytes)` to be written, `(0, count)` to be read, `(SHOW, JSON)` to be shown, and at last
   the exit code. The client sends `(0, bytes)` as it was asked or `(0, errno)`, `(SHOW, answer)`, and `(1 or 2, None)`
   once that takes no more. Hanging up cancels the call.
"""

import _socket
import _thread
import os
import sys

import runner
from runner.fronts.daemon.wire import address, connected, daemons, receive, send
from runner.fronts.streams import REFUSED, Streams, content_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Show = Callable[[Streams, str], object]

VERBS = ("exec", "shell", "list", "search")
SHOW = 3
PATIENCE_SECONDS = 2
"""For a server that has been stopped or is swamped."""
DAEMON_PATIENCE_SECONDS = 30
"""Longer, since nobody else can run a command in its sessions."""
_CONFINEMENT = (b"NoNewPrivs", b"Seccomp", b"Cap", b"Cpus_allowed:")
_AS_RESULT = (
    '{"status": "error", "data": {"error": "%(error)s", "code": "%(code)s", "suggestion": "%(suggestion)s", '
    '"retryable": false, "fix_by": "operator"}, "summary": "%(error)s", "files": [], "denied": [], "meta": {}}'
)


class Offer:
    """A command line, and what came of offering it."""

    def __init__(self, argv: list[str], show: "Show") -> None:
        self.argv, self.show = argv, show
        self.verb, *self._words = _own_words(argv)
        self.is_for_a_session = self.verb == "shell" and any(
            word.partition("=")[0] in ("--session", "--routed") for word in self._words
        )
        self.refusals: dict[str, str] = {}
        """Why each socket that was tried did not take it."""
        self.is_in_good_hands = False
        """Whether one of those would take other commands from here, so that there is no need for a further daemon."""
        self.has_waited = False

    def hand_over(self) -> int | None:
        """The exit code, or None if nothing has been done."""
        if self.verb not in VERBS or why_no_server() or sys.stdout is not sys.__stdout__:
            return None
        paths = [] if self.is_for_a_session else [address()]
        paths += daemons() if self.is_for_a_session or not is_ci() else []
        try:
            if call := self.make(paths, streams := Streams()):
                return call.follow()
            return self.stalled(streams) if self.has_waited and self.is_for_a_session else None
        except KeyboardInterrupt:
            return 130

    def make(self, paths: list[str], streams: Streams, kind: str = "call") -> "Call | None":
        """To each server in turn, until one takes it. The kind `probe` is not counted among a server's refusals."""
        for path in paths:
            server = None
            try:
                server = connected(path, DAEMON_PATIENCE_SECONDS if self.is_for_a_session else PATIENCE_SECONDS)
                os.umask(umask := os.umask(0o077))
                place = (os.getpid(), os.getcwd(), umask, dict(os.environ), streams.terminals, streams.is_merged)
                send(server, (kind, identity(), self.argv, *place))
                verdict, *details = receive(server)
                if verdict == "take":
                    self.is_in_good_hands = True
                    return Call(server, self, streams, content_of(*details))
                self.refusals[path] = details[0]
                self.is_in_good_hands |= details[1]
            except TimeoutError:
                self.refusals[path] = "it did not answer in time"
                self.has_waited = self.is_in_good_hands = True
            except (OSError, EOFError) as error:
                if server or os.path.exists(path):
                    self.refusals[path] = getattr(error, "strerror", None) or "it hung up"
            if server:
                server.close()
        return None

    def stalled(self, streams: Streams) -> int:
        error, suggestion = "A background runner does not answer.", "Call again, or end it with `runner daemon stop`."
        return self.failed(streams, "service_unavailable", error, suggestion)

    def failed(self, streams: Streams, code: str, error: str, suggestion: str) -> int:
        if "--json" in self._words or (self.verb == "exec" and 1 not in streams.terminals):
            streams.tell(_AS_RESULT % {"code": code, "error": error, "suggestion": suggestion}, 1)
        else:
            streams.tell(f"runner: {code}: {error} {suggestion}")
        return REFUSED if self.verb == "shell" else 1


def why_no_server() -> str:
    """Empty if a command may be handed over."""
    if sys.platform == "win32":
        return "Windows has none"
    return "RUNNER_SERVER is off" if os.environ.get("RUNNER_SERVER") == "off" else ""


def is_ci() -> bool:
    return os.environ.get("CI", "").strip().lower() not in ("", "0", "false", "no", "off")


def split_at_verb(argv: list[str]) -> tuple[list[str], list[str]]:
    start = 0
    while start < len(argv) and (argv[start] == "--verbose" or argv[start].partition("=")[0] == "--config"):
        start += 1 + (argv[start] == "--config")
    return argv[:start], argv[start:]


def _own_words(argv: list[str]) -> list[str]:
    """From the verb to the `--`."""
    words = split_at_verb(argv)[1]
    return words[: words.index("--") if "--" in words else None] or [""]


class Call:
    """One that a server has agreed to."""

    def __init__(self, server: _socket.socket, offer: Offer, streams: Streams, params: bytes | None) -> None:
        self._server, self._offer, self._streams, self._params = server, offer, streams, params
        self._sending, self._not_asked = _thread.allocate_lock(), _thread.allocate_lock()
        self._wanted = 0
        self._closed: set[int] = set()

    def follow(self) -> int:
        """Starts it, and returns its exit code."""
        offer, streams = self._offer, self._streams
        self._server.settimeout(None)
        if offer.verb in ("exec", "shell"):
            streams.on_signal(self._hang_up)
        try:
            self._send(self._params)
            while not isinstance(message := receive(self._server), int):
                if message[0] == SHOW:
                    self._send((SHOW, offer.show(streams, message[1])))
                else:
                    self._write(*message) if message[0] else self._read(message[1])
        except (OSError, EOFError):
            suggestion = "See with `runner log` whether it finished, before you call again."
            return offer.failed(
                streams, "internal_error", "The background runner went away during the call.", suggestion
            )
        return streams.exit_code(message) if offer.verb == "shell" else streams.exit_code_of_answer(message)

    def withdraw(self) -> None:
        """In place of `follow`."""
        self._server.close()

    def _write(self, descriptor: int, content: bytes) -> None:
        try:
            self._streams.write(descriptor, content, may_stall=self._offer.verb != "shell")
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


def identity() -> dict[str, object]:
    """Two processes that agree on this run the same code, with the same rights, and see the same files and network."""
    code = (runner.__version__, runner.__file__, os.stat(runner.__file__).st_ctime_ns, sys.version, sys.prefix)
    return {
        "installation of the runner": code,
        "user or group": (os.geteuid(), os.getegid(), sorted(os.getgroups())),
        "encoding": sys.getfilesystemencoding(),
        "priority or ulimit": (os.getpriority(os.PRIO_PROCESS, 0), _ulimits()),
        "root folder": os.stat("/")[1:3],
        **(_on_linux() if sys.platform == "linux" else {}),
    }


def _ulimits() -> object:
    if sys.platform == "linux":  # which is quicker than the import
        return content_of("/proc/self/limits", 4096)
    import resource

    return [resource.getrlimit(number) for name, number in vars(resource).items() if name.startswith("RLIMIT_")]


def _on_linux() -> dict[str, object]:
    """A command that something confines must not get out by handing itself over."""
    with open("/proc/self/status", "rb", buffering=0) as status:
        lines = [line for line in status.read().splitlines() if line.startswith(_CONFINEMENT)]
    try:
        lines.append(content_of("/proc/self/attr/current", 4096) or b"")
    except OSError:  # there is neither AppArmor nor SELinux
        lines.append(b"")
    return {
        "namespace": [os.readlink(f"/proc/self/ns/{kind}") for kind in ("mnt", "net", "pid", "user")],
        "sandbox, capability or set of cores": lines,
    }
