"""A result that a client would cut is kept, and a model reads it in pages, as it reads a skill's file."""

import secrets
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.result import Result, failed
from runner.base.words import clipped
from runner.fronts.mcp.visitor import Visitor
from runner.tools.builtin import DESCRIBE
from runner.tools.pages import PAGE_CHARACTERS, length_as_json, page

SCHEME = "skill-result://"
MAX_KEPT_CHARACTERS = 64_000_000
"""For all together. The latest is kept however long it is."""


class _Kept(NamedTuple):
    visitor: Visitor
    text: str


class LongResults:
    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}

    def first_page(self, visitor: Visitor, result: Result, text: str, room: int) -> Result:
        """What stands for `result`, whose JSON is `text`, in `room` characters."""
        self._kept[file := SCHEME + secrets.token_hex(16)] = _Kept(visitor, text)
        while len(self._kept) > 1 and sum(len(each.text) for each in self._kept.values()) > MAX_KEPT_CHARACTERS:
            del self._kept[next(iter(self._kept))]
        summary = (
            f"{clipped(result.summary, 500)} The result has {len(text):,} characters of JSON, and `text` is their "
            f"start. To read on, call {DESCRIBE.name} with this skill, this `file`, and `next_offset` as `offset`."
        )
        first = Result(result.status, {"file": file, **page("", 0)}, summary)
        first.data |= page(text, 0, min(PAGE_CHARACTERS, room - length_as_json(first.to_dict()) - 10))
        return first

    def later_page(self, tool: str, arguments: dict[str, Any], visitor: Visitor) -> Result | None:
        """None if the call does not ask for one."""
        file, offset = arguments.get("file"), arguments.get("offset") or 0
        if tool != DESCRIBE.name or not isinstance(file, str) or not file.startswith(SCHEME):
            return None
        if not (kept := self._kept.get(file)) or kept.visitor != visitor:
            return failed(Failure("not_found", f"{clipped(file)} is not kept any more.", "Call the skill again."))
        if not (digits := str(offset).removesuffix(".0")).isdecimal() or len(digits) > 18:
            return failed(Failure("invalid_params", "The offset is not a whole number.", "Give the last next_offset."))
        return Result("success", {"file": file, **page(kept.text, int(digits))}, "Read a part of the result.")
