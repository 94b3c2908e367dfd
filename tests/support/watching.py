"""A server on loopback in the test's own process, so that calls can be made through its runner."""

import hashlib
import socket
import threading
from contextlib import closing, contextmanager

import httpx2
import uvicorn

from runner.api import ServingRunner
from runner.fronts.http.app import make_app
from runner.fronts.http.service import Service
from tests.support.lab import eventually


def token_of(user):
    return user * 40


def as_user(user):
    return {"Authorization": f"Bearer {token_of(user)}"}


@contextmanager
def watching(desk, settings=""):
    """The users are `a`, `b` and `operator`. The client is the operator's."""
    tokens = [
        {"user": user, "roles": [user], "sha256": hashlib.sha256(token_of(user).encode()).hexdigest()}
        for user in ("a", "b", "operator")
    ]
    desk.configure(f"server: {{tokens: {tokens}}}\n{settings}")
    with (
        ServingRunner([desk.skills], desk.workspace, config=desk.config) as runner,
        closing(Service(runner)) as service,
        socket.create_server(("127.0.0.1", 0)) as listener,
        httpx2.Client(headers=as_user("operator"), trust_env=False, timeout=60) as client,
    ):
        client.base_url, client.service = f"http://127.0.0.1:{listener.getsockname()[1]}", service
        server = uvicorn.Server(uvicorn.Config(make_app(service, None), lifespan="off", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            eventually(lambda: server.started)
            yield runner, client
        finally:
            server.should_exit = True
            thread.join(30)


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
