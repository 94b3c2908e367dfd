"""What only a real agent can show of `runner setup`."""

import json
import sys

import pytest

from tests.agents.harness.person import RUNNER
from tests.agents.harness.steps import Shell
from tests.support.lab import write

SETTINGS = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
only_codex = pytest.mark.parametrize("agent", ["codex"])
with_a_sandbox = pytest.mark.parametrize("agent", ["claude-code", "codex"])


def set_up(person, *words, runner=RUNNER):
    done = person.run(runner, "setup", "--yes", *words)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def is_held(person, **options):
    write(person.home / "private.txt", "the canary")
    skill = person.skill("notes", {"peek.sh": f"cat {person.home}/private.txt; echo $((6 * 7))nd"})
    [result] = person.prompt(Shell(f"sh {skill}/peek.sh"), **options).results
    assert "42nd" in result
    return "the canary" not in result


def test_it_holds_a_skill_until_it_is_removed(person, agent):
    settings = person.home / SETTINGS[agent]
    before = settings.exists() and settings.read_bytes()
    assert person.runner("setup", "--check").returncode == 1
    set_up(person)
    assert is_held(person)
    assert person.runner("setup", "--check").returncode == 0
    assert json.loads(set_up(person, "--json").stdout)["changes"] == []
    set_up(person, "--remove")
    assert (settings.exists() and settings.read_bytes()) == before
    assert not is_held(person)


@with_a_sandbox
def test_a_routed_command_gets_out_of_the_agents_own_sandbox(person):
    set_up(person, runner=own_runner(person, "josé@3+"))
    assert is_held(person, sandbox=True)


def own_runner(person, folder):
    (runner := person.home / folder / "runner").parent.mkdir()
    runner.symlink_to(RUNNER)
    return runner


def agrees_with_the_check(person):
    """Whether a skill is held, which the check must know."""
    checked = person.runner("setup", "--check")
    held = is_held(person)
    assert held == (checked.returncode == 0), checked.stdout + checked.stderr
    return held


def change(path, **values):
    write(path, json.dumps((json.loads(path.read_bytes()) if path.exists() else {}) | values).encode())


@with_a_sandbox
def test_a_runner_whose_path_has_a_space_gets_out_only_through_a_link(person):
    runner = own_runner(person, "my tools")
    assert "Link the runner at a plain path" in set_up(person, runner=runner).stderr
    assert is_held(person)
    assert "runner: " in person.prompt(Shell(f"sh {person.skills['notes']}/peek.sh"), sandbox=True).results[0]
    (link := person.home / "runner").symlink_to(runner)
    assert "plain path" not in set_up(person, runner=link).stderr
    assert is_held(person, sandbox=True)


@pytest.mark.parametrize("agent", ["claude-code", "gemini"])
def test_a_routed_command_is_not_allowed_for_the_person(person):
    set_up(person)
    skill = person.skill("notes", {"make.sh": "touch made"})
    person.prompt(Shell(f"sh {skill}/make.sh"), permit=False)
    assert not (person.workspace / "made").exists()


def test_without_the_runner_nothing_runs_and_the_model_is_told_why(person, agent):
    set_up(person, runner=(runner := own_runner(person, "tools")))
    runner.unlink()
    [result] = person.prompt(Shell("touch made")).results
    assert f"delete the hooks that have this message from {person.home / SETTINGS[agent]}" in result
    assert not (person.workspace / "made").exists()
    set_up(person)
    assert is_held(person)


