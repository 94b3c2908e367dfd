"""Which plugin a skill brings, how much of it, and under which approval."""

import json

import pytest

from runner import Runner
from runner.catalog import plugins
from runner.catalog.plugin_root import plugin_root
from tests.support.lab import Lab, code, ok, write
from tests.support.serving import in_process

MAIN = """\
import os
def run(write=""):
    if write:
        os.makedirs(os.path.dirname(write), exist_ok=True)
        open(write, "w").close()
    if root := os.environ.get("CLAUDE_PLUGIN_ROOT"):
        return sorted(os.path.relpath(f"{top}/{name}", root) for top, _, names in os.walk(root) for name in names)
"""
BROUGHT = [".claude-plugin/plugin.json", "shared.txt", "skills/member/SKILL.md", "skills/member/main.py"]


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path, "native") as made:
        yield made


@pytest.fixture
def plugin(lab):
    folder = lab.skills / "kit"
    write(folder / "skills/member/SKILL.md", "---\nname: member\ndescription: For a test.\nversion: 1.0.0\n---\n")
    write(folder / "skills/member/main.py", MAIN)
    write(folder / "shared.txt")
    write(folder / ".claude-plugin/plugin.json", "{}")
    return folder


def run_in(workspace, lab):
    with Runner([lab.skills], workspace, "native", config=lab.config) as runner:
        return runner.run("member")


def explained(lab, *words, **options):
    rules = json.loads(lab.cli("policy", "explain", "member", "--json", *words, **options).stdout)["rules"]
    return " ".join(rule["text"] for rule in rules if rule["key"] == "plugin")


def market(**entry):
    return {".claude-plugin/marketplace.json": json.dumps({"plugins": [entry]})}


@pytest.mark.parametrize(
    ("skill", "files", "root"),
    [
        ("a/skills/s", {"a/.claude-plugin/plugin.json": "not JSON", ".claude-plugin/plugin.json": "{}"}, "a"),
        ("s", {"s/.claude-plugin/plugin.json": "{}"}, "s"),
        (".claude/skills/s", {".claude-plugin/plugin.json": "{}"}, None),
        (".claude/skills/s", {".claude-plugin/plugin.json": '{"skills": ["./.claude/skills/"]}'}, ""),
        ("skills/s", market(source="./", skills=["./skills/s"]), ""),
        ("skills/s", market(source="./", skills=["./skills/other"]), None),
        ("a/skills/s", market(source="./a"), "a"),
        ("a/skills/s", market(source={"source": "url"}), None),
        ("m/skills/s", {"m/.claude-plugin/marketplace.json": '{"plugins": [{"source": "..", "skills": "m"}]}'}, None),
    ],
)
def test_which_folder_is_the_plugin(skill, files, root):
    read = {name: text.encode() for name, text in files.items()}.get
    assert plugin_root(skill, read, lambda: True) == root
    assert plugin_root(skill, read, lambda: False) == (None if "marketplace" in str(files) else root)


def test_credentials_and_the_operators_files_stay_out(lab, plugin):
    for name in (".env", "sub/.ssh/key", ".claude.json", "approvals.json"):
        write(plugin / name, '{"format": 1, "skills": {}}')
    (plugin / "outward").symlink_to(lab.config)
    lab.configure(f"approvals: {plugin / 'approvals.json'}")
    assert ok(lab.runner.run("member")) == BROUGHT
    assert str(plugin) in explained(lab)
    assert lab.cli("policy", "explain", "member", "--can", f"read:{plugin}/shared.txt").returncode == 0


def test_a_plugin_is_no_way_to_read_the_workspace(lab, plugin):
    write(plugin / "work/private.txt")
    assert "work/private.txt" in ok(lab.runner.run("member"))
    for is_released in (False, True):
        assert ok(run_in(plugin / "work", lab)) == (None if is_released else BROUGHT)
        assert ok(run_in(plugin, lab)) is None
        assert lab.cli("release", "member").returncode == 0
    assert "would show it the workspace" in explained(lab, cwd=plugin)


def test_nor_that_of_a_server_whose_callers_have_their_own(lab, plugin, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(write(plugin / "tmp/upload").parent))
    lab.workspace = write(plugin / "work/private.txt").parent
    with in_process(lab) as server:
        assert server.call("member").json()["data"] == BROUGHT


def test_a_skill_can_neither_edit_its_plugin_nor_make_a_folder_one(lab, plugin):
    member = plugin.rename(lab.workspace / "kit") / "skills/member"
    for path in ("kit/shared.txt", "kit/new/file", ".claude-plugin/plugin.json"):
        assert code(lab.runner.run(member, {"write": path}, write=["."])) == "path_denied"
    ok(lab.runner.run(member, {"write": "other/.claude-plugin/plugin.json"}, write=["."]))


def test_an_older_approval_runs_it_alone_and_a_new_one_covers_the_plugin(lab, plugin):
    lab.configure("approval: always")
    (plugin / ".claude-plugin").rename(lab.folder / "aside")
    assert lab.cli("approve", "member", "--yes").returncode == 0
    (lab.folder / "aside").rename(plugin / ".claude-plugin")
    assert ok(lab.runner.run("member")) is None and "Approve it again" in explained(lab)

    assert lab.cli("approve", "member", "--yes").returncode == 0
    assert ok(lab.runner.run("member")) == BROUGHT and ok(run_in(plugin, lab)) is None
    write(plugin / "shared.txt", "edited")
    refusal = lab.runner.run("member")
    assert code(refusal) == "not_approved" and "../../shared.txt changed" in refusal.data["error"]


def test_a_release_keeps_its_plugin_as_it_was(lab, plugin):
    lab.configure("approval: always")
    assert lab.cli("approve", "member", "--yes").returncode == lab.cli("release", "member").returncode == 0
    (plugin / "shared.txt").unlink()
    assert ok(lab.runner.run("member")) == BROUGHT


def test_a_plugin_that_is_too_large_is_left_behind(lab, plugin):
    with (plugin / "large").open("wb") as file:
        file.truncate(plugins.MAX_BYTES + 1)
    assert ok(lab.runner.run("member")) is None and "it has over" in explained(lab)
