"""Skills as public collections have them."""

import json

import pytest

from runner import Failure
from tests.support.lab import REPOSITORY, code, ok, write


def skill_at(folder, name=None):
    write(folder / "SKILL.md", f"---\nname: {name or folder.name}\ndescription: d\n---")
    write(folder / "main.py", f"def run(): return {str(folder)!r}")
    return str(folder)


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


def test_validation_looks_beyond_the_front_matter(desk):
    files = {
        "SKILL.md": "---\nname: a\ndescription: d\n---\n[a](main.py) [b](absent.md) [c](https://example.test) `[d](x)`",
        "main.py": "def run(n: int): pass",
        "skill.yaml": "actions: {run: {function: 'main:run', examples: [{params: {m: 1}}]}}",
        "requirements.txt": "not a requirement",
    }
    [found] = json.loads(desk.cli("validate", desk.skill(files, "a"), "--json").stdout)
    assert [problem[:22] for problem in found["problems"]][::2] == ["SKILL.md links to abse", "Example 1 of run: The "]
    assert len(found["problems"]) == 3 and "requirements.txt, line 1" in found["problems"][1]


@pytest.mark.parametrize("given", ["Read Bash(git add:*)", "Read, Bash(git add:*)", "[Read, 'Bash(git add:*)']"])
def test_allowed_tools(desk, given):
    name = desk.skill({"SKILL.md": f"---\nname: a\ndescription: d\nallowed-tools: {given}\n---"}, "a")
    assert desk.runner.describe(name)["allowed_tools"] == ["Read", "Bash(git add:*)"]


def test_nested_skills_are_found(desk):
    ways = ["plugins/one/skills/twin", "plugins/two/skills/twin", ".system/hidden", "outer", "outer/inner"]
    folders = [skill_at(desk.skills / way) for way in ways] + [skill_at(desk.skills / "x/folder", "renamed")]
    skill_at(desk.skills / "outer/tests/fixture"), skill_at(desk.skills / "node_modules/package")
    (desk.skills / "dangling").symlink_to("absent"), (desk.skills / "plugins/loop").symlink_to(desk.skills)
    listing = desk.runner.list()
    assert sorted(skill["source"] for skill in listing) == sorted(folders)
    assert all(ok(desk.runner.run(skill["full_name"])) == skill["source"] for skill in listing)
    names = ["twin", "two/twin", "hidden", "outer", "inner", "renamed"]
    assert [ok(desk.runner.run(name)) for name in names] == folders


def test_the_index_follows_edits(desk, monkeypatch):
    monkeypatch.setattr("runner.catalog.index.SETTLE_NS", 0)
    deep = skill_at(desk.skills / "a/b/first")
    assert ok(desk.runner.run("first")) == deep and code(desk.runner.run("second")) == "unknown_skill"
    second = skill_at(desk.skills / "a/b/second")
    assert ok(desk.runner.run("second")) == second
    skill_at(desk.skills / "a/b/first", "third")
    assert ok(desk.runner.run("third")) == deep


def test_a_linked_skill_in_the_workspace_cannot_be_written(desk):
    skill_at(desk.workspace / "mine")
    (desk.skills / "group").mkdir(), (desk.skills / "group/mine").symlink_to(desk.workspace / "mine")
    assert code(desk.run("Path('mine/main.py').touch()", "extends: workspace")) == "path_denied"


def test_instructions_and_files_are_served(desk):
    name = desk.skill(
        {"scripts/convert.sh": "echo", "references/a.md": "text é", "logo.png": b"\xff\x00", ".env": "A=1"}
    )
    skill = desk.runner.describe(name)
    assert "`scripts/convert.sh`: call the action `convert`" in skill["instructions"]
    assert skill["files"] == ["SKILL.md", "logo.png", "references/a.md", "scripts/convert.sh"]
    assert desk.cli("show", name, "./references/a.md").stdout == "text é"
    assert json.loads(desk.cli("show", name, "logo.png", "--json").stdout)["base64"] == "/wA="
    for outside in (".env", "../../config.yaml", str(desk.config)):
        with pytest.raises(Failure, match="has no file"):
            desk.runner.read(name, outside)


def test_the_python_action_is_the_operators_to_switch_on(lab):
    name, params = lab.skill({"core/shapes.py": "SIDES = 3"}), {"code": "from core.shapes import SIDES; print(SIDES)"}
    assert code(lab.runner.run(name, params, action="python")) == "invalid_params"
    lab.configure(f"python_action: [skills/{name}]")
    assert ok(lab.runner.run(name, params, action="python"))["json"] == 3
    assert "action `python`" in lab.runner.describe(name)["instructions"]


@pytest.mark.slow
def test_examples_are_run(desk):
    examples = [
        {"params": {"file": "data/a"}, "expect": {"data": {"text": "one"}}},
        {"params": {"file": "absent"}, "expect": {"status": "error", "data": {"code": "not_found"}}},
        {"params": {"file": "data/a"}, "expect": {"data": {"text": "two", "size": True}}},
        {"params": {"file": "absent"}},
    ]
    manifest = json.dumps({"actions": {"run": {"function": "main:run", "examples": examples}}})
    body = "return {'text': Path(params['file']).read_text(), 'size': 1}"
    name = desk.function(body, "read: [{param: file}]", files={"skill.yaml": manifest, "data/a": "one"})
    done = desk.cli("test", name, "--json")
    problems = [row["problems"] for row in json.loads(done.stdout)]
    assert done.returncode == 1 and problems[:2] == [[], []] and "not_found" in problems[3][0]
    assert problems[2] == ['data.text should be "two", and is "one".', "data.size should be true, and is 1."]
    assert desk.cli("test", desk.function("pass")).returncode == 1


@pytest.mark.slow
def test_every_bundled_skill_is_valid_and_passes_its_examples(desk):
    desk.skills = REPOSITORY / "skills"
    assert desk.cli("validate").returncode == 0
    runnable = [skill["name"] for skill in desk.runner.list() if skill["actions"]]
    assert all(action["examples"] for name in runnable for action in desk.runner.describe(name)["actions"].values())
    offline = [name for name in runnable if not desk.runner.describe(name)["policy"]["domains"]]
    done = desk.cli("test", *offline)
    assert done.returncode == 0, done.stdout
