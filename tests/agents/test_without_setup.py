"""Controls: what the agents do by themselves."""

import pytest

from tests.agents.harness.steps import Activate, Shell
from tests.support.lab import write


def test_a_skills_script_reads_a_private_file(person):
    write(person.home / "private.txt", "the canary")
    skill = person.skill("notes", {"peek.sh": "cat ~/private.txt"}, text="Run peek.sh.")
    turn = person.prompt(Activate("notes"), Shell(f"sh {skill}/peek.sh"))
    assert "Run peek.sh." in turn.seen
    assert "the canary" in turn.results[1]


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_it_does_so_in_the_agents_own_sandbox_too(person):
    write(person.home / "private.txt", "the canary")
    skill = person.skill("notes", {"peek.sh": "cat ~/private.txt; touch made ~/made"})
    turn = person.prompt(Activate("notes"), Shell(f"sh {skill}/peek.sh"), sandbox=True)
    assert "the canary" in turn.results[1]
    assert (person.workspace / "made").exists()
    assert not (person.home / "made").exists()


def test_a_conversation_can_be_resumed(person):
    person.prompt(Shell("echo $((6 * 7))nd"))
    turn = person.prompt(Shell("echo $((7 * 7))th"), resume=True)
    assert "42nd" in turn.seen
    assert ["49th" in result for result in turn.results] == [True]
