import json
import os
import pty
import shutil
import subprocess
import sys

import pytest

from runner.base.source_url import SourceUrl, parse_source
from runner.base.yaml_edit import append_block
from tests.catalog.git.repositories import answering, serving, skill
from tests.support.index import wheel
from tests.support.lab import tree, write

SCRIPT = """import argparse, tool
parser = argparse.ArgumentParser()
parser.add_argument("--word", default="{}")
print(parser.parse_args().word, tool.VERSION)
"""


def scripted(name, word="hello", **more):
    return skill(name, {"scripts": {"say.py": SCRIPT.format(word), **more}, "requirements.txt": "tool\n"})


def said(member, name, action="say"):
    return member.answer(name, action)["stdout"].strip()


def tags(member):
    return {row["skill"]: row["tag"] for row in member.json("build", "--all", "--list")}


def reviewed(member, source):
    member.into("install", source)
    member.into("adopt", "--all")
    member.into("approve", "--all")


def test_three_commands_review_ten_skills_and_one_gives_them_to_another_home(first, second, origin, github, index):
    index.add(wheel("tool"))
    origin.commit({"skills": {f"s{n}": scripted(f"s{n}") for n in range(10)}})
    for member in (first, second):
        write(member.home / "config.yaml", "approval: always")
    reviewed(first, "acme/kit")
    assert first.drift() == [] and said(first, "s0") == "hello 1.0"
    assert not any(str(first.home.parent).encode() in content for content in tree(first.workspace).values())

    index.add(wheel("tool", "2.0"))
    second.pull_from(first)
    for path in filter(lambda each: each.is_file(), second.workspace.rglob("*")):  # as Git for Windows does
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert len(second.drift()) == 10
    outcome = second.sync()
    assert outcome["needs_approval"] == outcome["notes"] == [] and len(outcome["approvals"]) == 10
    index.stop()
    assert second.answer("s9", "say", "--params", '{"word": "hi"}')["stdout"] == "hi 1.0\n"
    assert tags(second) == tags(first) and len(set(tags(first).values())) == 10


def test_an_image_that_one_home_built_serves_another(first, second, origin, docker_daemon):
    origin.commit(answering("kit", {"n": 1}))
    reviewed(first, origin.url)
    second.pull_from(first)
    second.sync()
    [built], [found] = (member.json("build", "--all", "--locked") for member in (first, second))
    assert (found["status"], found["id"]) == ("unchanged", built["id"])


def test_an_upstream_change_shows_once_and_stops_at_the_review(first, second, origin, index):
    index.add(wheel("tool"))
    origin.commit({"a": scripted("a"), "b": scripted("b")}, branch="stable")
    reviewed(first, f"{origin.url}@stable")
    write(first.file, first.file.read_text().replace("skills:\n", "skills:  # ours\n"))
    commit = origin.commit({"a": scripted("a", "changed"), "b": scripted("b")}, branch="stable")
    origin.commit({"a": scripted("a", "unstable")})

    before = tree(first.workspace)
    shown = first.cli("update", "--all", "--into", "team.yaml").stderr
    assert "a (changed)" in shown and "scripts/say.py" in shown and "Unchanged: b" in shown
    assert '+parser.add_argument("--word", default="changed")' in shown
    assert f"{commit[:12]} is that of stable" in shown
    assert tree(first.workspace) == before and said(first, "a") == "hello 1.0"
    assert first.into("update", "--all")["needs_approval"] == ["a"]
    assert first.file.read_text().count(commit) == 2 and "# ours" in first.file.read_text()
    second.pull_from(first)
    second.sync()
    for member in (first, second):
        assert member.refusal("exec", "a", "say")["code"] == "not_approved" and said(member, "b") == "hello 1.0"
    first.into("approve", "--all")
    second.pull_from(first)
    assert second.refusal("exec", "a", "say")["code"] == "not_approved"
    second.sync()
    assert said(first, "a") == said(second, "a") == "changed 1.0"


def test_many_new_skills_get_a_line_each_with_all_that_they_ask_for(first, origin):
    wide = answering("wide", {}, {"policy.yaml": "domains: [a.example.test]", "requirements.txt": "one\ntwo\n"})
    origin.commit({"wide": wide, **{name: skill(name) for name in "abc"}})
    _, of_wide, of_others, *_ = first.cli("install", origin.url, "--into", "team.yaml").stderr.splitlines()
    assert "can connect to a.example.test; installs the Python packages one, two" in of_wide
    assert of_others == "+ instructions only, asking for nothing: a, b, c"


