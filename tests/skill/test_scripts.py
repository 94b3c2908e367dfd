"""Which files are actions, what runs them, and what they need."""

import pytest

from runner import Failure
from runner.packages.requirements import declared
from runner.skill.folder import Folder
from runner.skill.parse import parse_skill
from runner.skill.shebang import launch_of
from tests.support.lab import write

MAIN = "def main(): pass\nif __name__ == '__main__':\n    main()\n"


@pytest.fixture
def load(tmp_path):
    def run(files):
        for name, content in {"SKILL.md": "---\nname: a\ndescription: d\n---\n", **files}.items():
            write(tmp_path / name, content)
        return parse_skill(Folder(str(tmp_path)), str(tmp_path))

    return run


@pytest.mark.parametrize(
    ("name", "text", "command", "npm"),
    [
        ("a", "#!/opt/env/bin/python3.9 -u\r\n", "python3", ""),
        ("a", "#!/usr/bin/env -S uv run --script", "python3", ""),
        ("a", "#!/usr/bin/env -S A=1 bash -e\r\n", "bash -e", ""),
        ("a.ts", "", "tsx", "tsx@4"),
        ("a.ts", "#!/usr/bin/env node", "tsx", "tsx@4"),
        ("a", "#!/usr/bin/env -S npx -y tsx@latest", "tsx", "tsx@4"),
        ("a", "#!/usr/bin/env ts-node-esm", "tsx", "tsx@4"),
        ("a", "#!/usr/bin/env -S node --experimental-strip-types", "tsx", "tsx@4"),
        ("a.ts", "#!/usr/bin/env -S npx -y bun", "bun", "bun@1"),
        ("a.ts", "if (import.meta.main) Bun.write('a', '')", "bun", "bun@1"),
        ("a.ts", "#!/usr/bin/env -S deno run --allow-read", "deno run --allow-read", "deno@2"),
        ("a.mjs", "#!/usr/bin/env -S npx zx@8", "zx", "zx@8"),
        ("a.js", "#!/usr/bin/env", "node", ""),
    ],
)
def test_what_runs_a_script(name, text, command, npm):
    launch = launch_of(name, text)
    assert (" ".join(launch.command), "".join(launch.npm)) == (command, npm)


def test_helpers_and_tests_are_no_actions(load):
    programs = {
        "guarded.py": "import plain_helper, also_a_tool\n" + MAIN,
        "also_a_tool.py": MAIN,
        "bare.py": "print(1)",
        "later_python.py": "type A[T] = ???",
        "test_connection.py": "import argparse\ndef test_it(): pass\n" + MAIN,
        "go.sh": 'source "$(dirname "$0")/shared.sh"',
        "cli.ts": "import {a} from './types.js'\nconsole.log(a)",
    }
    others = {
        "plain_helper.py": "print('loaded')",
        "library.py": "#!/usr/bin/env python3\nimport sys\nsys.path.insert(0, '.')\ntry: import a\nexcept ImportError: sys.exit(1)\ndef f(): pass",
        "constants.py": "A = 1",
        "test_guarded.py": "import unittest\n" + MAIN,
        "conftest.py": "print(1)",
        "shared.sh": "#!/bin/bash\nf() { :; }",
        "types.ts": "export const a = 1",
        "exports.js": "module.exports = {}",
        "cli.test.ts": "test()",
        "notes.rs": "#![allow(unused)]",
        "lib/tool.py": MAIN,
        "office/model.py": "print(1)",
    }
    skill = load({f"scripts/{name}": text for name, text in (programs | others).items()})
    assert {action.target for action in skill.actions.values()} == {f"scripts/{name}" for name in programs}


def test_names_are_valid_and_distinct(load):
    names = ["a.js", "a.py", "a.sh", "my tool (2).py", "office/pack.py", "pdf/__main__.py", "run.py", "表.py", "x" * 99 + ".py"]  # fmt: skip
    skill = load({"main.py": "def run(): pass", **{f"scripts/{name}": MAIN for name in names}})
    plain = {name: action.target for name, action in skill.actions.items() if not name.startswith(("script-", "xx"))}
    assert plain == {
        "a": "scripts/a.py",
        "a.js": "scripts/a.js",
        "a.sh": "scripts/a.sh",
        "my-tool-2": "scripts/my tool (2).py",
        "office-pack": "scripts/office/pack.py",
        "pdf": "scripts/pdf/__main__.py",
        "run.py": "scripts/run.py",
        "run": "main:run",
    }
    assert len(skill.actions) == 10 and max(map(len, skill.actions)) == 64


@pytest.mark.parametrize(
    "text",
    [b"\0\xff", b"(" * 9999, b"a" + b".a" * 50_000 + b"()", b"if a: pass\n" + b"elif a: pass\n" * 900, b"a" * 900_000],
    ids=range(5),
)
def test_no_script_fails_the_load(load, text):
    header = "# /// script\n# dependencies = []\n# ///\n"
    assert "b" in load({"scripts/a.py": text, "scripts/b.py": MAIN, "scripts/c.py": header}).actions


def test_every_list_of_packages_counts(load):
    skill = load(
        {
            "requirements.txt": "a",
            "scripts/requirements.txt": "-r more.txt",
            "scripts/more.txt": "b",
            "pyproject.toml": "[project]\nrequires-python = '>=3.9'\ndependencies = ['c']\n[dependency-groups]\ndev = ['no']",
            "scripts/one.py": "# /// script\r\n# requires-python = '<4'\r\n# dependencies = [\r\n#   'd>=1',\r\n# ]\r\n# ///\r\nprint()",
            "scripts/two": "#!/usr/bin/env -S uv run --with e\nprint()",
            "scripts/test_one.py": "# /// script\n# dependencies = ['no']\n# ///\nimport pytest",
        }
    )
    assert sorted(line.bare for line in declared(skill.needs)) == ["a", "b", "c", "d>=1", "e"]
    assert skill.python == ">=3.9,<4"


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("dependencies = [", "Invalid"),
        ("dependencies = 'a'", "list of strings"),
        ("requires-python = 'new'", "new"),
        ("dependencies = ['a @ http://a.test/a.whl']", "URL"),
        ("dependencies = ['A_b']\n# [tool.uv.sources]\n# a-b = {path = '.'}", "cannot choose"),
        ("dependencies = ['a']\n# [[tool.uv.index]]\n# url = 'http://a.test'", "cannot choose"),
    ],
)
def test_a_bad_header_fails_the_build_and_not_the_load(load, header, words):
    skill = load({"scripts/a.py": f"# /// script\n# {header}\n# ///\nprint()"})
    with pytest.raises(Failure, match=rf"scripts/a\.py: .*{words}"):
        declared(skill.needs)


def test_package_json_counts_only_where_something_runs_on_node(load):
    files = {"package.json": '{"dependencies": {"a": "1"}}', "scripts/a.py": MAIN}
    assert not load(files).needs.has_npm
    skill = load(files | {"scripts/b.sh": "node -e 'require(\"a\")'"})
    assert skill.needs.has_npm and skill.programs == ("node",)


def test_only_a_script_for_node_asks_an_engine_for_it(load):
    skill = load({"scripts/a.py": MAIN, "scripts/b.ts": "console.log(1)"})
    assert [skill.for_action(name).programs for name in "ab"] == [(), ("node",)]
