"""One change to a person's YAML, which leaves every other character as it was.

Libraries that keep comments still write the whole file anew, in one indentation. So the new text is spliced in where
the parser saw the old, and the result is read back. Each function raises `BadFile` if the text is not YAML, or if
anything but the intended value would change, as when an alias shares it.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

import yaml

from runner.base.yamlfile import BadFile, Loader, Location, decode, read_yaml

_LINE = re.compile(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|\Z)")
_GONE = object()


def set_key(name: str, text: str, keys: Location, value: Any) -> str:
    """Mappings on the way are made. `name` is the file's, for errors."""
    return _checked(name, text, keys, value, lambda draft: draft.set(keys, value))


def append(name: str, text: str, keys: Location, item: Any) -> str:
    """The list is made if it is absent, or if it was typed as its one item."""
    old = value_at(read_yaml(name, text).value, keys)
    items = [*(old if isinstance(old, list) else [] if old is None else [old]), item]
    return _checked(name, text, keys, items, lambda draft: draft.append(keys, items))


def append_block(name: str, text: str, key: str, item: dict[str, Any]) -> str:
    """To the list under a top-level key, with a line for each of the item's keys unless the list is in brackets."""
    old = value_at(read_yaml(name, text).value, (key,))
    items = [*(old if isinstance(old, list) else [] if old is None else [old]), item]
    text = set_key(name, text, (key,), []) if old is None else text
    return _checked(name, text, (key,), items, lambda draft: draft.append_block(key, items))


def remove(name: str, text: str, keys: Location) -> str:
    """Removes a key or, by its index, an item of a list. One that is absent is no error."""
    holder = value_at(read_yaml(name, text).value, keys[:-1])
    if not _has(holder, keys[-1]):
        return text
    return _checked(name, text, keys, _GONE, lambda draft: draft.remove(keys))


def edited(name: str, content: bytes, change: Callable[[str], str]) -> bytes:
    """A file's bytes after a change to its text, in the encoding that it had."""
    return change(decode(name, content)).encode(json.detect_encoding(content))


def value_at(value: Any, keys: Location) -> Any:
    for key in keys:
        value = value[key] if _has(value, key) else None
    return value


def _has(holder: Any, key: str | int) -> bool:
    if isinstance(holder, list):
        return isinstance(key, int) and 0 <= key < len(holder)
    return isinstance(holder, dict) and key in holder


def _checked(name: str, text: str, keys: Location, value: Any, change: Callable[["_Draft"], str]) -> str:
    before = read_yaml(name, text)
    body = text.removeprefix("\ufeff")
    with suppress(BadFile, LookupError):
        wanted = _with(before.value, keys, value)
        if wanted == before.value and _spelt(wanted) == _spelt(before.value):  # 1 == True
            return text
        result = text.removesuffix(body) + change(_Draft(body))
        if (read_yaml(name, result).value or {}) == wanted:
            return result
    subject = ".".join(key for key in keys if isinstance(key, str))
    raise BadFile(before.problem(keys, f"{subject} cannot be changed without changing more. Edit it by hand."))


def _with(holder: Any, keys: Location, value: Any) -> Any:
    if not keys:
        return value
    key, holder = keys[0], {} if holder is None else holder
    if not (_has(holder, key) or (isinstance(holder, dict) and isinstance(key, str))):
        raise LookupError(key)
    changed = holder.copy()
    changed[key] = _with(value_at(holder, (key,)), keys[1:], value)
    if changed[key] is _GONE:
        del changed[key]
    return changed


def _spelt(value: Any) -> str:
    """On one line, in a form that may stand anywhere."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_spelt(key)}: {_spelt(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    is_plain = re.fullmatch(r"[\w/.~][\w/.~@+=-]*", value) and read_yaml("", value).value == value
    return value if is_plain else yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**30).rstrip("\n")


class _Node(NamedTuple):
    start: int
    end: int
    kind: type[yaml.Event]
    is_flow: bool = False
    entries: Sequence["_Entry"] = ()


class _Entry(NamedTuple):
    key: str | int
    start: int
    """Of the key, or of an item's value."""
    key_end: int
    value: _Node


