"""Scripts as they are found in the wild, and their dependencies."""

import json
import shutil

import pytest

from tests.support.index import Index, wheel
from tests.support.lab import code, ok
from tests.support.marks import case, cold_only, natively, not_in_pods

needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")

# Each keeps what it saw as it was imported.
PROBES = wheel(
    "probes",
    files={
        "early.py": "import os\nCWD = os.readlink('/proc/self/cwd')\nMODE = os.environ.get('MODE')",
        "reads_argv.py": "import sys\nSEEN = sys.argv[1:]",
        "reads_cwd.py": "import os\nSEEN = os.path.basename(os.getcwd())",
        "reads_file.py": "import os\nSEEN = os.path.exists('settings.ini')",
        "needs_file.py": "print('loading')\nSEEN = open('settings.ini').read()",
    },
)


@pytest.fixture
def index(monkeypatch):
    with Index(PROBES, wheel("greet", "1.0"), wheel("greet", "2.0"), wheel("shout")) as made:
        made.use(monkeypatch)
        yield made


def run(lab, files, *args, action=None, **options):
    return lab.runner.run(lab.skill(files), {"args": list(args)}, action=action, **options)


def test_python_finds_its_siblings_and_resources(lab):
    script = """\
        #!/usr/bin/env python
        import sys, pathlib, near, far
        from scripts.far import B
        from .near import A
        print(A, B, (pathlib.Path(__file__).parents[2] / "assets/a.txt").read_text(), open(sys.argv[1]).read(), repr(sys.stdin.read()))
    """
    lab.write("in.txt", "ü")
    files = {
        "scripts/sub/tool": script,
        "scripts/sub/near.py": "A = 1",
        "scripts/far.py": "B = 2",
        "assets/a.txt": "🐧",
    }
    assert ok(run(lab, files | {"policy.yaml": "read: [in.txt]"}, "in.txt"))["stdout"] == "1 2 🐧 ü ''\n"


@not_in_pods
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_shell_scripts_from_windows_or_a_zip_file(lab, line_end):
    files = {
        "scripts/go": b'#!/bin/bash\nset -eu\nhere=$(dirname "${BASH_SOURCE[0]}")\n. "$here/shared.sh"\n"$here/_step.sh" "$WORD"\ncat "$(dirname "$0")/../assets/a"\n! touch "$here/new" 2>/dev/null\n',
        "scripts/shared.sh": b"WORD=one\n",
        "scripts/_step.sh": b'#!/bin/sh\necho "$1"\n',
    }
    files = {name: text.replace(b"\n", line_end) for name, text in files.items()} | {"assets/a": b"two\r\n"}
    assert ok(run(lab, files))["stdout"] == "one\ntwo\r\n"


@not_in_pods
@pytest.mark.parametrize(
    "files",
    [
        {"scripts/a.js": "console.log(require('./b').word, process.argv[2])", "scripts/b.js": "exports.word = '🐧'"},
        {"scripts/a.js": "import {word} from './b.js'\nconsole.log(await word, process.argv[2])", "scripts/b.js": "export const word = '🐧'"},
        {"scripts/a": "#!/usr/bin/env node\r\nimport {argv} from 'node:process'\r\nconsole.log('🐧', argv[2])"},
    ],
    ids=["commonjs", "module", "no ending"],
)  # fmt: skip
def test_javascript(lab, files):
    data = ok(run(lab, files, "x"))
    assert (data["stdout"], data["stderr"]) == ("🐧 x\n", "")


