"""With the few variables that an MCP client passes on, and with no Docker."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the native engine")

_STARTS_A_LAUNCHER = """
import os, sys
from runner.engine.native.process import Launcher
os.makedirs("/run/user/0")
os.chmod("/run/user/0", int(sys.argv[1], 8))
launcher = Launcher(["/bin/sh", "-c", 'printf %s "$XDG_RUNTIME_DIR" > /run/seen; exec "$@"', "sh"])
launcher.wait_until_up()
launcher.close()
print(open("/run/seen").read())
"""


@pytest.mark.parametrize(("mode", "found"), [("700", "/run/user/0"), ("777", "")])
def test_systemd_is_told_of_the_users_runtime_folder_if_that_is_private(mode, found):
    with_own_run = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none /run && exec "$@"', "sh"]
    command = [*with_own_run, sys.executable, "-c", _STARTS_A_LAUNCHER, mode]
    assert subprocess.check_output(command, env={"PATH": os.environ["PATH"]}, text=True) == f"{found}\n"


@pytest.fixture
def no_docker(desk, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{desk.folder}/absent.sock")


def test_a_missing_variable_points_at_the_clients_entry(desk, no_docker, monkeypatch):
    monkeypatch.delenv("ABSENT_KEY", raising=False)
    name = desk.function("pass", "{domains: [api.example.test], secrets: [KEY]}")
    desk.configure(f"secrets: {{KEY: {{env: ABSENT_KEY, hosts: [api.example.test], skills: [{desk.skills / name}]}}}}")
    desk.engine = "docker"
    for skill, variable in ((name, "ABSENT_KEY"), (desk.function("pass"), "DOCKER_HOST")):
        suggestion = desk.runner.run(skill).data["suggestion"]
        assert variable in suggestion and "MCP client" in suggestion and "`env`" in suggestion


def test_an_absent_docker_has_failed_only_for_those_who_need_it(desk, no_docker):
    def doctor(*words):
        done = desk.cli("doctor", "--json", *words)
        states = {each["name"]: each["state"] for each in json.loads(done.stdout)["checks"]}
        return done.returncode, states["docker engine"]

    desk.function("pass")
    assert doctor() == (0, "warning")
    assert doctor("--engine", "docker") == (1, "failed")
    desk.function("pass", files={"skill.yaml": "needs: {programs: [no-such-program]}"})
    assert doctor() == (0, "failed")
