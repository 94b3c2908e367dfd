"""A settings file of any format, as values that can be changed one at a time."""

import tomllib
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from runner.base import yaml_edit
from runner.base.failure import Failure
from runner.base.yamlfile import read_yaml
from runner.fronts.agents.setup import json_text, toml_text

Keys = tuple[str | int, ...]
ABSENT: Any = object()


class Format(NamedTuple):
    name: str
    read: Callable[[str], Any]
    with_value: Callable[[str, Keys, Any], str]
    without: Callable[[str, Keys], str]


JSON = Format("JSON", lambda text: json_text.read(text, False), json_text.with_value, json_text.without)
JSON_WITH_COMMENTS = JSON._replace(read=lambda text: json_text.read(text, True))
TOML = Format("TOML", tomllib.loads, toml_text.with_value, toml_text.without)
YAML = Format(
    "YAML",
    lambda text: read_yaml("it", text).value or {},
    lambda text, keys, value: yaml_edit.set_key("it", text, keys, value),
    lambda text, keys: yaml_edit.remove("it", text, keys),
)


def left_alone(path: Path, problem: str, remedy: str = "Correct it, and try again.") -> Failure:
    return Failure("not_permitted", f"{path} {problem.rstrip('.')}.", f"Nothing was changed. {remedy}")


class Document:
    """Its methods raise Failure. Each change is read back, so that none can change more than it should."""

    def __init__(self, path: Path, its_format: Format, content: bytes | None) -> None:
        self.path, self._format = path, its_format
        self.has_bom = (content or b"").startswith(BOM_UTF8)
        try:
            self._text = (content or b"").decode("utf-8-sig")
            self._value = its_format.read(self._text)
        except UnicodeDecodeError:
            raise left_alone(path, "is not UTF-8 text", "Save it as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            raise left_alone(path, f"cannot be read as {its_format.name}: {error}") from None
        if not isinstance(self._value, dict):
            raise left_alone(path, "does not hold settings by name")

    @property
    def content(self) -> bytes:
        return BOM_UTF8 * self.has_bom + self._text.encode()

    def get(self, keys: Keys) -> Any:
        """ABSENT if it is not there."""
        value = self._value
        for key in keys:
            known = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
            if key not in known:
                return ABSENT
            value = value[key]
        return value

    def items(self, keys: Keys) -> list[Any]:
        return value if isinstance(value := self.get(keys), list) else []

    def set(self, keys: Keys, value: Any) -> None:
        """Mappings on the way are made. The index after a list's last adds an item."""
        if repr(self.get(keys)) == repr(value):  # 1 == True
            return
        holder = wanted = deepcopy(self._value)
        for depth, (key, inner) in enumerate(pairwise(keys), 1):
            kind = dict if isinstance(inner, str) else list
            holder = holder.setdefault(key, kind()) if isinstance(key, str) else holder[key]
            if not isinstance(holder, kind):
                expected = "a list" if kind is list else "settings by name"
                raise left_alone(self.path, f"has something other than {expected} under `{_dotted(keys[:depth])}`")
        if keys[-1] == len(holder):
            holder.append(value)
        else:
            holder[keys[-1]] = value
        self._become(wanted, keys, lambda: self._format.with_value(self._text, keys, value))

    def remove(self, keys: Keys, original: "Document | None" = None) -> None:
        """With what is left empty around it, unless `original` has that."""
        if self.get(keys) is ABSENT:
            return
        while keys[1:] and len(self.get(keys[:-1])) == 1 and not (original and original.get(keys[:-1]) in ({}, [])):
            keys = keys[:-1]
        holder = wanted = deepcopy(self._value)
        for key in keys[:-1]:
            holder = holder[key]
        del holder[keys[-1]]
        self._become(wanted, keys, lambda: self._format.without(self._text, keys))

    def _become(self, wanted: Any, keys: Keys, change: Callable[[], str]) -> None:
        with suppress(ValueError):
            if self._format.read((text := change()).encode().decode()) == wanted:
                self._text, self._value = text, wanted
                return
        remedy = "Write that part in the format's plainest way, with a line for each value."
        raise left_alone(self.path, f"is written so that `{_dotted(keys)}` cannot be changed by itself", remedy)


def _dotted(keys: Keys) -> str:
    return ".".join(key for key in keys if isinstance(key, str))
