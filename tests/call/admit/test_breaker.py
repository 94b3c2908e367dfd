"""A skill that keeps failing, and a caller who keeps repeating a failed call."""

import time
from types import SimpleNamespace

from runner import Caller
from tests.support.lab import code, ok


def test_the_breaker_opens_for_the_skills_faults_alone_and_closes_again(desk, monkeypatch):
    desk.configure("breaker: {failures: 3, cooldown: 1h}")
    name = desk.function("return params.get('code') and {'status': 'error', 'data': {'code': params['code']}}")

    def outcomes(*codes):
        return [desk.runner.run(name, {"code": each}).data["code"] for each in codes]

    assert outcomes(*["invalid_params"] * 4, "not_found") == [*["invalid_params"] * 4, "not_found"]
    assert outcomes("other", "not_found", "service_unavailable", "other", None)[-2:] == ["skill_error", "circuit_open"]
    assert ok(desk.run("return 1")) == 1
    monkeypatch.setattr("runner.call.admit.breaker.time", SimpleNamespace(monotonic=lambda: time.monotonic() + 3600))
    assert desk.runner.run(name).status == "success"
    assert outcomes("other", "other") == ["skill_error"] * 2


def test_one_callers_failures_do_not_shut_the_others_out(desk):
    desk.configure("breaker: {failures: 2, cooldown: 5m}")
    name = desk.function("return 1 / params['n']")

    def outcome(user, n):
        result = desk.runner.run(name, {"n": n}, caller=Caller(user))
        return result.status == "success" or code(result)

    thrice = ["skill_error", "skill_error", "circuit_open"]
    assert [outcome("a", 0) for _ in range(3)] == thrice and outcome("b", 1) is True
    assert [outcome(user, 0) for user in "abc"] == thrice


def test_a_loop_is_cut_short(desk):
    name = desk.function("return Path(params['f']).read_text()", "read: [{param: f}]")

    def outcome(conversation, file="a"):
        return desk.runner.run(name, {"f": file}, caller=Caller(conversation=conversation))

    assert [code(outcome("c")) for _ in range(5)] == ["not_found"] * 3 + ["circuit_open"] * 2
    assert "does not exist" in outcome("c").data["error"] and not outcome("c").data["retryable"]
    assert code(outcome("other")) == code(outcome("c", "b")) == code(outcome(None)) == "not_found"
    desk.write("a", "text")
    assert ok(outcome("c")) == "text"
