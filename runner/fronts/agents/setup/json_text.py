"""Changes to a person's JSON that leave every other character as it was, comments too."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from runner.base.jsontext import parse_json

Keys = Sequence[str | int]
_TEXT_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(//[^\n]*|/\*(?s:.*?)\*/)')
_BETWEEN = re.compile(r"[\s,:]*")


def read(text: str, has_comments: bool) -> Any:
    """Raises ValueError."""
    text = _without_comments(text) if has_comments else text
    return parse_json(text) if text.strip() else {}


def with_value(text: str, keys: Keys, value: Any) -> str:
    """Objects on the way are made. The index after a list's last adds an item."""
    draft = _Draft(text)
    if not draft.bare.strip():
        gap = draft.newline if text.rpartition("\n")[2] else ""
        return with_value(f"{text}{gap}{{}}{draft.newline}", keys, value)
    holder, entry, missing = draft.walk(keys)
    for key in reversed(missing[1:]):
        value = {key: value} if isinstance(key, str) else [value]
    return draft.replaced(entry, value) if entry else draft.added(holder, missing[0], value)


def without(text: str, keys: Keys) -> str:
    draft = _Draft(text)
    holder, entry, _ = draft.walk(keys)
    return draft.removed(holder, entry) if entry else text


def _without_comments(text: str) -> str:
    """All else keeps its place."""
    return _TEXT_OR_COMMENT.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)


class _Entry(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class _Holder(NamedTuple):
    opening: int
    closing: int
    entries: list[_Entry]


class _Draft:
    def __init__(self, text: str) -> None:
        self.text, self.bare = text, _without_comments(text)
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.step = found[1] if (found := re.search(r'\n([ \t]+)"', self.bare)) else "  "

    def walk(self, keys: Keys) -> tuple[_Holder, _Entry | None, Keys]:
        """As far as `keys` lead: the last holder, the entry if they lead all the way, and those that are missing."""
        at = self._next(0)
        for depth, key in enumerate(keys):
            holder = self._holder(at)
            if not (entry := next((each for each in holder.entries if each.key == key), None)):
                return holder, None, keys[depth:]
            at = entry.value_start
        return holder, entry, ()

    def replaced(self, entry: _Entry, value: Any) -> str:
        is_spread = "\n" in self.text[entry.start : entry.end]
        spelt = self._spelt(value, self._indent(entry.start) if is_spread else None)
        return self.text[: entry.value_start] + spelt + self.text[entry.end :]

    def added(self, holder: _Holder, key: str | int, value: Any) -> str:
        text, label = self.text, f"{self._spelt(key, None)}: " if isinstance(key, str) else ""
        at, last = len(text[: holder.closing].rstrip()), holder.entries[-1] if holder.entries else None
        if last and "\n" not in text[holder.opening : last.start]:
            return f"{text[: last.end]}, {label}{self._spelt(value, None)}{text[last.end :]}"
        outer = self._indent(holder.opening)
        indent = self._indent(last.start) if last else outer + self.step
        line = self.newline + indent + label + self._spelt(value, indent)
        if last:
            return f"{text[: last.end]},{text[last.end : at]}{line}{text[at:]}"
        return text[:at] + line + ("" if "\n" in text[at : holder.closing] else self.newline + outer) + text[at:]

    def removed(self, holder: _Holder, entry: _Entry) -> str:
        before, after = self.text[: entry.start], self.text[entry.end :]
        if entry is not holder.entries[-1]:
            comma = self.bare.index(",", entry.end) - entry.end
            after = after[:comma] + after[comma + 1 :].lstrip(" \t")
        elif holder.entries[1:]:
            comma = self.bare.rindex(",", 0, entry.start)
            before = (before[:comma] + before[comma + 1 :]).rstrip(" \t")
        elif not (before[holder.opening + 1 :] + self.text[entry.end : holder.closing]).strip():
            return self.text[: holder.opening + 1] + self.text[holder.closing :]
        return (before.rstrip() if after.startswith(("\r", "\n")) else before) + after

    def _holder(self, opening: int) -> _Holder:
        decode, at = json.JSONDecoder().raw_decode, self._next(opening + 1)
        entries: list[_Entry] = []
        while self.bare[at] not in "]}":
            key, key_end = decode(self.bare, at) if self.bare[opening] == "{" else (len(entries), at)
            _, end = decode(self.bare, value_start := self._next(key_end))
            entries.append(_Entry(key, at, value_start, end))
            at = self._next(end)
        return _Holder(opening, at, entries)

    def _next(self, at: int) -> int:
        return found.end() if (found := _BETWEEN.match(self.bare, at)) else at

    def _indent(self, at: int) -> str:
        line = self.text[:at].rpartition("\n")[2]
        return line.removesuffix(line.lstrip(" \t"))

    def _spelt(self, value: Any, indent: str | None) -> str:
        """On one line if there is no `indent`."""
        spelt = json.dumps(value, ensure_ascii=False, indent=None if indent is None else self.step)
        return spelt.replace("\n", self.newline + (indent or ""))
