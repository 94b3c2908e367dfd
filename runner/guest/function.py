"""Calls a function or a class, and turns what it returns into JSON."""

from __future__ import annotations

import importlib
import json
import os
import sys
import types

from . import layout
from .context import Context
from .quick_exit import run_exit_handlers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .link import Link

_PUNCTUATION = dict.fromkeys(b"[]()<>,|'\"", " ")


def prepare_function(action: dict[str, Any], runner: Link) -> Callable[[dict[str, Any]], tuple[str, bytes]]:
    """Does the imports, and returns what makes the call."""
    module_name, _, name = action["target"].partition(":")
    skill = layout.skill_folder()
    sys.path[:0] = dict.fromkeys([skill, os.path.join(skill, *module_name.split(".")[:-1])])
    sys.argv = [action["target"]]
    target = getattr(importlib.import_module(module_name), name)

    def call(request: dict[str, Any]) -> tuple[str, bytes]:
        run = _run_class if isinstance(target, type) else _run_function
        value = run(target, request["params"], Context(request["ctx"], runner, _as_json))
        run_exit_handlers()
        try:
            text = json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"), default=_as_json)
            return "returned", text.encode(errors="backslashreplace")
        except (TypeError, ValueError, RecursionError) as error:
            return "not_json", str(error)[:500].encode(errors="replace")

    return call


def _run_function(function: Any, params: dict[str, Any], context: Context) -> Any:
    inner = function
    while hasattr(inner, "__wrapped__"):
        inner = inner.__wrapped__
    code = getattr(inner, "__code__", None)
    if code and "ctx" in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
        params["ctx"] = context
    for name, annotation in _annotations(inner).items():
        if isinstance(params.get(name), str) and _wants_a_path(str(annotation)):
            from pathlib import Path

            params[name] = Path(params[name])
    return _awaited(function(**params))


def _annotations(function: Any) -> dict[str, object]:
    """From Python 3.14 on they are worked out only now, and may name what was imported for type checkers alone."""
    try:
        return getattr(function, "__annotations__", {})
    except Exception:
        annotationlib = importlib.import_module("annotationlib")
        return dict(annotationlib.get_annotations(function, format=annotationlib.Format.STRING))


def _wants_a_path(annotation: str) -> bool:
    """Each version of Python spells a union in its own way. Text in quotes after a comma is a note, or a choice."""
    types_only = annotation.partition(", '")[0].partition(', "')[0].partition("Literal[")[0]
    words = {word.rpartition(".")[2] for word in types_only.translate(_PUNCTUATION).split()}
    return "Path" in words and "str" not in words


def _run_class(kind: Any, params: dict[str, Any], context: Context) -> Any:
    instance = kind()
    if hasattr(instance, "validate"):
        try:
            checked = _awaited(instance.validate(params))
            if checked is False:
                raise ValueError("the skill's own check refused the parameters")
        except Exception as refusal:
            if getattr(refusal, "code", None) is None:
                refusal.code = "invalid_params"  # type: ignore[attr-defined]
            raise
        params = params if checked is None or checked is True else checked
    return _awaited(instance.execute(params, context))


def _awaited(value: Any) -> Any:
    if not isinstance(value, types.CoroutineType):
        return value
    import asyncio

    return asyncio.run(value)


def _as_json(value: Any) -> Any:
    """The types that have one obvious form in JSON."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    for method in ("isoformat", "tolist"):  # dates; numpy's numbers and arrays
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"a {type(value).__name__} has no form in JSON")
