"""This process's stdin, stdout and stderr as bytes, with no buffer. It imports as little as `daemon.client`."""

import _signal  # type: ignore[import-not-found]
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

REFUSED = 125
"""The exit code of `runner shell` when it is not the command's."""
_GLANCE_SECONDS = 0.05


class Streams:
    """Make it before any file is opened, which could take the number of a stream that is closed."""

    def __init__(self) -> None:
        for descriptor in (0, 1, 2):
            try:
                os.fstat(descriptor)
            except OSError:
                os.open(os.devnull, os.O_RDWR)
        encoding = getattr(sys.stdout, "encoding", "ascii")
        self.terminals = {descriptor: encoding for descriptor in (1, 2) if os.isatty(descriptor)}
        """The outputs that are terminals, each with its encoding."""
        self._is_cancelled = False
        self._fault: str | None = None

    def on_signal(self, cancel: "Callable[[], object]") -> None:
        def handle(*_: object) -> None:
            self._is_cancelled = True
            cancel()

        for number in (_signal.SIGINT, _signal.SIGTERM):
            _signal.signal(number, handle)
        if sys.platform != "win32":  # a job in the background then reads nothing from the terminal, and is not stopped
            _signal.signal(_signal.SIGTTIN, _signal.SIG_IGN)

    def read(self, most: int) -> bytes:
        """What has come so far, and nothing at the end."""
        while True:
            try:
                return os.read(0, most)
            except BlockingIOError:
                import select

                select.select([0], [], [])
            except OSError:
                return b""

    def write(self, descriptor: int, content: bytes) -> None:
        """Raises BrokenPipeError if it takes no more."""
        rest = memoryview(content)
        while rest:
            if _has_room(descriptor):
                try:
                    rest = rest[os.write(descriptor, rest) :]
                except BlockingIOError:
                    continue
                except OSError as error:
                    if not isinstance(error, ConnectionError):
                        self._fault = error.strerror
                    raise BrokenPipeError from None
            elif self._is_cancelled:
                raise BrokenPipeError

    def exit_code(self, its_own: int) -> int:
        """The command cannot know that its output met a full disk."""
        if not self._fault:
            return its_own
        error = f"The command's output could not be written: {self._fault}."
        self.tell(f"runner: disk_limit: {error} Send it elsewhere, and see with `runner log` what the command changed.")
        return REFUSED

    def tell(self, line: str, descriptor: int = 2) -> None:
        try:  # noqa: SIM105  # contextlib takes too long to import
            self.write(descriptor, f"{line}\n".encode())
        except BrokenPipeError:
            pass


def _has_room(descriptor: int) -> bool:
    """A write that has passed on a byte returns at a signal, where one that has not would be begun again."""
    import select

    return sys.platform == "win32" or bool(select.select([], [descriptor], [], _GLANCE_SECONDS)[1])
