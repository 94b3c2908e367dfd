"""Frozen versions, and which of them serves."""

import json

from runner import Caller
from tests.support.lab import code, ok, write


def version(desk, number, policy=""):
    return desk.skill(
        {"main.py": f"def run(): return {number}", "skill.yaml": f"version: {number}.0", "policy.yaml": policy}, "tool"
    )


def test_release_canary_promote_and_rollback(desk):
    def served():
        return [ok(desk.runner.run("tool", caller=Caller(conversation=str(each)))) for each in range(24)]

    assert desk.cli("release", version(desk, 1)).returncode == 0
    write(desk.skills / "tool/main.py", "def run(): return 'edited'")
    assert "never change" in desk.cli("release", "tool").stderr
    assert [ok(desk.runner.run(each)) for each in ("tool", "tool@1.0", "tool@dev")] == [1, 1, "edited"]
    assert desk.runner.run("tool@dev").meta["version"] == "1.0+dev"

    assert desk.cli("release", version(desk, 2), "--canary", "50%").returncode == 0
    split = served()
    assert set(split) == {1, 2} and served() == split and desk.runner.describe("tool")["version"] == "1.0"
    compared = json.loads(desk.cli("stats", "tool", "--conversation", str(split.index(2)), "--json").stdout)
    assert "2.0" in [each["version"] for each in compared]
    write(desk.skills / "tool/skill.yaml", "broken: [")
    steps = [["rollback", "tool"], ["promote", "tool"], ["rollback", "tool"], ["canary", "tool@2.0", "100%"]]
    assert [desk.cli(*words).returncode or ok(desk.runner.run("tool")) for words in steps] == [1, 2, 1, 2]
    steps = [["promote", "tool"], ["rollback", "tool@1.0"], ["rollback", "tool"]]
    assert [desk.cli(*words).returncode for words in steps] == [0, 0, 1]  # and not forward again, to the bad one
    assert desk.runner.list()[0]["version"] == "1.0" and code(desk.runner.run("tool@3.0")) == "invalid_skill"


def test_what_was_rolled_back_cannot_be_pinned_until_it_serves_again(desk):
    def after(*words):
        assert desk.cli(*words).returncode == 0
        results = [desk.runner.run(f"tool@{number}.0") for number in (1, 2, 3)]
        assert {code(each) for each in results if each.status == "error"} <= {"unknown_skill"}
        return [each.data for each in results if each.status == "success"]

    for number in (1, 2, 3):
        desk.cli("release", version(desk, number), "--promote")
    assert after("rollback", "tool") == [1, 2] and "rolled back" in desk.cli("release", "tool", "--list").stdout
    assert after("canary", "tool@3.0", "10%") == [1, 2, 3]
    assert after("rollback", "tool") == [1, 2]
    assert after("promote", "tool@3.0") == [1, 2, 3]
    assert after("rollback", "tool@1.0") == [1]


def test_each_release_keeps_its_own_approval(desk):
    desk.configure("approvals: approved.json")
    for number in (1, 2):
        assert desk.cli("release", version(desk, number, "extends: workspace")).returncode == 1
        assert desk.cli("approve", "tool", "--yes").returncode == desk.cli("release", "tool").returncode == 0
    assert [ok(desk.runner.run(f"tool@{number}.0")) for number in (1, 2)] == [1, 2]
    desk.cli("revoke", "tool")
    assert code(desk.runner.run("tool")) == code(desk.runner.run("tool@2.0")) == "not_approved"
