import json
import os
import pty
import re
import shlex
import shutil
import subprocess

import pytest

from runner.api import ServingRunner
from tests.support.command import RUNNER, forked
from tests.support.lab import code, ok, printed, tree, write
from tests.support.servers import Servers

API = "api.example.test"
LOOK_UP = f"python -c \"import socket; socket.gethostbyname('{API}')\""
LOOKS_UP = f"socket.gethostbyname('{API}')"
AGENT = "{approval: high-risk, default_policy: agent}"


@pytest.fixture
def desk(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    desk.configure("approval: high-risk")
    return desk


def said(result):
    return result.summary if result.status == "success" else result.data["suggestion"]


def offer(result):
    found = re.findall(r"`(runner grant [^`]*)`", said(result))
    return found[0] if found else None


def paste(result, more="--yes"):
    """As a person would, in a shell of their own in another folder."""
    assert offer(result), said(result)
    script = f'runner() {{ {shlex.join(forked(RUNNER))} "$@"; }}\n{offer(result)} {more}'
    done = subprocess.run(["sh", "-c", script], cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def grant(desk, *words):
    return json.loads(desk.cli("grant", *words, "--json", stdin=subprocess.DEVNULL).stdout)


def test_a_domain_and_a_secret_reach_a_live_session_that_keeps_all_it_had(desk, monkeypatch):
    with Servers(desk.folder) as servers:
        monkeypatch.setenv("SSL_CERT_FILE", str(servers.roots))
        monkeypatch.setenv("MY_KEY", "made-up-value")
        desk.configure(f"{{approval: high-risk, default_policy: agent, hosts: {{{API}: 127.0.0.1}}}}")
        name, place = desk.skill({}), f"{API}:{servers.https.port}"
        before = tree(desk.skills)

        def shell(command):
            return desk.runner.shell(name, command, session="s")

        paste(shell(f"echo kept > /tmp/mine; {LOOK_UP}"))
        assert printed(shell(f"{LOOK_UP}; cat /tmp/mine; touch made")) == "kept\n"
        assert (desk.workspace / "made").exists()

        fetch = f'curl -sS https://{place}/ -H "Authorization: ${{API_KEY?is not set}}"'
        assert f"--secret API_KEY --host {API}" in offer(shell(fetch))
        granted = grant(desk, name, "--secret", "API_KEY", "--env", "MY_KEY", "--domain", place, "--yes")
        assert "made-up-value" not in printed(shell(f"{fetch} && cat /tmp/mine && env")) + json.dumps(granted)
        assert servers.requests[-1]["headers"]["Authorization"] == "made-up-value"
        assert not any(b"made-up-value" in content for content in tree(desk.folder / "home/state").values())
        assert tree(desk.skills) == before

        grant(desk, name, "--remove")
        assert code(shell("true")) == "not_found"
        assert shell(LOOK_UP).denied == [{"kind": "domain", "target": API}]


def test_a_path_beyond_the_ceiling_is_explained_and_one_within_it_restarts_the_session(desk):
    outside = write(desk.folder / "it's my $(data)/a.txt", "theirs")
    desk.configure(AGENT)
    name, reads = desk.skill({}), f"python -c 'import sys; print(open(sys.argv[1]).read())' {shlex.quote(str(outside))}"
    refused = desk.runner.shell(name, f"cat {shlex.quote(str(outside))}")
    assert "copy it there" in refused.meta["notices"][0]["suggestion"] and not offer(refused)
    assert "ceiling.read" in grant(desk, name, "--read", outside, "--yes")["data"]["suggestion"]

    desk.configure(f"{{approval: high-risk, default_policy: agent, ceiling: {{read: [., {desk.folder}]}}}}")
    paste(desk.runner.shell(name, reads, session="s"))
    again = desk.runner.shell(name, reads, session="s")
    assert printed(again) == "theirs\n" and "started anew" in again.summary
    assert not desk.runner.shell(name, "cat absent.txt", session="s").meta.get("notices")


@pytest.mark.parametrize(
    ("body", "policy"),
    [
        (LOOKS_UP, "extends: read-workspace"),
        ("open('-my notes.txt').read()", ""),
        ("open('-my notes.txt', 'w').write('new')", "extends: read-workspace"),
        ("os.makedirs('out/deep'); open('out/deep/a', 'w').close()", ""),
        ("os.environ['API_KEY']", f"{{domains: [{API}, other.example.test], secrets: [API_KEY]}}"),
        ("return 'x' * 2000", "limits: {output: 1KB}"),
    ],
)
def test_the_command_in_a_refusal_lifts_it(desk, monkeypatch, body, policy):
    monkeypatch.setenv("API_KEY", "made-up-value")
    desk.write("-my notes.txt")
    call = desk.callable(body, policy)
    paste(call())
    ok(call())


def test_a_shell_can_be_granted(desk):
    name = desk.skill({})
    paste(desk.runner.shell(name, "echo ran"))
    assert printed(desk.runner.shell(name, "echo ran")) == "ran\n"


@pytest.mark.parametrize(
    ("body", "policy", "params", "config"),
    [
        ("socket.gethostbyname(params['host'])", "domains: [other.example.test]", {"host": API}, ""),
        ("pass", "read: [{param: file, match: '*.csv'}]", {"file": "a.txt"}, ""),
        ("open('.env').read()", "extends: read-workspace", {}, ""),
        ("open('.bashrc', 'w').close()", "write: [out/]", {}, ""),
        ("open('a`b', 'w').close()", "", {}, ""),
        (LOOKS_UP, "", {}, "ceiling: {domains: [other.example.test]}"),
        (LOOKS_UP, "", {}, "restricted: true"),
    ],
)
def test_nothing_is_proposed_that_is_needless_or_would_be_refused(desk, monkeypatch, body, policy, params, config):
    monkeypatch.chdir(desk.workspace)
    desk.configure(config)
    desk.write(".env"), desk.write("a.txt")
    refused = desk.run(body, policy, params)
    assert code(refused) in ("domain_denied", "path_denied", "skill_error") and "runner grant" not in said(refused)


def test_it_is_for_that_skill_alone_and_not_for_its_namesake_or_its_caller(desk):
    name = desk.function(LOOKS_UP)
    for file, content in tree(desk.skills / name).items():
        write(desk.folder / "other" / name / file, content)
    caller = desk.callable(f"return ctx.call('{name}').status", f"calls: [{name}]")
    paste(desk.runner.run(name))
    ok(desk.runner.run(name))
    assert code(desk.runner.run(desk.folder / "other" / name)) == "domain_denied"
    assert caller().denied == [{"kind": "domain", "target": API}]


def test_a_server_proposes_no_name_that_means_another_skill(desk):
    name = desk.function(LOOKS_UP)
    twins = desk.folder / "other" / desk.skills.name
    shutil.copytree(desk.skills, twins)
    with ServingRunner([desk.skills, twins], desk.workspace) as server:
        first, second = server.run(name), server.run(twins / name)
    assert offer(first) == f"runner grant {name} --domain {API}"
    assert code(second) == "domain_denied" and not offer(second)


def test_a_granted_secret_is_not_bound_under_another_policy(desk, monkeypatch):
    monkeypatch.setenv("API_KEY", "made-up-value")
    name = desk.function("os.environ['API_KEY']")
    other = write(desk.folder / "other.yaml", f"{{domains: [{API}], secrets: [API_KEY]}}")
    grant(desk, name, "--secret", "API_KEY", "--domain", API, "--yes")
    ok(desk.runner.run(name))
    assert code(desk.runner.run(name, policy=other)) == "not_permitted"


def test_a_path_holds_in_its_own_workspace_and_hinders_no_other(desk):
    name = desk.function("return os.path.exists('a.txt')")
    desk.write("a.txt"), write(desk.folder / "other/a.txt")
    grant(desk, name, "--read", "a.txt", "--yes")
    assert ok(desk.runner.run(name)) is True
    assert json.loads(desk.cli("exec", name, "--json", cwd=desk.folder / "other").stdout)["data"] is False


def test_a_risky_grant_lapses_when_the_skill_changes_and_a_harmless_one_stays(desk):
    risky, harmless = desk.function(LOOKS_UP, "extends: read-workspace"), desk.function(LOOKS_UP)
    for name in (risky, harmless):
        grant(desk, name, "--domain", API, "--domain", "other.example.test", "--yes")
        write(desk.skills / name / "notes.md", "new")
    ok(desk.runner.run(harmless))
    refused = desk.runner.run(risky)
    assert code(refused) == "domain_denied" and "before its files changed" in said(refused)
    paste(refused)
    listed = grant(desk, risky)
    assert (listed["granted"], listed["lapsed"]) == ([f"connect to {API}"], ["connect to other.example.test"])


def test_it_neither_gives_nor_spoils_an_approval(desk):
    name = desk.function(LOOKS_UP, "extends: workspace")
    assert "still needs `runner approve`" in " ".join(grant(desk, name, "--domain", API, "--yes")["notes"])
    assert code(desk.runner.run(name)) == "not_approved"
    assert f"connect to {API}. (runner grant)" in desk.cli("approve", name, "--yes").stderr
    grant(desk, name, "--shell", "--yes")
    ok(desk.runner.run(name))
    write(desk.skills / name / "notes.md", "new")
    grant(desk, name, "--domain", API, "--yes")
    assert code(desk.runner.run(name)) == "not_approved"


@pytest.mark.parametrize("kind", ["override", "release", "plugin"])
def test_it_adds_to_whatever_a_call_gets(desk, kind):
    name = desk.function(
        f"{LOOKS_UP}; return os.environ.get('MINE')", "env: {MINE: kept}", files={"skill.yaml": "version: 1.0.0"}
    )
    if kind == "override":
        (desk.skills / name / "policy.yaml").unlink()
        write(desk.folder / f"home/overrides{desk.skills}/{name}/policy.yaml", "env: {MINE: kept}")
    elif kind == "release":
        assert desk.cli("release", name).returncode == 0
        write(desk.skills / name / "policy.yaml")
    else:
        write(desk.folder / ".claude-plugin/plugin.json", '{"name": "kit"}')
    desk.configure("approval: always")
    assert desk.cli("approve", name + "@1.0.0" * (kind == "release"), "--yes").returncode == 0
    paste(desk.runner.run(name))
    assert ok(desk.runner.run(name)) == "kept"


@pytest.mark.parametrize("answer", ["y", "n", None])
def test_it_shows_the_risk_and_asks(desk, answer):
    name = desk.function("pass", "extends: read-workspace")
    ours, terminal = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    asked = desk.cli("grant", name, "--domain", API, **({"stdin": terminal} if answer else {"input": "y\n"}))
    os.close(ours), os.close(terminal)
    assert "high risk, was low" in asked.stderr and "data-can-leave" in asked.stderr
    assert (asked.returncode == 0) == (desk.folder / "home/state/grants.json").exists() == (answer == "y")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--read", ".ssh"], "path_denied"),
        (["--write", ".claude/settings.json"], "path_denied"),
        (["--read", "link"], "not_permitted"),
        (["--read", "absent"], "not_found"),
        (["--limit", "timeout=1h"], "not_permitted"),
        (["--domain", "*.com"], "invalid_params"),
        (["--secret", "KEY=made-up-value"], "invalid_params"),
        (["--secret", "KEY", "--host", "other.example.test"], "invalid_params"),
    ],
)
def test_one_part_that_cannot_be_granted_refuses_all(desk, words, expected):
    (desk.workspace / "link").symlink_to(write(desk.folder / "outside"))
    refused = grant(desk, desk.skill({}), "--domain", API, *words, "--yes")
    assert refused["data"]["code"] == expected and "made-up-value" not in json.dumps(refused)
    assert not (desk.folder / "home/state/grants.json").exists()