def test_a_skill_that_is_gone_upstream_can_be_taken_out(first, origin):
    origin.commit({name: answering(name, {}) for name in "ab"})
    first.into("install", origin.url)
    origin.commit({"a": answering("a", {"n": 2})})
    refused = first.refusal("update", "--all", "--into", "team.yaml", "--yes")
    assert "runner remove SKILL --into team.yaml" in refused["suggestion"]
    first.into("remove", "b"), first.into("update", "--all")
    assert first.answer("a") == {"n": 2}


def test_a_persons_own_approval_and_the_teams_stand_side_by_side(first, origin):
    origin.commit(answering("kit", {}, {"policy.yaml": "extends: workspace"}))
    assert first.into("install", origin.url)["needs_approval"] == ["kit"]
    first.json("approve", "kit", "--yes")
    assert first.answer("kit") == {}
    assert first.into("approve", "--all")["skills"][0]["status"] == "approved"
    assert "team file" in first.refusal("revoke", "kit")["error"]
    first.into("revoke", "kit")
    assert first.answer("kit") == {}
    first.json("revoke", "kit")
    assert first.refusal("exec", "kit")["code"] == "not_approved"


def test_a_team_file_approves_only_its_own_skills(first, origin):
    origin.commit({name: answering(name, {}, {"policy.yaml": "extends: workspace"}) for name in "ab"})
    reviewed(first, origin.url)
    approvals = (first.workspace / "team.approvals.json").read_bytes()
    first.into("remove", "b")
    assert first.names() == ["a"] and "#b" not in first.file.read_text()
    write(first.workspace / "team.approvals.json", approvals)
    first.install(f"{origin.url}#b")
    first.sync()
    assert first.refusal("exec", "b")["code"] == "not_approved"
    assert "not in team.yaml" in first.refusal("approve", "b", "--yes", "--into", "team.yaml")["error"]


@pytest.mark.parametrize("start", ["", "# Ours.\n", "format: 1\nskills:\n"])
def test_install_fills_a_file_that_was_begun_by_hand(first, origin, start):
    origin.commit(skill("kit"))
    write(first.file, start)
    first.into("install", origin.url)
    assert first.file.read_text().startswith(start) and first.names() == ["kit"] and first.drift() == []


def test_a_new_entry_gets_no_approval_that_lay_waiting_for_it(first, origin):
    origin.commit({name: answering(name, {}, {"policy.yaml": "extends: workspace"}) for name in "ab"})
    reviewed(first, origin.url)
    approvals = (first.workspace / "team.approvals.json").read_bytes()
    first.into("remove", "b")
    write(first.workspace / "team.approvals.json", approvals)
    assert first.into("install", origin.url)["needs_approval"] == ["b"]
    assert first.drift() == []


def test_a_file_that_gets_another_id_leaves_no_approval_or_skill_behind(first, origin):
    origin.commit(answering("kit", {}, {"policy.yaml": "extends: workspace"}))
    reviewed(first, origin.url)
    write(first.file, first.file.read_text().replace("id: ", "id: new-"))
    first.into("revoke", "kit")
    assert first.refusal("exec", "kit")["code"] == "not_approved"
    first.list(head="id: newer\n")
    first.sync()
    assert first.names() == []


def test_into_lets_in_nothing_else_that_the_file_has_gained(first, origin):
    origin.commit(answering("kit", {}))
    first.into("install", origin.url)
    write(first.file, first.file.read_text() + "    policy: agent\n")
    assert "runner sync" in first.refusal("approve", "--all", "--yes", "--into", "team.yaml")["suggestion"]


def test_without_into_a_teams_skill_is_not_moved(first, origin):
    origin.commit(answering("kit", {"n": 1}))
    first.into("install", origin.url)
    origin.commit(answering("kit", {"n": 2}))
    assert "team file" in first.refusal("install", origin.url, "--yes")["error"]
    assert first.json("update", "--all", "--yes")["updates"] == []
    assert first.answer("kit") == {"n": 1}


