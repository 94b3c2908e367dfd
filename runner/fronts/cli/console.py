"""The process that a command line came from: this one, or a client's."""

import json
import os
import sys
import threading
from collections.abc import Mapping
from typing import Any, Protocol

from runner.base.words import printable
from runner.fronts.streams import Streams


class Console(Protocol):
    terminals: dict[int, str]
    is_merged: bool
    environment: Mapping[str, str]
    cancel: threading.Event

    def read(self, most: int) -> bytes: ...

    def write(self, descriptor: int, content: bytes) -> None: ...

    def print(self, line: str, to_stderr: bool = False) -> None: ...

    def show(self, view: str, value: object) -> Any:
        """Has `shown` put it before a person, and returns their answer if it is a question."""


class OwnConsole(Streams):
    def __init__(self) -> None:
        super().__init__()
        self.environment: Mapping[str, str] = os.environ
        self.cancel = threading.Event()

    def print(self, line: str, to_stderr: bool = False) -> None:
        try:
            print(line, file=sys.stderr if to_stderr else sys.stdout, flush=True)
        except OSError as error:
            self.give_up(1 + to_stderr, error)

    def show(self, view: str, value: object) -> Any:
        from runner.fronts.cli.shown import show

        return show(self, json.dumps([view, value]))


def tell(console: Console, line: str) -> None:
    console.print(printable(line), to_stderr=True)
