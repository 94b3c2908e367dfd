"""Who calls, and what the host config lets them do."""

import json

from runner import Caller
from tests.support.actions import APPEND, with_action
from tests.support.lab import ok


def test_the_caller_comes_from_the_host(desk, monkeypatch):
    name = desk.function("return ctx.caller")
    assert ok(desk.runner.run(name, {"caller": "x"}, caller={"user": "u", "roles": "a"})) == {
        "user": "u",
        "roles": ["a"],
        "conversation": None,
    }
    words = ["exec", name, "--user", "u", "--role", "a,b", "--conversation", "c"]
    assert json.loads(desk.cli(*words).stdout)["data"] == {"user": "u", "roles": ["a", "b"], "conversation": "c"}
    monkeypatch.setenv("RUNNER_RESTRICTED", "1")
    assert json.loads(desk.cli(*words).stdout)["data"]["code"] == "not_permitted"


def test_roles_and_narrowed_parameters(desk):
    desk.skill({"main.py": "def run(user_id: int, kind: str = 'all'): return user_id"}, "orders")
    rules = [
        {"skill": "skills/orders", "roles": ["customer", "support"]},
        {
            "skill": "orders",
            "action": "run",
            "params": {"user_id": "$user", "kind": ["open", "closed"]},
            "except_roles": "support",
        },
    ]
    desk.configure(json.dumps({"access": rules}))

    def outcome(params, user, role):
        result = desk.runner.run("orders", params, caller=Caller(user, [role]))
        return result.data if result.status == "success" else result.data["code"]

    assert outcome({"user_id": 7, "kind": "open"}, "7", "customer") == outcome({"kind": "open"}, "7", "customer") == 7
    assert outcome({"user_id": 8}, "7", "support") == 8
    refused = [
        ({"user_id": 8, "kind": "open"}, "7", "customer"),
        ({}, "7", "customer"),
        ({"kind": "open"}, None, "customer"),
        ({"user_id": 7}, "7", "guest"),
    ]
    assert {outcome(*each) for each in refused} == {"not_permitted"}
    desk.configure("access: [{skill: ordres, roles: [a]}]")
    assert "'ordres' is no skill" in desk.cli("doctor", "--engine", "native").stdout
    desk.configure("access: [{skill: orders, action: rnu, roles: [a]}]")
    assert outcome({"user_id": 7}, "7", "a") == "not_permitted"


def test_observe_only(desk):
    name = with_action(desk, APPEND, "write: [log]", effect="destructive")
    desk.configure(f"observe_only: [{name}]")
    result = desk.runner.run(name)
    assert "observe-only" in result.summary and result.meta["dry_run"] and not (desk.workspace / "log").exists()
