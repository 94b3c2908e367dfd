"""A policy's `actions`, in real calls. Both actions of each skill run the same function."""

import json
from functools import partial

import pytest

from tests.support.lab import code, ok, printed

ACTIONS = {"skill.yaml": "actions: {inspect: {function: 'main:run'}, convert: {function: 'main:run'}}"}


def both(lab, body, policy):
    name = lab.function(body, policy, files=ACTIONS)
    return [partial(lab.runner.run, name, action=action) for action in ("inspect", "convert")]


def test_each_action_has_its_own_files(lab):
    lab.write("a.txt", "input")
    body = "return Path('a.txt').read_text(), 'out' in params and Path(params['out']).write_text('x')"
    inspect, convert = both(lab, body, "extends: workspace\nactions: {inspect: {write: []}}")
    for name in "12":
        assert ok(convert({"out": name})) == ["input", 1]
        assert code(inspect({"out": "no"})) == "path_denied"
        assert ok(inspect()) == ["input", False]
    assert sorted(each.name for each in lab.workspace.iterdir()) == ["1", "2", "a.txt"]


def test_a_section_cannot_pass_the_policy_around_it(lab):
    lab.write("data/a"), lab.write("private/b")
    (lab.workspace / "data/way").symlink_to("../private")
    policy = "read: [data/]\nactions: {inspect: {read: [./], write: [./]}, convert: {read: [data/way/]}}"
    inspect, convert = both(lab, "return os.listdir('.'), 'out' in params and Path('data/new').touch()", policy)
    assert ok(inspect()) == [["data"], False]
    assert code(inspect({"out": 1})) == code(convert()) == "path_denied"


def test_a_section_that_drops_a_rule_for_a_parameter_admits_no_more_values(lab):
    policy = "read: [{param: out, match: '*.txt'}]\nwrite: [{param: out}]\nactions: {inspect: {read: []}}"
    inspect, _ = both(lab, "Path(params['out']).touch()", policy)
    assert code(inspect({"out": "a.py"})) == "path_denied"
    assert [each["path"] for each in inspect({"out": "a.txt"}).files] == ["a.txt"]


@pytest.mark.starts("cold")
def test_a_command_is_no_way_around_a_section(lab):
    lab.write("a.txt", "input")
    policy = "extends: workspace\nshell: true\nactions:\n  inspect: {write: []}\n"
    held = partial(lab.runner.shell, lab.function("pass", policy, files=ACTIONS))
    assert printed(held("cat a.txt")) == "input"
    assert code(held("touch new")) == code(held("touch new", session="s")) == "path_denied"
    own = partial(lab.runner.shell, lab.function("pass", policy + "  shell: {write: [out/]}", files=ACTIONS))
    assert code(own("touch new")) == "path_denied"
    assert [each["path"] for each in own("touch out/new").files] == ["out/new"]


def test_hosts_and_secrets_are_each_actions_own(lab, net, monkeypatch):
    monkeypatch.setenv("TOKEN", "made-up-value")
    net.configure(secrets={"TOKEN": {"env": "TOKEN", "expose": True, "skills": [str(lab.skills)]}})
    body = "return 'TOKEN' in os.environ, os.environ['MODE'], not fails(socket.getaddrinfo, 'api.example.test', 443)"
    policy = {"domains": ["api.example.test"], "secrets": ["TOKEN"], "env": {"MODE": "all"}}
    policy["actions"] = {"inspect": {"domains": [], "secrets": [], "env": {"MODE": "less"}}}
    inspect, convert = both(lab, body, json.dumps(policy))
    for _ in range(2):
        assert ok(convert()) == [True, "all", True]
        assert ok(inspect()) == [False, "less", False]


def test_calls_and_limits_are_each_actions_own(lab):
    callee = lab.function("return 7")
    body = f"return 'x' * 5000 if 'long' in params else ctx.call('{callee}').status"
    inspect, convert = both(
        lab, body, f"calls: [{callee}]\nactions: {{inspect: {{calls: [], limits: {{output: 2KB}}}}}}"
    )
    assert (ok(convert()), ok(inspect())) == ("success", "error")
    assert len(ok(convert({"long": 1}))) == 5000
    result = inspect({"long": 1})
    assert code(result) == "output_limit"
    assert "`actions.inspect`" in result.data["suggestion"] and "runner grant" not in result.data["suggestion"]


@pytest.mark.starts("cold")
def test_a_grant_does_not_lift_a_section(lab):
    name = lab.function("Path('out.txt').write_text('x')", "actions: {inspect: {write: []}}", files=ACTIONS)
    assert "runner grant" in lab.runner.run(name, action="convert").data["suggestion"]
    assert "runner grant" not in lab.runner.run(name, action="inspect").data["suggestion"]
    granted = lab.cli("grant", name, "--write", "out.txt", "--yes", "--json")
    assert "the action inspect still cannot write" in granted.stdout
    lab.configure("")
    assert code(lab.runner.run(name, action="inspect")) == "path_denied"
    ok(lab.runner.run(name, action="convert"))
    assert json.loads(lab.cli("exec", name, "inspect", "--write", "out.txt", "--json").stdout)["status"] == "success"


@pytest.mark.starts("cold")
def test_an_action_that_cannot_write_is_cached_and_the_other_is_not(lab):
    manifest = "actions: {inspect: {function: 'main:run', cache: 1h}, convert: {function: 'main:run', cache: 1h}}"
    policy = "write: [out/]\nactions: {inspect: {write: []}}"
    run = partial(lab.runner.run, lab.function("return os.urandom(8).hex()", policy, files={"skill.yaml": manifest}))
    assert (
        ok(run(action="inspect")) == ok(run(action="inspect")) != ok(run(action="convert")) != ok(run(action="convert"))
    )