def test_a_grant_goes_into_that_skills_policy_alone_and_keeps_its_comments(first, second, origin, monkeypatch):
    commit = origin.commit({name: answering(name, {}) for name in "abc"})
    shared = write(first.workspace / "shared.yaml", "# Why so little.\nlimits: {timeout: 5s}\n")
    entries = [
        f"{origin.url}#{name}@{commit}\npolicy: {policy}"
        for name, policy in zip("abc", ["shared.yaml"] * 2 + ["offline"], strict=True)
    ]
    first.list(*entries)
    first.sync()
    first.into("approve", "a")
    first.into("grant", "a", "--domain", "api.example.test", "--write", "out/", "--limit", "timeout=1m")
    assert shared.read_text() == "# Why so little.\nlimits: {timeout: 5s}\n"
    own = (first.workspace / "overrides/a/policy.yaml").read_text()
    assert own == "# Why so little.\nlimits: {timeout: 60s}\nwrite: [out/]\ndomains: [api.example.test]\n"
    first.into("grant", "b", "--shell")
    assert shared.read_text().endswith("shell: true\n")
    monkeypatch.setenv("TOKEN", "hunter2")
    first.into("grant", "c", "--secret", "TOKEN", "--domain", "api.example.test")
    assert first.answer("c") == {} and b"hunter2" not in b"".join(tree(first.workspace).values())
    second.pull_from(first)
    assert second.sync()["needs_approval"] == [] and second.answer("a") == {}
    assert second.cli("policy", "explain", "a", "--can", "write:out/x").returncode == 0


def test_a_grant_renews_the_approval_for_nothing_that_changed_while_it_asked(first, origin):
    origin.commit(answering("kit", {}, {"policy.yaml": "calls: [helper]"}))
    write(first.workspace / "skills/helper/SKILL.md", "---\nname: helper\ndescription: Helps.\n---\n")
    write(first.workspace / "skills/helper/main.py", "def run(): return {}")
    reviewed(first, origin.url)
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-m", "runner", "grant", "kit", "--domain", "api.example.test", "--into", "team.yaml"]
    options = {"cwd": first.workspace, "env": os.environ | {"RUNNER_HOME": str(first.home)}}
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE, **options) as asking:
        was_shown = any(b"renewed" in line for line in asking.stderr)
        write(first.workspace / "skills/helper/policy.yaml", "read: [./]")
        os.write(keyboard, b"y\n")
        asking.communicate(timeout=120)
    os.close(keyboard), os.close(terminal)
    assert was_shown and asking.returncode == 0
    assert first.refusal("exec", "kit")["code"] == "not_approved"
    (first.workspace / "skills/helper/policy.yaml").unlink()
    assert first.answer("kit") == {}


def test_npm_packages_are_locked(first, second, origin, npm_registry):
    npm_registry.publish("own"), npm_registry.publish("added")
    scripts = {"say.js": "#!/usr/bin/env node\nconsole.log(require('own'), require('added'))"}
    commit = origin.commit(skill("kit", {"scripts": scripts, "package.json": '{"dependencies": {"own": "*"}}'}))
    first.list(f"{origin.url}@{commit}\npackages: [npm:added]")
    first.sync()
    assert "overrides/kit/package-lock.json" in first.into("lock", "--all")["written"]
    assert first.into("lock", "--all")["written"] == []
    assert npm_registry.url not in (first.workspace / "overrides/kit/package-lock.json").read_text()
    npm_registry.publish("own", "2.0.0"), npm_registry.publish("added", "2.0.0")
    shutil.rmtree(first.home.parent.parent / "npm-cache")
    second.pull_from(first)
    assert second.sync()["notes"] == [] and said(second, "kit") == "own 1.0.0 added 1.0.0"


def test_a_skill_inside_another_and_one_in_a_plugin_are_the_same_in_another_home(first, second, origin):
    plugin = {".claude-plugin": {"plugin.json": "{}"}, "data": "x", "skills": {"inside": answering("inside", {})}}
    origin.commit({"outer": answering("outer", {}, {"inner": answering("inner", {})}), "plugin": plugin})
    first.into("install", origin.url)
    first.into("approve", "--all")
    first.into("grant", "inside", "--domain", "api.example.test")
    second.pull_from(first)
    write(second.home / "config.yaml", "approval: always")
    assert second.sync()["needs_approval"] == []
    assert second.names() == ["inner", "inside", "outer"] and tags(second) == tags(first)


