"""What the logger `runner.call` hears."""

import asyncio
import logging
from contextvars import ContextVar

from tests.support.lab import ok

WHO = ContextVar("who", default="nobody")


def test_each_step_is_logged_in_the_callers_context_without_its_parameters(desk, caplog):
    name, heard_as = desk.function("return len(params)"), []
    ok(desk.runner.run(name, {"word": "unheard"}))
    assert not caplog.records

    async def call():
        WHO.set("the caller")
        return await desk.runner.arun(name, {"word": "confidential"})

    caplog.set_level(logging.DEBUG, "runner.call")
    caplog.handler.addFilter(note := lambda _: heard_as.append(WHO.get()) or True)
    result = asyncio.run(call())
    caplog.handler.removeFilter(note)
    steps = [record.step for record in caplog.records]
    assert " ".join(steps) == "decide prepare admit stage sandbox imports attach run collect settle report"
    assert {record.trace_id for record in caplog.records} == {result.meta["trace_id"]}
    assert set(heard_as) == {"the caller"}
    assert "confidential" not in repr([vars(record) for record in caplog.records])
