"""A real server over a lab's skills and config: in the test's own process, or started by `runner serve`."""

import hashlib
import json
import os
import socket
import subprocess
import threading
from contextlib import closing, contextmanager

import httpx2
import uvicorn

from runner.api import ServingRunner
from runner.fronts.http.app import make_app
from runner.fronts.http.service import Service
from tests.support.command import forked
from tests.support.lab import eventually

TOKENS = {name: f"{name}-0123456789abcdef" for name in ("ann", "bob", "root")}
ROLES = {"ann": ["analyst"], "bob": [], "root": ["operator"]}


def configure(lab, server=None, **settings):
    tokens = [
        {"sha256": hashlib.sha256(token.encode()).hexdigest(), "user": user, "roles": ROLES[user]}
        for user, token in TOKENS.items()
    ]
    lab.configure(json.dumps({"server": {"tokens": tokens, **(server or {})}, **settings}))


class Server:
    """As its users reach it. One from `in_process` has a `runner` and a `service`; one from `by_command`, a `process`."""

    def __init__(self, lab, address, runner=None, service=None, process=None):
        self.lab, self.address, self._clients = lab, address, {}
        self.runner, self.service, self.process = runner, service, process

    def close(self):
        for client in self._clients.values():
            client.close()

    def client(self, user="ann"):
        if user not in self._clients:
            path = self.address.removeprefix("unix:") if self.address.startswith("unix:") else None
            self._clients[user] = httpx2.Client(
                base_url="http://localhost" if path else self.address,
                transport=httpx2.HTTPTransport(uds=path),
                headers={"authorization": f"Bearer {TOKENS[user]}"} if user else {},
                timeout=120,
                trust_env=False,
            )
        return self._clients[user]

    def get(self, path, user="ann", **options):
        return self.client(user).get(path, **options)

    def call(self, skill, user="ann", **body):
        return self.client(user).post("/v1/calls", json={"skill": skill, **body})

    def records(self, skill):
        return self.get("/v1/calls", "root", params={"skill": skill}).json()["calls"]


@contextmanager
def in_process(lab, server=None, **settings):
    """On a port of loopback, under the config that `configure` makes of the arguments."""
    configure(lab, server, **settings)
    with (
        ServingRunner([lab.skills], lab.workspace, config=lab.config) as runner,
        closing(Service(runner)) as service,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        web = uvicorn.Server(uvicorn.Config(make_app(service, None), ws="none", log_config=None))
        thread = threading.Thread(target=web.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            eventually(lambda: web.started)
            with closing(Server(lab, f"http://127.0.0.1:{listener.getsockname()[1]}", runner, service)) as reached:
                yield reached
        finally:
            service.stopping.set()
            web.should_exit = True
            thread.join(30)


@contextmanager
def by_command(lab, *words, real=False, **environment):
    """For what only the command does: its sockets, its signals, and serving `runner exec`."""
    log, command = lab.folder / "server.log", lab.command("serve", *words)
    with log.open("w") as stderr:
        options = {"cwd": lab.workspace, "stderr": stderr, "env": os.environ | environment}
        process = subprocess.Popen(command if real else forked(command), **options)
    try:
        eventually(lambda: "Serving at" in log.read_text() or process.poll() is not None, 180)
        assert process.poll() is None, log.read_text()
        with closing(Server(lab, log.read_text().partition("Serving at ")[2].split()[0], process=process)) as reached:
            yield reached
    finally:
        process.terminate()
        process.wait(120)


@contextmanager
def in_flight(runner, name, count=1, **options):
    """Calls of a skill that sleeps, which are cancelled afterwards."""
    cancel = threading.Event()
    threads = [
        threading.Thread(target=runner.run, args=[name], kwargs={"cancel": cancel, **options}) for _ in range(count)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        cancel.set()
        for thread in threads:
            thread.join()