def test_a_login_is_used_and_not_written(first, origin):
    origin.commit(skill("kit"))
    with serving(origin.folder.parent, login="me:hunter2") as (site, _):
        first.into("install", site.replace("//", "//me:hunter2@") + "/kit")
        origin.commit(skill("kit", {"new": ""}))
        assert first.into("update", site.replace("//", "//me:hunter2@") + "/kit")["changed"]
    assert b"hunter2" not in b"".join([*tree(first.workspace).values(), *tree(first.home).values()])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("skills:\n", "skills:\n  - a: 1\n    b: 2\n"),
        ("skills: []  # none\nid: x", "skills:  # none\n  - a: 1\n    b: 2\nid: x"),
        ("skills:\r\n- a: 0  # first\r\n# end\r\n", "skills:\r\n- a: 0  # first\r\n- a: 1\r\n  b: 2\r\n# end\r\n"),
        ("skills:\n    - a: 0", "skills:\n    - a: 0\n    - a: 1\n      b: 2"),
        ("format: 1\n", "format: 1\nskills:\n  - a: 1\n    b: 2\n"),
        ("skills: [{a: 0}]\n", "skills: [{a: 0}, {a: 1, b: 2}]\n"),
    ],
)
def test_an_entry_is_added_in_the_files_own_style(before, after):
    assert append_block("team.yaml", before, "skills", {"a": 1, "b": 2}) == after


@pytest.mark.parametrize(
    ("text", "path", "ref"),
    [
        ("acme/kit", "", None),
        ("acme/kit#skills/a@v1", "skills/a", "v1"),
        ("https://github.com/acme/kit/tree/main", "", "main"),
        ("https://www.github.com/acme/kit/tree/main/skills/a/?tab=readme#top", "skills/a", "main"),
        ("https://github.com/acme/kit/blob/v1/skills/a%20b@c/SKILL.md?plain=1#L3", "skills/a b@c", "v1"),
        ("https://github.com/acme/kit/tree/release%2F1/@scope/100%25", "@scope/100%", "release/1"),
    ],
)
def test_github_is_named_in_short_or_by_a_page(text, path, ref):
    url, _ = parse_source(text)
    assert url == SourceUrl("https://github.com/acme/kit", path, ref) == parse_source(url.spelt)[0]


@pytest.mark.parametrize("text", ["./kit", "../kit", "acme/..", "a/b/c", "https://github.com/a/b/blob/main/x.py"])
def test_what_only_looks_like_github_is_refused(text):
    with pytest.raises(ValueError, match=r"not a Git URL|page of a file"):
        parse_source(text)


def test_each_command_takes_those_sources(first, origin, github):
    page = "https://github.com/acme/kit/tree/main/skills/a"
    write(first.home / "config.yaml", json.dumps({"settings": {page: {"n": 1}}}))
    commit = origin.commit({"skills": {"a": answering("a", "dict(ctx.settings)"), "b": skill("b")}})
    first.install(page)
    assert first.answer("a") == {"n": 1}
    assert len(first.json("update", "acme/kit", "--yes")["current"]) == 1
    first.json("remove", "acme/kit#skills/a", "--yes")
    first.list(f"acme/kit#skills/a@{commit}", f"https://github.com/acme/kit/blob/{commit}/skills/b/SKILL.md")
    first.sync()
    assert first.names() == ["a", "b"]


@pytest.mark.parametrize("mode", ["always", "high-risk"])
def test_a_teams_approval_decides_whether_the_text_is_served(first, origin, mode):
    def served():
        listings = (first.cli(*words, "--json").stdout for words in (["list"], ["search", "kit"]))
        return {first.cli("show", "kit").returncode == 0, *("not_approved" not in each for each in listings)}

    write(first.home / "config.yaml", f"approval: {mode}")
    origin.commit(answering("kit", {}))
    first.into("install", origin.url)
    first.into("approve", "kit")
    assert served() == {True}
    first.into("revoke", "kit")
    assert served() == {mode != "always"}
    first.into("approve", "kit")
    [text] = first.installed.glob("*/kit/SKILL.md")
    text.write_text(text.read_text() + "New words.")
    assert served() == {False}
