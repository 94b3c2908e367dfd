"""What a failed call tells its caller to do."""

import json

import pytest
import yaml

from runner.base.words import yaml_line
from tests.support.git import be_a_person, repository
from tests.support.lab import code, ok
from tests.support.programs import required

PARSER = "import argparse\np = argparse.ArgumentParser()\np.add_argument('file', type=argparse.FileType())\np.add_argument('-n', type=int)\np.parse_args()"


def failure_of(desk, path, text, *args):
    desk.write("a.csv")
    result = desk.runner.run(desk.skill({path: text}), {"args": list(args)})
    assert code(result) == "skill_error"
    return result.data


def test_the_cause_is_quoted_and_not_the_last_line(desk):
    required("node")
    assert "code 1: RangeError: row 7" in failure_of(desk, "scripts/a.js", "throw new RangeError('row 7')")["error"]


def test_wrong_arguments_are_the_callers_to_fix(desk):
    data = failure_of(desk, "scripts/a.py", PARSER, "-n", "x", "a.csv")
    assert (data["fix_by"], data["exit_code"]) == ("caller", 2) and "invalid int value" in data["error"]
    assert data["suggestion"].endswith("usage: a.py [-h] [-n N] file")
    assert "--read a.csv" in failure_of(desk, "scripts/a.py", PARSER, "a.csv")["suggestion"]
    assert failure_of(desk, "scripts/a.py", "exit(2)")["fix_by"] == "author"


@pytest.mark.parametrize(
    ("path", "text", "advice"),
    [
        ("scripts/a.py", "import yaml\nprint()", "--with pyyaml"),
        ("scripts/a.sh", "python3 -m yaml", "--with pyyaml"),
        ("scripts/a.sh", "python3 -S -m pkg_resources", "--with 'setuptools<81'"),
        ("scripts/a.sh", "python3 -S -m pip install six", "leave pip out"),
        ("scripts/a.sh", "absent-tool", "needs: {programs"),
        ("scripts/a.sh", "echo 'Error: no reader'; echo 'Run: pip install oddity'; exit 1", "lacks a package"),
        ("main.py", "def run(args): import yaml", "--with pyyaml"),
        ("main.py", "def run(args): from json import absent", "lacks a package"),
    ],
)
def test_what_is_missing_is_not_masked_by_an_ungranted_file(desk, path, text, advice):
    suggestion = failure_of(desk, path, text, "a.csv")["suggestion"]
    assert advice in suggestion and "--read" not in suggestion


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.py", "import oddity\nprint()"), ("a.js", "require('oddity')"), ("a.mjs", "import '@oddity/oddity'")],
)
def test_no_package_is_named_after_an_import(desk, path, text):
    required("node")
    data = failure_of(desk, f"scripts/{path}", text)
    assert "oddity, which is not installed" in data["error"] and "oddity" not in data["suggestion"]


@pytest.mark.parametrize(
    ("entry", "loads"),
    [
        *((name, True) for name in ("localhost", "LocalHost.:8000", "app.localhost:3000", "*.app.localhost")),
        *(
            (name, False)
            for name in ("127.0.0.1", "127.0.0.2:80", "::1", "[::1]:80", "*.localhost", "http://localhost")
        ),
    ],
)
def test_loopback_under_domains_names_the_remedy_at_load(desk, entry, loads):
    name = desk.function("return 1", json.dumps({"domains": [entry]}))
    said = desk.runner.describe(name)["warnings"][0] if loads else desk.runner.run(name).data["error"]
    assert "hosts: {app.example.test: 127.0.0.1}" in said


def test_a_policy_with_localhost_still_runs_and_a_failed_connection_has_the_remedy(desk):
    body = "server = socket.create_server(('localhost', 8000)) if params else None\nsocket.create_connection(('localhost', 8000))"
    call = desk.callable(body, "domains: ['localhost:8000']")
    assert ok(served := call({"serve": True})) is None and "hosts: {app.example.test" in served.summary
    assert "hosts: {app.example.test" in desk.cli("policy", "explain", call.args[0]).stdout
    assert "hosts: {app.example.test: 127.0.0.1}" in call({}).data["suggestion"]
    assert desk.runner.describe(desk.function("pass", "domains: [localhost.example.test]"))["warnings"] == []