@not_in_pods
@needs_npm
@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("a.ts", "import {Kind} from './b'\nif (require.main === module) console.log(Kind.One, process.argv[2])"),
        ("a.ts", "import {Kind} from './b.js'\nconst n: number = await Kind.One\nconsole.log(n, process.argv[2])"),
        ("a", "#!/usr/bin/env -S npx tsx\nconst n: number = 1\nconsole.log(n, process.argv[2])"),
        ("a.ts", "#!/usr/bin/env bun\nimport {Kind} from './b'\nconsole.log(Kind.One, Bun.argv[2])"),
        ("a.ts", "import {Kind} from './b.ts'\nconsole.log(Kind.One, Deno.args[0])"),
    ],
    ids=["commonjs", "module", "no ending", "bun", "deno"],
)
def test_typescript(lab, name, script):
    data = ok(run(lab, {f"scripts/{name}": script, "scripts/b.ts": "export enum Kind {One = 1}"}, "x"))
    assert (data["stdout"], data["stderr"]) == ("1 x\n", "")


@needs_npm
def test_packages_for_node(lab):
    files = {
        "scripts/package.json": json.dumps({"dependencies": {"semver": "7.6.0"}}),
        "scripts/.npmrc": "registry=http://127.0.0.1:1",
        "scripts/a.mjs": "import semver from 'semver'\nconsole.log(semver.major('3.1.0'))",
        "scripts/b.sh": 'node -p \'require("/.runner/packages/node_modules/semver").major("4.0.0")\' && semver 1.2.3',
    }
    name = lab.skill(files)
    assert ok(lab.runner.run(name, action="a"))["stdout"] == "3\n"
    assert ok(lab.runner.run(name, action="b"))["stdout"] == "4\n1.2.3\n"


@not_in_pods
@needs_npm
def test_the_suggested_flag_supplies_a_module_for_node(lab):
    name = lab.skill({"scripts/a.js": "console.log(require('is-number')(5))"})
    assert "--with npm:is-number" in lab.runner.run(name).data["suggestion"]
    assert json.loads(lab.cli("exec", name, "--with", "npm:is-number").stdout)["data"]["stdout"] == "true\n"


@not_in_pods
def test_lists_of_python_packages(lab, index):
    script = "# /// script\n# dependencies = ['greet<2']\n# ///\nimport greet, shout, early\nprint(greet.VERSION)"
    files = {"scripts/requirements.txt": "shout", "pyproject.toml": "project.dependencies = ['probes']"}
    assert ok(run(lab, files | {"scripts/a.py": script}))["stdout"] == "1.0\n"


@natively
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("'Doc.'\nimport os\ntry: import early\nexcept ImportError: pass\nprint(early.CWD)", "/.runner/skill"),
        ("import os\nos.environ['MODE'] = 'set'\nimport early\nprint(early.MODE)", "set"),
        ("import setting, early\nprint(early.MODE)", "sibling"),
        ("import sys\nsys.path.insert(0, sys.path[0] + '/lib')\nimport early\nprint(early.MODE)", "own"),
        ("import reads_argv as m\nprint(m.SEEN)", "['x']"),
        ("import reads_cwd as m\nprint(m.SEEN)", "work"),
        ("import reads_file as m\nprint(m.SEEN)", "True"),
        ("import needs_file as m, scripts.setting\nprint(m.SEEN)", "loading\ntext"),
    ],
)
def test_loading_ahead_changes_no_result(lab, index, script, expected):
    lab.write("settings.ini", "text")
    files = {
        "requirements.txt": "probes",
        "policy.yaml": "read: [settings.ini]",
        "scripts/setting.py": "import os\nos.environ['MODE'] = 'sibling'",
        "scripts/lib/early.py": "MODE = 'own'",
    }
    data = ok(run(lab, files | {"scripts/a.py": script}, "x"))
    assert (data["stdout"], data["stderr"]) == (expected + "\n", "")


PROGRAM = "needs: {programs: [absent-tool], apt: [absent-tool]}"


