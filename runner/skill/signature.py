"""An action's JSON Schema, read from Python source without running it."""

import ast
import json
import re
import threading
import warnings
from typing import Any, Literal, NamedTuple

import docstring_parser

from runner.base.forks import no_fork
from runner.base.words import did_you_mean
from runner.base.yamlfile import BadFile
from runner.skill.folder import MAX_PARSED_BYTES

Function = ast.FunctionDef | ast.AsyncFunctionDef

_PARSING = threading.Lock()
"""Python 3.11 counts the depth of a parse in one variable for all threads, and fails if two overlap."""
_SCALARS = {"str": "string", "Path": "string", "int": "integer", "float": "number", "bool": "boolean"}
_ARRAYS = {"list", "List", "Sequence", "Iterable", "Collection", "set", "Set", "frozenset", "tuple", "Tuple"}
_OBJECTS = {"dict", "Dict", "Mapping", "MutableMapping"}


class EntryPoint(NamedTuple):
    kind: Literal["function", "class"]
    description: str
    params: dict[str, Any]


def parse_module(file_name: str, source: bytes) -> ast.Module:
    if len(source) > MAX_PARSED_BYTES:
        raise BadFile(f"{file_name} is larger than the limit of 1 MB.")
    if b"\0" in source:  # as in UTF-16, which Python cannot run
        raise BadFile(f"{file_name} is not UTF-8 text. Save it as UTF-8.")
    try:
        with no_fork, _PARSING, warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        raise BadFile(f"{file_name}, line {error.lineno or 1}: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise BadFile(f"{file_name} is not UTF-8 text, or is nested too deeply.") from None


def definitions(module: ast.Module) -> dict[str, Function | ast.ClassDef]:
    return {node.name: node for node in module.body if isinstance(node, Function | ast.ClassDef)}


def read_entry_point(file_name: str, module: ast.Module, name: str) -> EntryPoint:
    node = definitions(module).get(name)
    if node is None:
        if name not in _bound_names(module):
            raise BadFile(f"{file_name} defines no '{name}'.{did_you_mean(name, definitions(module))}")
        return EntryPoint("function", "", {"type": "object"})  # imported or assigned, so it has no signature here
    docstring = _parse_docstring(ast.get_docstring(node) or "")
    description = " ".join((docstring.short_description or "").split())
    if isinstance(node, ast.ClassDef):
        if not node.bases and "execute" not in _bound_names(node):
            raise BadFile(f"{file_name}, line {node.lineno}: the class {name} has no method execute(params, ctx).")
        return EntryPoint("class", description, {"type": "object"})
    if node.args.posonlyargs:
        raise BadFile(f"{file_name}, line {node.lineno}: {name} must take its parameters by keyword.")
    helps = {param.arg_name: " ".join(param.description.split()) for param in docstring.params if param.description}
    return EntryPoint("function", description, _schema_of(node.args, helps))


def _parse_docstring(text: str) -> docstring_parser.Docstring:
    if re.fullmatch(r"[^\n:@]{0,10000}", text):  # it has no sections, so trying each style would find nothing
        return docstring_parser.parse(text, docstring_parser.DocstringStyle.REST)
    try:
        return docstring_parser.parse(text[:10_000])
    except (docstring_parser.ParseError, IndexError):  # free prose is a fine docstring too
        return docstring_parser.Docstring()


def _bound_names(scope: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(scope):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        elif isinstance(node, Function | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def _schema_of(arguments: ast.arguments, helps: dict[str, str]) -> dict[str, Any]:
    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
    properties, required = {}, []
    for argument, default in zip(arguments.args + arguments.kwonlyargs, defaults, strict=True):
        if argument.arg == "ctx":
            continue
        schema = _type_of(argument.annotation)
        if argument.arg in helps:
            schema["description"] = helps[argument.arg]
        if default is None:
            required.append(argument.arg)
        elif literal := _literals([default]):
            schema["default"] = literal[0]
            if literal[0] is None and "type" in schema:  # `name: str = None`
                schema |= _union([_without_notes(schema), {"type": "null"}])
        properties[argument.arg] = schema
    takes_any = arguments.kwarg is not None
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": takes_any}


def _without_notes(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key not in ("description", "default")}


def _literals(nodes: list[ast.expr]) -> list[Any]:
    """Their values, or nothing unless all are JSON."""
    try:
        return list(json.loads(json.dumps([ast.literal_eval(node) for node in nodes], allow_nan=False)))
    except (ValueError, TypeError, SyntaxError):
        return []


def _type_of(annotation: ast.expr | None) -> dict[str, Any]:
    """The schema of a type annotation. One that JSON has no word for accepts anything."""
    match annotation:
        case ast.Constant(value=None):
            return {"type": "null"}
        case ast.Constant(value=str(quoted)):
            try:
                with no_fork, _PARSING:
                    unquoted = ast.parse(quoted, mode="eval").body
                return _type_of(unquoted)
            except (SyntaxError, ValueError):
                return {}
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return _union([_type_of(left), _type_of(right)])
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return _generic(name, [])
        case ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name), slice=inner):
            return _generic(name, inner.elts if isinstance(inner, ast.Tuple) else [inner])
    return {}


def _generic(name: str, inner: list[ast.expr]) -> dict[str, Any]:
    if name in _SCALARS:
        return {"type": _SCALARS[name]}
    if name in _ARRAYS:
        items = _union([_type_of(node) for node in inner if getattr(node, "value", None) is not ...])
        return {"type": "array"} | ({"items": items} if items else {})
    if name in _OBJECTS:
        values = _type_of(inner[1]) if len(inner) == 2 else {}
        return {"type": "object"} | ({"additionalProperties": values} if values else {})
    if name in ("Optional", "Union"):
        return _union([*map(_type_of, inner), *([{"type": "null"}] if name == "Optional" else [])])
    if name == "Literal" and (choices := _literals(inner)):
        kinds = [{"type": _SCALARS.get(type(choice).__name__, "null")} for choice in choices]
        return _union(kinds) | {"enum": choices}
    if name == "Annotated" and inner:
        notes = [note for node in inner[1:] for note in _literals([node]) if isinstance(note, str)]
        return _type_of(inner[0]) | ({"description": notes[0]} if notes else {})
    return {}


def _union(members: list[dict[str, Any]]) -> dict[str, Any]:
    members = [member for index, member in enumerate(members) if member not in members[:index]]
    if len(members) < 2 or not all(members):
        return members[0] if len(members) == 1 else {}
    detailed = [member for member in members if member.keys() != {"type"}]
    others = [member for member in members if member not in detailed]
    if detailed and (others != [{"type": "null"}] or len(detailed) > 1 or "type" not in detailed[0]):
        return {"anyOf": members}
    kinds = (member["type"] if isinstance(member["type"], list) else [member["type"]] for member in members)
    merged = (detailed[0] if detailed else {}) | {"type": list(dict.fromkeys(name for kind in kinds for name in kind))}
    return merged | ({"enum": [*merged["enum"], None]} if None not in merged.get("enum", [None]) else {})
