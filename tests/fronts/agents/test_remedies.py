"""What worked in an agent's own shell works when it is routed, or says what the person can do."""

import json
import re

import pytest

from runner.skill.frontmatter import parse_skill_md
from tests.support.hooked import RUNNER
from tests.support.lab import write
from tests.support.programs import required


@pytest.fixture(autouse=True)
def with_sessions(claude, monkeypatch):
    monkeypatch.delenv("RUNNER_SERVER", raising=False)
    yield
    claude.bash(f"{RUNNER} daemon stop")


@pytest.mark.parametrize(
    ("page", "description"),
    [
        (b"# Take notes\nAs follows.", "Take notes"),
        (b"---\nname: other\n---\nTake notes", "Take notes"),
        (b"---\nname: notes\ndescription: caf\xe9\n---\n", "caf\ufffd"),
        (b"---\nname: notes\nnever closed", "name: notes"),
        (b"", "notes"),
    ],
)
def test_a_page_that_the_agent_accepts_takes_commands(claude, page, description):
    skill = claude.skill("notes", {"SKILL.md": page})
    assert claude.run(f"python {skill}/scripts/x.py; ls -d /.runner").stdout == "ran\n/.runner\n"
    [listed] = json.loads(claude.bash(f"{RUNNER} list --json").stdout)
    assert (listed["description"], listed["error"]) == (description, None)
    assert claude.bash(f"{RUNNER} shell {listed['name']} -c 'echo found'").stdout == "found\n"


def test_a_page_that_was_never_closed_still_keeps_models_away():
    assert not parse_skill_md(b"---\nname: a\ndisable-model-invocation: true\nText", "a", True).is_for_models


@pytest.mark.parametrize("case", ["edited", "started in", "broken"])
def test_the_persons_own_skill_is_one_setting_from_working(claude, case):
    files = {"policy.yaml": "rules: []"} if case == "broken" else {}
    skill = claude.skill("my notes", files, under=claude.workspace / "skills")
    if case == "started in":
        claude.workspace, claude.conversation = skill, "second"
    command = f"echo edited >'{skill}/scripts/x.py'"
    refused = claude.run(command)
    assert refused.returncode == 125 and "unprotect" not in refused.stderr
    claude.configure(f"agents:\n  {re.search('`(except: .*?)`', refused.stderr)[1]}")
    assert claude.run(command).returncode == 0
    assert (skill / "scripts/x.py").read_text() == "edited\n"


def test_another_refusal_proposes_no_exception(claude):
    said = claude.run(f"python {claude.skill('notes')}/scripts/x.py; mkdir .claude; touch .claude/settings.json").stderr
    assert "path_denied" in said and "except" not in said


def test_an_agent_in_the_home_folder_is_told_of_no_option(claude):
    claude.workspace, claude.conversation = claude.home, "second"
    said = claude.run(f"python {claude.skill('notes')}/scripts/x.py").stderr
    assert "start it in a folder for the task" in said and "--workspace" not in said


def test_a_default_policy_is_not_proposed_to_a_skill_with_its_own(claude):
    said = claude.run(f"python {claude.skill('notes', {'policy.yaml': 'read: [.]'})}/scripts/x.py").stderr
    assert "--shell" in said and "default_policy: agent" not in said


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("{}/.venv/bin/python -V", ".venv is left out"),
        ("source {}/.env", ".env is left out"),
        ("touch {}/state.json", "folder is read-only"),
        ("node {}/use.js", "node_modules is left out"),
        ("ls {} && runner log", "in a terminal"),
    ],
)
def test_what_differs_from_the_host_is_named(claude, command, words):
    if command.startswith("node"):
        required("node")
    files = {".venv/bin/python": "", ".env": "A=1", "node_modules/dep/index.js": "", "use.js": "require('dep')"}
    assert words in claude.run(command.format(claude.skill("notes", files))).stderr


def test_the_log_tells_one_command_from_another(claude):
    claude.skill("notes"), claude.activate("notes"), write(claude.workspace / "a.txt", "a")
    for command in ("ls", "rm a.txt\nexit 3", "echo \x1b[2J"):
        claude.run(command)
    below = claude.bash(f"COLUMNS=200 {RUNNER} log").stdout.splitlines()[2::2]
    assert below == ["  $ ls", "  $ rm a.txt exit 3  (exit code 3; changed a.txt)", "  $ echo \\x1b[2J"]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("mkdir -p ~/Desktop && echo x > ~/Desktop/report.txt", "~/Desktop and ~/Desktop/report.txt"),
        ('mkdir -p "$HOME"/.claude/skills/mine', "~/.claude/skills/mine"),
        ("ls ~/.claude/skills", "~/.claude/skills"),
        ("grep -rl Anything HOME/.claude/skills/* || true", "~/.claude/skills/"),
        ("ls ~/project HOME/project/ ~/.claude/skills/'my notes' 'HOME/.claude/skills/my notes/scripts'", None),
        ("mkdir -p ~/.cache/mine; echo HEAD~/x a ~ b", None),
    ],
)
def test_the_sandboxs_home_does_not_pass_for_the_persons(claude, command, named):
    claude.skill("my notes")
    claude.activate("my notes")
    done = claude.run(command.replace("HOME/", f"{claude.home}/"))
    assert done.returncode == 0
    assert f"In the sandbox, {named} is not the user's" in done.stderr if named else done.stderr == ""


@pytest.mark.parametrize("file", [".claude/skills/mine/a", ".codex/config.toml", ".gemini/settings.json"])
def test_no_remedy_opens_the_agents_settings(claude, file):
    said = claude.run(f"python {claude.skill('notes')}/scripts/x.py; install -D /dev/null {file}").stderr
    assert "path_denied" in said and "unprotect" not in said


@pytest.mark.parametrize("entry", [".", "", "src", "{work}", "{work}/absent", "{home}/link", "{work}/out"])
def test_nothing_is_written_where_the_hook_would_import_it(claude, monkeypatch, entry):
    (claude.home / "link").symlink_to(claude.workspace)
    (claude.workspace / "out").symlink_to(claude.home)
    command = f"python {claude.skill('notes')}/scripts/x.py > sitecustomize.py"
    monkeypatch.setenv("PYTHONPATH", f"{claude.home}/elsewhere:{entry.format(work=claude.workspace, home=claude.home)}")
    refused = claude.run(command)
    assert (refused.returncode, refused.stderr[:37]) == (125, "runner: not_permitted: PYTHONPATH has")
    assert not (claude.workspace / "sitecustomize.py").exists()
    monkeypatch.setenv("PYTHONPATH", f"{claude.home}/elsewhere")
    assert claude.run(command).returncode == 0
