"""The policy keys `shell`, `installs` and `ports`, as an author and a reviewer meet them."""

import json

import pytest

from runner.policy.ceiling import beyond
from runner.policy.file import parse_ceiling, parse_policy
from runner.policy.stored import as_stored, restored
from runner.policy.writing import as_yaml
from runner.review.widening import compare_policies
from tests.review.checking import findings
from tests.support.lab import REPOSITORY, code, write


def parsed(text):
    return parse_policy("policy.yaml", text.encode())


def stated(text):
    return {key: value for key, value in parsed(text).as_written().items() if key in ("shell", "installs", "ports")}


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("extends: workspace", {}),
        ("extends: agent\nshell:", {"shell": True, "installs": True, "ports": "any"}),
        ("{extends: agent, shell: false}", {"installs": True, "ports": "any"}),
        ("{extends: agent, installs: no, ports: []}", {"shell": True}),
        ("{extends: agent, ports: 8000}", {"shell": True, "installs": True, "ports": [8000]}),
        ("ports: [8000, '8001', 8000]", {"ports": [8000, 8001]}),
        ("ports: [8000, any]", {"ports": "any"}),
    ],
)
def test_what_is_stated_replaces_the_preset(text, keys):
    policy = parsed(text)
    assert stated(text) == keys
    assert restored(json.loads(json.dumps(as_stored(policy)))) == parsed(as_yaml(policy)) == policy


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("shell: bash", "line 1: shell: write true or false, not 'bash'"),
        ("installs: [pandas]", "requirements.txt"),
        ("ports: 8000-8010", "is a range"),
        ("ports: ['8000:80']", "'8000:80' is not a port"),
        ("ports: true", "true is not a port"),
        ("ports:\n- 80\n- 65536", "line 3: ports: 65536 is not a port"),
        ("ports: 0", "0 is not a port"),
    ],
)
def test_a_slip_is_told_how_to_mend_it(text, advice):
    for parse in (parse_policy, parse_ceiling):
        with pytest.raises(ValueError, match=advice):
            parse("file", text.encode())


@pytest.mark.parametrize(
    ("ceiling", "policy", "excess"),
    [
        ("", "extends: agent", []),
        ("shell: false", "extends: agent", ["shell: true"]),
        ("shell:\ninstalls:\nports:", "extends: agent", ["shell: true", "installs: true", "ports: any"]),
        ("ports: [8000]", "ports: [8000, 8001]", ["ports: 8001"]),
        ("ports: [8000]", "ports: any", ["ports: any"]),
        ("domains: []", "extends: agent", ["installs: true", "ports: any"]),
        ("{domains: [a.test], installs: true}", "extends: agent", ["ports: any"]),
        ("{domains: [], installs: true, ports: any}", "extends: agent", []),
        ("domains: any", "extends: agent", []),
    ],
)
def test_the_ceiling_bounds_commands_installs_and_ports(ceiling, policy, excess):
    assert beyond(parsed(policy), parse_ceiling("c", ceiling.encode())) == excess


def test_no_narrow_ceiling_lets_anything_out():
    ceilings = {path.stem: parse_ceiling("c", path.read_bytes()) for path in REPOSITORY.glob("policies/ceilings/*")}
    assert [name for name, each in ceilings.items() if each.installs or each.ports != ()] == ["default"]
    assert [name for name, each in ceilings.items() if not each.shell] == ["team"]


@pytest.mark.parametrize(
    ("old", "new", "directions"),
    [
        ("", "shell: true", ["wider"]),
        ("installs: true", "", ["narrower"]),
        ("ports: 80", "ports: any", ["wider"]),
        ("ports: any", "ports: 80", ["narrower"]),
        ("ports: [80, 81]", "ports: [81, 82]", ["wider", "narrower"]),
        ("extends: agent", "{extends: agent, shell: true}", []),
    ],
)
def test_their_verdicts(old, new, directions):
    assert [
        each.direction for each in compare_policies(parsed(old), parsed(new), parse_ceiling("c", b""))
    ] == directions


def test_explain_and_the_reports_name_them(desk):
    name = desk.function("pass", "installs: true\nports: [8000]\nshell: true")
    explained = json.loads(desk.cli("policy", "explain", name, "--json").stdout)
    lines = {rule["key"]: rule["from"][-6:] for rule in explained["rules"]}
    assert (lines["installs"], lines["ports"], lines["shell"]) == ("line 1", "line 2", "line 3")
    found = [(each["id"], each["line"]) for each in explained["findings"]]
    assert found == [("installs-packages", 1), ("opens-ports", 2), ("runs-commands", 3)]
    assert explained["risk"] == "medium" and desk.runner.describe(name)["actions"]["run"]["effect"] == "read"
    page = desk.cli("policy", "report").stdout
    assert all(
        f"<span>{words}</span>" in page for words in ("run any command", "install any package", "open port 8000")
    )


@pytest.mark.parametrize("rule", ["domains: api.example.test", "secrets: TOKEN", "calls: fetcher"])
def test_a_shell_with_a_domain_or_a_secret_needs_an_approval(desk, rule):
    desk.configure("approval: high-risk")
    desk.skill({"policy.yaml": "domains: api.example.test"}, "fetcher")
    result = desk.shell(rule)("true")
    assert code(result) == "not_approved" and "does not bound what is done with" in result.data["error"]


def test_a_caller_does_not_get_its_callees_shell(desk):
    desk.skill({"policy.yaml": "shell: true"}, "helper")
    assert findings(desk, desk.function("pass", "{calls: helper, domains: api.example.test}")) == {}


def test_adding_one_needs_a_new_approval(desk):
    desk.configure("approval: high-risk")
    name = desk.function("pass")
    assert desk.cli("approve", name, "--yes").returncode == 0
    write(desk.skills / name / "policy.yaml", "shell: true")
    result = desk.runner.shell(name, "true")
    assert code(result) == "not_approved" and "it can now run any command" in result.data["error"]


def test_without_a_shell_the_others_are_warned_of(desk):
    assert desk.runner.describe(desk.function("pass", "ports: 80"))["warnings"] == [
        "`ports` has no effect without `shell: true`."
    ]
