"""`runner policy check`."""

import json

import pytest
import yaml

from tests.review.checking import LEAKS, findings
from tests.support.lab import REPOSITORY, write


@pytest.mark.parametrize(
    ("policy", "files", "expected"),
    [
        ("read: [{param: f}]\nwrite: [out/]", {}, {}),
        (LEAKS, {}, {"data-can-leave": 1}),
        ("domains: [api.example.test]\n\nread: {param: f}", {}, {"input-can-leave": 3}),
        ("# all of it\nextends: workspace", {}, {"writes-workspace": 2}),
        ("write:\n- out/\n- {param: f, kind: folder}", {}, {"writes-workspace": 3}),
        ("\ngit: read", {}, {"reads-repository": 2}),
        ("domains: [api.example.test]\ngit: write", {}, {"writes-repository": 2, "data-can-leave": 2}),
        ("write: [out/..]", {}, {"writes-workspace": 1}),
        ("domains:\n- '*.example.test'\n- '*.co.uk'", {}, {"open-wildcard": 3}),
        ("domains: ['*.github.io']", {}, {"open-wildcard": 1}),
        ("domains: ['*.amazonaws.com']", {}, {"open-wildcard": 1}),
        ("domains: [pastebin.com]", {}, {"shared-host": 1}),
        ("secrets: [HIDDEN, OPEN]", {}, {"exposed-secret": 1}),
        ("", {"requirements.txt": "pyyaml"}, {"unlocked-dependencies": 1}),
        (
            "write: [a]",
            {"skill.yaml": "actions:\n  run:\n    function: main:run\n    effect: read"},
            {"read-effect-writes": 4},
        ),
        ("read: [a]\nlimits:\n  memory: 64GB", {}, {"beyond-ceiling": 3}),
        ("read: [../a]", {}, {"beyond-ceiling": 1, "reads-workspace": 1}),
        ("read: [data/]\ncalls: [sender]", {}, {"reach-through-calls": 2, "risky-call": 2}),
        ("calls: [absent]", {}, {"unknown-callee": 1}),
        ("reed: [a]", {}, {"invalid-skill": 1}),
    ],
)
def test_findings_with_their_lines(desk, policy, files, expected):
    desk.configure("secrets: {OPEN: {env: A, expose: true}, HIDDEN: {env: A, hosts: [a.example.test]}}")
    desk.skill({"policy.yaml": "domains: [api.example.test]"}, "sender")
    assert {
        name: each["line"] for name, each in findings(desk, desk.function("pass", policy, files=files)).items()
    } == expected


def test_failing_waiving_and_the_teams_ceiling(desk):
    name = desk.function("pass", "extends: read-workspace")
    exits = [desk.cli("policy", "check", "--fail-on", level).returncode for level in ("low", "medium", "high")]
    assert exits == [1, 0, 0]
    assert "beyond-ceiling" in findings(
        desk, "--ceiling", write(desk.folder / "team.yaml", "{read: [data/], write: []}")
    )
    desk.configure(f"waivers: [{{skill: skills/{name}, finding: reads-workspace, reason: It is a linter.}}]")
    assert desk.cli("policy", "check", "--fail-on", "low").returncode == 0
    assert findings(desk)["reads-workspace"]["waived"] == "It is a linter."
    assert "invalid-skill" in findings(desk, desk.function("pass", "waivers: [reads-workspace]"))


def test_a_mistyped_name_is_no_finding_and_a_bundled_ceiling_has_a_name(desk):
    name = desk.function("pass", "write: [out/]")
    assert json.loads(desk.cli("policy", "check", f"{name}x", "--json").stdout)["data"]["code"] == "unknown_skill"
    assert [list(findings(desk, "--ceiling", each)) for each in ("team", "read-only")] == [[], ["beyond-ceiling"]]


def test_the_pre_commit_hook_checks_every_skill_below_the_top(desk):
    [hook] = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    words = [*hook["entry"].split()[1:], *hook["args"]]
    desk.write("plugins/a/skills/deep/SKILL.md", "---\nname: deep\ndescription: d\n---\n")
    desk.function("pass", LEAKS)  # on the search path, and not in the repository
    assert desk.cli(*words).returncode == 0
    desk.write("plugins/a/skills/deep/policy.yaml", LEAKS)
    assert (done := desk.cli(*words)).returncode == 1 and "plugins/a/skills/deep/policy.yaml:1" in done.stdout
