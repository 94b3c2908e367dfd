import os
import signal
import socket
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from runner.base.home import Home
from runner.fronts.daemon import door
from runner.fronts.daemon.register import Register
from runner.fronts.daemon.wire import daemons, receive, send
from tests.support.lab import eventually, write
from tests.support.shells import POLICY, Shell, lab_with_own_home


@pytest.fixture
def shell(tmp_path_factory):
    with lab_with_own_home(tmp_path_factory) as lab:
        yield Shell(lab, "--session", "one")


def are_gone():
    return not Register(Home.locate()).living()


def test_a_session_lasts_until_it_is_ended(shell):
    assert shell.ask("session", "list") == shell.daemons() == []
    assert shell("echo kept >/tmp/a; sleep 600 &>/dev/null &") == (0, "", "")
    assert shell("cat /tmp/a") == (0, "kept\n", "")
    [listed] = shell.ask("session", "list")
    assert (listed["name"], listed["commands"], listed["has_background"]) == ("one", 2, True)
    assert shell.skill in shell.lab.cli("session", "list").stdout
    assert "1 session" in shell.lab.cli("daemon", "status").stdout
    assert shell.ask("session", "list", "--user", "another") == []
    elsewhere = shell.ask("session", "end", "one", cwd=shell.lab.folder)["data"]
    assert elsewhere["code"] == "not_found" and str(shell.lab.workspace) in elsewhere["suggestion"]
    assert shell.ask("session", "end", "one") == {"ended": 1}
    shell.ask("daemon", "stop")
    assert "because it was told to" in shell("true")[2]
    assert shell("ls /tmp/a 2>/dev/null") == (2, "", "")


def test_a_callers_sessions_are_ended_whatever_its_roles(shell):
    for caller in (["u1", "--role", "a"], ["u1", "--role", "b"], ["u2"]):
        assert shell("true", "--user", *caller) == (0, "", "")
    assert shell.ask("session", "end", "one", "--user", "u1") == {"ended": 2}
    assert [each["user"] for each in shell.ask("session", "list")] == ["u2"]


def test_racing_commands_start_one_daemon_which_holds_nothing_of_theirs(shell):
    reading, writing = os.pipe()
    with ThreadPoolExecutor(4) as pool:
        ran = list(pool.map(lambda n: shell(f"touch /tmp/n{n}", real=True, pass_fds=[writing]), range(4)))
    os.close(writing)
    with open(reading, "rb") as extra:
        assert ran == [(0, "", "")] * 4 and extra.read() == b""
    [daemon] = shell.daemons()
    assert shell("echo /tmp/n?")[1] == "/tmp/n0 /tmp/n1 /tmp/n2 /tmp/n3\n"
    process = psutil.Process(daemon["pid"])
    assert (process.cwd(), process.terminal()) == ("/", None) and os.getsid(process.pid) != os.getsid(0)


def test_the_client_imports_next_to_nothing_and_the_daemon_nothing_of_the_workspace(shell):
    shell.lab.write("json.py", "raise SystemExit('imported from the workspace')")
    assert shell("true") == (0, "", "")
    (shell.lab.workspace / "json.py").unlink()
    said = shell("true", real=True, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})[2]
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "runner.fronts.daemon.client" in imported and not imported & {"runner.api", "json", "socket", "argparse"}
    web = "{'starlette', 'uvicorn', 'mcp'} & sys.modules.keys()"
    subprocess.run(
        [sys.executable, "-c", f"import sys, runner.fronts.cli.commands.daemon_main; assert not {web}"], check=True
    )


@pytest.mark.parametrize("how", ["killed", "stopped"])
def test_a_lost_session_says_so_once(shell, how):
    shell("touch /tmp/a")
    with shell.started("touch half; echo started; sleep 600") as running:
        assert running.stdout.readline()
        if how == "killed":
            os.kill(shell.daemons()[0]["pid"], signal.SIGKILL)
        else:
            assert shell.ask("daemon", "stop") == {"stopped": 1}
        said = b"runner: internal_error: " if how == "killed" else b"runner: cancelled: "
        assert running.wait(60) == 125 and running.stderr.read().startswith(said)
    eventually(are_gone)
    assert shell("true", "--session", "two") == (0, "", "")
    code, _, said = shell("touch ran")
    assert code == 125 and said.startswith("runner: not_found: The session one has ended") and how in said
    assert shell("ls /tmp/a 2>/dev/null") == (2, "", "") and os.listdir(shell.lab.workspace) == []


def test_killing_the_client_cancels_its_command(shell):
    with shell.started("echo started; cat >half", real=True) as client:
        assert client.stdout.readline()
    eventually(lambda: shell.daemons()[0]["commands"] == 0)
    assert shell.ask("log")[-1]["code"] == "cancelled" and os.listdir(shell.lab.workspace) == []


