import json
import os
import signal
import stat
import subprocess
import sys
import tempfile

import pytest

from runner.base.home import Home
from runner.fronts.daemon.client import address
from tests.support.lab import Lab, eventually, write
from tests.support.serving import by_command, configure

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="`runner exec` uses a server only on Linux")
VARYING = ("trace_id", "duration_ms", "cpu_ms", "peak_memory_bytes", "start", "traceparent")
SETTINGS = {"secrets": {"KEY": {"env": "A_KEY", "expose": True}}, "breaker": {"failures": 1}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its home has a short path, as a socket needs."""
    with (
        tempfile.TemporaryDirectory() as home,
        pytest.MonkeyPatch.context() as patch,
        Lab(tmp_path_factory.mktemp("exec"), "auto") as lab,
    ):
        patch.setenv("RUNNER_HOME", home)
        configure(lab, **SETTINGS)
        with by_command(lab, "--port", 0) as running:
            yield running


def run(server, *words, environment=None, **options):
    """Whether the server answered, and what came of it."""
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"} | (environment or {})
    done = server.lab.cli("exec", *words, env=environment, real=True, **options)
    result = json.loads(done.stdout or "{}")
    result["meta"] = {key: value for key, value in result.get("meta", {}).items() if key not in VARYING}
    said = [line for line in done.stderr.splitlines() if not line.startswith("import time:")]
    return "runner.fronts.cli.arguments" not in done.stderr, (done.returncode, result, said)


def same(server, *words, environment=None, **options):
    served, outcome = run(server, *words, environment=environment, **options)
    alone = run(server, *words, environment={"RUNNER_SERVER": "off", **(environment or {})}, **options)
    assert served and alone == (False, outcome)
    return outcome


def test_parameters_caller_and_progress_are_the_same(server):
    name = server.lab.function("ctx.progress('half \\x1b[0m'); return [params, ctx.caller.user, ctx.caller.roles]")
    server.lab.write("given.json", '{"a": 2}'.encode("utf-16"))
    code, result, said = same(
        server, name, "--params", "-", "--role", "r", input='{"a": 1}', environment={"RUNNER_USER": "u"}
    )
    assert (code, result["data"]) == (0, [{"a": 1}, "u", ["r"]]) and said[0].startswith("half")
    assert same(server, name, "--params", "@given.json")[1]["data"][0] == {"a": 2}
    assert same(server, name, "--params", "-", input="@given.json")[1]["data"]["code"] == "invalid_params"


def test_the_clients_time_zone_and_programs_hold(server):
    greet = write(server.lab.folder / ".cargo/bin/greet", "#!/bin/sh\ndate -d @0 +%H")
    greet.chmod(0o755)
    name = server.lab.skill({"scripts/a.sh": "greet", "skill.yaml": "needs: {programs: [greet]}"})
    served, (_, result, _) = run(
        server, name, environment={"TZ": "JST-9", "PATH": f"{greet.parent}:{os.environ['PATH']}"}
    )
    assert served and result["data"]["stdout"] == "09\n"


def test_paths_start_in_the_clients_folder_and_its_umask_holds(server):
    name = server.lab.skill({"scripts/put.py": "import os, sys; open(sys.argv[1], 'w').write(os.urandom(4).hex())"})
    folder = server.lab.write("below/own.yaml", "write: [a.txt]").parent
    words = (f"../../skills/{name}", "--policy", "own.yaml")
    assert same(server, *words, "--dry-run", "--", "a.txt", cwd=folder)[1]["files"][0]["path"] == "a.txt"
    modes = []
    for environment in ({}, {"RUNNER_SERVER": "off"}):
        run(server, *words, "--", "a.txt", cwd=folder, umask=0o077, environment=environment)
        modes.append(stat.S_IMODE((folder / "a.txt").stat().st_mode))
        (folder / "a.txt").unlink()
    assert modes[0] == modes[1]


def test_the_server_remembers_neither_failures_nor_the_last_good_version(server):
    name = server.lab.function("1 / 0")
    run(server, name)
    assert same(server, name)[1]["data"]["code"] == "skill_error"
    assert server.call(name).json()["data"]["code"] == "skill_error"
    (server.lab.skills / name / "policy.yaml").write_text("wrong: 1")
    assert same(server, name)[1]["data"]["code"] == "invalid_skill"


@pytest.mark.parametrize(
    ("words", "environment"),
    [
        ((), {"RUNNER_RESTRICTED": "1"}),
        ((), {"A_KEY": "another"}),
        ((), {"https_proxy": "http://proxy.test:1"}),
        ((), {"SKILL_PATH": "elsewhere"}),
        (("--config", os.devnull), {}),
        (("--params", "@missing.json"), {}),
        (("--wrong",), {}),
    ],
)
def test_it_runs_by_itself_where_the_result_could_differ(server, words, environment):
    served, (_, result, said) = run(server, "none", *words, environment=environment)
    assert not served and (result.get("status") == "error" or "--wrong" in said[-1])


def test_the_client_imports_next_to_nothing(server):
    def imported(*command):
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        )
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    extra = imported(*server.lab.command("exec", "none")) - imported(sys.executable, "-c", "import runpy")
    assert extra - {"_socket", *sys.builtin_module_names} == {
        "runner",
        "runner.fronts",
        "runner.fronts.cli",
        "runner.fronts.daemon",
        "runner.fronts.daemon.client",
        "runner.fronts.streams",
    }


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_or_a_hang_up_cancels(server, number):
    name = server.lab.function("ctx.progress('started'); time.sleep(60)")
    command = server.lab.command("exec", name)
    with subprocess.Popen(command, cwd=server.lab.workspace, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as client:
        assert client.stderr.readline() == b"started\n"
        client.send_signal(number)
        assert number == signal.SIGKILL or json.load(client.stdout)["data"]["code"] == "cancelled"
    assert eventually(lambda: server.records(name))[0]["code"] == "cancelled"


def test_a_call_is_not_run_again_when_the_server_dies(desk, monkeypatch):
    name = desk.function("ctx.progress('started'); time.sleep(60)")
    with tempfile.TemporaryDirectory() as home:
        monkeypatch.setenv("RUNNER_HOME", home)
        with by_command(desk, TMPDIR=str(desk.folder)) as server:
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            with subprocess.Popen(desk.command("exec", name), cwd=desk.workspace, **pipes) as client:
                assert client.stderr.readline() == b"started\n"
                server.process.kill()
                assert "went away" in json.load(client.stdout)["data"]["error"]
        assert os.path.exists(address()) and desk.cli("exec", desk.function("pass")).returncode == 0


@pytest.mark.parametrize("variable", ["RUNNER_HOME", "XDG_STATE_HOME", "HOME"])
def test_the_client_looks_in_the_runners_home(monkeypatch, tmp_path, variable):
    for name in ("RUNNER_HOME", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, str(tmp_path))
    assert address() == str(Home.locate().state / "server" / "exec.sock")
