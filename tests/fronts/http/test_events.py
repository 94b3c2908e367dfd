"""The stream of call events."""

import asyncio
import json
from contextlib import contextmanager

from runner import Caller
from runner.fronts.http import events
from tests.support.lab import eventually, write


@contextmanager
def listening(server, user="root"):
    with server.client(user).stream("GET", "/v1/events") as response:
        lines = response.iter_lines()
        assert next(lines) == ": subscribed" and response.headers["content-type"].startswith("text/event-stream")
        yield (json.loads(line[6:]) for line in lines if line.startswith("data: "))


def test_a_call_starts_and_finishes_and_its_text_cannot_forge_an_event(desk, server):
    forged, parent = "\n\nevent: problem\ndata: {}\u2028\r\n", f"00-{'a' * 32}-{'b' * 16}-01"
    before = server.runner.services.audit.subscribers.copy()
    with listening(server) as heard:
        call = {"skill": desk.function("return params['text']"), "params": {"text": forged}}
        result = server.client().post("/v1/calls", json=call, headers={"traceparent": parent}).json()
        started, finished = next(heard), next(heard)
    assert (started["event"], finished["event"], finished["data"]) == ("started", "finished", forged)
    assert started["trace_id"] == finished["trace_id"] == result["meta"]["trace_id"]
    assert finished["traceparent"] == f"00-{'a' * 32}-{finished['call_id']}-01"
    eventually(lambda: server.runner.services.audit.subscribers == before)


def test_a_stream_ends_with_its_token(desk, server):
    with listening(server) as heard:
        desk.configure("")
        server.runner.run("any")
        assert list(heard) == []


def test_a_user_hears_only_of_their_own_calls_and_of_no_problem(desk, server):
    server.runner.run("first")
    with listening(server) as everything, listening(server, "ann") as own:
        write(desk.config, "setings: {}")
        for user in (None, "bob", "ann"):
            server.runner.run("absent", caller=Caller(user))
        assert [next(everything)["event"] for _ in range(4)] == ["problem", *["finished"] * 3]
        heard = next(own)
        assert heard["caller"]["user"] == "ann" and not {"source", "traceback"} & set(heard)


def test_a_stream_ends_when_the_server_stops(server):
    with listening(server) as heard:
        server.runner.run("last")
        server.service.stopping.set()
        assert [each["skill"] for each in heard] == ["last"]


def test_a_slow_reader_loses_the_oldest_events_and_is_told_how_many():
    async def read_late():
        backlog = events.Backlog(lambda event: event["n"] >= 0)
        for n in range(-5, events.MOST_WAITING + 3):
            backlog.add({"n": n})
        return await backlog.take(30), await backlog.take(0)

    late, then = asyncio.run(read_late())
    assert late[:2] == [{"event": "dropped", "count": 3}, {"n": 3}]
    assert len(late) == events.MOST_WAITING + 1 and then == []
