"""Who may call, confirmations, repeats and the audit record."""

import asyncio
import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner import Caller
from tests.support.lab import code, ok

APPEND = "open('log', 'a').write('.'); return len(Path('log').read_text())"


def with_action(desk, body, policy="", **keys):
    return desk.function(
        body, policy, files={"skill.yaml": json.dumps({"actions": {"run": {"function": "main:run", **keys}}})}
    )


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


def test_a_confirmation_is_for_those_parameters_and_one_call(desk):
    name = with_action(desk, APPEND, "write: [log]", effect="destructive")
    asked = desk.runner.run(name, {"n": 1, "confirmed": True})
    assert code(asked) == "confirmation_required" and ok(desk.runner.run(name, dry_run=True)) == 1
    assert desk.cli("confirm", asked.data["confirmation_id"], input="y\n").returncode == 1  # a pipe is no person
    assert desk.cli("confirm", asked.data["confirmation_id"], "--yes").returncode == 0
    assert code(desk.runner.run(name, {"n": 2, "confirmed": True})) == "confirmation_required"
    assert code(desk.runner.run(name, {"n": 1, "confirmed": True}, caller=Caller("other"))) == "confirmation_required"
    assert [desk.runner.run(name, {"confirmed": True, "n": 1}).status for _ in range(2)] == ["success", "error"]


@pytest.mark.slow
def test_a_confirmation_by_callback_and_at_a_terminal(desk):
    name = with_action(desk, APPEND, "write: [log]", effect="destructive")

    async def agree(question):
        return question["params"] == {"n": 1}

    assert [asyncio.run(desk.runner.arun(name, {"n": n}, confirm=agree)).status for n in (1, 2)] == ["success", "error"]
    assert code(desk.runner.run(name, confirm=lambda _: "no")) == "confirmation_required"
    for answer, exit_code in ((b"n\n", 1), (b"y\n", 0)):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        done = subprocess.run(
            desk.command("exec", name), cwd=desk.workspace, stdin=theirs, stdout=theirs, stderr=theirs
        )
        assert done.returncode == exit_code and b"destructive" in os.read(ours, 10_000)
        os.close(ours), os.close(theirs)
    assert (desk.workspace / "log").read_text() == ".."


def test_observe_only(desk):
    name = with_action(desk, APPEND, "write: [log]", effect="destructive")
    desk.configure(f"observe_only: [{name}]")
    result = desk.runner.run(name)
    assert "observe-only" in result.summary and result.meta["dry_run"] and not (desk.workspace / "log").exists()


@pytest.mark.parametrize(("keys", "attempts"), [({"retry": True}, 2), ({}, 1), ({"retry": True, "effect": "write"}, 1)])
def test_one_retry_where_it_is_safe(desk, keys, attempts):
    body = "ctx.progress('ran'); return {'status': 'error', 'data': {'code': params['code']}}"
    name, lines = with_action(desk, body, **keys), []
    for failure in ("service_unavailable", "not_found"):
        assert code(desk.runner.run(name, {"code": failure}, progress=lines.append)) == failure
    assert lines == ["ran"] * (attempts + 1)


def test_a_loop_is_cut_short(desk):
    name = desk.function("return Path(params['f']).read_text()", "read: [{param: f}]")

    def outcome(conversation, file="a"):
        return desk.runner.run(name, {"f": file}, caller=Caller(conversation=conversation))

    assert [code(outcome("c")) for _ in range(5)] == ["not_found"] * 3 + ["circuit_open"] * 2
    assert "does not exist" in outcome("c").data["error"] and not outcome("c").data["retryable"]
    assert code(outcome("other")) == code(outcome("c", "b")) == code(outcome(None)) == "not_found"
    desk.write("a", "text")
    assert ok(outcome("c")) == "text"


def test_an_idempotency_key_acts_once(desk):
    name, key = desk.function(f"1 / params.get('n', 1); {APPEND}", "write: [log]"), str(desk.folder)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: desk.runner.run(name, idempotency_key=key), range(4)))
    assert list(map(ok, results)) == [1] * 4 and sum("replayed" in each.meta for each in results) == 3
    assert json.loads(desk.cli("exec", name, "--idempotency-key", key).stdout)["data"] == 1
    assert code(desk.runner.run(name, {"n": 2}, idempotency_key=key)) == "conflict"
    assert ok(desk.runner.run(name, idempotency_key=key, caller=Caller("other"))) == 2
    assert code(desk.runner.run(name, {"n": 0}, idempotency_key=key + "2")) == "skill_error"
    assert ok(desk.runner.run(name, {"n": 1}, idempotency_key=key + "2")) == 3  # the failure had done nothing


@pytest.mark.slow
def test_every_call_is_recorded_filtered_and_summed_up(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home")), monkeypatch.setenv("A", "s3cret-value")
    desk.configure("secrets: {A: {env: A, hosts: [a.example.test]}}")
    name = desk.function("1 / params['n']")
    with subprocess.Popen(
        desk.command("log", "--follow", "--json", "--user", "u"), stdout=subprocess.PIPE
    ) as following:
        for n in (1, 0, 1):
            desk.runner.run(name, {"n": n}, caller=Caller("u"))
        desk.runner.run("absent", {"password": "s3cret-value"}), desk.runner.run(name, {"n": object()})
        assert [json.loads(following.stdout.readline())["code"] for _ in range(3)] == [None, "skill_error", None]
        following.kill()

    def logged(*words):
        return json.loads(desk.cli("log", "--json", *words).stdout)

    assert [each["code"] for each in logged("--status", "error", "--since", "1h")] == [
        "skill_error",
        "unknown_skill",
        "invalid_params",
    ]
    assert logged("--code", "unknown_skill")[0]["params"] == {"password": "[secret A]"} and not logged(
        "--since", "2999-01-01"
    )
    [summed] = json.loads(desk.cli("stats", name, "--json").stdout)
    assert (summed["calls"], summed["error_rate"]) == (4, 0.5) and summed["p50_ms"] <= summed["p95_ms"] <= summed[
        "p99_ms"
    ]


@pytest.mark.slow
def test_many_processes_and_retention(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: desk.cli("exec", "absent"), range(6)))
    assert len(json.loads(desk.cli("log", "--json").stdout)) == 6
    desk.configure("records: {keep_calls: 4}")
    desk.runner.run("absent"), desk.runner.run("absent")
    assert [each["number"] for each in json.loads(desk.cli("log", "--json").stdout)] == [5, 6, 7, 8]


def test_events_and_trace_context(desk):
    events, given = [], f"00-{'a' * 32}-{'b' * 16}-01"
    stop, name = desk.runner.subscribe(events.append), desk.function("return ctx.traceparent")
    result = desk.runner.run(name, traceparent=given)
    stop()
    assert ok(result) == result.meta["traceparent"] == f"00-{'a' * 32}-{events[0]['call_id']}-01"
    assert ok(desk.runner.run(name, traceparent="00-x")) is None
    assert [each["event"] for each in events] == ["started", "finished"]