def test_restricted_mode_refuses_it_and_keeps_what_was_granted(desk, monkeypatch):
    name = desk.function(LOOKS_UP)
    grant(desk, name, "--domain", API, "--yes")
    restricted = {"env": os.environ | {"RUNNER_RESTRICTED": "1"}, "cwd": desk.workspace, "capture_output": True}
    for words, expected in ((["grant", "--shell", "--yes"], 1), (["grant", "--remove"], 1), (["exec"], 0)):
        done = subprocess.run(forked([*RUNNER, *words, str(desk.skills / name)]), **restricted)
        assert (done.returncode, b"restricted mode" in done.stderr) == (expected, bool(expected))


def test_one_grant_is_taken_back_and_a_lower_ceiling_leaves_out_another(desk):
    name = desk.function(LOOKS_UP)
    grant(desk, name, "--domain", API, "--write", "out/", "--yes")
    assert grant(desk, name, "--remove", "--write", "out")["removed"]
    assert grant(desk, name, "--remove", "--shell")["data"]["code"] == "not_found"
    assert grant(desk, name)["granted"] == [f"connect to {API}"]
    desk.configure("ceiling: {domains: []}")
    assert code(desk.runner.run(name)) == "domain_denied"


@pytest.mark.parametrize("content", ["{", '{"format": 2}', '{"format": 1, "skills": {"a": [1]}}'])
def test_grants_that_cannot_be_read_stop_every_call(desk, content):
    write(desk.folder / "home/state/grants.json", content)
    refused = desk.run("pass")
    assert code(refused) == "not_permitted" and "grants.json" in refused.data["error"]
