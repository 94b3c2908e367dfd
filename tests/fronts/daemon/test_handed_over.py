"""A command gives the same through `runner serve` and through a daemon as by itself."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import pytest

from runner.base.home import Home
from runner.engine.native.delegation import find_parents
from runner.fronts.daemon.control import stop_all
from runner.fronts.daemon.wire import address
from tests.support.actions import APPEND, with_action
from tests.support.command import forked
from tests.support.lab import Lab, eventually, write
from tests.support.serving import by_command, configure

VARYING = ("trace_id", "duration_ms", "cpu_ms", "peak_memory_bytes", "start", "traceparent")
SETTINGS = {
    "secrets": {"KEY": {"env": "A_KEY", "expose": True}},
    "breaker": {"failures": 1},
    "admission": {"calls": 1, "queue": 1},
}
ALONE = {"RUNNER_SERVER": "off"}


@pytest.fixture(scope="module", params=["serve", "daemon"])
def lab(request, tmp_path_factory):
    """Its home has a short path, as a server's socket needs."""
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        lab = stack.enter_context(Lab(tmp_path_factory.mktemp("exec"), "auto"))
        patch.setenv("RUNNER_HOME", home)
        configure(lab, **SETTINGS)
        if request.param == "serve":
            lab.server = stack.enter_context(by_command(lab, "--port", 0))
        else:
            patch.delenv("CI")
            stack.callback(stop_all, Home.locate())
            lab.server = None
            lab.cli("list")
        eventually(lambda: not status(lab)["not_handed_over"])
        yield lab


def status(lab, **options):
    return json.loads(lab.cli("daemon", "status", "--json", **options).stdout)


def its_status(lab):
    return status(lab)["server"] if lab.server else status(lab)["daemons"][0]


def through(lab, *words, environment=None, **options):
    """Whether it was handed over, its exit code, its stdout and its stderr."""
    environment = os.environ | {"RUNNER_LOG": "debug"} | (environment or {})
    done = lab.cli(
        *words, env=environment, **({"stdin": subprocess.DEVNULL} if "input" not in options else {}), **options
    )
    said = [line for line in done.stderr.splitlines() if not line.startswith(("runner.call: ", "runner.daemon: "))]
    return "runner.daemon: handed over" in done.stderr, done.returncode, done.stdout, said


def run(lab, *words, **options):
    served, exit_code, printed, said = through(lab, "exec", *words, **options)
    result = json.loads(printed or "{}")
    result["meta"] = {key: value for key, value in result.get("meta", {}).items() if key not in VARYING}
    return served, (exit_code, result, said)


def same(lab, *words, environment=None, **options):
    served, outcome = run(lab, *words, environment=environment, **options)
    alone = run(lab, *words, environment=ALONE | (environment or {}), **options)
    assert served and alone == (False, outcome)
    return outcome


def at_a_terminal(lab, *words, typed=b"", environment=None):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "70"} | (environment or {})
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(forked(lab.command(*words)), cwd=lab.workspace, env=variables, **streams) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as screen:
            while piece := screen.read(4096):
                shown += piece
    return process.returncode, re.sub(rb"\d+ ms|[0-9a-f]{8,}", b"", shown)


def test_parameters_caller_and_progress_are_the_same(lab):
    name = lab.function("ctx.progress('half \\x1b[0m'); return [params, ctx.caller.user, ctx.caller.roles]")
    lab.write("given.json", '{"a": 2}'.encode("utf-16"))
    code, result, said = same(
        lab, name, "--params", "-", "--role", "r", input='{"a": 1}', environment={"RUNNER_USER": "u"}
    )
    assert (code, result["data"]) == (0, [{"a": 1}, "u", ["r"]]) and said[0].startswith("half")
    assert same(lab, name, "--params", "@given.json")[1]["data"][0] == {"a": 2}
    assert same(lab, name, "--params", "-", input="@given.json")[1]["data"]["code"] == "invalid_params"


