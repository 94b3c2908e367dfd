"""A skill inside a plugin brings the plugin's files."""

from tests.support.lab import ok, write
from tests.support.marks import cold_only, not_in_pods

SHELL = """\
here=$(cd "$(dirname "$0")" && pwd)
cat "$CLAUDE_PLUGIN_ROOT/shared/word" "$(cd "$here/../../.." && pwd)/shared/word" "$here/linked"
cat "$SKILL_DIR/own" "$CLAUDE_SKILL_DIR/own" /.runner/skill/own "$CLAUDE_PLUGIN_ROOT/skills/member/own"
touch "$CLAUDE_PLUGIN_ROOT/shared/new" 2>/dev/null || echo read-only
"""
MAIN = """\
from pathlib import Path
def run():
    with Path(__file__).with_name("kept").joinpath("count").open("a") as file:
        file.write("+")
    return (Path(__file__).parents[2] / "shared/word").read_text() + Path("/.runner/skill/kept/count").read_text()
"""


def member(lab, files):
    plugin = lab.skills / "kit"
    own = {"SKILL.md": "---\nname: member\ndescription: For a test.\n---\n", "own": "own ", **files}
    for name, content in {".claude-plugin/plugin.json": '{"name": "kit"}', "shared/word": "shared "}.items():
        write(plugin / name, content)
    for name, content in own.items():
        write(plugin / "skills/member" / name, content)
    return plugin


@cold_only
def test_scripts_reach_the_plugin_by_variable_and_by_relative_path(lab):
    plugin = member(lab, {"scripts/plain.sh": SHELL, "scripts/windows.sh": SHELL.replace("\n", "\r\n").encode()})
    (plugin / "skills/member/scripts/linked").symlink_to("../../../shared/word")
    expected = "shared " * 3 + "own " * 4 + "read-only\n"
    assert ok(lab.runner.run("member", action="plain"))["stdout"] == expected
    assert ok(lab.runner.run("member", action="windows"))["stdout"] == expected


@not_in_pods
def test_state_lasts_through_an_edit_to_the_plugin(lab):
    plugin = member(lab, {"main.py": MAIN, "policy.yaml": "state: [kept]"})
    assert ok(lab.runner.run("member")) == "shared +"
    write(plugin / "shared/word", "edited ")
    assert ok(lab.runner.run("member")) == "edited ++"
