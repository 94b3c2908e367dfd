"""Which skill a name leads to, and what is served of it."""

import json

import pytest

from runner import Failure
from tests.support.lab import code, ok, write


def test_the_search_path_and_a_name_clash(desk, monkeypatch):
    places = [desk.skills, desk.folder / "from-env", desk.folder / "from-config", desk.workspace / ".claude/skills"]
    for number, place in enumerate(places):
        write(place / "twin/SKILL.md", "---\nname: twin\ndescription: d\n---")
        write(place / "twin/main.py", f"def run(): return {number}")
    monkeypatch.setenv("SKILL_PATH", str(places[1]))
    desk.configure("skill_paths: [from-config]")
    listing = desk.runner.list()
    assert ok(desk.runner.run("twin")) == 0 and [bool(skill["shadowed_by"]) for skill in listing] == [
        False,
        True,
        True,
        True,
    ]
    assert [ok(desk.runner.run(skill["full_name"])) for skill in listing] == [0, 1, 2, 3]
    assert "name clash" in desk.cli("list").stderr


def test_unknown_skills_versions_and_instructions(desk):
    desk.skill({"main.py": "def run(): pass", "skill.yaml": "version: 1.10"}, "report")
    assert "Did you mean 'report'?" in desk.runner.run("reprot").data["error"]
    assert desk.runner.run("report@1.10").status == "success" and code(desk.runner.run("report@1.1")) == "unknown_skill"
    assert "instructions only" in desk.runner.run(desk.skill({})).data["error"]


def test_first_mistakes_are_named(desk):
    write(desk.skills / "unmarked/main.py", "def run(): pass")
    assert "unmarked has no SKILL.md" in desk.runner.run("unmarked").data["error"]
    assert "`run` in main.py" in desk.runner.run(desk.skill({"main.py": "def main(): pass"})).data["suggestion"]
    assert "--params" in desk.runner.run(desk.function("pass"), action="file=a").data["suggestion"]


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


def test_a_link_in_a_skill_does_not_bring_a_host_file(desk):
    name = desk.function("return [Path(__file__).with_name(n).exists() for n in ('out', 'in')]")
    (desk.skills / name / "out").symlink_to(desk.config), (desk.skills / name / "in").symlink_to("main.py")
    assert ok(desk.runner.run(name)) == [False, True]
