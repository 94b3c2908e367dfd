"""A home that is read-only, full or cannot be made. Each is mounted in a namespace of the test's own."""

import json
import os
import subprocess
import sys

import pytest

from runner import Failure, Runner
from tests.support.lab import write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs unshare")

# Each line runs with the command as "$@".
WAYS = {
    "read-only": 'mount -t tmpfs -o ro none "$RUNNER_HOME"',
    "full": 'mount -t tmpfs -o size=4k none "$RUNNER_HOME" && echo . > "$RUNNER_HOME/filler"',
    "read-only since its last use": 'mount -t tmpfs none "$RUNNER_HOME" && "$@" >&2 && mount -o remount,ro "$RUNNER_HOME"',
}


def blames_the_home(data, home):
    return data["fix_by"] == "operator" and str(home) in data["error"] and "RUNNER_HOME" in data["suggestion"]


def run_with_home(desk, way, *words):
    (home := desk.folder / "home").mkdir(exist_ok=True)
    command = ["unshare", "-rm", "sh", "-c", f'{WAYS[way]} && exec "$@"', "sh", *desk.command(*words)]
    done = subprocess.run(command, cwd=desk.workspace, env=os.environ | {"RUNNER_HOME": str(home)}, capture_output=True)
    assert b"Traceback" not in done.stderr and done.returncode == 1, done
    return json.loads(done.stdout)


@pytest.mark.parametrize("way", WAYS)
def test_a_call_names_the_home(desk, way):
    desk.engine = "native"
    data = run_with_home(desk, way, "exec", desk.function("return 1"))["data"]
    assert blames_the_home(data, desk.folder / "home"), data


def test_doctor_finds_a_full_home(desk):
    (check,) = run_with_home(desk, "full", "doctor", "--json", "--engine", "native")["checks"]
    assert check["state"] == "failed" and "No space" in check["found"] and "RUNNER_HOME" in check["remedy"]


@pytest.fixture
def below_a_file(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(home := write(desk.folder / "file") / "home"))
    return home


def test_the_library_names_a_home_that_cannot_be_made(desk, below_a_file):
    name = desk.function("return 1")
    with Runner([desk.skills], desk.workspace, "native") as runner:
        assert blames_the_home(runner.run(name).data, below_a_file)
        assert blames_the_home(runner.dispatch({"name": name, "input": {}}).data, below_a_file)
        for use in (runner.describe, runner.warm):
            with pytest.raises(Failure) as raised:
                use(name)
            assert blames_the_home(raised.value.to_dict(), below_a_file)


@pytest.mark.parametrize("words", [["show", "it"], ["log"], ["serve"], ["confirm", "abc"]], ids=" ".join)
def test_commands_name_a_home_that_cannot_be_made(desk, below_a_file, words):
    desk.skill({"main.py": "def run(): pass"}, "it")
    done = desk.cli(*words)
    assert done.returncode == 1 and "RUNNER_HOME" in done.stderr and "Traceback" not in done.stderr, done
