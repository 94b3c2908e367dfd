import json
import os
import pty

import pytest
import yaml

from tests.support.command import RUNNER, run_command
from tests.support.lab import code, ok, tree
from tests.support.programs import commit_all

COPY = """
    import argparse, pathlib
    def save(text, where):
        pathlib.Path(where).write_text(text)
    parser = argparse.ArgumentParser(description="Copies a text.")
    parser.add_argument("source")
    parser.add_argument("--to", default="copy.txt")
    args = parser.parse_args()
    save(open(args.source).read(), args.to)
"""


RUNS = {"a.py": "/usr/bin/env python3", "a.sh": "/bin/sh", "a.js": "/usr/bin/env node"}


def tool(arguments, body=""):
    start = "import argparse, os, sys\nfrom pathlib import Path\np = argparse.ArgumentParser()"
    return f"{start}\np.add_argument({arguments})\na = p.parse_args()\n{body}\n"


def grants(draft):
    policy = yaml.safe_load(draft.files["policy.yaml"])
    return [
        [r for r in policy.get(key, []) if isinstance(r, str) or "args" not in r.values()] for key in ("read", "write")
    ]


@pytest.mark.parametrize(
    ("arguments", "body", "read", "write"),
    [
        ("'x', type=argparse.FileType('r')", "", [{"param": "x"}], []),
        ("'x', type=argparse.FileType('wb')", "", [], [{"param": "x"}]),
        ("'x', type=Path", "list(a.x.rglob('*'))", [{"param": "x", "kind": "folder"}], []),
        ("'--in', dest='x'", "open(a.x)", [{"param": "in"}], []),
        ("'x'", "open(os.path.join(a.x, 'a'), 'w')", [], [{"inside": "x"}]),
        ("'x'", "open(os.path.join(a.x, 'a'), 'a')", [], [{"param": "x", "kind": "folder"}]),
        ("'x'", "shutil.rmtree(a.x); os.makedirs(a.x)", [], [{"param": "x", "kind": "folder"}]),
        ("'x'", "os.listdir(a.x); open(a.x + '/a', 'w')", [{"param": "x", "kind": "folder"}], [{"inside": "x"}]),
        ("'x'", "pypdf.PdfReader(a.x)", [{"param": "x"}], []),
        ("'x'", "load_workbook(filename=a.x)", [{"param": "x"}], []),
        ("'x'", "ET.parse(a.x)", [{"param": "x"}], []),
        ("'x'", "spacy.load(a.x); json.loads(a.x); dateutil.parse(a.x)", [], []),
        ("'input_json'", "library(a.input_json)", [{"param": "input_json"}], []),
        ("'--json'", "library(a.json)", [], []),
        ("'x'", "open(f'{a.x}.txt', 'w')", [], [{"inside": "writes_in"}]),
        ("'x'", "Path(a.x).parent.mkdir(); open(a.x, mode='a')", [], [{"param": "x"}]),
        ("'--out-dir'", "library(a.out_dir)", [], [{"inside": "out_dir"}]),
        ("'--output-format'", "print(a.output_format)", [], []),
        ("'x', help='A file or a URL'", "open(a.x)", [], []),
        ("'--x', default='settings.json'", "open(a.x)", [{"param": "x"}, "settings.json"], []),
        ("'--x', default='/etc/x.conf'", "open(a.x, 'w'); open('.env')", [], [{"param": "x"}]),
        ("'x', type=int", "open('log.txt', 'w'); open(Path(__file__).parent / 'own.txt')", [], ["log.txt"]),
        ("'x'", "open(a.x); Path(a.x).with_suffix('.out').touch()", [{"param": "x"}], [{"beside": "x"}]),
        ("'x'", "def full(p): return Path(p).resolve()\nopen(full(a.x)); open(full('o.txt'), 'w')", [{"param": "x"}], ["o.txt"]),
    ],
)  # fmt: skip
def test_the_policy_follows_what_the_script_does_with_a_path(adopt, arguments, body, read, write):
    assert grants(adopt({"scripts/tool.py": tool(arguments, body)})[1]) == [read, write]


