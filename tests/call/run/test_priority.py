"""Sandboxes that no call waits for stand back, and those of calls never do."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.call.run import spares, starts
from runner.engine.priority import Priority
from tests.support.lab import at_pause, eventually, ok


@pytest.fixture
def held(monkeypatch):
    """Each new sandbox's priority. While `go` is clear, none gets further."""
    real, go, priorities = spares.OpenSandbox, threading.Event(), list[Priority]()

    def opened(recipe, priority):
        priorities.append(priority)
        assert go.wait(60)
        return real(recipe, priority)

    go.set()
    monkeypatch.setattr(spares, "OpenSandbox", opened)
    yield go, priorities
    go.set()


def test_a_call_takes_over_a_spare_on_its_way_at_the_usual_weight(desk, held, monkeypatch):
    from runner.engine.native import cgroup

    (go, priorities), weights, write = held, {}, cgroup._write
    monkeypatch.setattr(
        cgroup, "_write", lambda path, value: (write(path, value), weights.setdefault(path, []).append(value))
    )
    name = desk.function("pause(ctx)")
    desk.runner.warm(name)
    [line] = desk.runner._services.spares._lines.values()
    line.seconds_to_make = 60  # however busy this machine is
    go.clear()
    ok(desk.runner.run(name))
    eventually(lambda: len(priorities) == 2)
    assert priorities[1].is_low
    with ThreadPoolExecutor() as pool:
        was_low = []
        call = pool.submit(desk.runner.run, name, progress=at_pause(lambda: was_low.append(priorities[1].is_low)))
        eventually(lambda: not priorities[1].is_low)
        go.set()
        assert call.result().meta["start"] == "warm" and was_low == [False]
    eventually(lambda: line.ready and not line.making)
    shares = [values for path, values in weights.items() if path.endswith(("cpu.shares", "cpu.weight"))]
    assert not shares or [256, 1024] in shares or [25, 100] in shares


def test_a_burst_starts_few_at_a_time_beside_another_skill_and_never_holds_that_up(desk, held, monkeypatch):
    monkeypatch.setattr(starts, "MOST_IN_A_CROWD", 1)
    monkeypatch.setattr(spares, "LATELY_SECONDS", 600)
    (go, priorities), bursting, other = held, desk.function("return 1"), desk.function("return 2")
    ok(desk.runner.run(other))
    go.clear()
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(desk.runner.run, bursting) for _ in range(3)]
        eventually(lambda: [*map(len, desk.runner._services.spares._starts.queues.copy().values())] == [3])
        calls.append(pool.submit(desk.runner.run, other))
        eventually(lambda: len(priorities) >= 3)
        begun = len(priorities)
        go.set()
    assert begun == 3 and [ok(call.result()) for call in calls] == [1, 1, 1, 2]
