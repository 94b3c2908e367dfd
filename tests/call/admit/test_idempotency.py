"""Calls that are repeated under one key."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

from runner import Caller
from tests.support.actions import APPEND
from tests.support.lab import code, ok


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


def test_each_idempotency_key_has_a_lock_of_its_own_while_it_runs(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    during = []

    def locks():
        return [name for _, _, names in os.walk(desk.folder / "home") for name in names if name.startswith("key-")]

    desk.run("ctx.progress('now')", idempotency_key="k", progress=lambda line: line == "now" and during.extend(locks()))
    assert [len(name) for name in during] == [len("key-") + 32] and not locks()


def test_a_failure_that_may_have_acted_is_replayed_and_says_so(desk):
    name = desk.function("1 / 0", f"calls: [{desk.function('pass')}]")
    first, again = (desk.runner.run(name, idempotency_key=str(desk.folder)) for _ in range(2))
    assert code(again) == "skill_error" and again.meta["trace_id"] == first.meta["trace_id"]
    assert "new key" in again.data["suggestion"] and "new key" not in first.data["suggestion"]
