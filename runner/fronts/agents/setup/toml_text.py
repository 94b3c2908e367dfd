"""Changes to texts in a person's TOML tables, which leave every other line as it was."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]
_TEXT = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*')"""
_KEY_AND_TEXT = re.compile(rf"""\A((?:{_TEXT}|[^="'])*=\s*){_TEXT}""")


class _Statement(NamedTuple):
    text: str
    keys: tuple[str, ...]
    """In full. A comment or an empty line has none."""
    is_header: bool


def with_value(text: str, keys: Keys, value: Any) -> str:
    newline, statements = "\r\n" if "\r\n" in text else "\n", list(_statements(text))
    parts, spelt = [each.text for each in statements], json.dumps(value, ensure_ascii=False)
    places = {each.keys: at for at, each in enumerate(statements)}
    line = f"{_dotted(keys[-1:])} = {spelt}{newline}"
    if (at := places.get(tuple(map(str, keys)))) is not None:
        parts[at] = _KEY_AND_TEXT.sub(lambda found: found[1] + spelt, parts[at])
    elif (at := places.get(tuple(map(str, keys[:-1])))) is not None:
        parts[at] += line if parts[at].endswith("\n") else newline + line
    else:
        gap = newline * (0 if not text else 1 if text.endswith("\n") else 2)
        parts.append(f"{gap}[{_dotted(keys[:-1])}]{newline}{line}")
    return "".join(parts)


def without(text: str, keys: Keys) -> str:
    kept: list[str] = []
    for each in _statements(text):
        if each.keys[: len(keys)] != tuple(keys):
            kept.append(each.text)
        elif each.is_header and kept and not kept[-1].strip():
            kept.pop()
    return "".join(kept)


def _statements(text: str) -> Iterator[_Statement]:
    """Each is the fewest lines that are TOML by themselves."""
    table: tuple[str, ...] = ()
    pending = ""
    for line in re.findall(r".*\n|.+", text):
        pending += line
        try:
            value = tomllib.loads(pending)
        except tomllib.TOMLDecodeError:
            continue
        keys: tuple[str, ...] = ()
        while isinstance(value, dict) and len(value) == 1:
            [(key, value)] = value.items()
            keys += (key,)
        if is_header := pending.lstrip().startswith("["):
            table = keys
        yield _Statement(pending, keys if is_header or not keys else table + keys, is_header)
        pending = ""


def _dotted(keys: Keys) -> str:
    return ".".join(
        key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else json.dumps(key, ensure_ascii=False) for key in map(str, keys)
    )
