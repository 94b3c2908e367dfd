"""Front matter as public collections have it."""

import pytest


@pytest.mark.parametrize(
    ("front", "description", "warning"),
    [
        ("description: Use when: asked", "Use when: asked", "line 3"),
        ("description: Use when: asked\n  for it", "Use when: asked for it", "line 3"),
        ("description: [TODO: say what]", "[TODO: say what]", "quotes"),
        ('description: "Quoted" words', '"Quoted" words', "line 3"),
        ("description: >\n  Folded\n  text\nargument-hint: [a] [b]", "Folded text", "argument-hint"),
        ("description: a\ndescription: b", "b", "repeated"),
        ("description: d\ntags: [a, b]", "d", "tags"),
        ("description: d\nmetadata: {made: 2024-01-01, deep: {a: 1}}", "d", "metadata"),
        (f"description: {'x' * 1100}", "x" * 1100, "1,024"),
    ],
)
def test_lenient_loading_and_strict_validation(desk, front, description, warning):
    desk.skill({"SKILL.md": f"---\nname: a\n{front}\n---\nBody".replace("\n", "\r\n").encode()}, "a")
    skill = desk.runner.describe("a")
    assert (skill["description"], skill["instructions"]) == (description, "Body") and warning in str(skill["warnings"])
    done = desk.cli("validate", "a")
    assert done.returncode == 1 and warning in done.stdout


@pytest.mark.parametrize("given", ["Read Bash(git add:*)", "Read, Bash(git add:*)", "[Read, 'Bash(git add:*)']"])
def test_allowed_tools(desk, given):
    name = desk.skill({"SKILL.md": f"---\nname: a\ndescription: d\nallowed-tools: {given}\n---"}, "a")
    assert desk.runner.describe(name)["allowed_tools"] == ["Read", "Bash(git add:*)"]