def test_it_leaves_once_it_has_no_session(shell):
    shell.lab.configure("spares: {idle: 0.01}")
    shell("touch /tmp/a")
    assert (
        shell("true", "--session", "two", "--config", write(shell.lab.folder / "b.yaml", shell.lab.config.read_text()))[
            0
        ]
        == 0
    )
    first, _ = shell.daemons()
    shell.ask("session", "end", "two")
    eventually(lambda: [each["pid"] for each in shell.daemons()] == [first["pid"]])
    assert shell("ls /tmp/a")[0] == 0
    os.unlink(daemons()[0])
    eventually(are_gone)


def test_switched_off_it_refuses_a_session_with_the_remedy(shell):
    assert shell("true")[0] == 0
    by_variable = shell("true", env=os.environ | {"RUNNER_SERVER": "off"})
    shell.lab.configure("approval: never\ndaemon: off")
    for (code, _, said), remedy in ((by_variable, "Unset RUNNER_SERVER"), (shell("true"), "`daemon: auto`")):
        assert code == 125 and said.startswith("runner: not_permitted: ") and remedy in said


def test_a_command_that_is_plainly_wrong_starts_none(shell):
    assert shell("true", "--session", "..")[0] == shell("true", "--policy", "/dev/stdin")[0] == 125
    assert shell("true", "--workspace", "missing")[0] == 125 and are_gone()


def test_each_client_has_its_own_folder_umask_caller_and_zone(shell):
    other = shell.lab.write("other/only-here").parent
    shell("touch /tmp/a")
    there = {"cwd": other, "env": os.environ | {"TZ": "JST-9"}}
    assert shell("ls; ls /tmp/a 2>/dev/null; date -d @0 +%H", **there) == (0, "only-here\n09\n", "")
    assert shell("ls /tmp/a", env=os.environ | {"RUNNER_CONVERSATION": "c"})[0] == 2
    assert shell("ls /tmp/a; touch private", "--workspace", "..", cwd=other, umask=0o077)[:2] == (0, "/tmp/a\n")
    assert stat.S_IMODE((shell.lab.workspace / "private").stat().st_mode) == 0o600
    assert len(shell.daemons()) == 1


def test_a_session_outlasts_its_clients_relative_paths(shell):
    shell.lab.write("own.yaml", POLICY)
    shell.skill, name = f"../skills/{shell.skill}", shell.skill
    assert shell("touch /tmp/a", "--policy", "own.yaml")[0] == 0
    refused = shell.lab.cli("shell", name, "--session", "one", "--policy", "offline", "-c", "", cwd=shell.lab.skills)
    assert refused.returncode == 125  # which has each session of that name decided on again
    assert shell("ls /tmp/a", "--policy", "own.yaml") == (0, "/tmp/a\n", "")


def test_a_client_never_gets_anothers_secret(shell):
    shell.lab.configure(f"secrets: {{KEY: {{env: A_KEY, expose: true, skills: [{shell.lab.skills}]}}}}")
    write(shell.lab.skills / shell.skill / "policy.yaml", f"{POLICY}secrets: [KEY]")

    def length_seen(**variables):
        return shell("echo ${#KEY}; echo >>/tmp/n; wc -l </tmp/n", env=os.environ | variables)

    assert length_seen(A_KEY="x" * 20) == (0, "20\n1\n", "")
    code, printed, said = length_seen(A_KEY="y" * 30)
    assert (code, printed) == (0, "30\n1\n") and said.startswith("runner: note: This is a new session.")
    assert length_seen()[:2] == (125, "")
    assert length_seen(A_KEY="x" * 20, UNRELATED="1") == (0, "20\n2\n", "")


def test_restricted_mode_holds_in_the_daemon(shell):
    shell.lab.configure("restricted: true")
    assert shell("true")[0] == 0
    for words in (("--workspace", ".."), ("--user", "boss"), ("--policy", "agent"), ("--write", "..")):
        code, _, said = shell("true", *words)
        assert code == 125 and "restricted mode" in said


def test_it_answers_only_its_own_user(monkeypatch):
    def answer():
        ours, its = socket.socketpair()
        with ours:
            send(ours, ("status",))
            door.Door(print, threading.Event(), lambda: {"all": "fine"})._attend(its)
            return receive(ours)["all"]

    assert answer() == "fine"
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises((EOFError, ConnectionError)):
        answer()


def test_where_threads_share_a_folder_it_serves_only_that_one(monkeypatch, tmp_path):
    monkeypatch.setattr(door, "take_own_folder", lambda: False)
    with door._standing_in(os.getcwd(), 0o22, 0o22):
        pass
    for folder, umask in ((tmp_path, 0o22), (os.getcwd(), 0o77)):
        with pytest.raises(door.Declined), door._standing_in(folder, umask, 0o22):
            pass
