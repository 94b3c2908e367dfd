"""The policy key `actions`, and the rules for new files, as an author and a reviewer meet them."""

import json

import pytest

from runner.policy.file import parse_ceiling, parse_policy
from runner.policy.sections import policy_for
from runner.policy.stored import as_stored, restored
from runner.policy.writing import as_yaml
from runner.review.widening import Profile, compare, compare_policies
from tests.review.checking import LEAKS, findings
from tests.support.lab import code, write

CEILING = parse_ceiling("ceiling", b"")
ACTIONS = {"skill.yaml": "actions: {look: {function: 'main:run'}, send: {function: 'main:run'}}"}
APART = "actions:\n  look: {domains: []}\n  send: {read: []}\n"
BY_A_FILE = LEAKS + "write: [{inside: out}]\ncalls: [writer]\nactions: {look: {domains: [], %s}, send: {%s}}"


def parsed(text):
    return parse_policy("policy.yaml", text.encode())


@pytest.mark.parametrize(
    ("around", "section", "left"),
    [
        ("write: [a/], domains: [a.test]", "", "write: [a/], domains: [a.test]"),
        ("write: [a/], domains: [a.test]", "write: [], domains: null", "read: [a/]"),
        ("write: [a/]", "write: [], read: [a/b, c/]", "read: [a/b]"),
        ("read: [a/]", "read: [./], write: [a/]", "read: [a/]"),
        ("read: [./]", "read: [../, 2024]", "read: ['2024']"),
        ("read: [a/]", "read: [{param: f}]", "read: [{param: f, under: a/}]"),
        (
            "read: [{param: f, match: [a, b]}]",
            "read: [{param: f, match: [b, c], kind: folder}]",
            "read: [{param: f, match: b}]",
        ),
        ("read: [{param: f, match: a}]", "read: [{param: f, match: b}, {param: g}]", ""),
        ("write: [{beside: f}]", "write: [{param: f}, {inside: f}], read: [{param: f}]", ""),
        ("write: [{beside: f}]", "write: [./]", "write: [{beside: f, under: ./}]"),
        ("write: [a/]", "write: [{beside: f}], read: []", "write: [{beside: f, under: a/}]"),
        ("domains: ['*.a.test']", "domains: [x.a.test, b.test]", "domains: [x.a.test]"),
        (
            "domains: [{host: a.test, methods: GET}]",
            "domains: ['a.test:443', 'a.test:22']",
            "domains: [{host: 'a.test:443', methods: GET}]",
        ),
        (
            "domains: [{host: a.test, paths: /a/**}]",
            "domains: [{host: a.test, paths: [/a/b, /c]}]",
            "domains: [{host: a.test, paths: /a/b}]",
        ),
        ("secrets: [A], env: {B: 1}", "secrets: [A, C], env: {B: 02, D: 3}", "secrets: [A], env: {B: '02'}"),
        ("git: read", "git: write", "git: read"),
        ("git: write", "git: none", ""),
        ("", "git: read, calls: [a], state: [~], host_facts: [disks]", ""),
        ("", "limits: {timeout: 5m, memory: 64MB}", "limits: {memory: 64MB, timeout: 30s}"),
    ],
)
def test_an_action_has_what_both_allow(around, section, left):
    policy = parsed(f"{{actions: {{a: {{{section}}}}}, {around}}}")
    assert policy_for(policy, "a") == parsed(f"{{{left}}}")
    assert policy_for(policy, "b") == parsed(f"{{{around}}}")
    assert restored(json.loads(json.dumps(as_stored(policy)))) == parsed(as_yaml(policy)) == policy


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (
            "actions:\n  look: {}\n  sned: {}",
            "line 3: `actions` names 'sned', and the skill has no such action. Did you",
        ),
        ("actions: {look: {wirte: []}}", "unknown key 'wirte'. Did you mean"),
        ("actions: {look: {shell: true}}", "unknown key 'shell'"),
        ("actions: {look: {limits: {concurrency: 1}}}", "the whole skill"),
        ("actions: [look]", "line 1: actions"),
        ("write:\n- inside:\xa0out", "needs a plain space"),
        ("read: [{beside: f}]", "unknown key 'beside'"),
        ("write: [{param: f, beside: true}]", "{beside: NAME}"),
        ("write: [{beside: f, kind: folder}]", "{beside: NAME}"),
    ],
)
def test_a_mistake_says_where_and_why(desk, text, advice):
    result = desk.runner.run(desk.function("pass", text, files=ACTIONS), action="look")
    assert code(result) == "invalid_skill" and advice in result.data["error"]


def test_a_policy_for_one_call_is_checked_too(desk):
    policy = write(desk.folder / "other.yaml", "actions: {lok: {}}")
    result = desk.runner.run(desk.function("pass", files=ACTIONS), action="look", policy=policy)
    assert code(result) == "invalid_params" and "no such action" in result.data["error"]


def test_the_whole_policy_is_held_to_the_ceiling(desk):
    desk.configure("ceiling: {domains: []}")
    assert code(desk.runner.run(desk.function("pass", LEAKS + APART, files=ACTIONS), action="look")) == "not_permitted"


def test_a_rule_without_effect_is_warned_of(desk):
    name = desk.function("pass", "actions: {look: {domains: [a.test]}}", files=ACTIONS)
    assert "would let the action look connect to a.test" in desk.cli("show", name, "--json").stdout