class _Draft:
    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        self.line_starts = [0, *accumulate(map(len, _LINE.findall(text)))]
        events = iter(yaml.parse(text, Loader))
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        self.root = self._node(first, events) if first else _Node(len(text), len(text), yaml.ScalarEvent)

    def set(self, keys: Location, value: Any) -> str:
        trail = self._trail(keys)
        node = trail[-1].value if trail else self.root
        missing = keys[len(trail) :]
        if missing and node.kind is yaml.MappingStartEvent:
            return self._added(node, f"{_spelt(missing[0])}: {_spelt(_with(None, missing[1:], value))}")
        if trail:
            return self._replaced(trail[-1], _spelt(_with(None, missing, value)))
        line = f"{_spelt(keys[0])}: {_spelt(_with(None, keys[1:], value))}"
        if node.end > node.start:
            return self._spliced(node.start, node.end, line)
        return self._with_line(len(self.text), line)

    def append(self, keys: Location, items: list[Any]) -> str:
        trail = self._trail(keys)
        if len(trail) == len(keys) and (node := trail[-1].value).kind is yaml.SequenceStartEvent:
            return self._added(node, _spelt(items[-1]))
        return self.set(keys, items)

    def append_block(self, key: str, items: list[Any]) -> str:
        lines = [f"{_spelt(name)}: {_spelt(value)}" for name, value in items[-1].items()]
        entry = next(iter(self._trail((key,))), None)
        if (
            not entry
            or self.root.is_flow
            or (entry.value.entries and (entry.value.is_flow or isinstance(entry.value.entries[0].key, str)))
        ):
            return self.append((key,), items)
        node = entry.value
        head = self._head(node.entries[-1]) if node.entries else entry.start + 2
        indent = " " * (head - self._line_start(head if node.entries else entry.start))
        block = f"{indent}- " + f"{self.newline}{indent}  ".join(lines)
        if node.entries:
            return self._with_line(self._line_end(node.end), block)
        bare = _Draft(self._spliced(entry.key_end, node.end, ":") if node.end > node.start else self.text)
        return bare._with_line(bare._line_end(entry.key_end), block)

    def remove(self, keys: Location) -> str:
        trail = self._trail(keys)
        entry, holder = trail[len(keys) - 1], trail[-2].value if len(trail) > 1 else self.root
        if holder.is_flow:
            return self._without_in_flow(holder, entry)
        start = self._head(entry)
        if self.text[self._line_start(start) : start].strip():  # it shares its line with a dash
            if len(holder.entries) == 1:
                return self._spliced(start, entry.value.end, "{}" if isinstance(entry.key, str) else "[]")
            return self._spliced(start, self._head(holder.entries[1]), "")
        text = self._spliced(self._line_start(start), self._line_end(entry.value.end), "")
        if len(holder.entries) == 1 and len(trail) > 1:
            return _Draft(text).set(keys[:-1], {} if isinstance(entry.key, str) else [])
        return text

    def _without_in_flow(self, holder: _Node, entry: _Entry) -> str:
        start, end = entry.start, entry.value.end
        if comma := re.compile(r"\s*,[ \t]*").match(self.text, end):
            end = comma.end()
        elif entry is not holder.entries[0]:
            previous = holder.entries[holder.entries.index(entry) - 1].value.end
            start = start if "#" in self.text[previous:start] else previous
        if not (self.text[self._line_start(start) : start] + self.text[end : self._line_end(end)]).strip():
            start, end = self._line_start(start), self._line_end(end)
        return self._spliced(start, end, "")

    def _added(self, holder: _Node, entry: str) -> str:
        if not holder.entries:
            return self._spliced(holder.end - 1, holder.end - 1, entry)
        last = holder.entries[-1]
        if holder.is_flow:
            return self._spliced(last.value.end, last.value.end, f", {entry}")
        head = self._head(last)
        dash = "" if isinstance(last.key, str) else re.sub(r"(?s)\s*[\r\n#].*", " ", self.text[head : last.start])
        return self._with_line(self._line_end(last.value.end), " " * (head - self._line_start(head)) + dash + entry)

    def _replaced(self, entry: _Entry, value: str) -> str:
        node = entry.value
        end = node.start + len(self.text[node.start : node.end].rstrip())
        if end == node.start:
            return self._spliced(end, end, f" {value}")
        if node.entries and not node.is_flow and isinstance(entry.key, str):
            return self._spliced(entry.key_end, end, f": {value}")
        return self._spliced(node.start, end, value)

    def _with_line(self, at: int, line: str) -> str:
        follows_a_line = at == 0 or self.text[at - 1] in "\r\n"
        return self._spliced(at, at, line + self.newline if follows_a_line else self.newline + line)

    def _spliced(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]

    def _head(self, entry: _Entry) -> int:
        """Where an entry of a block begins: at its key, or at its dash."""
        if isinstance(entry.key, str):
            return entry.start
        dashes = re.finditer(r"#[^\r\n]*|(-)(?=\s|\Z)", self.text[: entry.start])
        return max((found.start() for found in dashes if found[1]), default=entry.start)

    def _line_start(self, at: int) -> int:
        return max(self.text.rfind(end, 0, at) for end in "\r\n") + 1

    def _line_end(self, at: int) -> int:
        return next(start for start in self.line_starts if start >= at)

    def _trail(self, keys: Location) -> list[_Entry]:
        """The entries on the way to `keys`, as far as they are there."""
        trail: list[_Entry] = []
        for key in keys:
            entries = (trail[-1].value if trail else self.root).entries
            if (entry := next((entry for entry in entries if entry.key == key), None)) is None:
                break
            trail.append(entry)
        return trail

    def _node(self, event: Any, events: Iterator[Any]) -> _Node:
        start = self._offset(event.start_mark)
        if not isinstance(event, yaml.CollectionStartEvent):
            return _Node(start, self._offset(event.end_mark), type(event))
        entries: list[_Entry] = []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            first = self._node(inner, events)
            if isinstance(event, yaml.MappingStartEvent):
                key = getattr(inner, "value", "")
                entries.append(_Entry(key, first.start, first.end, self._node(next(events), events)))
            else:
                entries.append(_Entry(len(entries), first.start, first.start, first))
        end = self._offset(inner.end_mark) if event.flow_style else entries[-1].value.end
        return _Node(start, end, type(event), bool(event.flow_style), entries)

    def _offset(self, mark: Any) -> int:
        """By line and column, on which PyYAML's two parsers agree."""
        return min(self.line_starts[mark.line] + int(mark.column), len(self.text))
