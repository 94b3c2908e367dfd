"""A client's command line while a server runs it, with the client's streams at the far end of a socket."""

import json
import os
import queue
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from runner.fronts.daemon.client import SHOW
from runner.fronts.daemon.wire import receive, send


class Declined(Exception):
    """The answer could differ from the one that the client gets without this server."""

    def __init__(self, why: str, takes_others: bool = False) -> None:
        """`takes_others` means that the cause lies in this command line, so another daemon would do no better."""
        super().__init__(why)
        self.takes_others = takes_others


class _Cancel(threading.Event):
    def __init__(self, stopping: threading.Event) -> None:
        super().__init__()
        self._stopping = stopping

    def is_set(self) -> bool:
        return super().is_set() or self._stopping.is_set()


class Visit:
    def __init__(
        self,
        client: socket.socket,
        stopping: threading.Event,
        argv: list[str],
        pid: int,
        environment: Mapping[str, str],
        terminals: dict[int, str],
        is_merged: bool,
    ) -> None:
        self.argv, self.pid, self.environment = argv, pid, environment
        self.terminals, self.is_merged = terminals, is_merged
        self.cancel: threading.Event = _Cancel(stopping)
        self._client, self._sending = client, threading.Lock()
        self._input: queue.SimpleQueue[bytes | int] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._closed: set[int] = set()
        self._listening = threading.Thread(target=self._listen, name="client", daemon=True)

    def accept(self, file: str | None = None, most: int = 0) -> bytes | None:
        """Returns what the client read from `file`. It is too late to decline after this."""
        send(self._client, ("take", file, most))
        content: bytes | None = receive(self._client)
        self._listening.start()
        return content

    def read(self, most: int) -> bytes:
        """A client that is gone gives no end of input, or the command could finish with half of it."""
        self._send((0, most))
        if isinstance(piece := self._input.get(), int):
            raise OSError(piece, os.strerror(piece))
        return piece

    def write(self, descriptor: int, content: bytes) -> None:
        """Raises BrokenPipeError once the client's stream takes no more."""
        if descriptor in self._closed:
            raise BrokenPipeError
        self._send((descriptor, content))

    def print(self, line: str, to_stderr: bool = False) -> None:
        encoding = self.terminals.get(descriptor := 1 + to_stderr, "utf-8")
        with suppress(BrokenPipeError):
            self.write(descriptor, f"{line}\n".encode(encoding, "backslashreplace"))

    def show(self, view: str, value: object) -> Any:
        self._send((SHOW, json.dumps([view, value])))
        if (answer := self._answers.get()) is EOFError:
            self._answers.put(answer)
            return None
        return answer

    def end(self, exit_code: int) -> None:
        self._send(exit_code)

    def cut_off(self) -> None:
        with suppress(OSError):
            self._client.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if not self._listening.ident:  # it was declined, which the client is yet to hear
            return
        self._input.put(b"")
        self.cut_off()
        self._listening.join()
        with self._sending:  # so that nobody writes to its number once that is another file's
            self._client.close()

    def _send(self, message: object) -> None:
        with self._sending:
            try:
                send(self._client, message)
            except OSError:
                self.cancel.set()

    def _listen(self) -> None:
        with suppress(OSError, EOFError):
            while True:
                descriptor, content = receive(self._client)
                if descriptor == SHOW:
                    self._answers.put(content)
                else:
                    self._closed.add(descriptor) if descriptor else self._input.put(content)
        self.cancel.set()
        self._answers.put(EOFError)
