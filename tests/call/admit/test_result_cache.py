"""Results that are served again."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner import Caller
from tests.support.actions import with_action
from tests.support.lab import ok, write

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


@pytest.mark.parametrize("n", [1, 0])
def test_identical_calls_in_flight_share_one_run(desk, n):
    name, lines = with_action(desk, RANDOM, cache="1h"), []
    desk.runner.warm(name)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: desk.runner.run(name, {"s": 3, "n": n}, progress=lines.append), range(4)))
    assert lines == ["ran"] and len({str(each.data) for each in results}) == 1
    assert len({each.meta["trace_id"] for each in results}) == 4
