"""Tools for LangChain and LangGraph."""

import json
from collections.abc import Awaitable, Callable
from copy import deepcopy
from typing import Any

from runner.base.failure import Failure
from runner.base.result import Result
from runner.tools.builtin import Definition

try:
    from langchain_core.tools import BaseTool, ToolException
except ImportError:
    remedy = "Run: pip install 'sandboxed-skill-runner[langchain]'"
    raise Failure("not_found", "LangChain is not installed.", remedy, fix_by="operator") from None


class SkillTool(BaseTool):
    dispatch: Callable[[object], Result]
    adispatch: Callable[[object], Awaitable[Result]]

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """As keywords, a parameter called `self` or `config` would be mistaken for LangChain's."""
        return ({"name": self.name, "arguments": tool_input},), {}

    def _run(self, call: object) -> str:
        return _content(self.dispatch(call))

    async def _arun(self, call: object) -> str:
        return _content(await self.adispatch(call))


def _content(result: Result) -> str:
    text = json.dumps(result.to_dict(), ensure_ascii=False).encode(errors="replace").decode()
    if result.status == "error":
        raise ToolException(text)  # becomes a message with the status `error`
    return text


def for_langchain(
    tools: list[Definition], dispatch: Callable[[object], Result], adispatch: Callable[[object], Awaitable[Result]]
) -> list[BaseTool]:
    return [
        SkillTool(
            name=tool.name,
            description=tool.description,
            args_schema=deepcopy(tool.params),
            handle_tool_error=True,
            dispatch=dispatch,
            adispatch=adispatch,
        )
        for tool in tools
    ]
