"""The daemon comes and goes by itself."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from runner.base.home import Home
from runner.fronts.daemon.register import Register
from runner.fronts.daemon.starting import MOST_UNASKED
from tests.support.lab import REPOSITORY, eventually, write
from tests.support.shells import Shell, lab_with_own_home


@pytest.fixture
def shell(tmp_path_factory, monkeypatch):
    monkeypatch.delenv("CI")
    with lab_with_own_home(tmp_path_factory) as lab:
        yield Shell(lab)


def living():
    return Register(Home.locate()).living()


def test_a_repeated_call_is_warm_with_nothing_set_up(shell):
    name = shell.lab.function("return 1")
    assert "it starts a daemon" in shell.ask("daemon", "status")["not_handed_over"] and not living()
    assert shell.ask("exec", name)["meta"]["start"] == "cold"
    eventually(lambda: shell.ask("exec", name)["meta"]["start"] == "warm")
    [warm] = eventually(lambda: shell.daemons()[0]["warm"])
    assert (warm["skill"], warm["workspace"]) == (name, str(shell.lab.workspace)) and warm["ready"]
    said = shell.lab.cli("daemon", "status").stdout
    assert f"warm: {name}" in said and "A command from here is handed over." in said
    shell.ask("search", shell.lab.skill({"skill.yaml": "tags: [new]", "main.py": "def run(): pass"}))
    [daemon] = shell.daemons()
    assert psutil.Process(daemon["pid"]).memory_info().rss < 60e6


def test_the_first_call_does_not_wait_for_it(shell, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    write(tmp_path / "sitecustomize.py", f"import sys; 'be_the_daemon' in str(sys.orig_argv) and open('{gate}').read()")
    try:
        assert shell("echo 1", env=os.environ | {"PYTHONPATH": str(tmp_path)}) == (0, "1\n", "")
        assert list(living().values()) == [0]
    finally:
        gate.write_text("")
    assert len(shell.daemons()) == 1


def test_twenty_commands_that_race_start_one(shell):
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(lambda n: shell(f"echo {n}"), range(20))) == [(0, f"{n}\n", "") for n in range(20)]
    assert len(living()) == 1


def test_few_start_for_ever_new_variables_and_none_for_a_wrong_command(shell):
    for words in (("list",), ("list", "--skills", "missing"), ("exec", "none", "--params", "@missing")):
        shell.lab.cli(*words)
        eventually(lambda: not shell.ask("daemon", "status")["not_handed_over"])
    assert len(living()) == 1
    for number in range(MOST_UNASKED):
        shell.lab.cli("list", env=os.environ | {"SKILL_PATH": str(number)})
        shell.daemons()  # which waits until each answers
    assert len(living()) == MOST_UNASKED
    assert "no more start" in shell.ask("daemon", "status", env=os.environ | {"SKILL_PATH": "x"})["not_handed_over"]


@pytest.mark.parametrize(
    ("variables", "config", "why"),
    [
        ({"CI": "true"}, "", "CI is set"),
        ({"RUNNER_SERVER": "off"}, "", "RUNNER_SERVER is off"),
        ({"SANDBOX_RUNTIME": "1"}, "", "another sandbox"),
        ({}, "daemon: off", "daemon: off"),
    ],
)
def test_where_it_is_off_none_starts_or_is_used(shell, variables, config, why):
    def call():
        shell.lab.configure(f"approval: never\n{config}")
        assert shell("echo 1", env=os.environ | variables) == (0, "1\n", "")
        return shell.ask("daemon", "status", env=os.environ | variables)

    assert why in call()["not_handed_over"] and not living()
    shell.lab.configure("")
    shell("true")
    assert call()["daemons"][0]["served"] == 0


def test_killing_it_loses_no_file_and_the_next_command_works(shell):
    kept = shell.lab.write("kept", "old")
    shell("true")
    [daemon] = shell.daemons()
    with shell.started("echo new >kept; echo started; sleep 600") as running:
        assert running.stdout.readline()
        below = psutil.Process(daemon["pid"]).children(recursive=True)
        os.kill(daemon["pid"], signal.SIGKILL)
        assert running.wait(60) == 125 and b"went away" in running.stderr.read()
    eventually(lambda: not living() and not any(map(is_at_work, below)))
    assert kept.read_text() == "old" and shell("cat kept") == (0, "old", "")
    assert [each["pid"] != daemon["pid"] for each in shell.daemons()] == [True]


def is_at_work(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_it_leaves_when_idle(shell):
    shell.lab.configure("spares: {idle: 0.01}")
    assert "started a daemon" in shell("true", "--verbose")[2]
    eventually(lambda: not living())


def test_it_leaves_when_the_installation_changes(shell, tmp_path):
    for name in ("runner", "policies"):
        shutil.copytree(REPOSITORY / name, tmp_path / name)

    def installed(*words):
        command = [sys.executable, "-P", "-m", "runner", *words, "--json"]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, stdout=subprocess.PIPE)
        return json.loads(done.stdout)

    installed("list")
    assert installed("daemon", "status")["running"]
    assert "another installation" in shell.ask("daemon", "status")["not_handed_over"]
    (tmp_path / "runner/call/flow.py").touch()
    eventually(lambda: not living())


def test_it_makes_way_for_prune_unless_it_has_a_session(shell):
    def is_in_the_way():
        without_docker = os.environ | {"DOCKER_HOST": f"unix://{shell.lab.folder}/none"}
        return "Another runner is at work" in shell.lab.cli("prune", "--dry-run", "--json", env=without_docker).stdout

    shell("true", "--session", "one")
    assert is_in_the_way() and living()
    shell.ask("session", "end", "one")
    assert not is_in_the_way() and not living()


def test_none_starts_under_a_config_that_restricted_mode_has_refused(shell):
    words = ("list", "--config", str(shell.lab.config))
    assert shell.lab.cli(*words, env=os.environ | {"RUNNER_RESTRICTED": "1"}).returncode == 1 and not living()
    assert shell.lab.cli(*words).returncode == 0 and living()