@pytest.mark.parametrize(
    ("script", "policy", "line"),
    [
        ("cat a.csv", "", "`read: [a.csv]`"),
        ("cat .env", "extends: workspace", "`unprotect: [.env]`"),
        ("echo > 'b, c'", "read: [a.csv]", '`write: ["b, c"]`'),
        ("mkdir .vscode; echo > .vscode/tasks.json", "extends: workspace", "`unprotect: [.vscode/]`"),
        ("seq 9000", "limits: {output: 10KB}", "`limits: {output: 40KB}`"),
        ("getent hosts a.example.test", "domains: [b.example.test]", "`domains: [a.example.test]`"),
        ('echo > "${0%/*}/../cache"', "", "`state: [cache]`"),
        ("echo > /usr/a", "", None),
        ("cat absent.csv .env.absent", "", None),
        ("echo > .git/config", "extends: workspace", None),
    ],
)
def test_a_refusal_gives_the_line_that_would_allow_it(desk, script, policy, line):
    desk.write("a.csv"), desk.write(".env"), desk.write(".git/config")
    suggestion = desk.runner.run(desk.skill({"scripts/a.sh": script, "policy.yaml": policy})).data["suggestion"]
    assert line in suggestion if line else "`" not in suggestion


@pytest.mark.parametrize(
    ("script", "policy", "line"),
    [
        ("cat a.csv | wc -l", "", "`read: [a.csv]`"),
        ("cd data; pwd", "", "`read: [data/]`"),
        ("test -f a.csv || echo 'File not found: a.csv'", "", "`read: [a.csv]`"),
        ("source .env; echo $KEY", "extends: workspace", "`unprotect: [.env]`"),
        ("echo '[WARNING] Could not fetch resource a.csv: replacing it' >&2", "", "`read: [a.csv]`"),
        ("cat away.csv | wc -l", "extends: workspace", "away.csv leads out"),
        ("cat absent.csv | wc -l; echo a.csv .env", "", None),
        ("echo 'a.csv: row not found' >&2", "extends: workspace", None),
    ],
)
def test_a_script_that_goes_on_without_an_unseen_file_is_told_of(desk, script, policy, line):
    desk.write("a.csv"), desk.write(".env"), desk.write("data/b.csv")
    (desk.workspace / "away.csv").symlink_to("../elsewhere.csv")
    result = desk.runner.run(desk.skill({"scripts/a.sh": script, "policy.yaml": policy}))
    assert ok(result) and (line in result.summary if line else result.summary.endswith("ran a."))


def test_an_argument_outside_the_workspace_gets_one_answer_whether_or_not_it_exists(desk):
    (desk.workspace.parent / "there.csv").touch()
    for name in ("../there.csv", "../absent.csv", f"{desk.workspace.parent}/there.csv"):
        assert f"{name} lies outside" in failure_of(desk, "scripts/a.sh", 'cat "$1"', name)["suggestion"]
    for name in ("absent.csv", "/usr/share/absent.csv"):
        assert "outside" not in failure_of(desk, "scripts/a.sh", 'cat "$1"', name)["suggestion"]


@pytest.mark.parametrize("name", ["a.txt", "no", "1.5", ".5", ".inf", "a], read: [/", "é #x", "a\nb", "2020-01-01"])
def test_a_name_in_such_a_line_stays_a_name(name):
    assert yaml.safe_load(yaml_line("write", [name]).strip("`")) == {"write": [name]}


def test_git_is_not_left_to_blame_a_sparse_checkout(desk, tmp_path, monkeypatch):
    be_a_person(tmp_path, monkeypatch)
    repository(desk.workspace, {"app/.env": "", "app/a.txt": "", "b.txt": ""})

    def run(script, policy="extends: workspace"):
        return desk.runner.run(desk.skill({"scripts/a.sh": script, "policy.yaml": policy}))

    assert "`unprotect: [app/.env]`" in run("git mv app site").data["suggestion"]
    assert "`write: [b.txt]`" in run("git add b.txt", "{git: write, write: [app/]}").data["suggestion"]
    assert (
        "modified b.txt, .git/" in run("echo 1 > b.txt; git commit -am Two", "{extends: workspace, git: write}").summary
    )


def test_hard_links_that_an_edit_parts_are_told_of(desk):
    (desk.workspace / "twin").hardlink_to(desk.write("a.txt", "old"))
    call = desk.callable("open('a.txt', 'a').write('new')", "extends: workspace")
    assert "Other hard links to a.txt keep the old content" in call().summary
    assert "hard links" not in call().summary
