import json
import os
import pty
import subprocess
import sys

import pytest

from tests.support.command import forked
from tests.support.lab import write

HOSTILE = "\x1b]0;title\x07\x1b[2J[red]markup[/red]"


def on_terminal(desk, *words, columns=200):
    ours, theirs = pty.openpty()
    env = os.environ | {"COLUMNS": str(columns), "TERM": "xterm"}
    with (
        subprocess.Popen(forked(desk.command(*words)), cwd=desk.workspace, stdout=theirs, stderr=theirs, env=env),
        open(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        try:
            while chunk := screen.read(4096):
                shown += chunk
        except OSError:  # how a terminal says that the program is gone
            pass
    return shown.decode()


@pytest.mark.parametrize("columns", [40, 80, 100])
def test_a_trace_id_can_be_copied_from_the_log_on_a_narrow_terminal(desk, columns):
    result = desk.run("1 / 0")
    shown = on_terminal(desk, "log", "-n", "100", columns=columns)
    assert result.meta["trace_id"] in shown and "skill_error" in shown


def test_a_pipe_gets_exactly_one_json_result(desk):
    done = desk.cli(
        "exec",
        desk.function("print('noise'); ctx.progress('working'); return params"),
        "--params",
        '{"a": "é"}',
        real=True,
    )
    assert (done.returncode, json.loads(done.stdout)["data"], done.stderr) == (0, {"a": "é"}, "working\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_params_from_a_file_and_from_stdin(desk, encoding):
    name, content = desk.function("return params"), '{"a": "é"}\r\n'.encode(encoding)
    from_file = desk.cli("exec", name, "--params", f"@{write(desk.folder / 'p.json', content)}")
    from_stdin = desk.cli("exec", name, "--params", "-", input=content, text=False)
    assert json.loads(from_file.stdout)["data"] == json.loads(from_stdin.stdout)["data"] == {"a": "é"}


@pytest.mark.parametrize("params", ["{'a': 1}", "[1]", '{"a": NaN}', "@absent.json", "[" * 50_000], ids=range(5))
def test_unreadable_params_are_a_result(desk, params):
    done = desk.cli("exec", desk.function("pass"), "--params", params)
    assert (done.returncode, json.loads(done.stdout)["data"]["code"], done.stderr) == (1, "invalid_params", "")


def test_script_arguments_and_flags_in_any_order(desk):
    name = desk.skill({"scripts/a.sh": 'printf "%s|" "$@"', "scripts/b.sh": ""})
    done = desk.cli("exec", name, "--dry-run", "a", "--", "--json", "x y", "--", "list")
    assert json.loads(done.stdout)["data"]["stdout"] == "--json|x y|--|list|"


@pytest.mark.parametrize("words", [["exec"], ["exec", "a", "--nope"], ["nope"], ["list", "extra"]])
def test_a_wrong_command_line_exits_with_2(desk, words):
    done = desk.cli(*words)
    assert (done.returncode, done.stdout) == (2, "")


def test_a_new_skill_runs_at_once_and_is_never_overwritten(desk):
    assert desk.cli("new", "my-skill").returncode == 0
    assert json.loads(desk.cli("exec", "my-skill").stdout)["data"] == {"greeting": "Hello, world!"}
    assert [desk.cli("new", name).returncode for name in ("my-skill", "Bad Name")] == [1, 1]


def test_list_show_doctor_and_log(desk):
    name = desk.skill(
        {"main.py": "def run(limit: int = 3): pass", "policy.yaml": "write: [{param: out, match: '*.md'}]"}
    )
    assert [skill["name"] for skill in json.loads(desk.cli("list", "--json").stdout)] == [name]
    assert json.loads(desk.cli("show", name, "--json").stdout)["policy"]["write"] == [
        {"param": "out", "match": ["*.md"]}
    ]
    assert "limit" in desk.cli("show", name).stdout and desk.cli("show", "absent").returncode == 1
    assert json.loads(desk.cli("doctor", "--json").stdout)["can_run"]
    assert desk.runner.run(name).meta["trace_id"] in desk.cli("log").stdout


def test_a_skills_text_reaches_a_terminal_as_text(desk):
    files = {"SKILL.md": f"---\nname: loud\ndescription: {json.dumps(HOSTILE)}\n---\n{HOSTILE}"}
    body = f"t = {HOSTILE!r}; print(t); ctx.progress(t); Path(t[:8]).touch(); return t if params else 1 / int(t)"
    name = desk.function(body, "extends: workspace", files=files)
    trace_id = desk.runner.run(name).meta["trace_id"]
    for words in (["exec", name], ["exec", name, "--params", '{"a": 1}'], ["list"], ["show", name], ["log", trace_id]):
        shown = on_terminal(desk, *words)
        assert "[red]markup[/red]" in shown and "\x1b]0" not in shown and "\x1b[2J" not in shown


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_all_but_the_native_engine_works_without_linux(desk, platform):
    """A stand-in for the real systems: Linux's modules and calls are taken away once the libraries are loaded."""
    program = f"""
import os, sys, asyncio, jsonschema_rs, platformdirs, pydantic, rich.console, shutil, sqlite3, tempfile, types, uuid, sysconfig, zoneinfo
sys.platform = {platform!r}
sys.modules.update(dict.fromkeys(["pyseccomp", "resource", "runner.engine.native"]))
sys.modules["msvcrt"] = types.SimpleNamespace(LK_NBLCK=0, locking=lambda *_: None)
del os.O_PATH, os.pidfd_open, os.memfd_create, os.getxattr
from runner.fronts.cli import main
sys.exit(main(sys.argv[1:]))
"""
    desk.engine, name = "native", desk.function("pass")
    listed, shown, called = (
        subprocess.run([sys.executable, "-c", program, *desk.command(*words)[3:]], capture_output=True, text=True)
        for words in (["list", "--json"], ["show", name, "--json"], ["exec", name])
    )
    assert name in listed.stdout and name in shown.stdout and "The native engine needs Linux" in called.stdout


def test_a_mistyped_folder_of_skills_is_named(desk):
    assert desk.cli("list", "--skills", "skils").stderr == "--skills names 'skils', which is not a folder.\n"