def test_a_script_that_writes_nothing_gets_no_write(adopt):
    skill, _ = adopt({"scripts/tool.py": tool("'x'", "open(a.x)")})
    assert (skill.policy.write, skill.actions["tool"].effect) == ((), "read")


def test_one_name_never_gets_another_actions_grant(adopt):
    bodies = {"say": "print(a.x)", "look": "open(a.x)", "put": "open(a.x, 'w')"}
    _, draft = adopt({f"scripts/{name}.py": tool("'x'", body) for name, body in bodies.items()})
    assert draft.typed == {"look": ["x_file"], "put": ["x_out"], "say": ["x"]}
    assert grants(draft) == [[{"param": "x_file"}], [{"param": "x_out"}]]


@pytest.mark.parametrize(
    ("params", "written"),
    [
        ({"source": "-a.txt"}, "copy.txt"),
        ({"source": "-a.txt", "to": "--b.txt"}, "--b.txt"),
        ({"args": ["./-a.txt"]}, "copy.txt"),
        ({"args": ["./-a.txt", "--to", "b.txt"]}, "b.txt"),
    ],
)
def test_an_adopted_script_runs_typed_and_with_args(desk, adopt, params, written):
    desk.write("-a.txt", "text")
    ok(desk.runner.run(adopt({"scripts/tool.py": COPY})[0].name, params))
    assert tree(desk.workspace) == {"-a.txt": b"text", written: b"text"}


def test_a_fallback_to_the_working_folder_is_for_new_files_alone(desk, adopt):
    source = """
        import os, sys, pathlib
        target = sys.argv[1] if len(sys.argv) > 1 else None
        folder = pathlib.Path(target) if target else pathlib.Path.cwd()
        (folder / "made").touch()
        print(os.path.exists("private"))
    """
    name, _ = adopt({"scripts/tool.py": source})[0].name, desk.write("private")
    assert [ok(desk.runner.run(name, params))["stdout"] for params in ({"target": "out"}, {})] == ["False\n", "False\n"]
    assert tree(desk.workspace).keys() == {"private", "made", "out/made"}


@pytest.mark.parametrize("use", ["library(input_pdf, output_pdf)", "PdfReader(input_pdf).write(output_pdf)"])
def test_a_word_that_goes_to_a_library_is_granted(adopt, use):
    source = f"import sys\ninput_pdf = sys.argv[1]\noutput_pdf = sys.argv[2]\n{use}"
    assert grants(adopt({"scripts/tool.py": source})[1]) == [[{"param": "input_pdf"}], [{"param": "output_pdf"}]]


@pytest.mark.parametrize("here", [".", "./"])
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("open(a.x + '/a', 'w')", "create files anywhere"),
        ("os.listdir(a.x)", "read every file"),
        ("Path(a.x, 'a').unlink()", "read, replace and delete every file"),
    ],
)
def test_a_default_that_is_the_workspace_is_said(adopt, here, body, words):
    _, draft = adopt({"scripts/tool.py": tool(f"'--x', default='{here}'", body)})
    assert f"tool can {words} in the workspace when 'x' is left out." in draft.notes
    assert not any("left out" in note for note in adopt({"scripts/a.py": tool("'--x', default='out'", body)})[1].notes)


