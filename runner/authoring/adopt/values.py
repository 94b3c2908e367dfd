"""What the reader of a script can know about a value, and the few operations that it works out itself."""

import ast
import operator
import posixpath
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

MAX_WEIGHT = 20_000


class Unknown:
    """A value that only running the script would give."""


UNKNOWN = Unknown()


class PathText(str):
    """A `pathlib.Path`."""


@dataclass(frozen=True)
class Outside:
    """Something that the skill does not define, by its dotted name."""

    name: str


@dataclass(eq=False)
class Scope:
    file: str
    names: ChainMap[str, Any] = field(default_factory=ChainMap)
    returned: list[Any] = field(default_factory=list)


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    bound: tuple[Any, ...] = ()


@dataclass(eq=False)
class Thing:
    """A module, a class, an instance, or a member of an enum."""

    names: dict[str, Any]
    bases: list[Any] = field(default_factory=list)
    is_class: bool = False

    def lineage(self) -> list[Any]:
        found: list[Any] = [self]
        for each in found:
            found += [base for base in getattr(each, "bases", ()) if base not in found][: 50 - len(found)]
        return found

    def outside_bases(self) -> set[str]:
        return {base.name for base in self.lineage() if isinstance(base, Outside)}

    def members(self) -> list["Thing"] | None:
        if not self.is_class or not any(name.startswith("enum.") for name in self.outside_bases()):
            return None
        return [each for each in self.names.values() if isinstance(each, Thing) and "value" in each.names]


def is_plain(value: Any) -> bool:
    """Whether it is data that is known throughout."""
    if isinstance(value, dict):
        return is_plain(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or isinstance(value, str | int | float)


def weight(value: Any) -> int:
    """Its size with everything written out, counted only as far as the limit."""
    total, pending = 0, [value]
    while pending and total <= MAX_WEIGHT:
        each = pending.pop()
        total += 1 + (len(each) if isinstance(each, str) else 0)
        if isinstance(each, int) and abs(each) > 2**63:
            return MAX_WEIGHT + 1
        if isinstance(each, list | tuple | dict):
            pending += each.items() if isinstance(each, dict) else each
    return total


def items_of(value: Any) -> list[Any] | None:
    if isinstance(value, Thing):
        return value.members()
    return list(value) if isinstance(value, list | tuple | dict | str) else None


def one_of(values: list[Any]) -> Any:
    """What is known of a value that is any one of `values`."""
    first = values[0]
    is_same = all(each is first or (is_plain(each) and type(each) is type(first) and each == first) for each in values)
    return first if is_same else UNKNOWN


def _attempt(work: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    try:
        return work(*arguments, **named)
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return UNKNOWN


_ARITHMETIC = {ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv, ast.Add: operator.add}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}


def combined(left: Any, op: ast.operator, right: Any) -> Any:
    if isinstance(left, PathText) and isinstance(op, ast.Div) and isinstance(right, str):
        return PathText(posixpath.join(left, right))
    if isinstance(left, int | float) and isinstance(right, int | float) and type(op) in _ARITHMETIC:
        return _attempt(_ARITHMETIC[type(op)], left, right)
    if isinstance(op, ast.Add | ast.BitOr):
        return _attempt(operator.add if isinstance(op, ast.Add) else operator.or_, left, right)
    return UNKNOWN


def compared(left: Any, op: ast.cmpop, right: Any) -> Any:
    is_decided = type(op) in _COMPARISONS and is_plain(left) and is_plain(right)
    return _attempt(_COMPARISONS[type(op)], left, right) if is_decided else UNKNOWN


def item_at(whole: Any, key: Any) -> Any:
    is_decided = isinstance(whole, list | tuple | dict | str) and (isinstance(key, slice) or is_plain(key))
    return _attempt(operator.getitem, whole, key) if is_decided else UNKNOWN


_ON_PLAIN: dict[str, Callable[..., Any]] = {
    "str": str,
    "int": int,
    "float": float,
    "range": lambda *bounds: list(range(*bounds)[: MAX_WEIGHT + 1]),
    "pathlib.Path": lambda *parts: PathText(posixpath.join(*parts or ".")),
    "pathlib.Path.cwd": lambda: PathText("."),
    "os.getcwd": lambda: ".",
    "os.path.join": posixpath.join,
}
_ON_ITEMS: dict[str, Callable[..., Any]] = {
    "list": list,
    "tuple": tuple,
    "set": list,
    "frozenset": list,
    "sorted": sorted,
    "enumerate": lambda items: list(enumerate(items)),
    "zip": lambda *lists: list(zip(*lists, strict=False)),
}
_OF_TEXT = {"lower", "upper", "title", "capitalize", "strip", "lstrip", "rstrip", "split", "startswith", "removeprefix"}


def outside_call(name: str, arguments: list[Any], named: dict[str, Any]) -> Any:
    if name == "dict" and not arguments:
        return named
    if name in _ON_PLAIN and not named and is_plain(arguments):
        return _attempt(_ON_PLAIN[name], *arguments)
    if name in _ON_ITEMS and not named and None not in (lists := [items_of(each) for each in arguments]):
        return _attempt(_ON_ITEMS[name], *lists)
    return UNKNOWN


def method_call(owner: Any, name: str, arguments: list[Any]) -> Any:
    if isinstance(owner, dict) and name in ("keys", "values", "items"):
        return list(getattr(owner, name)())
    if isinstance(owner, dict) and name == "get" and is_plain(arguments[:1]):
        return _attempt(owner.get, *arguments)
    if type(owner) is str and is_plain(arguments):
        can_grow = name in ("join", "replace") and len(owner) * weight(arguments) < 100 * MAX_WEIGHT
        if name in _OF_TEXT or can_grow:
            return _attempt(getattr(owner, name), *arguments)
    return UNKNOWN
