"""What subscribers hear of a call."""

from tests.support.lab import ok


def test_events_and_trace_context(desk):
    events, given = [], f"00-{'a' * 32}-{'b' * 16}-01"
    stop, name = desk.runner.subscribe(events.append), desk.function("return ctx.traceparent")
    result = desk.runner.run(name, traceparent=given)
    stop()
    assert ok(result) == result.meta["traceparent"] == f"00-{'a' * 32}-{events[0]['call_id']}-01"
    assert ok(desk.runner.run(name, traceparent="00-x")) is None
    assert [each["event"] for each in events] == ["started", "finished"]
