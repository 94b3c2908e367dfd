"""A real Valkey on loopback, with a password and a log on disk, which a test can stop, freeze and start again."""

import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import redis

from tests.support.lab import eventually
from tests.support.programs import required

PASSWORD = "made-up/pass@word"


class Valkey:
    def __init__(self, folder, *options):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"redis://:made-up%2Fpass%40word@127.0.0.1:{self.port}/3"
        self.client = redis.Redis.from_url(self.url, decode_responses=True)
        durable = ("--appendonly", "yes", "--appendfsync", "always", "--save", "", "--dir", folder)
        place = ("--bind", "127.0.0.1", "--port", self.port, "--requirepass", PASSWORD)
        self._command = [required("valkey-server"), *map(str, (*place, *durable, *options))]

    def __enter__(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        eventually(self._answers)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()

    @contextmanager
    def down(self):
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    @contextmanager
    def frozen(self):
        """It takes connections and requests, and acts on them only afterwards."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)
