"""A command that the test talks to while it runs."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.lab import eventually


class Running:
    """`run` is from `Lab.commands`. The input stays open."""

    def __init__(self, run, text, **fields):
        self.heard, self.cancel, self._input = "", threading.Event(), queue.SimpleQueue()
        fields = {"stdin": lambda _: self._input.get(), "output": self._hear, "cancel": self.cancel} | fields
        threads = ThreadPoolExecutor(1)
        self._result = threads.submit(run, text, **fields)
        threads.shutdown(wait=False)

    def _hear(self, _stream, data):
        self.heard += data.decode()

    def until(self, word):
        eventually(lambda: word in self.heard or self._result.done(), 120)
        assert word in self.heard, self._result.result().data
        return self

    def type(self, line):
        self._input.put(f"{line}\n".encode())
        return self

    def result(self):
        try:
            return self._result.result(120)
        finally:
            self._input.put(b"")

    def finish(self):
        return self.type("").result()

    def stop(self):
        self.cancel.set()
        return self.result()
