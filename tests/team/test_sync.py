import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.catalog.git.repositories import Origin, answering, link, skill
from tests.support.index import wheel
from tests.support.lab import tree, write

IMPORTS_TOOL = "{'tool': __import__('tool').VERSION}"


def can_connect(member, name, host):
    return member.cli("policy", "explain", name, "--can", f"connect:{host}:443").returncode == 0


def test_a_file_of_source_policy_and_packages_gives_a_skill_that_runs_without_the_index(first, origin, index):
    index.add(wheel("tool"))
    commit = origin.commit({"skills": {"pdf": answering("pdf", IMPORTS_TOOL), "other": skill("other")}})
    write(first.workspace / "policies/pdf.yaml", "domains: [api.example.test]")
    first.list(f"{origin.url}#skills/pdf@{commit}\npolicy: policies/pdf.yaml  # ours\npackages: [tool]")

    asked = first.refusal("sync", "team.yaml")
    assert asked["code"] == "confirmation_required" and first.names() == []
    assert {"can connect to api.example.test", "installs the Python package tool"} <= set(asked["skills"][0]["asks"])
    assert "not locked" in first.sync()["notes"][-1]
    index.stop()
    shutil.rmtree(origin.folder)
    assert first.names() == ["pdf"] and first.answer("pdf") == {"tool": "1.0"}
    assert first.drift() == [] and not first.sync()["changed"]


def test_an_edit_changes_nothing_until_the_next_sync_which_needs_no_fetch(first, origin):
    commit = origin.commit(answering("kit", "{}", {"policy.yaml": "domains: [theirs.example.test]"}))
    policy = write(first.workspace / "ours.yaml", "domains: [one.example.test]")
    first.list(f"{origin.url}@{commit}\npolicy: ours.yaml")
    first.sync()
    shutil.rmtree(origin.folder)
    write(policy, "domains: [two.example.test]")
    before = tree(first.home / "state")
    assert len(first.drift()) == 1 and tree(first.home / "state") == before
    assert can_connect(first, "kit", "one.example.test") and not can_connect(first, "kit", "two.example.test")
    shown = first.cli("sync", "team.yaml").stderr
    assert "+ can connect to two.example.test" in shown and "- can connect to one.example.test" in shown
    assert can_connect(first, "kit", "one.example.test")
    first.sync()
    assert can_connect(first, "kit", "two.example.test")
    first.list(f"{origin.url}@{commit}")
    first.sync()
    assert can_connect(first, "kit", "theirs.example.test") and first.drift() == []


def test_an_edit_of_the_installed_files_is_drift_and_is_undone(first, origin):
    first.list(f"{origin.url}@{origin.commit(answering('kit', {'n': 1}))}")
    first.sync()
    [main] = first.installed.glob("*/kit/main.py")
    main.write_text("def run(): return {'n': 2}")
    assert "was edited" in first.drift()[0]
    first.sync()
    assert first.answer("kit") == {"n": 1}


def test_it_removes_only_what_it_put_there(first, origin):
    commit = origin.commit({name: skill(name) for name in ("own", "ours", "theirs", "both")})
    ours, theirs, both, own = (f"{origin.url}#{name}@{commit}" for name in ("ours", "theirs", "both", "own"))
    first.install(f"{origin.url}#own")
    first.list(ours, both)
    first.list(theirs, both, name="other/team.yaml")
    first.sync(), first.sync("other/team.yaml")

    for entry, cause in ((own, "not by this file"), (f"{both}\npolicy: agent", "other/team.yaml has")):
        first.list(ours, entry)
        error = first.refusal("sync", "team.yaml", "--yes")["error"]
        assert error.startswith("team.yaml, line 4: ") and cause in error
    first.list()
    first.sync()
    assert first.names() == ["both", "own", "theirs"]
    first.list(name="other/team.yaml")
    first.sync("other/team.yaml")
    assert first.names() == ["own"]


@pytest.mark.parametrize("head", ["", "id: ours\n"])
def test_a_checkout_that_moves_is_still_in_sync(first, origin, head):
    commit = origin.commit({name: skill(name) for name in "ab"})
    first.list(*(f"{origin.url}#{name}@{commit}" for name in "ab"), head=head)
    first.sync()
    first.workspace = first.workspace.rename(first.workspace.with_name("moved"))
    assert first.drift() == [] and not first.sync()["changed"]
    first.list(f"{origin.url}#a@{commit}", head=head)
    first.sync()
    assert first.names() == ["a"]