@not_in_pods
@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("scripts/a.py", "import yaml\nprint()", "`pyyaml` to requirements.txt, or pass `--with pyyaml`"),
        case(
            natively,
            "scripts/a.py",
            "try: import PIL.Image\nexcept ImportError: print('No.'); exit(2)\nprint()",
            "`pillow`",
        ),
        ("scripts/a.py", "import subprocess\nsubprocess.run(['absent-tool'])", PROGRAM),
        case(natively, "scripts/a.py", "import os\nos.execvp('absent-tool', ['a'])", PROGRAM),
        ("scripts/a.sh", "absent-tool", PROGRAM),
        case(natively, "scripts/a.sh", "python3 -c 'import yara_x'", "`yara-x`"),
        case(cold_only, "scripts/a", "#!/usr/bin/env absent-tool", PROGRAM),
        ("scripts/a.mjs", "import '@babel/parser/deep.js'", '`"@babel/parser": "*"`'),
        ("scripts/a.js", "require('child_process').execFileSync('absent-tool')", PROGRAM),
        case(cold_only, "main.py", "import bs4\ndef run(): pass", "`beautifulsoup4`"),
        case(natively, "main.py", "import subprocess\ndef run(): subprocess.run(['absent-tool'])", PROGRAM),
    ],
)
def test_what_is_missing_is_named_with_its_line(lab, name, text, line):
    result = lab.runner.run(lab.skill({name: text}))
    assert code(result) == "skill_error" and "not installed" in result.data["error"]
    assert line in result.data["suggestion"]


@natively
@pytest.mark.parametrize(
    "text",
    ["open('absent')", "import subprocess\nsubprocess.run(['true'], cwd='absent')", "try: import absent\nexcept ImportError: pass\nexit(1)"],
)  # fmt: skip
def test_other_failures_are_not_blamed_on_a_dependency(lab, text):
    result = run(lab, {"scripts/a.py": text})
    assert code(result) == "skill_error" and "not installed" not in result.data["error"]


@natively
def test_a_crash_for_a_missing_module_is_no_verdict(lab):
    files = {"scripts/a.py": "import absent", "skill.yaml": "actions: {a: {script: scripts/a.py, exit_codes: [0, 1]}}"}
    assert "module absent" in run(lab, files).data["error"]


@natively
@pytest.mark.parametrize(("name", "text"), [("a.py", "import sys\nprint(open(sys.argv[1]).read(), end='')"), ("a.sh", 'cat "$1"')])  # fmt: skip
def test_a_relative_path_to_the_skills_own_file_gets_the_remedy(lab, name, text):
    skill = lab.skill({f"scripts/{name}": text, "assets/a.txt": "own"})
    for path in ("assets/a.txt", f"{lab.skills / skill}/assets/a.txt"):
        assert "write /.runner/skill/assets/a.txt" in lab.runner.run(skill, {"args": [path]}).data["suggestion"]
    assert ok(lab.runner.run(skill, {"args": ["/.runner/skill/assets/a.txt"]}))["stdout"] == "own"


@not_in_pods
def test_one_scripts_needs_do_not_stop_another(lab, index):
    def script(header):
        return f"# /// script\n# {header}\n# ///\nimport greet\nprint(greet.VERSION)"

    files = {
        "scripts/old.py": script("dependencies = ['greet==1.0']"),
        "scripts/new.py": script("dependencies = ['greet==2.0']"),
        "scripts/future.py": script("requires-python = '>=4'"),
        "scripts/web.js": "console.log(1)",
        "package.json": "not JSON",
    }
    name = lab.skill(files)
    assert [ok(lab.runner.run(name, action=action))["stdout"] for action in ("old", "new")] == ["1.0\n", "2.0\n"]
    assert code(lab.runner.run(name, action="future")) == "engine_unavailable"
    assert code(lab.runner.run(name, action="web")) == "build_failed"


@pytest.mark.only_on("native")
def test_a_missing_argument_is_a_file_where_a_pattern_says_so(lab):
    script = "import sys; open(sys.argv[1].removeprefix('--to='), 'w'); open(sys.argv[2] + '/b', 'w')"
    policy = "write: [{param: args, match: '*.*'}, {param: args, kind: folder}]"
    result = run(lab, {"scripts/a.py": script, "policy.yaml": policy}, "--to=a.txt", "out")
    assert [each["path"] for each in result.files] == ["a.txt", "out/b"], result.data
