"""Whenever the code that enforces allows something under NEW that it refuses under OLD, the diff says wider."""

import functools
import itertools
import os
import random
from pathlib import Path

import pytest

from runner import Failure
from runner.gateway.rules import allows_request, normalise_path, rules_for
from runner.policy.ceiling import limits_within
from runner.policy.file import parse_ceiling, parse_policy
from runner.policy.grant import work_out_grant
from runner.policy.model import DomainRule, PathRule, Policy
from runner.policy.sensitive import Sensitive
from runner.review.widening import compare_policies
from tests.support.lab import write

FILES = ["top.csv", "data/a.csv", "data/B.TXT", "data/sub/c.csv", "database/d.csv", "../beside/e.csv"]
PLACES = [*FILES, "data", "data/sub", "new", "new/f.csv", "data/new.txt", "."]
RULE_PATHS = [".", "data", "data/", "./data/sub/", "data/a.csv", "data/sub/..", "database/", "new", "../beside/", "../"]
HOSTS = ["a.test.test", "b.a.test.test", "c.b.a.test.test", "ba.test.test"]
CEILINGS = [
    parse_ceiling("c", text) for text in (b"", b"{read: [., ../beside], limits: {timeout: 20s}}", b"write: [data]")
]


def path_rule(dice):
    if dice.random() < 0.45:
        return PathRule(path := dice.choice(RULE_PATHS), path.endswith("/"))
    under, match = (
        dice.choice(["", "", *RULE_PATHS[:4]]),
        dice.choice([(), (), ("*.csv",), ("*.CSV", "*.txt"), ("data/*",)]),
    )
    return PathRule(under, dice.random() < 0.3, dice.choice("ffg"), match)


def domain_rule(dice):
    methods = dice.choice([None, None, (), ("GET",), ("GET", "POST")])
    paths = dice.choice([None, None, ("/v1/**",), ("/v1/a",), ("/v1/*", "/v2/**"), ("/**",), ("/*/a",)])
    return DomainRule(
        dice.choice(["", "*."]) + dice.choice(HOSTS), dice.choice([(80, 443), (443,), (22,)]), methods, paths
    )


MAKERS = {
    "read": path_rule,
    "write": path_rule,
    "domains": domain_rule,
    "secrets": lambda dice: dice.choice("AB"),
    "limits": lambda dice: (dice.choice(["timeout", "cpu_time"]), dice.choice([10, 30, 60, 9999])),
}


def edited(policy, dice, keys):
    key = dice.choice(keys)
    rules = [rule for rule in getattr(policy, key) if dice.random() < 0.8] + [MAKERS[key](dice)] * (dice.random() < 0.7)
    dice.shuffle(rules)
    return policy._replace(**{key: tuple(dict(rules).items() if key == "limits" else rules)})


@functools.cache
def all_that_is_allowed(policy, ceiling, workspace):
    sensitive = Sensitive(workspace, (), (), ())
    try:
        limits = limits_within(policy, ceiling)
        work_out_grant(policy, ceiling, {}, workspace, sensitive)
    except Failure:
        return set()
    allowed = {("secret", name) for name in policy.secrets}
    allowed |= {
        (key, step) for key in ("timeout", "cpu_time") for step in (10, 20, 30, 60) if getattr(limits, key) >= step
    }
    names = {rule.param for rule in policy.read + policy.write if rule.param}
    for params in [{}, *({name: place} for name in names for place in PLACES)]:
        try:
            grant = work_out_grant(policy, ceiling, params, workspace, sensitive)
        except Failure:
            continue
        paths = [os.path.normpath(f"{workspace}/{place}") for place in PLACES]
        allowed |= {("read", path) for path in paths if grant.can_read(path) and os.path.exists(path)}
        allowed |= {("write", path) for path in paths if grant.can_write(path)}
    for host, port in itertools.product(HOSTS, (22, 80, 443)):
        rules = rules_for(policy.domains, host, port)
        allowed |= {("raw", host, port) for rule in rules if rule.allows_raw}
        requests = itertools.product(["GET", "POST", "PUT"], ["/", "/v1/a", "/v1/a/b", "/v2/a", "/v1/..%2fa"])
        allowed |= {(host, port, *each) for each in requests if allows_request(rules, each[0], normalise_path(each[1]))}
    return allowed


@pytest.mark.parametrize("keys", [["read", "write"], ["domains"], list(MAKERS)], ids=["paths", "domains", "all"])
def test_no_widening_is_missed(tmp_path, keys):
    dice, workspace = random.Random(0), tmp_path / "outer" / "work"
    for file in FILES:
        write(Path(os.path.normpath(workspace / file)))
    not_wider = 0
    for _ in range(600):
        old, ceiling = Policy(), dice.choice(CEILINGS)
        for _ in range(dice.randrange(7)):
            old = edited(old, dice, keys)
        new = edited(edited(old, dice, keys), dice, keys) if dice.random() < 0.3 else edited(old, dice, keys)
        if not any(each.direction == "wider" for each in compare_policies(old, new, ceiling)):
            not_wider += 1
            before, after = (all_that_is_allowed(policy, ceiling, str(workspace)) for policy in (old, new))
            assert after <= before, (old, new, ceiling)
    assert 120 < not_wider < 540


@pytest.mark.parametrize(
    ("old", "new", "directions"),
    [
        ("read: [data/a]", "read: [data/]", ["wider"]),
        ("read: [a, b]\ndomains: [a.b.test]", "domains: [A.b.test.]\nread: [b, ./a]", []),
        ("extends: read-workspace", "read: [./, data/]", []),
        ("extends: read-workspace", "extends: workspace", ["wider"]),
        ("extends: workspace", "{read: [{param: f}], write: [out/]}", ["narrower"]),
        ("domains: ['*.b.test']", "domains: [{host: a.b.test, methods: GET}]", ["narrower"]),
        ("domains: [a.b.test]", "domains: ['a.b.test:22']", ["wider", "narrower"]),
        ("{read: [{param: f, under: a}], write: [{param: f}]}", "write: [{param: f}]", ["wider"]),
        ("limits: {memory: 512MB, timeout: 30s}", "", []),
        ("state: [~/a]", "state: ['~']", ["wider"]),
        ("env: {A: b}", "env: {A: c}", ["changed"]),
    ],
)
def test_meaning_is_compared(old, new, directions):
    found = compare_policies(parse_policy("old", old.encode()), parse_policy("new", new.encode()), CEILINGS[0])
    assert list(dict.fromkeys(each.direction for each in found)) == directions