@pytest.mark.parametrize("typed", [True, False])
def test_each_action_gets_its_own_rights_and_no_approval_is_needed(desk, adopt, typed):
    bodies = {
        "look": "print(open(a.x).read()); exec('Path(a.x + chr(33)).touch()')",
        "convert": "Path(a.x).with_suffix('.out').write_text(open(a.x).read())",
        "fill": "os.makedirs(a.x, exist_ok=True); open(a.x + '/made', 'w')",
    }
    skill, _ = adopt({f"scripts/{name}.py": tool("'x'", body) for name, body in bodies.items()})
    desk.write("docs/a.txt", "text"), desk.configure("approval: high-risk")

    def run(action, value):
        name = next(iter(skill.actions[action].params["properties"]))
        return desk.runner.run(skill.name, {name: value} if typed else {"args": [value]}, action=action)

    assert [skill.actions[name].effect for name in bodies] == ["read", "write", "write"]
    assert code(run("look", "docs/a.txt")) == "path_denied"
    ok(run("convert", "docs/a.txt")), ok(run("fill", "new"))
    assert tree(desk.workspace) == {"docs/a.txt": b"text", "docs/a.out": b"text", "new/made": b""}


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.py", "W = 'http://schemas.office.test/word/2006/main'"),
        ("a.py", "NS = {'a': 'http://names.test/a'}"),
        ("a.py", "ATOM_NS: str = 'http://names.test/a'"),
        ("a.py", "ET.register_namespace('a', 'http://names.test/a')"),
        ("a.py", "root.set('xmlns:a', 'http://names.test/a')"),
        ("a.py", "root.find('a:b', namespaces={'a': 'http://names.test/a'})"),
        ("a.py", "document.getElementsByTagNameNS('http://names.test/a', 'b')"),
        ("a.py", "print({'$schema': 'https://names.test/a', 'HTTP-Referer': 'https://names.test'})"),
        ("a.sh", """echo '<a xmlns:b="http://names.test/a"/> {"$schema": "https://names.test/a"}'"""),
        ("a.js", "document.createElementNS('http://names.test/a', 'b')"),
    ],
)
def test_a_url_that_only_names_something_is_no_host(adopt, name, line):
    _, draft = adopt(
        {
            f"scripts/{name}": f"#!{RUNS[name]}\n{line}",
            "scripts/b.py": tool("'x'", "ns = get('https://api.example.test/ns')"),
        }
    )
    assert draft.hints.hosts == ["api.example.test"]


def test_imports_become_requirements_and_the_rest_suggestions(adopt):
    body = """
import json, yaml, helper, oddity, subprocess
from PIL import Image
from scripts import helper
try:
    import tqdm
except ImportError:
    tqdm = None
URL = "https://api.example.test/v1"
command = ["git", "log"]
subprocess.run(command, env={"A": os.environ["API_TOKEN"]})
"""
    skill, draft = adopt({"scripts/tool.py": tool("'x'", body), "scripts/helper.py": "import bs4"})
    assert draft.files["requirements.txt"] == "beautifulsoup4\npillow\npyyaml\n"
    assert [package.name for package in draft.packages if package.is_optional] == ["tqdm"]
    assert draft.hints == (["api.example.test"], ["API_TOKEN"], ["git"], [], [])
    assert (skill.policy.domains, skill.policy.secrets, skill.policy.env) == ((), (), ())


@pytest.mark.parametrize("files", [{}, {"requirements.txt": "six"}])
def test_no_package_is_named_after_an_import(desk, files):
    body = "import oddity, yaml\ntry: import rarity\nexcept ImportError: pass"
    name = desk.skill(files | {"scripts/tool.py": tool("'x'", body)})
    report = json.loads(desk.cli("adopt", name, "--yes", "--json").stdout)
    assert report["packages"] == [{"name": "pyyaml", "module": "yaml", "guessed": False}]
    assert (report["suggestions"]["packages"], report["suggestions"]["modules"]) == ([], ["oddity", "rarity"])
    assert "pyyaml" in str(report["files"]) and "oddity" not in str(report["files"])


def test_what_the_skill_states_is_kept(adopt):
    skill, draft = adopt(
        {
            "scripts/tool.py": tool("'x'", "import yaml, cv2, numpy"),
            "requirements.txt": "PyYAML==6.0.2\nopencv-python",
            "policy.yaml": "read: [data/]",
            "skill.yaml": "version: 1.10\nactions: {go: {script: scripts/tool.py, exit_codes: [0, 1]}}",
        }
    )
    assert list(draft.files) == ["skill.yaml"]
    assert (skill.version, skill.needs.packages) == ("1.10", ("numpy",))
    assert (skill.actions["go"].exit_codes, skill.actions["go"].argv) == ((0, 1), {"x": "-- VALUE"})


def test_actions_keep_their_names_and_documented_programs_join_them(adopt):
    program = tool("'x'", "if __name__ == '__main__': pass")
    files = {"scripts/a.sh": "echo", "main.py": "def run(): pass", "tools/a.py": program, "tools/b.py": program}
    skill, _ = adopt(files | {"guide.md": "Run tools/a.py."})
    assert {name: action.target for name, action in skill.actions.items()} == {
        "a": "scripts/a.sh",
        "run": "main:run",
        "tools.a": "tools/a.py",
    }