def in_bash(lab, line, *words, environment):
    """`line` has the command as "$@". A real process, since Python sets up its streams when it starts."""
    command = ["bash", "-c", line, "bash", *lab.command(*words)]
    variables = os.environ | environment
    done = subprocess.run(command, cwd=lab.workspace, env=variables, capture_output=True, text=True, timeout=300)
    return done.returncode, done.stdout, done.stderr


def test_full_and_closed_streams_are_met_in_the_same_way(lab):
    name = lab.function("ctx.progress('half'); return 7")
    for environment in ({},) if lab.server else ({}, ALONE):
        run_in = partial(in_bash, lab, environment=environment)
        code, _, said = run_in('"$@" >/dev/full', "exec", name)
        assert code == 1 and said.splitlines()[-1].startswith("runner: disk_limit: ")
        for redirection in ("2>/dev/full", "2>&-"):
            code, printed, _ = run_in(f'"$@" {redirection}', "exec", name, "--verbose")
            assert (code, json.loads(printed)["data"]) == (0, 7)
        assert run_in('"$@" >&-', "list") == (0, "", "")


def test_a_current_folder_that_was_deleted_is_named(lab):
    run_in = partial(in_bash, lab, 'mkdir gone; cd gone; rmdir ../gone; "$@"', environment={})
    code, printed, _ = run_in("exec", "any")
    assert (code, json.loads(printed)["data"]["error"]) == (1, "The current folder has been deleted.")
    code, _, said = run_in("shell", "any", "-c", "true")
    assert code == 125 and said.startswith("runner: not_found: The current folder")


def test_the_clients_time_zone_and_programs_hold(lab):
    greet = write(lab.folder / ".cargo/bin/greet", "#!/bin/sh\ndate -d @0 +%H")
    greet.chmod(0o755)
    name = lab.skill({"scripts/a.sh": "greet", "skill.yaml": "needs: {programs: [greet]}"})
    served, (_, result, _) = run(lab, name, environment={"TZ": "JST-9", "PATH": f"{greet.parent}:{os.environ['PATH']}"})
    assert served and result["data"]["stdout"] == "09\n"


def test_paths_start_in_the_clients_folder_and_its_umask_holds(lab):
    name = lab.skill({"scripts/put.py": "import os, sys; open(sys.argv[1], 'w').write(os.urandom(4).hex())"})
    folder = lab.write("below/own.yaml", "write: [a.txt]").parent
    words = (f"../../skills/{name}", "--policy", "own.yaml")
    assert same(lab, *words, "--dry-run", "--", "a.txt", cwd=folder)[1]["files"][0]["path"] == "a.txt"
    modes = []
    for environment in ({}, {"RUNNER_SERVER": "off"}):
        run(lab, *words, "--", "a.txt", cwd=folder, umask=0o077, environment=environment)
        modes.append(stat.S_IMODE((folder / "a.txt").stat().st_mode))
        (folder / "a.txt").unlink()
    assert modes[0] == modes[1]


def test_the_server_remembers_neither_failures_nor_the_last_good_version(lab):
    name = lab.function("1 / 0")
    run(lab, name)
    assert same(lab, name)[1]["data"]["code"] == "skill_error"
    assert not lab.server or lab.server.call(name).json()["data"]["code"] == "skill_error"
    (lab.skills / name / "policy.yaml").write_text("wrong: 1")
    assert same(lab, name)[1]["data"]["code"] == "invalid_skill"


def test_no_command_waits_for_another(lab):
    name = lab.function("ctx.progress('started'); time.sleep(60)")
    with subprocess.Popen(forked(lab.command("exec", name)), cwd=lab.workspace, stderr=subprocess.PIPE) as first:
        assert first.stderr.readline() == b"started\n" and its_status(lab)["commands"] == 1
        assert same(lab, lab.function("return 1"))[1]["data"] == 1
        first.terminate()


