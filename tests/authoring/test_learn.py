"""runner policy learn"""

import json

import pytest
import yaml

from runner.policy.file import parse_policy
from runner.policy.writing import as_yaml
from tests.support.lab import REPOSITORY, tree, write
from tests.support.servers import Servers

FILES = {"data/a.csv": "a", "data/b.csv": "b", "conf/deep/rates.txt": "r", "conf/other.txt": "o"}


def skill_with(desk, body, policy="", params=None, expect=None, **actions):
    example = {"params": params or {}, "expect": expect or {"status": "success"}}
    manifest = {"actions": {"run": {"function": "main:run", "examples": [example]}, **actions}}
    return desk.function(body, policy, files={**FILES, "skill.yaml": json.dumps(manifest)})


def learned(desk, *described, **more):
    done = desk.cli("policy", "learn", skill_with(desk, *described, **more), "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads(done.stdout)
    rules = yaml.safe_load(found["policy"])
    return found | {"limits": rules.pop("limits", {}), "rules": rules}


@pytest.mark.parametrize(
    ("body", "params", "rules"),
    [
        ("return 1", {"word": "data"}, {}),
        (
            "Path(params['out']).write_text(open(params['file']).read() + open('conf/deep/rates.txt').read())",
            {"file": "data/a.csv", "out": "r.html"},
            {"read": [{"param": "file"}, "conf/deep/rates.txt"], "write": [{"param": "out", "match": ["*.html"]}]},
        ),
        (
            "assert len(os.listdir(params['f'])) == 2",
            {"f": "data"},
            {"read": [{"param": "f", "kind": "folder"}]},
        ),
        ("os.makedirs('logs', exist_ok=True); Path(f'logs/{time.time_ns()}').touch()", {}, {"write": ["logs/"]}),
        ("ctx.host_facts['disks']", {}, {"host_facts": ["disks"]}),
    ],
)
def test_the_narrowest_rules_for_a_skill_with_no_policy(desk, body, params, rules):
    assert learned(desk, body, "", params)["rules"] == rules


def test_sections_are_kept_and_the_policy_around_them_is_narrowed(desk):
    policy = "read: [data/, conf/]\nactions: {run: {read: [data/], write: []}}"
    rules = learned(desk, "return open('data/a.csv').read()", policy)["rules"]
    assert rules == {"read": ["data/a.csv"], "actions": {"run": {"read": ["data/"], "write": []}}}


def test_what_was_never_used_and_that_the_draft_has_no_effect_until_it_is_saved(desk):
    policy = "read: [data/, conf/]\nwrite: [out/]\ndomains: [api.example.test]\nsecrets: [TOKEN]\nenv: {TZ: UTC}"
    name = skill_with(desk, "return open(params['f']).read()", policy, {"f": "data/a.csv"}, {"data": "a"})
    before = tree(desk.folder)
    done = desk.cli("policy", "learn", name)
    assert tree(desk.folder) == before
    draft = yaml.safe_load(done.stdout)
    assert draft.keys() == {"read", "env", "limits"} and draft["read"] == [{"param": "f", "under": "data/"}]
    unused = done.stderr.partition("Granted and never used:")[2]
    assert all(each in unused for each in ("conf/", "out/", "api.example.test", "TOKEN")) and "data/" not in unused
    write(desk.skills / name / "policy.yaml", done.stdout)
    assert desk.cli("test", name).returncode == 0


def test_hosts_are_proposed_and_not_dialled_and_secrets_are_dummies(desk, monkeypatch):
    monkeypatch.setenv("TOKEN", "the-real-one")
    with Servers(desk.folder) as servers:
        port = servers.http.port
        binding = {"env": "TOKEN", "expose": True, "skills": ["skills"]}
        hosts = {f"{name}.example.test": "127.0.0.1" for name in ("api", "other")}
        desk.configure(json.dumps({"hosts": hosts, "secrets": {"TOKEN": binding}}))
        body = f"""
            assert os.environ['TOKEN'] != 'the-real-one'
            open(params['f'])
            fails(socket.create_connection, ('other.example.test', {port}))
            socket.create_connection(('api.example.test', {port}))
        """
        policy = f"domains: ['api.example.test:{port}']\nsecrets: [TOKEN]\nwrite: [out/]"
        found = learned(desk, body, policy, {"f": "data/a.csv"})
        assert servers.http.connections == 0
    assert found["rules"] == {
        "read": [{"param": "f"}],
        "write": ["out/"],
        "domains": [f"api.example.test:{port}", "other.example.test"],
        "secrets": ["TOKEN"],
    }
    assert found["proposed"] == ["connect to other.example.test"] and not found["is_complete"]
    assert "cannot finish without a network" in found["notes"][0] and len(found["unjudged"]) == 3


def test_it_stays_under_the_ceiling(desk):
    desk.configure("ceiling: {read: [data/], write: [], domains: [], host_facts: [], limits: {timeout: 8s}}")
    body = "fails(socket.gethostbyname, 'api.example.test'); assert fails(open, 'conf/other.txt'); open('data/b.csv')"
    found = learned(desk, body, "read: [conf/]")
    assert found["rules"] == {"read": ["data/b.csv"]} and found["limits"]["timeout"] == "8s"
    assert found["beyond_ceiling"] == ["read everything in conf/", "connect to api.example.test"]
    refused = desk.cli("policy", "learn", skill_with(desk, "open('conf/other.txt')"))
    assert (refused.returncode, refused.stdout) == (1, "") and "Example 1 of run fails" in refused.stderr


def test_limits_follow_the_use_even_where_it_is_not_measured(desk):
    body = "held = b'x' * 100 * 2**20; Path('/tmp/scratch').write_bytes(bytes(20 * 2**20))"
    found = learned(desk, body, "limits: {memory: 32MB}")
    assert 192 <= int(found["limits"]["memory"].removesuffix("MB")) <= 384 and found["limits"]["disk"] == "64MB"


def test_an_action_with_no_example_keeps_what_it_may_need(desk):
    found = learned(desk, "return 1", "write: [out/]", other={"function": "main:run"})
    assert found["rules"] == {"write": ["out/"]} and found["unused"] == [] and "runs other" in found["notes"][0]


@pytest.mark.parametrize(("config", "words"), [("restricted: true", "restricted"), ("approval: always", "approve")])
def test_it_is_no_way_round_the_operator(desk, config, words):
    name = skill_with(desk, "return 1")
    desk.configure(config)
    done = desk.cli("policy", "learn", name)
    assert (done.returncode, done.stdout) == (1, "") and words in done.stderr


def test_a_written_policy_reads_back_the_same():
    odd = b"""{read: ['1e3', 'null', "a\\e: #", {param: 'no', under: d/, match: '*.x', kind: folder}], state: '~',
        domains: ['*.a.example.test:8', {host: b.example.test, methods: []}], env: {A: '007', B: ''},
        limits: {timeout: 1500ms, memory: 1.1GB, disk: 3GB, processes: 9}}"""
    for content in (b"", odd, *(path.read_bytes() for path in REPOSITORY.glob("skills/*/policy.yaml"))):
        policy = parse_policy("a", content)
        assert parse_policy("b", as_yaml(policy).encode()) == policy
