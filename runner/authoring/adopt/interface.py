"""A script's command line as named parameters, and those as a JSON Schema and an `argv`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

from runner.skill.argv import PREFIXES
from runner.skill.scripts import SCRIPT_PARAMS

MAX_EXCLUSIVE = 12


@dataclass(eq=False)
class Parameter:
    name: str
    form: str
    schema: dict[str, Any]
    known_as: str
    """What the script's code calls it: an attribute of the parsed arguments, or a place in `sys.argv`."""
    help: str = ""
    default: Any = None
    shows_default: bool = True
    """Whether the schema may carry the default, which means that this value is never sent."""
    is_required: bool = False
    path_mode: str | None = None
    """Set if its declared type is a path: FileType's mode, or nothing more."""

    @property
    def item(self) -> dict[str, Any]:
        """The schema of one value."""
        schema = self.schema
        while "items" in schema:
            schema = schema["items"]
        return schema


class Exclusive(NamedTuple):
    members: list[Parameter]
    is_required: bool


@dataclass(eq=False)
class Level:
    """What the script, or one of its subcommands, takes."""

    parameters: list[Parameter] = field(default_factory=list)
    exclusive: list[Exclusive] = field(default_factory=list)
    chooser: Parameter | None = None
    commands: dict[str, "Level"] = field(default_factory=dict)

    def own(self) -> list[Parameter]:
        return [*self.parameters, *filter(None, [self.chooser])]

    def walk(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Parameter]]:
        """Each parameter, with the subcommands that lead to it."""
        yield from ((path, parameter) for parameter in self.own())
        for command, level in self.commands.items():
            yield from level.walk((*path, command))


@dataclass
class Interface:
    top: Level = field(default_factory=Level)
    description: str = ""
    prefixes: str = ""
    left_out: list[str] = field(default_factory=list)

    def parameters(self) -> list[Parameter]:
        return [parameter for _, parameter in self.top.walk()]

    def settle_names(self) -> None:
        """Parameters share a name only if they are alike and belong to subcommands that exclude each other."""
        taken: dict[str, list[tuple[tuple[str, ...], Parameter]]] = {}
        for path, parameter in self.top.walk():
            base = re.sub(r"\W", "_", parameter.name, flags=re.ASCII)[:40]
            prefixed = re.sub(r"\W", "_", "_".join([*path[-1:], base]), flags=re.ASCII)[-56:]
            parameter.name = next(
                name
                for name in (base, prefixed, *(f"{base}_{number}" for number in range(2, len(taken) + 4)))
                if name not in SCRIPT_PARAMS["properties"]
                and all(_can_share(path, parameter, *other) for other in taken.get(name, ()))
            )
            taken.setdefault(parameter.name, []).append((path, parameter))

    def argv(self) -> dict[str, Any]:
        return ({PREFIXES: self.prefixes} if self.prefixes else {}) | _forms(self.top)

    def schema(self) -> dict[str, Any]:
        sharing: dict[str, list[tuple[tuple[str, ...], Parameter]]] = {}
        for path, parameter in self.top.walk():
            sharing.setdefault(parameter.name, []).append((path, parameter))
        properties = {name: _property(each) for name, each in sharing.items()} | SCRIPT_PARAMS["properties"]
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        # Whoever gives `args` may give anything there, so nothing else can be asked of them.
        return schema | ({"if": {"required": ["args"]}, "else": rules} if (rules := _rules(self.top)) else {})


def _can_share(path: tuple[str, ...], one: Parameter, other_path: tuple[str, ...], other: Parameter) -> bool:
    are_apart = any(mine != theirs for mine, theirs in zip(path, other_path, strict=False))
    traits = [(each.schema, each.default, each.shows_default, each.path_mode) for each in (one, other)]
    return are_apart and traits[0] == traits[1]


def _forms(level: Level) -> dict[str, Any]:
    forms: dict[str, Any] = {parameter.name: parameter.form for parameter in level.parameters if parameter.form}
    if level.chooser:
        forms[level.chooser.name] = {command: _forms(inner) for command, inner in level.commands.items()}
    return forms


def _property(sharing: list[tuple[tuple[str, ...], Parameter]]) -> dict[str, Any]:
    by_text: dict[str, list[str]] = {}
    for path, parameter in sharing:
        notes = [parameter.help, "Required." if parameter.is_required else ""]
        if parameter.default is not None and not parameter.shows_default and "default" not in parameter.help.lower():
            notes.append(f"Default: {parameter.default}.")
        by_text.setdefault(" ".join(filter(None, notes)), []).append(" ".join(path))
    texts = (
        f"With {', '.join(paths)}{': ' if text else '.'}{text}" if paths[0] else text for text, paths in by_text.items()
    )
    first, description = sharing[0][1], " ".join(texts)
    default = {"default": first.default} if first.shows_default and first.default is not None else {}
    return first.schema | ({"description": description} if description else {}) | default


def _rules(level: Level) -> dict[str, Any]:
    required = [parameter.name for parameter in level.own() if parameter.is_required]
    more: list[dict[str, Any]] = []
    for members, is_required in level.exclusive:
        more += [{"not": _given(*pair)} for pair in combinations(members[:MAX_EXCLUSIVE], 2)]
        more += [{"anyOf": [_given(member) for member in members]}] if is_required else []
    for command, inner in level.commands.items():
        if level.chooser and (rules := _rules(inner)):
            chosen = {"required": [level.chooser.name], "properties": {level.chooser.name: {"const": command}}}
            more.append({"if": chosen, "then": rules})
    return ({"required": required} if required else {}) | ({"allOf": more} if more else {})


def _given(*parameters: Parameter) -> dict[str, Any]:
    """A switch that is false sends nothing, so it does not count."""
    switches = [each.name for each in parameters if each.schema.get("type") == "boolean" and "|" not in each.form]
    switched_on = {"properties": {name: {"const": True} for name in switches}} if switches else {}
    return {"required": [each.name for each in parameters]} | switched_on


def sentence(text: object, most: int = 600) -> str:
    """Help text on one line, with a full stop."""
    words = " ".join("".join(c if c.isprintable() else " " for c in text[:most]).split()) if type(text) is str else ""
    return words + "." if words and words[-1] not in ".!?:" else words
