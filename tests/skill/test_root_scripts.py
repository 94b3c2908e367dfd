"""Scripts beside SKILL.md are actions, and leave the others as they were."""

import json

from runner import Caller
from runner.packages.lockfile import is_current, written
from runner.review.packages import packages_of
from runner.skill.folder import Folder
from runner.skill.parse import parse_skill
from runner.tools.menu import Menu
from tests.support.lab import Lab, code, ok, write

HEADER = "# /// script\n# dependencies = ['a']\n# ///\nprint()"


def parsed(folder, files):
    for name, content in {"SKILL.md": "---\nname: s\ndescription: For a test.\n---\n", **files}.items():
        write(folder / name, content)
    return parse_skill(Folder(str(folder)), str(folder))


def tools_of(skill):
    return {name: tool.action and tool.action.target for name, tool in Menu([("s", skill)], None).tools.items()}


def test_one_runs_with_its_helpers(tmp_path):
    with Lab(tmp_path, "native") as lab:
        others = {"helper.py": "WORD = 'hi'", "setup.py": "import setuptools\nsetuptools.setup()", "_own.sh": "true"}
        name = lab.skill({"greet.py": "import helper\nprint(helper.WORD)", **others})
        assert ok(lab.runner.run(name))["stdout"] == "hi\n"


def test_the_one_action_keeps_its_name_its_tool_and_its_calls(tmp_path):
    skill = parsed(tmp_path, {"scripts/go.sh": "true", "go.py": "print()", "other.sh": "true"})
    assert skill.action(None).target == skill.action("go").target == "scripts/go.sh"
    assert skill.action("go.py").target == "go.py"
    assert tools_of(skill).items() > {"s": "scripts/go.sh", "s__other": "other.sh"}.items()


def test_the_tool_of_instructions_stays(tmp_path):
    assert tools_of(parsed(tmp_path, {"go.py": HEADER})) == {"s": None, "s__go": "go.py"}


def test_which_are_left_out(tmp_path):
    main = "def run(): pass\nif __name__ == '__main__': run()"
    assert list(parsed(tmp_path / "a", {"main.py": main, "test_a.py": "import pytest"}).actions) == ["run"]
    declared = {"skill.yaml": "actions: {go: {script: go.sh}}", "go.sh": "true", "other.sh": "true"}
    assert list(parsed(tmp_path / "b", declared).actions) == ["go"]


def test_its_needs_are_no_need_of_the_others(tmp_path):
    before = parsed(tmp_path, {"scripts/go.py": "print()", "requirements.txt": "b"})
    skill = parsed(tmp_path, {"more.py": HEADER, "wrap.sh": "uvx c", "other.js": "console.log(1)"})
    assert (skill.needs, skill.programs, skill.for_action("go").part) == (before.needs, (), None)
    assert packages_of(skill).keys() == {"a", "b", "c"} and skill.for_action("other").programs == ("node",)


def test_a_lock_stays_current_whether_it_covers_one_or_not(tmp_path):
    earlier = parsed(tmp_path, {"requirements.txt": "b"})
    later = parsed(tmp_path, {"go.py": HEADER})
    for locked, on_top in ((earlier, ["a"]), (later, None)):
        skill = parsed(tmp_path, {"requirements.lock": written(locked.needs, [])})
        needs = skill.for_action("go").needs
        assert is_current(skill.needs) and is_current(needs)
        assert (needs.uv and [text for _, text in needs.uv.listed]) == on_top


def test_it_is_no_way_around_the_rules_for_other_actions(tmp_path):
    with Lab(tmp_path, "native") as lab:
        name = lab.skill({"scripts/wipe.sh": "true", "tool.sh": "true"})
        rules = [{"skill": name, "action": "wipe", "roles": ["admin"]}]
        lab.configure(json.dumps({"access": rules}))
        refusal = lab.runner.run(name, action="tool")
        assert code(refusal) == "not_permitted" and "is for nobody" in refusal.data["error"]
        lab.configure(json.dumps({"access": [*rules, {"skill": name, "action": "tool", "roles": ["staff"]}]}))
        ok(lab.runner.run(name, action="tool", caller=Caller(roles=("staff",))))
