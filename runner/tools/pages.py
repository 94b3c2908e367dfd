"""Long text in parts that agents pass on whole. Gemini CLI cuts a tool's result at 40,000 characters."""

import json
from bisect import bisect_right
from typing import Any

MOST_CHARACTERS = 39_000
"""Of a whole result."""
PAGE_CHARACTERS = 32_000


def length_of(text: str) -> int:
    """As JavaScript counts, to which an emoji is two characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def length_as_json(value: object) -> int:
    return length_of(json.dumps(value, ensure_ascii=False))


def page(text: str, offset: int, room: int = PAGE_CHARACTERS) -> dict[str, Any]:
    """As much from `offset` on as takes up `room` in JSON."""
    part = text[(offset := int(offset)) : offset + room]
    count = bisect_right(range(1, len(part) + 1), room, key=lambda count: length_as_json(part[:count]))
    return {"text": part[:count], "next_offset": offset + count if offset + count < len(text) else None}
