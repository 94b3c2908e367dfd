import os
import re
import subprocess
from contextlib import ExitStack, asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

from tests.support.command import forked


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def serve(desk):
    """Starts `runner mcp --http` on a free port of loopback, and returns its URL."""
    with ExitStack() as running:

        def start(*words, **environment):
            command = forked(desk.command("mcp", "--http", "--port", "0", *words))
            options = {"cwd": desk.workspace, "env": os.environ | environment, "stderr": subprocess.PIPE, "text": True}
            server = running.enter_context(subprocess.Popen(command, **options))
            running.callback(server.terminate)
            return next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))

        yield start


def _connector(desk, serve, transport, mode):
    @asynccontextmanager
    async def connect(*words, **options):
        program, *rest = forked(desk.command("mcp", *words))
        stdio = StdioServerParameters(command=program, args=rest, cwd=desk.workspace, env=dict(os.environ))
        async with Client(serve(*words) if transport == "http" else stdio, mode=mode, **options) as client:
            assert client.protocol_version == ("2025-11-25" if mode == "legacy" else "2026-07-28")
            yield client

    return connect


@pytest.fixture(params=["stdio-auto", "stdio-legacy", "http-auto", "http-legacy"])
def any_client(request, desk, serve):
    """Connects the official client over each transport, on the current revision and on the one before."""
    return _connector(desk, serve, *request.param.split("-"))


@pytest.fixture(params=["stdio-legacy", "http-auto"])
def either_client(request, desk, serve):
    """Each revision once, for what does not differ by transport."""
    return _connector(desk, serve, *request.param.split("-"))


@pytest.fixture
def one_client(desk, serve):
    return _connector(desk, serve, "stdio", "auto")