@pytest.mark.parametrize(
    ("policy", "high"),
    [
        (LEAKS + APART, set()),
        (LEAKS + "actions: {look: {domains: []}}", {"data-can-leave"}),
        (LEAKS + APART + "state: [~]", {"data-can-leave"}),
        (LEAKS + APART + "calls: [keeper]", {"data-can-leave"}),
        (LEAKS + APART + "shell: true", set()),
        (LEAKS + APART + "  shell: {}\nshell: true", {"data-can-leave", "shell-reaches-out"}),
        (BY_A_FILE % ("write: [{inside: out}]", "read: [{param: f}], write: []"), {"data-can-leave"}),
        (BY_A_FILE % ("write: [], calls: [writer]", "read: [{param: f}], write: [], calls: []"), {"data-can-leave"}),
        (BY_A_FILE % ("write: [], calls: []", "read: [{param: f}], write: [], calls: []"), set()),
        (BY_A_FILE % ("write: [{inside: out}]", "read: [], calls: []"), set()),
        ("write: [{beside: f}, {inside: g}]\ndomains: [a.test]", set()),
    ],
)
def test_risk_is_rated_for_each_action_that_stands_apart(desk, policy, high):
    desk.skill({"policy.yaml": "state: [~]"}, "keeper")
    desk.skill({"policy.yaml": "write: [{inside: out}]"}, "writer")
    found = findings(desk, desk.function("pass", policy, files=ACTIONS))
    assert {name for name, each in found.items() if each["severity"] == "high"} == high


@pytest.mark.parametrize(
    ("match", "is_found"),
    [("", True), (", match: 'a*'", True), (", match: ['*.pdf', '*.PY']", True), (", match: '*.pdf'", False)],
)
def test_new_files_of_any_name_are_a_finding(desk, match, is_found):
    assert ("creates-any-file" in findings(desk, desk.function("pass", f"write: [{{beside: f{match}}}]"))) == is_found


def test_explain_tells_the_actions_apart(desk):
    desk.write("data/a")
    policy = LEAKS + APART + "write: [{beside: f, match: '*.pdf', under: data/}]"
    name = desk.function("pass", policy, files=ACTIONS)

    def explained(*words):
        return json.loads(desk.cli("policy", "explain", name, "--json", *words).stdout)

    rules = {each["text"]: each["from"] for each in explained()["rules"]}
    assert rules["Under `domains`, the action look has nothing."].endswith("policy.yaml, line 4")
    assert "It has no network." in [each["text"] for each in explained("--action", "look")["rules"]]
    assert "That is for the action look." in explained("--can", "read:data/a")["reason"]
    questions = ("read:data/a", "connect:api.example.test:443", "write:data/a", "write:data/a.pdf", "write:a.pdf")
    for action, answers in ("look", [True, False, False, True, False]), ("send", [False, True, False, True, False]):
        assert [explained("--action", action, "--can", each)["allowed"] for each in questions] == answers
    assert "has no action" in desk.cli("policy", "explain", name, "--action", "lok").stderr


@pytest.mark.parametrize(
    ("narrow", "wide", "text"),
    [
        (LEAKS + APART, LEAKS + "actions: {send: {read: []}}", "connect to api.example.test, in the action look"),
        ("actions: {a: {limits: {timeout: 5s}}}", "", "limits.timeout of 30 s, where it had 5 s, in the action a"),
        (LEAKS + APART + "shell: true", LEAKS + APART + "  shell: {}\nshell: true", "in a command"),
        ("write: [{beside: f, match: a}]", "write: [{beside: f}]", "create new files beside"),
        ("write: [{inside: f}]", "write: [{param: f, kind: folder}]", "write and delete"),
        ("write: [{beside: f}]", "write: [{beside: f}]\nread: [{param: f}]", "can now read"),
        ("write: [{param: f}]", "write: [{param: f}, {beside: f}]", "create new files"),
    ],
)
def test_diff_has_a_verdict(narrow, wide, text):
    wider = compare_policies(parsed(narrow), parsed(wide), CEILING)
    assert {each.direction for each in wider} == {"wider"} and any(text in each.text for each in wider)
    assert {each.direction for each in compare_policies(parsed(wide), parsed(narrow), CEILING)} == {"narrower"}


@pytest.mark.parametrize(
    ("fence", "rule", "is_wider"),
    [
        ("read: [{param: f, under: docs/}]", "write: [{beside: f}]", True),
        ("write: [{inside: f, under: out/}]", "read: [{param: f, kind: folder}]", True),
        ("read: [{param: f, under: docs/}]", "write: [{beside: f, under: docs/}]", False),
        ("write: [{beside: f, under: out/}]", "read: [{param: f}]", False),
        ("read: [{param: args, under: docs/}]", "write: [{beside: args}]", False),
    ],
)
def test_dropping_a_rule_that_confined_a_parameter_is_wider(fence, rule, is_wider):
    both = parsed(f"{fence}\n{rule}")
    assert any(each.direction == "wider" for each in compare_policies(both, parsed(rule), CEILING)) == is_wider
    assert compare_policies(both, both, CEILING) == []


def test_a_new_action_without_a_section_is_wider():
    old = Profile(parsed(LEAKS + APART), {"look": "read", "send": "write"}, {}, {})
    new = old._replace(effects=old.effects | {"both": "write"})
    assert compare(old, new, CEILING)[0] == ("wider", "gives the new action both more than any one action had")