def test_a_programs_own_header_counts_as_declared(adopt):
    header = '# /// script\n# dependencies = ["oddity"]\n# ///\n'
    program = header + tool("'x'", "if __name__ == '__main__': import oddity")
    assert adopt({"tools/a.py": program, "guide.md": "Run tools/a.py."})[1].packages == []


def test_nothing_runs_and_nothing_is_written_without_a_yes(desk):
    name = desk.skill({"scripts/tool.py": tool("'x', help='\\x1b[2J'", "import oddity; open('ran', 'w')")})
    before = tree(desk.folder)
    asked = desk.cli("adopt", name, "--json", input="y\n")
    assert (asked.returncode, json.loads(asked.stdout)["data"]["code"]) == (1, "confirmation_required")
    shown = desk.cli("adopt", name, "--dry-run")
    assert shown.returncode == 0 and "or ask its owner: oddity" in shown.stdout and "\x1b" not in shown.stdout
    assert tree(desk.folder) == before


@pytest.mark.parametrize(("answer", "is_written"), [(b"y\n", True), (b"\n", False)])
def test_a_terminal_is_asked(desk, answer, is_written):
    name, (ours, theirs) = desk.skill({"scripts/tool.py": COPY}), pty.openpty()
    with open(ours, "wb", 0) as keyboard, open(theirs) as terminal:
        keyboard.write(answer)
        assert "[y/N]" in desk.cli("adopt", name, stdin=terminal).stderr
    assert (desk.skills / name / "skill.yaml").exists() == is_written


def test_a_file_is_replaced_only_on_request_and_a_second_draft_is_empty(desk):
    name = desk.skill({"scripts/tool.py": COPY, "skill.yaml": "tags: [mine]"})
    assert "--replace" in desk.cli("adopt", name, "--yes").stderr
    assert tree(desk.skills / name).keys() == {"SKILL.md", "scripts/tool.py", "skill.yaml"}
    assert json.loads(desk.cli("adopt", name, "--yes", "--replace", "--json").stdout)["written"]
    assert json.loads(desk.cli("adopt", name, "--json").stdout)["files"] == {}


def test_overrides_leave_the_skill_untouched(desk, shared_home):
    name = desk.skill({"scripts/tool.py": COPY})
    before = tree(desk.skills)
    report = json.loads(desk.cli("adopt", name, "--yes", "--overrides", "--json").stdout)
    assert report["folder"] == f"{shared_home / 'overrides'}{desk.skills / name}" and tree(desk.skills) == before
    assert code(desk.runner.run(name, {"source": "absent"})) == "not_found"


def test_an_installed_skill_is_adopted_into_overrides(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(home := desk.folder / "home"))
    repository = (desk.skills / desk.skill({"scripts/tool.py": COPY}, "copier")).rename(desk.folder / "copier")
    commit_all(repository)
    install = [*RUNNER, "install", repository.as_uri(), "--yes"]
    run_command(install, check=True, capture_output=True)
    assert json.loads(desk.cli("adopt", "copier", "--yes", "--json").stdout)["folder"].startswith(f"{home}/overrides/")
    assert (
        "source" in json.loads(desk.cli("show", "copier", "--json").stdout)["actions"]["tool"]["params"]["properties"]
    )


def test_accepting_a_draft_approves_nothing(desk):
    name = desk.skill({"scripts/tool.py": tool("'x'", "import shutil; shutil.rmtree(a.x)")})
    desk.configure("approval: high-risk")
    assert "runner approve" in desk.cli("adopt", name, "--yes").stdout
    assert code(desk.runner.run(name, {"x": "made"})) == "not_approved"


def test_restricted_mode_refuses(desk):
    name = desk.skill({"scripts/tool.py": COPY})
    desk.configure("restricted: true")
    assert json.loads(desk.cli("adopt", name, "--yes", "--json").stdout)["data"]["code"] == "not_permitted"
    assert sorted(os.listdir(desk.skills / name)) == ["SKILL.md", "scripts"]
