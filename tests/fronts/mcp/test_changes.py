"""A client hears that a broken host config was mended."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from mcp import Client, MCPError, types

from runner import Caller, Failure
from runner.fronts.mcp import changes
from runner.fronts.mcp.server import SkillServer
from runner.fronts.mcp.visitor import Visitor
from tests.support.lab import write

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("noticed_by", ["the watch", "a first listing"])
async def test_a_mended_config_is_news(desk, monkeypatch, mode, noticed_by):
    monkeypatch.setattr(changes, "LEAST_SECONDS", 0.02), monkeypatch.setattr(changes, "REST_PER_LOOK", 0)
    desk.function("pass")
    visitor, good, heard, failures = Visitor(desk.runner, Caller()), desk.config.read_text(), asyncio.Event(), []
    menu = visitor.toolbox.menu

    def observed_menu():
        try:
            return menu()
        except Failure as failure:
            failures.append(failure)
            raise

    async def hear(message):
        if isinstance(message, types.ToolListChangedNotification):
            heard.set()

    monkeypatch.setattr(visitor.toolbox, "menu", observed_menu)
    async with asyncio.timeout(30), AsyncExitStack() as stack:
        client = await stack.enter_async_context(
            Client(SkillServer(lambda _: visitor), mode=mode, message_handler=hear)
        )
        if noticed_by == "the watch":
            await client.list_tools()
        write(desk.config, "engine: [")
        if noticed_by == "a first listing":
            with pytest.raises(MCPError, match="config"):
                await client.list_tools()
        while not failures:
            await asyncio.sleep(0.01)
        news = None if mode == "legacy" else await stack.enter_async_context(client.listen(tools_list_changed=True))
        write(desk.config, good)
        await (anext(news) if news else heard.wait())
        assert (await client.list_tools()).tools
