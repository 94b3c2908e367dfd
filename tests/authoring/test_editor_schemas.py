"""The schemas for editors agree with the runner, on files as an editor's YAML parser reads them."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import jsonschema_rs
import pytest
import yaml

from runner.authoring.schemas import schemas
from runner.base.yamlfile import read_yaml
from runner.config.file import parse_config
from runner.policy.file import parse_ceiling, parse_policy
from runner.skill.manifest import Manifest
from runner.skill.signature import parse_module
from tests.support.lab import REPOSITORY

FOLDER = REPOSITORY / "policies/schemas"
PARSERS = {
    "policy": parse_policy,
    "config": parse_config,
    "ceiling": parse_ceiling,
    "skill": lambda name, content: read_yaml(name, content.decode(), {"version", "needs"}).check(Manifest),
}


def verdicts(kind, text):
    schema = json.loads((FOLDER / f"{kind}.schema.json").read_text())
    by_schema = jsonschema_rs.is_valid(schema, json.loads(json.dumps(yaml.safe_load(text), default=str)))
    try:
        PARSERS[kind]("file.yaml", text.encode())
    except ValueError:
        return by_schema, False
    return by_schema, True


def test_they_are_current():
    is_current = {path.name: path.read_text() for path in FOLDER.iterdir()} == schemas()
    assert is_current, "run `make schemas`"


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        ("policy", "policies/*.yaml"),
        ("ceiling", "policies/ceilings/*.yaml"),
        ("policy", "skills/*/policy.yaml"),
        ("skill", "skills/*/skill.yaml"),
    ],
)
def test_the_bundled_files(kind, pattern):
    found = {str(path): verdicts(kind, path.read_text()) for path in REPOSITORY.glob(pattern)}
    assert set(found.values()) == {(True, True)}, found


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("policy", "# nothing"),
        ("policy", "read: data/\nwrite:\nstate: [~]\nsecrets: TOKEN\nhost_facts: disks"),
        ("policy", "read: {param: f, match: '*.csv'}\nwrite: [2024, {param: o, kind: folder, under: out/}]"),
        ("policy", "domains: [a.example.test, {host: b.example.test, methods: get, paths: /v1/**}]"),
        ("policy", "limits: {memory: 512MB, disk: 1.5 GB, timeout: 30, cpu_time: 1m 30s, processes: 8}"),
        ("policy", "env: {THREADS: 1, DEBUG: true, TZ: UTC}"),
        ("skill", "version: 1.2\ntags: [2024, a]\nneeds: {python: 3.11, packages: pyyaml}"),
        ("skill", "actions: {a: {script: a.sh, exit_codes: 1, examples: {params: {}}}}"),
        ("config", "skill_paths: ~/skills\nceiling: {domains: any, read: ., write: null, limits: {memory: 2GB}}"),
        ("config", "secrets: {T: {env: T, hosts: a.example.test}}\nhosts: {a.example.test: 127.0.0.1}"),
        ("config", "waivers: {skill: a, finding: shared-host, reason: Ours.}\nnetwork: {transfer: 1GB}"),
    ],
)
def test_what_people_write_is_accepted(kind, text):
    assert verdicts(kind, text) == (True, True)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *(("policy", text) for text in ("reed: a", "read: [{parm: f}]", "extends: online", "host_facts: users")),
        *(("policy", f"limits: {{{limit}}}") for limit in ("memory: 512", "timeout: soon", "processes: 0")),
        ("policy", "domains: {host: a.example.test, methods: FETCH}"),
        ("skill", "actions: {a: {script: a.sh, effect: mild}}"),
        ("config", "approval: sometimes"),
        ("config", "waivers: [{skill: a, finding: shared-host}]"),
        ("ceiling", "domains: {methods: GET}"),
    ],
)
def test_slips_are_refused(kind, text):
    assert verdicts(kind, text) == (False, False)


def test_many_threads_can_parse_at_once():
    class Litter:
        """Collecting it lets another thread run in the middle of a parse."""

        def __init__(self):
            self.ring = self

        def __del__(self):
            time.sleep(0.001)

    def parse(depth):
        Litter()
        return parse(depth - 1) if depth else len(parse_module("a.py", b"x = [[1]]\n" * 500).body)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(parse, [0, 1, 2, 3] * 10)) == {500}
