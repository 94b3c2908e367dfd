"""How many calls run at once, and who waits."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.support.actions import with_action
from tests.support.lab import code, eventually, ok


@contextmanager
def holding(desk, name, running, waiting=0):
    """Calls of a skill that sleeps, until that many run and that many wait."""
    cancel, runner, source = threading.Event(), desk.runner, str(desk.skills / name)
    admission = runner._services.admission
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


def test_a_call_that_burns_cpu_gives_way_only_to_other_skills(desk, monkeypatch):
    from runner.engine.native import cgroup, watch

    lowered = []
    for meter in (cgroup.Cgroup, watch.Watch):
        monkeypatch.setattr(meter, "give_way", lambda self, real=meter.give_way: lowered.append(real(self)))
    monkeypatch.setattr("runner.call.admit.turns.LATELY_SECONDS", 600)
    burner = desk.function("while time.process_time() < 0.25: pass\ntime.sleep(0.2)")
    assert desk.runner.run(burner).status == "success" and not lowered
    assert desk.run("pass").status == desk.runner.run(burner).status == "success" and len(lowered) == 1
