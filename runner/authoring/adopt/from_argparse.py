"""What a script declared with argparse, as an interface."""

import ast
import math
import re
from typing import Any

from runner.authoring.adopt.interface import Exclusive, Interface, Level, Parameter, sentence
from runner.authoring.adopt.parsers import Argument, Commands, Group, Parser
from runner.authoring.adopt.sources import last_name
from runner.authoring.adopt.values import Function, Outside, Thing, is_plain, items_of
from runner.skill.argv import MAX_COUNT, OPTION

MAX_PARAMETERS = 500
MAX_CHOICES = 200
_SWITCHES = ("store_true", "store_false", "store_const", "append_const")
_TAKE_VALUES = ("store", "append", "extend")
_NARGS = {"REMAINDER": "...", "OPTIONAL": "?", "ZERO_OR_MORE": "*", "ONE_OR_MORE": "+"}
_TYPES = {"int": "integer", "float": "number"}
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {"integer": (int,), "number": (int, float), "boolean": (bool,)}


class _Unreadable(Exception):
    pass


def interface_of(parser: Parser) -> Interface | None:
    """Nothing if it cannot be told which words the parser takes for values."""
    description = parser.settings.get("description")
    made = Interface(description=sentence(description.strip().split("\n\n")[0] if type(description) is str else ""))
    try:
        made.top = _Builder(made).level(parser)
    except _Unreadable:
        return None
    return made


class _Builder:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._count = 0

    def level(self, parser: Parser, depth: int = 0) -> Level:
        self._count += 1 + len(parser.arguments)
        if self._count > MAX_PARAMETERS or depth > 8 or "**" in parser.settings:
            raise _Unreadable
        self._note_prefixes(parser)
        level, places = Level(), _Places()
        groups: dict[Group, list[Parameter | None]] = {}
        for index, argument in enumerate(parser.arguments):
            if argument.settings.get("action") in ("help", "version"):
                continue
            parameter = _parameter(argument, parser) if argument.names else None
            if argument.is_positional or not argument.names:
                follows_commands = bool(parser.commands and index >= parser.commands.position)
                parameter = places.take(None if follows_commands or not argument.is_certain else parameter)
            if parameter is None:
                self._interface.left_out.append(argument.names[-1] if argument.names else "an argument")
            elif argument.is_positional or not argument.is_hidden or parameter.is_required:
                level.parameters.append(parameter)
            if argument.exclusive:
                groups.setdefault(argument.exclusive, []).append(parameter if parameter in level.parameters else None)
        level.exclusive = [_exclusive(group, members) for group, members in groups.items()]
        if parser.commands and places.are_fixed:
            self._add_commands(level, parser.commands, depth)
        elif parser.commands:
            self._interface.left_out.append("its subcommands")
            level.parameters = [each for each in level.parameters if "VALUE" not in each.form or "=" in each.form]
            level.exclusive = []
        return level

    def _note_prefixes(self, parser: Parser) -> None:
        files, options = parser.settings.get("fromfile_prefix_chars") or "", parser.settings.get("prefix_chars", "-")
        if not (isinstance(files, str) and isinstance(options, str) and "-" in options):
            raise _Unreadable
        # Beside an option such as -1, argparse takes negative numbers for options.
        has_number = any(re.match(r"-[\d.]", name) for each in parser.arguments for name in each.names)
        special = {*files, *options} - {"-"} | ({"-"} if has_number else set())
        self._interface.prefixes = "".join(sorted({*self._interface.prefixes, *special}))

    def _add_commands(self, level: Level, commands: Commands, depth: int) -> None:
        parsers = {name: parser for name, parser in commands.parsers.items() if re.fullmatch(r"\w\S*", name)}
        if not parsers:
            self._interface.left_out.append("its subcommands")
            return
        level.commands = {name: self.level(parser, depth + 1) for name, parser in parsers.items()}
        purposes = {
            name: each.settings.get("help") or each.settings.get("description") for name, each in parsers.items()
        }
        helps = [f"{name}: {text}" for name, purpose in purposes.items() if (text := sentence(purpose, 200))]
        dest = commands.settings.get("dest")
        name = dest if isinstance(dest, str) and dest else "subcommand" if depth else "command"
        schema = {"type": "string", "enum": list(parsers)}
        is_required = commands.settings.get("required") is True
        level.chooser = Parameter(name, "", schema, "", " ".join(helps), is_required=is_required)


class _Places:
    """Admits positionals for as long as argparse would hand each value to the parameter that it was given for."""

    def __init__(self) -> None:
        self.are_fixed = True
        self._is_lost = False
        self._has_list = False

    def take(self, parameter: Parameter | None) -> Parameter | None:
        if parameter:
            is_list = "items" in parameter.schema and "maxItems" not in parameter.schema
            varies = is_list or "[" in parameter.form
            self._is_lost |= self._has_list and varies
            self._is_lost |= not self.are_fixed and is_list and "[" not in parameter.form
            self._has_list |= is_list
            self.are_fixed &= not varies
        self._is_lost |= parameter is None
        self.are_fixed &= not self._is_lost
        return None if self._is_lost else parameter


def _exclusive(group: Group, members: list[Parameter | None]) -> Exclusive:
    known = list(filter(None, members))
    for member in known:
        member.shows_default = False
    return Exclusive(known, group.is_required and None not in members)


