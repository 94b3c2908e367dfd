"""Tells clients when the skills on disk have changed."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mcp.server import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ResourcesListChanged, ToolsListChanged
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from runner.base.failure import Failure
from runner.fronts.mcp.visitor import Visitor
from runner.tools.menu import Menu
from runner.tools.toolbox import Toolbox

LEAST_SECONDS = 2
REST_PER_LOOK = 50
"""So that looking takes at most a fiftieth of a core, however many skills there are."""
MAX_SESSIONS = 10_000
SEND_SECONDS = 5


class Changes:
    def __init__(self) -> None:
        self.bus = InMemorySubscriptionBus()
        self._menus: dict[Toolbox, Menu | None] = {}
        self._broken: set[Toolbox] = set()
        """Those that could not be listed. Their mending is news, even if all is then as it was."""
        self._sessions: dict[Visitor, ServerSession] = {}
        """Those of older revisions, which do not subscribe. Each is told once, and then lists again."""

    def follow(self, visitor: Visitor) -> None:
        self._menus.setdefault(visitor.toolbox, visitor.toolbox.latest)

    @contextmanager
    def listing(self, context: ServerRequestContext, visitor: Visitor) -> Iterator[None]:
        """The visitor hears of the next change, also if this listing fails."""
        try:
            yield
        except Exception:
            self._broken.add(visitor.toolbox)
            raise
        finally:
            self.follow(visitor)
            if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                self._sessions[visitor] = context.session
                if len(self._sessions) > MAX_SESSIONS:
                    del self._sessions[next(iter(self._sessions))]

    async def watch(self) -> None:
        rest: float = LEAST_SECONDS
        while True:
            await asyncio.sleep(rest)
            started = time.process_time()
            for toolbox in list(self._menus):
                await self._look_at(toolbox)
            rest = max(LEAST_SECONDS, REST_PER_LOOK * (time.process_time() - started))

    async def _look_at(self, toolbox: Toolbox) -> None:
        before = self._menus[toolbox]
        try:
            now = self._menus[toolbox] = await asyncio.to_thread(toolbox.menu)
        except Exception as error:  # a request says what is wrong
            if isinstance(error, Failure) and error.code == "cancelled":  # its runner was closed
                del self._menus[toolbox]
                self._broken.discard(toolbox)
            else:
                self._broken.add(toolbox)
            return
        if toolbox in self._broken or (before and now is not before):
            self._broken.discard(toolbox)
            await self._tell(toolbox)

    async def _tell(self, toolbox: Toolbox) -> None:
        await self.bus.publish(ToolsListChanged())
        await self.bus.publish(ResourcesListChanged())
        sessions = [self._sessions.pop(each) for each in list(self._sessions) if each.toolbox is toolbox]
        await asyncio.gather(*map(_tell_session, sessions))


async def _tell_session(session: ServerSession) -> None:
    with suppress(Exception):  # it has hung up, or does not read
        async with asyncio.timeout(SEND_SECONDS):
            await session.send_tool_list_changed()
            await session.send_resource_list_changed()