def test_shell_list_and_search_are_the_same(lab):
    name = lab.skill({"policy.yaml": "shell: true"})
    lab.skill({"policy.yaml": "wrong: 1"})
    for words in (
        ("shell", name, "-c", "cat; echo 2 >&2; exit 3"),
        ("shell", "none", "--", "true"),
        ("list",),
        ("list", "--json"),
        ("search", "test", "-n", "2"),
        ("search", "--json", "test"),
        ("search", "test", "-n", "-1"),
        ("list", "--json", "--workspace", "missing"),
    ):
        served, *outcome = through(lab, *words, input="1\n")
        assert served and through(lab, *words, input="1\n", environment=ALONE) == (False, *outcome), words
    assert through(lab, "shell", name, "-c", "cat; echo 2 >&2; exit 3", input="1\n") == (True, 3, "1\n", ["2"])


def test_a_terminal_shows_the_same_and_is_asked_the_same(lab):
    name, before = with_action(lab, APPEND, "write: [log]", effect="destructive"), its_status(lab)["served"]
    log = lab.workspace / "log"
    for words, typed, exit_code in ((("exec", name), b"n\n", 1), (("exec", name), b"y\n", 0), (("list",), b"", 0)):
        shown = []
        for environment in ({}, ALONE):
            shown.append(at_a_terminal(lab, *words, typed=typed, environment=environment))
            assert log.exists() == (typed == b"y\n")
            log.unlink(missing_ok=True)
        assert shown[0] == shown[1] and shown[0][0] == exit_code and b"\x1b[1m" in shown[0][1]
    assert its_status(lab)["served"] == before + 3


def test_each_client_hears_of_its_own_steps_alone(lab):
    name = lab.function("time.sleep(0.2)")
    with ThreadPoolExecutor() as pool:
        *verbose, quiet = pool.map(lambda words: lab.cli("exec", name, *words), (["--verbose"], ["--verbose"], []))
    for done in verbose:
        steps = re.findall(r"runner.call: (\w+) (\w+) [\d.]+ ms", done.stderr)
        assert {trace for trace, _ in steps} == {json.loads(done.stdout)["meta"]["trace_id"]}
        assert {"decide", "run", "report"} <= {step for _, step in steps}
    assert quiet.stderr == ""


def fewer_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (900, 900))


@pytest.mark.parametrize(
    ("words", "environment", "setting", "why"),
    [
        ((), {"RUNNER_RESTRICTED": "1"}, None, "another RUNNER_RESTRICTED"),
        ((), {"A_KEY": "its value"}, None, "another A_KEY"),
        ((), {"https_proxy": "http://proxy.test:1"}, None, "another https_proxy"),
        ((), {"SKILL_PATH": "elsewhere"}, None, "another SKILL_PATH"),
        ((), {}, partial(os.nice, 1), "another priority"),
        ((), {}, fewer_descriptors, "ulimit"),
        (("--config", os.devnull), {}, None, "another --config"),
        (("--policy", "/dev/stdin"), {}, None, "/dev"),
        (("--skills", "missing"), {}, None, "no folder"),
        (("--wrong",), {}, None, "is wrong"),
    ],
)
def test_it_runs_by_itself_where_the_result_could_differ(lab, words, environment, setting, why):
    served, (_, result, said) = run(
        lab, "none", *words, environment=environment, preexec_fn=setting, real=bool(setting)
    )
    assert not served and (result.get("status") == "error" or "--wrong" in said[-1])
    last = its_status(lab)["refusals"][-1]
    assert last["command"] == "exec" and why in last["why"] and "its value" not in json.dumps(status(lab))


def test_a_file_that_cannot_be_read_is_the_clients_to_report(lab):
    served, (_, result, _) = run(lab, lab.function("pass"), "--params", "@missing.json")
    assert not served and "missing.json cannot be read" in result["data"]["error"]


def test_a_confined_command_does_not_get_out_by_it(lab):
    done = subprocess.run(["setpriv", "--no-new-privs", *lab.command("list", "--verbose")], capture_output=True)
    assert b"not handed over: the command has another sandbox" in done.stderr


