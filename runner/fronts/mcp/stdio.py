"""One client, on stdin and stdout."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from mcp.server.stdio import stdio_server

from runner.fronts.mcp.loading import in_the_background
from runner.fronts.mcp.server import SkillServer
from runner.fronts.mcp.visitor import Visitor


async def serve_stdio(visitor: Visitor, max_tools: int, load: Callable[[], object]) -> None:
    """Returns when the client hangs up. The connection is one conversation."""
    conversation = visitor.caller.conversation or f"mcp-{os.urandom(8).hex()}"
    visitor = visitor._replace(caller=visitor.caller._replace(conversation=conversation))
    server, loop = SkillServer(lambda _: visitor, max_tools), asyncio.get_running_loop()
    async with stdio_server() as (reading, writing):
        serving = asyncio.create_task(server.run(reading, writing, server.create_initialization_options()))
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(serving.cancel))
        in_the_background(load)
        with suppress(asyncio.CancelledError):
            return await serving
        await asyncio.to_thread(visitor.runner.close)
        os._exit(0)  # nothing can wake the thread that reads stdin
