"""Docker as Windows reaches it."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import named_pipes


def call_through_a_pipe(desk, path, name):
    desk.engine = "docker"
    command = [sys.executable, "-P", named_pipes.__file__, *desk.command("exec", name)[3:]]
    env = os.environ | {"DOCKER_HOST": f"npipe://{path}"}
    done = subprocess.run(command, cwd=desk.workspace, env=env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout)["data"]


def test_a_pipe_that_is_not_there(desk):
    data = call_through_a_pipe(desk, desk.folder / "absent", desk.function("pass"))
    assert data["code"] == "engine_unavailable" and "cannot find the file" in data["error"]


def test_a_call_is_built_answered_and_stopped_through_a_pipe(desk, docker_daemon):
    if not docker_daemon.address.startswith("unix://"):
        pytest.skip("needs a daemon on a Unix socket")
    path = docker_daemon.address.removeprefix("unix://")
    assert call_through_a_pipe(desk, path, desk.function("return 'x' * 200_000")) == "x" * 200_000
    assert (
        call_through_a_pipe(desk, path, desk.function("time.sleep(60)", "limits: {timeout: 1s}"))["code"] == "timeout"
    )
