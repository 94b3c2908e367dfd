"""Stand-ins for argparse's objects, which note what a script declares on them."""

from dataclasses import dataclass, field
from typing import Any

from runner.authoring.adopt.values import UNKNOWN, Outside, items_of

PARSES = ("parse_args", "parse_intermixed_args", "parse_known_args", "parse_known_intermixed_args")
_SUPPRESS = Outside("argparse.SUPPRESS")


@dataclass(eq=False)
class Argument:
    names: list[str]
    """Empty if they could not be worked out."""
    settings: dict[str, Any]
    is_certain: bool
    """False if it is added only under a condition that could not be worked out."""
    exclusive: "Group | None" = None

    @property
    def is_positional(self) -> bool:
        return bool(self.names) and (self.names[0][:1].isalnum() or self.names[0].startswith("_"))

    @property
    def is_hidden(self) -> bool:
        return bool(self.settings.get("help") == _SUPPRESS)

    @property
    def long_name(self) -> str | None:
        return next((name for name in self.names if name.startswith("--")), None)

    @property
    def dest(self) -> str:
        if isinstance(dest := self.settings.get("dest"), str):
            return dest
        return self.names[0] if self.is_positional else (self.long_name or self.names[0]).lstrip("-").replace("-", "_")


class Declared:
    """What a script can call argparse's methods on."""

    def call(self, method: str, arguments: list[Any], named: dict[str, Any], is_certain: bool) -> Any:
        raise NotImplementedError


class Parser(Declared):
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.arguments: list[Argument] = []
        self.defaults: dict[str, Any] = {}
        self.commands: Commands | None = None
        for parent in items_of(settings.get("parents", [])) or ():
            if isinstance(parent, Parser):
                self.arguments += parent.arguments[:1000]
                self.defaults |= parent.defaults
            else:
                self.note_unknown()
        if items_of(settings.get("parents", [])) is None:
            self.note_unknown()
        del self.arguments[1000:]

    def note_unknown(self) -> None:
        """Something was added here that could not be read."""
        self.arguments.append(Argument([], {}, False))

    def call(self, method: str, arguments: list[Any], named: dict[str, Any], is_certain: bool) -> Any:
        if method == "add_subparsers":
            self.commands = Commands(named, len(self.arguments))
            return self.commands
        return Group(self).call(method, arguments, named, is_certain)


@dataclass(eq=False)
class Group(Declared):
    parser: Parser
    is_exclusive: bool = False
    is_required: bool = False

    def call(self, method: str, arguments: list[Any], named: dict[str, Any], is_certain: bool) -> Any:
        if method == "add_argument_group":
            return self
        if method == "add_mutually_exclusive_group":
            return Group(self.parser, True, named.get("required") is True)
        if method == "set_defaults":
            self.parser.defaults |= named if is_certain else dict.fromkeys(named, UNKNOWN)
        if method == "add_argument":
            is_read = all(isinstance(name, str) for name in arguments) and "**" not in named
            names = arguments or [name for name in [named.get("dest")] if isinstance(name, str)]
            added = Argument(names if is_read else [], named, is_certain, self if self.is_exclusive else None)
            if self.parser.settings.get("conflict_handler") == "resolve":
                self.parser.arguments = [each for each in self.parser.arguments if not {*each.names} & {*added.names}]
            self.parser.arguments.append(added)
        return UNKNOWN


@dataclass(eq=False)
class Commands(Declared):
    settings: dict[str, Any]
    position: int
    """How many arguments were declared before it."""
    parsers: dict[str, Parser] = field(default_factory=dict)

    def call(self, method: str, arguments: list[Any], named: dict[str, Any], is_certain: bool) -> Any:
        if method != "add_parser":
            return UNKNOWN
        parser = Parser(named)
        if isinstance(name := arguments[0] if arguments else named.get("name"), str):
            self.parsers[name] = parser
        return parser