@pytest.mark.parametrize("controller", ["memory", "pids"])
def test_nor_does_one_get_out_of_its_cgroups_limit(lab, controller):
    if not (parents := find_parents(os.getpid())):
        pytest.skip("needs a writable cgroup")
    (own := getattr(parents, controller) / f"client-{os.getpid()}").mkdir()
    inside = {"preexec_fn": lambda: (own / "cgroup.procs").write_text("0"), "real": True}
    try:
        assert not status(lab, **inside)["not_handed_over"]
        name = "memory.limit_in_bytes" if (controller, parents.version) == ("memory", 1) else f"{controller}.max"
        (own / name).write_text("1G" if controller == "memory" else "100")
        assert "cgroup has other limits" in status(lab, **inside)["not_handed_over"]
    finally:
        own.rmdir()


def test_records_that_were_deleted_start_anew(lab):
    name = lab.function("pass")
    assert run(lab, name)[0]
    for file in (Home.locate().state / "records").iterdir():
        file.unlink()
    assert run(lab, name)[0] and len(json.loads(lab.cli("log", "--json").stdout)) == 1


def test_the_client_imports_next_to_nothing(lab):
    def imported(*command):
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        )
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    extra = imported(*lab.command("exec", "none")) - imported(sys.executable, "-c", "import runpy")
    assert extra - {"_socket", *sys.builtin_module_names} == {
        "runner",
        "runner.base",
        "runner.base.early_home",
        "runner.fronts",
        "runner.fronts.cli",
        "runner.fronts.daemon",
        "runner.fronts.daemon.client",
        "runner.fronts.daemon.wire",
        "runner.fronts.streams",
    }


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_or_a_hang_up_cancels(lab, number):
    name = lab.function("ctx.progress('started'); time.sleep(60)")
    command = lab.command("exec", name)
    with subprocess.Popen(command, cwd=lab.workspace, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as client:
        assert client.stderr.readline() == b"started\n"
        client.send_signal(number)
        assert number == signal.SIGKILL or json.load(client.stdout)["data"]["code"] == "cancelled"
    [record] = eventually(lambda: json.loads(lab.cli("log", "--json", "--skill", name).stdout))
    assert record["code"] == "cancelled"


def test_a_call_is_not_run_again_when_the_server_dies(desk, monkeypatch):
    name = desk.function("ctx.progress('started'); time.sleep(60)")
    with tempfile.TemporaryDirectory() as home:
        monkeypatch.setenv("RUNNER_HOME", home)
        monkeypatch.setenv("TMPDIR", str(desk.folder))  # for what the server leaves, and its client needs the same
        with by_command(desk) as server:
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


def test_a_server_finds_them_for_commands_and_not_for_its_callers(lab, tmp_path):
    """The skills of each client's own agents."""
    for name in ("one", "two"):
        write(tmp_path / name / "skills/mine/SKILL.md", "---\nname: mine\ndescription: Brews tea.\n---\n")
        write(tmp_path / name / "skills/mine/main.py", f"def run(): return {name!r}")
    write(lab.workspace / ".codex/skills/ours/SKILL.md", "---\nname: ours\ndescription: Brews tea.\n---\n")
    for name, variable in (("one", "CLAUDE_CONFIG_DIR"), ("two", "CODEX_HOME")):
        variables = {variable: os.path.relpath(tmp_path / name, lab.workspace)}
        assert same(lab, "mine", environment=variables)[1]["data"] == name
        served, _, found, _ = through(lab, "search", "brew", "--json", environment=variables)
        assert served and {each["name"] for each in json.loads(found)} == {"mine", "ours"}
    assert same(lab, "mine")[1]["data"]["code"] == "unknown_skill"
    if lab.server:
        assert "Brews" not in lab.server.get("/v1/skills").text and lab.server.call("ours").status_code == 404
    shutil.rmtree(lab.workspace / ".codex")