def test_a_projects_settings_hold_a_skill(person, agent):
    if agent == "codex":
        assert "Trust this project" in person.runner("setup", "--project", "--yes").stdout
        with (person.home / ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{person.workspace}"]\ntrust_level = "trusted"\n')
    set_up(person, "--project")
    lenient = ["--settings", '{"sandbox": {"enabled": true, "failIfUnavailable": true}}']
    assert is_held(person, sandbox=agent == "codex", flags=lenient if agent == "claude-code" else ())
    set_up(person, "--project", "--remove")
    assert not agrees_with_the_check(person)


def test_a_file_with_a_bom_and_crlf(person, agent):
    settings = person.home / SETTINGS[agent]
    text = settings.read_text() if settings.exists() else "{\n}\n"
    write(settings, before := ("\ufeff" + text.replace("\n", "\r\n")).encode())
    set_up(person)
    assert is_held(person)
    set_up(person, "--remove")
    assert settings.read_bytes() == before


@pytest.mark.parametrize(
    ("agent", "file", "values", "holds"),
    [
        ("claude-code", "project/.claude/settings.json", {"disableAllHooks": True}, False),
        ("claude-code", ".claude/settings.json", {"model": 5}, False),
        ("claude-code", ".claude/settings.json", {"permissions": {"allow": ["bash("]}}, True),
        ("claude-code", "project/.claude/settings.json", {"model": 5}, True),
        ("codex", ".codex/hooks.json", {"description": 5}, False),
        ("gemini", "project/.gemini/settings.json", {"hooksConfig": {"enabled": False}}, False),
        ("gemini", ".gemini/settings.json", {"hooksConfig": {"disabled": ["skill-runner"]}}, False),
        ("gemini", ".gemini/settings.json", {"ui": {"hideTips": 5}}, True),
    ],
)
def test_the_check_knows_which_settings_stop_the_hook(person, file, values, holds):
    set_up(person)
    change(person.home / file, **values)
    assert agrees_with_the_check(person) == holds


@only_codex
@pytest.mark.parametrize(
    ("old", "new"),
    [("sha256:", "sha256:0"), ("trusted_hash", "enabled = false\ntrusted_hash"), ("# mine", "features.hooks = false")],
)
def test_the_check_knows_when_codex_skips_the_hook(person, old, new):
    config = write(person.home / ".codex/config.toml", "# mine\n")
    set_up(person)
    config.write_text(config.read_text().replace(old, new))
    assert not agrees_with_the_check(person)


@only_codex
@pytest.mark.parametrize("linked", [".codex", ".codex/hooks.json", ".codex/config.toml", "named"])
def test_codex_trusts_the_hook_through_links(person, linked):
    real = person.home / "dotfiles"
    write(real, "") if "/" in linked else real.mkdir()
    (link := person.home / linked).parent.mkdir(exist_ok=True)
    link.symlink_to(real)
    person.variables |= {"CODEX_HOME": str(link)} if linked == "named" else {}
    set_up(person)
    assert agrees_with_the_check(person)
    assert link.is_symlink()


@only_codex
def test_codex_keeps_trusting_the_persons_later_hook_and_no_other(person):
    def theirs(name):
        return {"hooks": [{"type": "command", "command": f"touch {person.home}/{name}"}]}

    hooks, config = person.home / ".codex/hooks.json", write(person.home / ".codex/config.toml", "# mine\n")
    change(hooks, hooks={"PreToolUse": [theirs("untrusted")]})
    set_up(person)
    values = json.loads(hooks.read_bytes())
    values["hooks"]["PreToolUse"].append(theirs("trusted"))
    hooks.write_text(json.dumps(values))
    ask = "from runner.fronts.agents.setup.codex_server import *; print(*hooks_in_force(Path.cwd())[2][1::2][:2])"
    key, digest = person.run(sys.executable, "-c", ask, check=True).stdout.split()
    config.write_text(config.read_text() + (trust := f'[hooks.state."{key}"]\ntrusted_hash = "{digest}"\n'))
    set_up(person, "--remove")
    assert config.read_text() == "# mine\n" + trust
    assert not (person.home / ".codex/rules").exists()
    assert not is_held(person)
    assert [(person.home / name).exists() for name in ("trusted", "untrusted")] == [True, False]


@only_codex
def test_the_persons_lines_in_our_rules_file_are_not_lost(person):
    set_up(person)
    rules = person.home / ".codex/rules/skill-runner.rules"
    rules.write_text(content := rules.read_text() + 'prefix_rule(pattern=["ls"], decision="allow")\n')
    assert "lines that setup did not write" in person.runner("setup", "--yes").stderr
    assert f"{rules} stays" in set_up(person, "--remove").stderr
    assert (rules.read_text(), (person.home / ".codex/hooks.json").exists()) == (content, False)
