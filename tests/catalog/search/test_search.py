"""Ranking, filters, and the index that is kept."""

import json
import shutil
import time

import pytest

from runner import Failure
from runner.catalog.snapshot import SETTLE_NS
from tests.support.lab import write

MAIN = {"main.py": "def run(): pass"}


def add(desk, name, description, files=(), **manifest):
    heading = f"---\nname: {name}\ndescription: {description}\n---\n"
    return desk.skill({"SKILL.md": heading, "skill.yaml": json.dumps(manifest), **dict(files)}, name)


def names(desk, query, **filters):
    return [hit["name"] for hit in desk.runner.search(query, **filters)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("I'm merging a few invoice files", ["joiner"]),
        ("ＩＮＶＯＩＣＥ", ["joiner"]),
        ("明天北京的天气怎么样", ["sky"]),
        ("把PDF合并", ["joiner"]),
        ("do I need an umbrella", ["sky"]),
        ("what is the", []),
        ("\ud800\x00 ((", []),
    ],
)
def test_english_and_chinese(desk, query, expected):
    add(desk, "joiner", "Merges the PDF invoices."), add(desk, "sky", "查询城市天气预报", use_when="umbrellas")
    desk.skill({"skill.yaml": "broken: invoice"})
    assert names(desk, query) == expected


def test_not_for_priority_and_the_exact_name(desk):
    add(desk, "a", "Reads PDF text.", not_for="scanned PDF"), add(desk, "b", "Reads PDF text.")
    add(desk, "c", "Reads PDF text.", priority=-1), add(desk, "pdf", "Other.", priority=-10)
    assert names(desk, "read PDF text")[:3] == ["a", "b", "c"]
    assert "a" not in names(desk, "read scanned PDF text")[:2]
    assert names(desk, "a") == ["a"] and names(desk, "pdf")[0] == "pdf"


def test_filters(desk):
    actions = {effect: {"function": "main:run", "effect": effect} for effect in ("read", "destructive")}
    add(desk, "mixed", "Notes.", MAIN, actions=actions, tags=["Work", "text"])
    add(desk, "broad", "Notes.", MAIN | {"policy.yaml": "write: [.]"}, tags="work")
    add(desk, "prose", "Notes.")
    assert set(names(desk, "notes", tags="work")) == {"mixed", "broad"}
    assert names(desk, "", risk="medium") == names(desk, "", effect="read") == ["mixed", "prose"]
    [hit] = desk.runner.search("notes", tags=["work", "text"], effect="write")
    [listed] = (each for each in desk.runner.list() if each["name"] == "mixed")
    assert hit == listed | {"actions": ["read"], "risk": "low", "score": hit["score"]}
    assert len(names(desk, "notes", limit=2)) == 2


@pytest.mark.parametrize("wrong", [{"effect": "rede"}, {"risk": ""}, {"limit": 0}, {"limit": "5"}, {"query": None}])
def test_a_wrong_argument_is_named(desk, wrong):
    with pytest.raises(Failure, match=next(iter(wrong))):
        desk.runner.search(**{"query": "x"} | wrong)


def test_each_kind_of_edit_is_picked_up_from_a_settled_index(desk):
    """Each edit is in a catalog of its own, so that no other one can be what is noticed."""
    edits = {
        "text": lambda skill: write(skill / "SKILL.md", "---\nname: one\ndescription: Zebra.\n---"),
        "manifest": lambda skill: write(skill / "skill.yaml", "tags: [zebra]"),
        "code": lambda skill: write(skill / "main.py", "def run():\n 'Zebra.'"),
        "script": lambda skill: write(skill / "scripts/zebra.sh", "#!/bin/sh"),
        "policy": lambda skill: write(skill / "policy.yaml", "write: [.]"),
        "override": lambda skill: write(desk.folder / f"overrides{skill}/skill.yaml", "tags: [zebra]"),
        "added": lambda skill: write(skill.parent / "deep/zebra/SKILL.md", "---\nname: zebra\ndescription: d\n---"),
        "removed": shutil.rmtree,
    }
    desk.configure("overrides: overrides")
    runners = {}
    for kind in edits:
        add(desk, f"{kind}/one", "Plain.", MAIN | {"policy.yaml": "", "scripts/a.sh": "#!/bin/sh"})
        (desk.folder / f"overrides{desk.skills / kind}").mkdir(parents=True)
        runners[kind] = type(desk.runner)([desk.skills / kind], desk.workspace, config=desk.config)
    time.sleep(SETTLE_NS / 1e9)
    for kind, edit in edits.items():
        with runners[kind] as runner:
            before = runner.search("plain zebra")
            assert len(before) == 1 and runner.search("plain zebra") == before
            edit(desk.skills / kind / "one")
            assert runner.search("plain zebra") != before, kind


def test_a_callees_policy_counts_toward_the_risk(desk):
    add(desk, "outer", "Notes.", MAIN | {"policy.yaml": "calls: [inner]"}), add(desk, "inner", "Other.", MAIN)
    assert desk.runner.search("notes")[0]["risk"] == "low"
    write(desk.skills / "inner/policy.yaml", "write: [.]")
    assert desk.runner.search("notes")[0]["risk"] == "high"


def test_the_command_shows_a_skills_text_as_text(desk):
    add(desk, "loud", r'"[bold]Notes\e[2J"')
    shown = desk.cli("search", "my", "notes").stdout
    assert "[bold]Notes" in shown and "\x1b" not in shown
    assert json.loads(desk.cli("search", "notes", "--tag", "absent", "--json").stdout) == []


def test_a_model_that_cannot_be_loaded_is_an_error(desk, monkeypatch):
    add(desk, "one", "Notes.")
    monkeypatch.setenv("RUNNER_SEARCH_MODEL", str(desk.folder / "absent"))
    with pytest.raises(Failure, match="cannot be loaded"):
        desk.runner.search("notes")


def test_route_test(desk):
    add(desk, "first", "Apples and pears."), add(desk, "second", "Apples.")

    def tried(text, *more):
        return desk.cli("route-test", desk.write("routes.yaml", text), *more)

    routes = "routes: [{request: apple, expect: [skills/first]}, {request: pear, expect: first}]"
    assert (done := tried(routes)).returncode == 1 and "number 2, not in the top 1" in done.stdout
    done = tried(f"format: 1\ntop: 2\n{routes}", "--json")
    assert done.returncode == 0 and [json.loads(done.stdout)[key] for key in ("top_1", "top_5")] == [0.5, 1]
    wrong = {
        "routes:\n- request: a\n  expect: frist": "line 3: there is no skill 'frist'",
        f"format: 2\n{routes}": "format",
        "routes: []": "at least 1",
    }
    for text, problem in wrong.items():
        assert (done := tried(text)).returncode == 1 and problem in done.stderr
