"""The runner inside somebody else's sandbox."""

import json
import os
import subprocess
import sys

import pytest

from runner.engine.native.remedies import refused
from tests.support.lab import write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")

_FILTERED = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
for call in sys.argv[1].split():
    rules.add_rule(pyseccomp.ERRNO(errno.EPERM), call)
rules.load()
os.execv(sys.argv[2], sys.argv[2:])
"""


def without(calls, desk, *words):
    env = os.environ | {"DOCKER_HOST": f"unix://{desk.folder}/absent.sock"}
    command = [sys.executable, "-c", _FILTERED, calls, *desk.command(*words)]
    done = subprocess.run(command, cwd=desk.workspace, env=env, input="", capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize("calls", ["socket", "socketpair", "connect sendto sendmsg unshare"])
def test_the_remedy_is_to_leave_the_sandbox(desk, calls):
    data = json.loads(without(calls, desk, "exec", desk.function("return 1")).stdout)["data"]
    assert data["code"] == "engine_unavailable" and data["suggestion"].count("inside another sandbox") == 1
    assert "docker" not in data["suggestion"].lower() and "--security-opt" not in data["suggestion"]


@pytest.mark.parametrize("command", ["doctor", "serve", "mcp"])
def test_other_commands_say_so_too(desk, command):
    done = without("socket socketpair", desk, command)
    assert done.returncode == 1 and "inside another sandbox" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("own", "first", "is_container", "remedy"),
    [
        ("NoNewPrivs:\t1", "Name:\tbwrap\nNoNewPrivs:\t1", True, "another sandbox"),
        ("NoNewPrivs:\t1", "NoNewPrivs:\t0", True, "another sandbox"),
        ("NoNewPrivs:\t1\nSeccomp_filters:\t2", "NoNewPrivs:\t1\nSeccomp_filters:\t1", True, "another sandbox"),
        ("NoNewPrivs:\t1", "NoNewPrivs:\t1", False, "another sandbox"),
        ("NoNewPrivs:\t1\nSeccomp_filters:\t1", "NoNewPrivs:\t1\nSeccomp_filters:\t1", True, "--security-opt"),
        ("NoNewPrivs:\t0", "NoNewPrivs:\t0", False, "Linux 5.12"),
    ],
)
def test_a_sandbox_is_told_from_a_container(tmp_path, own, first, is_container, remedy):
    write(tmp_path / "proc/self/status", own)
    write(tmp_path / "proc/1/status", first)
    write(tmp_path / (".dockerenv" if is_container else "nothing"))
    assert remedy in refused("unshare: Operation not permitted", tmp_path).suggestion
