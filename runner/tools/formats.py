"""Tool definitions in each provider's form."""

import json
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from runner.base.failure import Failure
from runner.base.words import clipped, listed
from runner.call.request import Caller
from runner.tools.builtin import WITH_A_SHELL, Definition
from runner.tools.menu import Menu

OPENAI_MAX_TOOLS = 128

_HOW_TO_CALL = """\
You can call the tools below. To call one, answer with only a JSON object:
{"name": "TOOL", "arguments": {...}}
You then get a JSON result. Its `status` is `success` or `error`; after an error, follow `data.suggestion`.

Each line is one tool, with a JSON Schema of its arguments.
"""


def _function(tool: Definition, key: str = "parameters") -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, key: deepcopy(tool.params)}


def _prompt(tools: list[Definition]) -> str:
    """As JSON, a description cannot leave its line."""
    lines = (json.dumps(_function(tool), ensure_ascii=False) for tool in tools)
    return "\n".join([_HOW_TO_CALL, *(line.replace("\u2028", " ").replace("\u2029", " ") for line in lines)])


FORMATS: dict[str, Callable[[list[Definition]], Any]] = {
    "openai": lambda tools: [{"type": "function", "function": _function(tool)} for tool in tools],
    # Strict mode would make every parameter required.
    "openai-responses": lambda tools: [{"type": "function", **_function(tool), "strict": False} for tool in tools],
    "anthropic": lambda tools: [_function(tool, "input_schema") for tool in tools],
    "prompt": _prompt,
}


def in_format(name: str, menu: Menu, caller: Caller, most: int) -> Any:
    if name not in FORMATS:
        error = f"There is no format '{clipped(name)}' for tools."
        raise Failure("invalid_params", error, f"The formats are {listed([*FORMATS, 'langchain'])}.")
    if name.startswith("openai"):
        most = min(most, OPENAI_MAX_TOOLS - 1 - len(WITH_A_SHELL) * menu.has_a_shell)  # describe_skill is one more
    return FORMATS[name](menu.definitions(caller, most))
