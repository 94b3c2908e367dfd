"""Tools and results in the protocol's terms."""

import base64
import json
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from mcp import types
from mcp.types.version import is_version_at_least

from runner.base.result import Result
from runner.base.words import printable
from runner.tools.builtin import Definition
from runner.tools.pages import MOST_CHARACTERS, PAGE_CHARACTERS, length_of
from runner.tools.schemas import Schema
from runner.tools.shell import Picture

_ANY = {"anyOf": [{"type": kind} for kind in ("object", "array", "string", "number", "boolean", "null")]}
_ERROR = {"type": "object", "required": ["error", "code", "suggestion", "retryable", "fix_by"]}


def as_tool(tool: Definition) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only,
        destructive_hint=tool.destructive,
        idempotent_hint=tool.read_only,
        open_world_hint=tool.open_world,
    )
    return types.Tool(
        name=tool.name,
        title=printable(tool.title),
        description=tool.description,
        input_schema=tool.params,
        output_schema=_result_schema(tool.returns),
        annotations=hints,
    )


def _result_schema(returns: Schema | None) -> Schema:
    """Some clients check a failed call's result against it too."""
    properties = {
        "status": {"type": "string", "enum": ["success", "error"]},
        "data": {"anyOf": [returns, _ERROR]} if returns else _ANY,
        "summary": {"type": "string"},
        "files": {"type": "array", "items": {"type": "object"}},
        "denied": {"type": "array", "items": {"type": "object"}},
        "meta": {"type": "object"},
    }
    return {"type": "object", "properties": properties, "required": list(properties)}


def images_in(result: Result) -> list[types.ImageContent]:
    if not isinstance(result, Picture):
        return []
    return [types.ImageContent(data=base64.b64encode(result.image).decode(), mime_type=result.data["media_type"])]


def as_result(
    result: Result,
    images: list[types.ImageContent],
    links: list[types.ResourceLink],
    revision: str,
    shorten: Callable[[str, int], Result],
) -> types.CallToolResult:
    """The text is for a model, and gets paged. The structured content is for a program, and stays whole."""
    text, whole = _encodable(result)
    lengths = accumulate(length_of(link.model_dump_json(exclude_none=True)) for link in links)
    fitting = [length for length in lengths if length <= PAGE_CHARACTERS]
    links, room = links[: len(fitting)], MOST_CHARACTERS - max(fitting, default=0)
    if length_of(text) > room:
        text, _ = _encodable(shorten(text, room))
    content: list[types.ContentBlock] = [types.TextContent(text=text), *images]
    if is_version_at_least(revision, "2025-06-18"):
        content += links
    else:  # which has no links
        content += [types.TextContent(text=f"{link.name} is the resource {link.uri}") for link in links]
    return types.CallToolResult(content=content, structured_content=whole, is_error=result.status == "error")


def _encodable(result: Result) -> tuple[str, Any]:
    """As text and as data, without half a surrogate pair, which would end the stream."""
    text = json.dumps(whole := result.to_dict(), ensure_ascii=False)
    encodable = text.encode(errors="replace").decode()
    return (text, whole) if encodable == text else (encodable, json.loads(encodable))
