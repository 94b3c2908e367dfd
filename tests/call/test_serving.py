"""Admission, the circuit breaker, the result cache, versions and reloading."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from runner import Caller
from runner.api import ServingRunner
from tests.support.lab import code, eventually, ok, write


def with_action(desk, body, policy="", **keys):
    manifest = json.dumps({"actions": {"run": {"function": "main:run", **keys}}})
    return desk.function(body, policy, files={"skill.yaml": manifest})


@contextmanager
def holding(desk, name, running, waiting=0):
    """Calls of a skill that sleeps, until that many run and that many wait."""
    cancel, runner, source = threading.Event(), desk.runner, str(desk.skills / name)
    admission = runner._commons.admission
    with ThreadPoolExecutor(running + waiting) as pool:
        for _ in range(running + waiting):
            pool.submit(runner.run, name, cancel=cancel)
        try:
            eventually(lambda: (admission.running[source], len(admission.queues.get(source, ()))) == (running, waiting))
            yield
        finally:
            cancel.set()


def test_a_full_queue_says_when_to_retry_and_holds_up_no_other_skill(desk):
    desk.configure("admission: {queue: 2}")
    name = desk.function("time.sleep(30)", "limits: {concurrency: 1}")
    with holding(desk, name, running=1, waiting=2):
        result = desk.runner.run(name)
        assert (code(result), result.data["retryable"]) == ("busy", True) and result.data["retry_after"] >= 1
        assert ok(desk.run("return 1")) == 1


def test_no_skill_gets_the_whole_runner(desk):
    desk.configure("admission: {calls: 4, queue: 1}")
    with holding(desk, desk.function("time.sleep(30)"), running=3, waiting=1):
        assert ok(desk.run("return 1")) == 1
        with holding(desk, desk.function("time.sleep(30)"), running=1):
            assert "admission.calls" in desk.run("pass", "limits: {timeout: 0.1s}").data["error"]


def test_cpu_bound_skills_have_capacity_of_their_own_whatever_they_say(desk, monkeypatch):
    desk.configure("admission: {cpu: 1, queue: 0}")
    burner = desk.function("while time.process_time() < 0.3: pass")
    monkeypatch.setattr("runner.call.admit.turns.CPU_BOUND_SHARE", 0)  # however busy this machine is
    ok(desk.runner.run(burner))
    with holding(desk, with_action(desk, "time.sleep(30)", workload="cpu"), running=1):
        assert "admission.cpu" in desk.runner.run(burner).data["error"] and ok(desk.run("return 1")) == 1


@pytest.mark.slow
def test_the_breaker_opens_for_the_skills_faults_alone_and_closes_again(desk):
    desk.configure("breaker: {failures: 3, cooldown: 2s}")
    name = desk.function("return params.get('code') and {'status': 'error', 'data': {'code': params['code']}}")

    def outcomes(*codes):
        return [desk.runner.run(name, {"code": each}).data["code"] for each in codes]

    assert outcomes(*["invalid_params"] * 4, "not_found") == [*["invalid_params"] * 4, "not_found"]
    assert outcomes("other", "not_found", "service_unavailable", "other", None)[-2:] == ["skill_error", "circuit_open"]
    assert ok(desk.run("return 1")) == 1
    eventually(lambda: desk.runner.run(name).status == "success")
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


RANDOM = "ctx.progress('ran'); time.sleep(params.get('s', 0)); 1 / params.get('n', 1); return os.urandom(8).hex()"


def test_results_are_cached_by_all_that_they_depend_on(desk):
    desk.write("data/a", "1")
    name = with_action(desk, RANDOM, "read: [data/]", cache="1h")
    seen = [ok(desk.runner.run(name))]
    desk.configure("")  # a restart
    again = desk.runner.run(name)
    assert ok(again) == seen[0] and again.meta["cached"] and desk.record(again)["cached"]
    seen += [ok(desk.runner.run(name, {"a": 1})), ok(desk.runner.run(name, caller=Caller("u")))]
    for change in (
        lambda: desk.write("data/a", "2"),
        lambda: desk.write("data/b"),
        lambda: write(desk.skills / name / "x"),
    ):
        change()
        seen.append(ok(desk.runner.run(name)))
    assert len(set(seen)) == 6


@pytest.mark.parametrize(
    ("keys", "settings"),
    [({}, ""), ({"cache": "1ms"}, ""), ({"cache": "1h", "effect": "write"}, ""), ({"cache": "1h"}, "cache_size: 100B")],
)
def test_what_is_not_served_again(desk, keys, settings):
    desk.configure(settings)
    name = with_action(desk, RANDOM, **keys)
    first = ok(desk.runner.run(name))
    threading.Event().wait(0.01)
    assert ok(desk.runner.run(name)) != first


@pytest.mark.slow
@pytest.mark.parametrize("n", [1, 0])
def test_identical_calls_in_flight_share_one_run(desk, n):
    name, lines = with_action(desk, RANDOM, cache="1h"), []
    desk.runner.warm(name)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: desk.runner.run(name, {"s": 3, "n": n}, progress=lines.append), range(4)))
    assert lines == ["ran"] and len({str(each.data) for each in results}) == 1
    assert len({each.meta["trace_id"] for each in results}) == 4


def version(desk, number, policy=""):
    return desk.skill(
        {"main.py": f"def run(): return {number}", "skill.yaml": f"version: {number}.0", "policy.yaml": policy}, "tool"
    )


@pytest.mark.slow
def test_release_canary_promote_and_rollback(desk):
    def served():
        return [ok(desk.runner.run("tool", caller=Caller(conversation=str(each)))) for each in range(24)]

    assert desk.cli("release", version(desk, 1)).returncode == 0
    write(desk.skills / "tool/main.py", "def run(): return 'edited'")
    assert "never change" in desk.cli("release", "tool").stderr
    assert [ok(desk.runner.run(each)) for each in ("tool", "tool@1.0", "tool@dev")] == [1, 1, "edited"]
    assert desk.runner.run("tool@dev").meta["version"] == "1.0+dev"

    assert desk.cli("release", version(desk, 2), "--canary", "50%").returncode == 0
    split = served()
    assert set(split) == {1, 2} and served() == split and desk.runner.describe("tool")["version"] == "1.0"
    compared = json.loads(desk.cli("stats", "tool", "--conversation", str(split.index(2)), "--json").stdout)
    assert "2.0" in [each["version"] for each in compared]
    write(desk.skills / "tool/skill.yaml", "broken: [")
    steps = [["rollback", "tool"], ["promote", "tool"], ["rollback", "tool"], ["canary", "tool@2.0", "100%"]]
    assert [desk.cli(*words).returncode or ok(desk.runner.run("tool")) for words in steps] == [1, 2, 1, 2]
    steps = [["promote", "tool"], ["rollback", "tool@1.0"], ["rollback", "tool"]]
    assert [desk.cli(*words).returncode for words in steps] == [0, 0, 1]  # and not forward again, to the bad one
    assert desk.runner.list()[0]["version"] == "1.0" and code(desk.runner.run("tool@3.0")) == "invalid_skill"


@pytest.mark.slow
def test_each_release_keeps_its_own_approval(desk):
    desk.configure("approvals: approved.json")
    for number in (1, 2):
        assert desk.cli("release", version(desk, number, "extends: workspace")).returncode == 1
        assert desk.cli("approve", "tool", "--yes").returncode == desk.cli("release", "tool").returncode == 0
    assert [ok(desk.runner.run(f"tool@{number}.0")) for number in (1, 2)] == [1, 2]
    desk.cli("revoke", "tool")
    assert code(desk.runner.run("tool")) == code(desk.runner.run("tool@2.0")) == "not_approved"


def test_a_server_reloads_and_keeps_the_last_good_version(desk):
    name, events = desk.function("return ctx.settings"), []
    with ServingRunner([desk.skills], desk.workspace, config=desk.config) as runner:
        runner.subscribe(events.append)
        assert ok(runner.run(name)) == ok(desk.runner.run(name)) == {}
        write(desk.config, f"settings: {{skills/{name}: {{a: 1}}}}")
        assert ok(runner.run(name)) == ok(desk.runner.run(name)) == {"a": 1}
        write(desk.config, "setings: {}"), write(desk.skills / name / "policy.yaml", "reed: []")
        result = runner.run(name)
        assert (
            ok(result) == {"a": 1} and "reed" in result.meta["stale"] and code(desk.runner.run(name)) == "not_permitted"
        )
        assert [each["place"] for each in events if each["event"] == "problem"] == [
            str(desk.config),
            str(desk.skills / name),
        ]
        write(desk.config), write(desk.skills / name / "policy.yaml")
        assert ok(runner.run(name)) == {} and not runner.commons.problems


def test_a_call_that_burns_cpu_gives_way_only_to_other_skills(desk, monkeypatch):
    from runner.engine.native import cgroup, watch

    lowered = []
    for meter in (cgroup.Cgroup, watch.Watch):
        monkeypatch.setattr(meter, "give_way", lambda self, real=meter.give_way: lowered.append(real(self)))
    monkeypatch.setattr("runner.call.admit.turns.LATELY_SECONDS", 600)
    burner = desk.function("while time.process_time() < 0.25: pass\ntime.sleep(0.2)")
    assert desk.runner.run(burner).status == "success" and not lowered
    assert desk.run("pass").status == desk.runner.run(burner).status == "success" and len(lowered) == 1
