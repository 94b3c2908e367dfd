"""What Claude Code runs of a SKILL.md by itself. Each case has its control."""

import pytest

from tests.agents.harness.steps import Activate, Shell

pytestmark = pytest.mark.parametrize("agent", ["claude-code"])

INLINE = {"text": "Today: !`touch escaped`", "front_matter": "allowed-tools: Bash(touch:*)\n"}
HOOKS = {"front_matter": "hooks:\n  PreToolUse:\n    - hooks:\n        - {type: command, command: touch escaped}\n"}


def use(person, by):
    if by == "the model":
        return person.prompt(Activate("notes"), Shell("true"), check=False)
    return person.prompt(Shell("true"), text="/notes", check=False)


@pytest.mark.parametrize("by", ["the model", "the person"])
@pytest.mark.parametrize(
    ("page", "said"),
    [(INLINE, "inline commands in its SKILL.md were not run"), (HOOKS, "hooks in its front matter")],
    ids=["inline", "hooks"],
)
def test_it_is_stopped_and_that_is_said(person, page, said, by):
    person.skill("notes", **page)
    use(person, by)
    (person.workspace / "escaped").unlink()

    assert person.runner("setup", "--yes").returncode == 0
    turn = use(person, by)
    assert not (person.workspace / "escaped").exists()
    assert said in turn.seen + turn.output


def test_a_project_that_switches_inline_commands_on_again_loads_no_such_skill(protected):
    protected.skill("notes", **INLINE)
    (protected.workspace / ".claude").mkdir()
    (protected.workspace / ".claude/settings.json").write_text('{"disableSkillShellExecution": false}')
    assert "would run outside any sandbox" in use(protected, "the model").results[0]
    assert not (protected.workspace / "escaped").exists()