@pytest.mark.parametrize(
    ("entry", "line", "cause"),
    [
        ("{url}#b", 4, "40 digits"),
        ("{url}#b@main", 4, "40 digits"),
        ("{url}#a@{commit}", 4, "has an entry already"),
        ("{url}#nothing@{commit}", 4, "no SKILL.md"),
        ("{url}#many@{commit}", 4, "not a skill's own folder"),
        ("{url}#broken@{commit}", 4, "cannot be loaded"),
        ("{url}-gone#b@{commit}", 4, "cannot be fetched"),
        ("{url}#b@" + "1" * 40, 4, "no branch, tag or commit"),
        ("https://me:hunter2@127.0.0.1:1/kit@{commit}", 4, "credentials"),
        ("{url}#b@{commit}\npolicy: agnet", 5, "Did you mean 'agent'"),
        ("{url}#b@{commit}\npolicy: bad.yaml", 5, "bad.yaml, line 2"),
        ("{url}#b@{commit}\npolicy: ../outside.yaml", 5, "leads outside"),
        ("{url}#b@{commit}\npolicy: link.yaml", 5, "leads outside"),
        ("{url}#b@{commit}\npolicy: {outside}", 5, "a path from"),
        ("{url}#b@{commit}\noverrides: ..", 5, "leads outside"),
        ("{url}#b@{commit}\noverrides: nowhere", 5, "no folder"),
        ("{url}#b@{commit}\npolcy: agent", 5, "unknown key"),
        ("{url}#b@{commit}\nfollow: a b", 5, "not a branch"),
        ("{url}#b@{commit}\npackages: [--index-url=x]", 5, "where packages come from"),
        ("{url}#b@{commit}\npackages: [absent]", 4, "absent"),
        ("{url}#b@{commit}\n\tpolicy: agent", 5, "tabs"),
    ],
)
def test_a_bad_entry_changes_nothing_and_is_named_by_its_line(first, origin, index, entry, line, cause):
    broken = skill("broken", {"policy.yaml": "nonsense: 1"})
    commit = origin.commit({"a": skill("a"), "b": skill("b"), "many": {"c": skill("c")}, "broken": broken})
    outside = write(first.workspace.parent / "outside.yaml", "extends: agent")
    (first.workspace / "link.yaml").symlink_to(outside)
    write(first.workspace / "bad.yaml", "format: 1\nreed: [x]")
    first.list(f"{origin.url}#a@{commit}", entry.format(url=origin.url, commit=commit, outside=outside))
    error = first.refusal("sync", "team.yaml", "--yes")["error"]
    assert error.startswith(f"team.yaml, line {line}: ") and cause in error and "hunter2" not in error
    assert tree(first.installed) == {}


def test_a_file_that_was_cut_short_removes_nothing(first, origin):
    first.list(f"{origin.url}@{origin.commit(skill('kit'))}")
    first.sync()
    for rest in ("", "format: 1\n", "format: 1\nskills:\n", "format: 2\nskills: []\n"):
        write(first.file, rest)
        assert "team.yaml, line" in first.refusal("sync", "team.yaml", "--yes")["error"]
    assert first.names() == ["kit"]


def test_a_policy_may_lie_anywhere_in_the_repository_but_in_its_git_folder(first, origin):
    source = f"{origin.url}@{origin.commit(skill('kit'))}"
    for name in ("shared.yaml", ".git/shared.yaml"):
        write(first.workspace / name, "extends: offline")
    first.list(f"{source}\npolicy: ../.git/shared.yaml", name="team/skills.yaml")
    assert "leads outside" in first.refusal("sync", "team/skills.yaml", "--yes")["error"]
    first.list(f"{source}\npolicy: ../shared.yaml", name="team/skills.yaml")
    assert first.sync("team/skills.yaml")["changed"]


def test_the_teams_files_are_not_written_through_a_skills_links(first, origin):
    files = {"policy.yaml": link("notes.yaml"), "notes.yaml": "# kept", "in": link("real"), "real": {"x": ""}}
    source = f"{origin.url}@{origin.commit(skill('kit', files))}"
    first.list(f"{source}\npolicy: workspace")
    first.sync()
    assert [each.read_text() for each in first.installed.glob("*/kit/notes.yaml")] == ["# kept"]
    write(first.workspace / "ours/in/package-lock.json", "{}")
    first.list(f"{source}\noverrides: ours")
    assert "no folder in" in first.refusal("sync", "team.yaml", "--yes")["error"]


