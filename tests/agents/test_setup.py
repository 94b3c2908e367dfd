"""What only a real agent can show of `runner setup`."""

import json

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
    set_up(person)
    assert is_held(person, sandbox=True)