def _parameter(argument: Argument, parser: Parser) -> Parameter | None:
    settings, action = argument.settings, argument.settings.get("action", "store")
    option = argument.long_name or argument.names[0]
    nargs = settings.get("nargs")
    nargs = _NARGS.get(nargs.name.removeprefix("argparse."), nargs) if isinstance(nargs, Outside) else nargs
    if not (action in _TAKE_VALUES if argument.is_positional else re.fullmatch(OPTION, option)):
        return None
    if action in _SWITCHES:
        form, schema = option, dict[str, Any](type="boolean")
    elif action == "count":
        form, schema = option, {"type": "integer", "minimum": 0, "maximum": MAX_COUNT}
    elif action == Outside("argparse.BooleanOptionalAction"):
        form, schema = f"{option} | --no-{option[2:]}" if argument.long_name else option, {"type": "boolean"}
    elif action in _TAKE_VALUES and (shape := _shape(argument, option, nargs)):
        form, schema = shape
    else:
        return None
    name = argument.long_name[2:] if argument.long_name else argument.dest
    default = parser.defaults.get(argument.dest, settings.get("default"))
    is_required = "[" not in form if argument.is_positional else settings.get("required") is True
    made = Parameter(name or "value", form, schema, argument.dest, _help(settings.get("help"), default))
    made.is_required = is_required and argument.is_certain
    made.path_mode = _path_mode(settings.get("type"))
    if action not in (*_SWITCHES, "count") and not is_required and _fits(default, schema):
        made.default = _as_json(default)
        shares_dest = sum(bool(other.names) and other.dest == argument.dest for other in parser.arguments) > 1
        made.shows_default = action not in ("append", "extend") and not shares_dest and not parser.commands
    return made


def _shape(argument: Argument, option: str, nargs: Any) -> tuple[str, dict[str, Any]] | None:
    """The form and the schema of an argument that takes values."""
    schema, action = _value_schema(argument.settings), argument.settings.get("action")
    if type(nargs) is int and nargs > 0:
        schema = {"type": "array", "items": schema, "minItems": nargs, "maxItems": nargs}
    elif nargs in ("*", "+") or (nargs == "..." and argument.is_positional):
        schema = {"type": "array", "items": schema} | ({"minItems": 1} if nargs == "+" else {})
    elif nargs not in (None, "?"):
        return None
    if argument.is_positional:  # the remainder would keep a `--` among its values
        return "[VALUE]" if nargs == "..." else "-- [VALUE]" if nargs in ("?", "*") else "-- VALUE", schema
    form = f"{option} VALUE..." if "items" in schema else f"{option}=VALUE"
    return form, {"type": "array", "items": schema} if action == "append" else schema


def _value_schema(settings: dict[str, Any]) -> dict[str, Any]:
    converter = settings.get("type", Outside("str"))
    kind = _TYPES.get(_converts_to(converter), "string")
    choices = items_of(settings.get("choices")) or []
    if isinstance(converter, Thing) and (members := converter.members()):
        choices = [member.names["value"] for member in (choices or members) if member in members]
    elif isinstance(converter, Function):  # the choices are what it returns, not what it is given
        choices = []
    if not choices or not all(_fits(choice, {"type": kind}) for choice in choices):
        return {"type": kind}
    if kind == "integer" and len(choices) > 10 and choices == list(range(choices[0], choices[0] + len(choices))):
        return {"type": kind, "minimum": choices[0], "maximum": choices[-1]}
    return {"type": kind} | ({"enum": _as_json(list(dict.fromkeys(choices)))} if len(choices) <= MAX_CHOICES else {})


def _converts_to(converter: Any) -> str:
    """The name of the type that `type=` makes of the whole word, also through a function that checks it."""
    if isinstance(converter, Outside):
        return converter.name.rpartition(".")[2]
    if not isinstance(converter, Function) or not (takes := converter.node.args.args):
        return ""
    uses = [node for node in ast.walk(converter.node) if isinstance(node, ast.Name) and node.id == takes[0].arg]
    calls = [node for node in ast.walk(converter.node) if isinstance(node, ast.Call)]
    if any(isinstance(node, ast.Compare) and node.left in uses for node in ast.walk(converter.node)):
        return ""  # it takes words too, such as "auto"
    made = {last_name(call.func) for call in calls if len(call.args) == 1 and call.args[0] in uses}
    return next((name for name in ("Path", "float", "int") if name in made), "")


def _path_mode(converter: Any) -> str | None:
    if isinstance(converter, Thing) and "file_mode" in converter.names:
        return mode if isinstance(mode := converter.names["file_mode"], str) else ""
    return {"Path": "", "PurePath": "", "abspath": "", "realpath": "", "open": "r"}.get(_converts_to(converter))


def _fits(value: Any, schema: dict[str, Any]) -> bool:
    if "items" in schema:
        return isinstance(value, list | tuple) and bool(value) and all(_fits(item, schema["items"]) for item in value)
    if schema["type"] == "string":
        is_typed = isinstance(value, str) and not re.search("[\0\ud800-\udfff]", value)
    else:
        is_typed = type(value) in _PYTHON_TYPES[schema["type"]] and math.isfinite(value)
    return is_typed and value in schema.get("enum", [value])


def _as_json(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    return str(value) if isinstance(value, str) else value


def _help(text: Any, default: Any) -> str:
    if not isinstance(text, str):
        return ""
    shown = str(default)[:100] if is_plain(default) else "the script's own"
    return sentence(re.sub(r"%\(default\)[\d.]*[a-z]", lambda _: shown, text[:1000]).replace("%%", "%"))