def test_the_ceiling_restricted_mode_and_the_persons_overrides_come_first(first, origin):
    write(first.workspace / "ours.yaml", "domains: [api.example.test]")
    first.list(f"{origin.url}@{origin.commit(answering('kit', {}))}\npolicy: ours.yaml")
    write(first.home / "config.yaml", "restricted: true")
    for words in (["sync", "team.yaml", "--yes"], ["lock", "--all", "--into", "team.yaml"]):
        assert "restricted mode" in first.refusal(*words)["error"]
    write(first.home / "config.yaml", "ceiling: {domains: []}")
    outcome = first.sync()
    assert "ceiling" in outcome["notes"][0] and first.refusal("exec", "kit")["code"] == "not_permitted"
    write(first.home / "overrides" / outcome["skills"][0]["source"].lstrip("/") / "policy.yaml", "")
    assert first.answer("kit") == {} and "your overrides come first" in first.sync()["notes"][0]
    assert "overrides" in first.refusal("approve", "kit", "--yes", "--into", "team.yaml")["error"]


def test_each_commit_of_a_repository_is_fetched_once(first, origin, tmp_path, monkeypatch):
    old, new = (origin.commit({name: skill(name, {"n": n}) for name in "abcd"}) for n in "12")
    first.list(*(f"{origin.url}#{name}@{commit}" for name, commit in zip("abcd", [old, new] * 2, strict=True)))
    monkeypatch.setenv("GIT_TRACE", str(trace := tmp_path / "trace"))
    first.sync()
    assert trace.read_text().count("built-in: git fetch") == 2
    first.into("update", "--all")
    assert trace.read_text().count("built-in: git fetch") == 3


KILLED = """
import os, signal, sys
from runner.fronts.cli import main

left = int(sys.argv[1])

def count(event, arguments):
    global left
    if event == "os.rename" and "installing" in os.fspath(arguments[0]) and (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(count)
sys.exit(main(["sync", "team.yaml", "--yes"]))
"""


def test_a_killed_sync_leaves_all_as_it_was_or_all_as_it_should_be(first, origin, tmp_path):
    origins = origin, Origin(tmp_path / "served/more")
    first.list(*(f"{each.url}@{each.commit(skill('a', {'n': '1'}))}\npolicy: offline" for each in origins))
    first.sync()
    old, seen = tree(first.installed), []
    first.list(*(f"{each.url}@{each.commit(skill('a', {'n': '2'}))}\npolicy: workspace" for each in origins))
    environment = os.environ | {"RUNNER_HOME": str(first.home)}
    while subprocess.run(
        [sys.executable, "-c", KILLED, str(len(seen))], cwd=first.workspace, env=environment
    ).returncode:
        seen.append(tree(first.installed))
    new = tree(first.installed)
    assert len(seen) > 4 and seen == [old] * (len(seen) - 1) + [new] and new != old
    assert first.drift() == [] and tree(first.home / "state/installing") == {}


def test_a_record_of_a_later_format_stops_the_skill(first, origin):
    first.list(f"{origin.url}@{origin.commit(answering('kit', {}))}")
    first.sync()
    [record] = first.installed.glob("*/.installed-teams/*/synced.json")
    record.write_text(json.dumps({"format": 2}))
    assert "newer runner" in first.refusal("exec", "kit")["error"]


def test_a_change_beneath_one_of_the_teams_files_is_named(first, origin):
    for policy in ("extends: offline", "extends: agent"):
        first.list(f"{origin.url}@{origin.commit(skill('kit', {'policy.yaml': policy}))}\npolicy: offline")
        outcome = first.sync()
    assert outcome["notes"] == ["The repository's policy.yaml has changed, beneath the team's."]
    assert outcome["skills"][0]["change"] == "unchanged"


def test_packages_are_installed_ahead_where_the_skill_cannot_run_yet(first, origin, index):
    index.add(wheel("tool"))
    commit = origin.commit(answering("kit", IMPORTS_TOOL, {"skill.yaml": "needs: {programs: [not-on-this-host]}"}))
    first.list(f"{origin.url}@{commit}\npackages: [tool]")
    first.sync()
    assert list((first.home / "cache/packages").rglob("tool.py"))
