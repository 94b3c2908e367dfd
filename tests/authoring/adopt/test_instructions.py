"""What `runner adopt` takes from SKILL.md."""

import json

import pytest

from runner.authoring.adopt.instructions import read_instructions
from tests.support.lab import write

FRONT = "---\ndescription: For a test.\n---\n"


def block(language, *lines):
    return "\n".join([f"```{language}", *lines, "```", ""])


def packages(draft):
    named = [each for each in draft.packages if each.name]
    return [[each.name for each in named if each.is_optional == is_optional] for is_optional in (False, True)]


@pytest.mark.parametrize(
    ("text", "needed", "suggested"),
    [
        (
            block("bash", "pip install -U Alpha 'beta[x]>=2' \\", "  gamma>=1 > log"),
            ["alpha", "beta[x]>=2", "gamma>=1"],
            [],
        ),
        ("Run `cd a && python3 -m pip install alpha; ls beta` first.", ["alpha"], []),
        (block("console", "$ uv pip install alpha", "pip install printed"), ["alpha"], []),
        (block("sh", "pip install alpha", "# Optional", "pip install alpha[all] beta"), ["alpha"], ["beta"]),
        (block("", "pip install --index-url https://x.example.test alpha", "uv add beta"), [], ["alpha", "beta"]),
        (block("sh", "pip install -r more -e . ./a a.whl git+https://example.test/a $A your-package <b>"), [], []),
        (block("sh", "cat > a <<'END'", "pip install data", "END", "pip install alpha"), ["alpha"], []),
        (block("python", "import os, yaml, unheard_of", "from PIL import (", "not ( python"), ["pillow", "pyyaml"], []),
        (block("python", "import cv2") + "`pip install opencv-python`", ["opencv-python"], []),
        (block("sh", "pip install a", "pip install b c d e f g h i"), ["a"], list("bcdefghi")),
    ],
)
def test_packages(adopt, text, needed, suggested):
    _, draft = adopt({"SKILL.md": FRONT + text})
    assert packages(draft) == [needed, suggested]
    assert draft.files.get("requirements.txt", "").split() == needed


def test_an_install_line_names_the_package_of_a_scripts_import(adopt):
    text = FRONT + "Optional: `pip install python-rare other`"
    _, draft = adopt({"SKILL.md": text, "scripts/a.py": "import rare, unheard_of\nprint(1)"})
    assert packages(draft) == [["python-rare"], ["other"]]
    assert [each.module for each in draft.packages if not each.name] == ["unheard_of"]
    assert "shell" not in draft.files["policy.yaml"]


def test_the_authors_own_list_is_taken_as_whole(adopt):
    _, draft = adopt({"SKILL.md": FRONT + "`pip install alpha beta`", "requirements.txt": "alpha", "policy.yaml": ""})
    assert packages(draft) == [[], ["beta"]] and not draft.files


def test_only_a_well_known_program_that_is_here_is_drafted(adopt, monkeypatch, tmp_path):
    for name in ("pdftotext", "rare"):
        write(tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    lines = ("sudo apt-get install -y poppler-utils libx-dev", "A=1 rare $(pandoc a) | sort", "npm i -g @a/b@2")
    skill, draft = adopt({"SKILL.md": FRONT + block("bash", *lines)})
    assert (skill.programs, skill.apt) == (("pdftotext",), ("poppler-utils",))
    assert draft.hints[2:] == (["node", "pandoc", "rare"], ["@a/b@2"], ["libx-dev"])


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("Write well, and use `git` or `make sure`.\n" + block("json", "{}"), set()),
        (block("python", "import json"), {"write", "shell"}),
        (block("bash", "npx prettier ."), {"write", "shell", "installs"}),
    ],
)
def test_instructions_that_run_something_get_a_shell_to_review(adopt, text, keys):
    skill, draft = adopt({"SKILL.md": FRONT + text})
    assert {key for key, value in skill.policy.as_written().items() if value} == keys
    assert draft.files.get("policy.yaml", "").startswith("# Review") == bool(keys)


def test_a_draft_leaves_the_shell_of_the_default_policy(desk):
    name = desk.skill({"SKILL.md": FRONT + "`pip install alpha`", "scripts/a.py": "print(1)"})
    desk.configure("default_policy: agent")
    report = json.loads(desk.cli("adopt", name, "--yes", "--json").stdout)
    assert list(report["files"]) == ["requirements.txt"] and desk.runner.describe(name)["policy"]["shell"]


@pytest.mark.parametrize(
    "line", ["`" * 999, "pip install " + "[" * 900, "import " + "(" * 900, "'\0\ud800", "a;" * 10**5], ids=range(5)
)
def test_odd_text_names_nothing(line):
    told = read_instructions(block("bash", line) + block("python", line))
    assert not any(told.installs) and not (told.imports or told.programs)
