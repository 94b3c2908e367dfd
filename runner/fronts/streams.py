"""This process's stdin, stdout and stderr as bytes, with no buffer. It imports as little as `daemon.client`."""

import _signal  # type: ignore[import-not-found]
import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

REFUSED = 125
"""The exit code of `runner shell` when it is not the command's."""
_GLANCE_SECONDS = 0.5


class Streams:
    """Make it before any file is opened, which could take the number of a stream that is closed."""

    def __init__(self) -> None:
        fill_closed_streams()
        encoding = getattr(sys.stdout, "encoding", "ascii")
        self.terminals = {descriptor: encoding for descriptor in (1, 2) if os.isatty(descriptor)}
        """The outputs that are terminals, each with its encoding."""
        self.is_merged = os.path.sameopenfile(1, 2) and not os.path.samestat(os.fstat(1), os.stat(os.devnull))
        """Whether one reader gets both outputs, so that their order shows."""
        self.broken: dict[int, OSError] = {}
        self._is_cancelled = self._has_read = False

    def on_signal(self, cancel: "Callable[[], object]") -> None:
        def handle(*_: object) -> None:
            self._is_cancelled = True
            cancel()

        for number in (_signal.SIGINT, _signal.SIGTERM):
            _signal.signal(number, handle)
        if sys.platform != "win32":  # a job in the background then reads nothing from the terminal, and is not stopped
            _signal.signal(_signal.SIGTTIN, _signal.SIG_IGN)

    def read(self, most: int) -> bytes:
        """What has come so far, and nothing at the end. Raises OSError if the input breaks off."""
        while True:
            try:
                piece, self._has_read = os.read(0, most), True
                return piece
            except BlockingIOError:
                _wait_for([0], [])
            except OSError:
                if self._has_read and not os.isatty(0):
                    raise
                return b""  # `nohup` gives one that cannot be read, and so is a terminal for a job in the background

    def write(self, descriptor: int, content: bytes, may_stall: bool = False) -> None:
        """Raises BrokenPipeError if it takes no more. A thread does it, so that a stalled reader delays no signal."""
        if may_stall and descriptor not in self.broken:
            self._write_all(descriptor, memoryview(content), lambda: None)
        elif descriptor not in self.broken:
            (busy := _thread.allocate_lock()).acquire()
            _thread.start_new_thread(self._write_all, (descriptor, memoryview(content), busy.release))
            while True:
                was_cancelled = self._is_cancelled
                if busy.acquire(timeout=_GLANCE_SECONDS):
                    break
                if was_cancelled:
                    self.broken[descriptor] = TimeoutError()
                    break
        if descriptor in self.broken:
            raise BrokenPipeError

    def _write_all(self, descriptor: int, rest: memoryview, done: "Callable[[], None]") -> None:
        try:
            while rest:
                try:
                    rest = rest[os.write(descriptor, rest) :]
                except BlockingIOError:
                    _wait_for([], [descriptor])
        except OSError as error:
            self.broken[descriptor] = error
        finally:
            done()

    def give_up(self, descriptor: int, error: OSError) -> None:
        """After a write through `sys`, whose buffer would fail again at the exit."""
        self.broken[descriptor] = error
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)

    def exit_code(self, its_own: int) -> int:
        """Of `shell`. Its command cannot know that its output was lost, unless its reader went away."""
        return REFUSED if its_own == REFUSED or self._tells_of_loss(*self.broken) else its_own

    def exit_code_of_answer(self, its_own: int) -> int:
        """Of a command whose answer is on stdout, and which can do without stderr."""
        if 1 not in self.broken:
            return its_own
        self._tells_of_loss(1)
        return its_own or 1

    def _tells_of_loss(self, *descriptors: int) -> bool:
        faults = (self.broken[descriptor] for descriptor in descriptors)
        if (fault := next((error for error in faults if not isinstance(error, ConnectionError)), None)) is None:
            return False
        code, why = (
            ("cancelled", "a signal came") if isinstance(fault, TimeoutError) else ("disk_limit", fault.strerror)
        )
        self.tell(f"runner: {code}: Not all output could be written: {why}. See with `runner log` what has changed.")
        return True

    def tell(self, line: str, descriptor: int = 2) -> None:
        try:  # noqa: SIM105  # contextlib takes too long to import
            self.write(descriptor, f"{line}\n".encode())
        except BrokenPipeError:
            pass


def fill_closed_streams() -> None:
    """With the null device. Python has None for such a stream, and would print what is meant for stderr on stdout."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        try:
            os.fstat(descriptor)
        except OSError:
            os.open(os.devnull, os.O_RDWR)
        if getattr(sys, name) is None:
            setattr(sys, name, open(descriptor, "w" if descriptor else "r", errors="replace", closefd=False))  # noqa: SIM115


def content_of(file: str | None, most: int) -> bytes | None:
    """`-` is the input. Raises OSError."""
    if file is None:
        return None
    with open(0 if file == "-" else file, "rb", closefd=file != "-") as source:
        return source.read(most)


def _wait_for(input_from: list[int], room_in: list[int]) -> None:
    """Whoever shares a stream may have made it non-blocking."""
    import select

    select.select(input_from, room_in, [])
