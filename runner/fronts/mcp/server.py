"""The protocol's methods, over any transport."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

from mcp import MCPError, types
from mcp.server import InitializationOptions, NotificationOptions, Server
from mcp.server.subscriptions import ListenHandler

from runner import __version__
from runner.base.failure import Failure
from runner.base.result import Result
from runner.base.words import printable
from runner.fronts.mcp import resources
from runner.fronts.mcp.calls import Calls, Context
from runner.fronts.mcp.changes import Changes
from runner.fronts.mcp.long_results import LongResults
from runner.fronts.mcp.shapes import as_result, as_tool, images_in
from runner.fronts.mcp.visitor import Visitor
from runner.tools.builtin import DELETE
from runner.tools.menu import MAX_TOOLS

T = TypeVar("T")

_INSTRUCTIONS = (
    "These tools are skills, and each call runs in a sandbox. Paths are relative to the workspace. "
    "describe_skill gives a skill's instructions and files. After an error, follow `data.suggestion`."
)
_NOT_THERE = ("unknown_skill", "not_found")


class SkillServer(Server[None]):
    def __init__(self, visitor_of: Callable[[Context], Visitor], max_tools: int = MAX_TOOLS) -> None:
        self._visitor_of, self._max_tools = visitor_of, max_tools
        self._calls, self._produced, self._changes = Calls(), resources.OutputLinks(), Changes()
        self._long = LongResults()
        super().__init__(
            "skill-runner",
            version=__version__,
            title="Skill Runner",
            instructions=_INSTRUCTIONS,
            lifespan=self._watching,
            get_tool_input_schema=lambda _: None,  # no parameter is a header; without this, each call would list
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
            on_subscriptions_listen=ListenHandler(self._changes.bus),
        )

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(resources_changed=True, tools_changed=True))

    @asynccontextmanager
    async def _watching(self, _: object) -> AsyncIterator[None]:
        watching = asyncio.create_task(self._changes.watch())
        try:
            yield
        finally:
            watching.cancel()
            self._calls.abandon_waiting()

    async def _list_tools(self, context: Context, _: object) -> types.ListToolsResult:
        visitor = self._visitor_of(context)
        with self._changes.listing(context, visitor):
            menu = await _apart(visitor.toolbox.menu)
            tools = await _apart(lambda: menu.definitions(visitor.caller, self._max_tools))
        own = [DELETE] if visitor.toolbox.quota else []
        return types.ListToolsResult(tools=[as_tool(menu.with_short_name(tool)) for tool in (*tools, *own)])

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        visitor = self._visitor_of(context)
        self._changes.follow(visitor)
        page = self._long.later_page(params.name, params.arguments or {}, visitor)
        if not isinstance(result := page or await self._calls.answer(context, visitor, params), Result):
            return result
        images, result = images_in(result), visitor.shown(result)
        if result.status == "error" and result.data["code"] == "unknown_skill" and "unknown_tool" in result.data:
            raise MCPError(types.INVALID_PARAMS, printable(result.data["error"]))
        shorten = partial(self._long.first_page, visitor, result)
        return as_result(result, images, self._produced.links(result, visitor), context.protocol_version, shorten)

    async def _list_resources(self, context: Context, _: object) -> types.ListResourcesResult:
        visitor = self._visitor_of(context)
        with self._changes.listing(context, visitor):
            listed = await _apart(lambda: resources.instructions_of_all(visitor))
        return types.ListResourcesResult(resources=listed)

    async def _list_templates(self, _context: Context, _: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[resources.TEMPLATE])

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        read = resources.skill_file if params.uri.startswith(resources.SKILL) else self._produced.read
        visitor = self._visitor_of(context)
        return types.ReadResourceResult(contents=[await _apart(lambda: read(params.uri, visitor))])


async def _apart(work: Callable[[], T]) -> T:
    """What reads the disk stays off the event loop."""
    try:
        return await asyncio.to_thread(work)
    except Failure as failure:
        code = types.INVALID_PARAMS if failure.code in _NOT_THERE else types.INTERNAL_ERROR
        raise MCPError(code, printable(f"{failure.error} {failure.suggestion}"), {"code": failure.code}) from None
