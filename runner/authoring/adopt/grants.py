"""The narrowest policy under which the scripts can use the paths that they are given."""

import posixpath
import re
from typing import Any, NamedTuple

from runner.authoring.adopt.from_sys_argv import ANY_WORD
from runner.authoring.adopt.interface import Interface, Parameter
from runner.authoring.adopt.paths import Origin, Use

WRITES_IN = "writes_in"
_FOLDER = r"dirs?|director(y|ies)|folders?|outdir|workdir|root"
_PATH = rf"{_FOLDER}|paths?|files?|filenames?|filepath|infile|outfile"
_OUTPUT = r"out|outputs?|outdir|outfile|dest|destination|save|export"
_NOT_A_PATH = r"format|fmt|type|mode|prefix|suffix|pattern|glob|ext|extension|id|key|url|name|column|col"
_ELSEWHERE = r"\b(filename|inside|within|relative|remote)\b"
_PATH_OR_TEXT = r"\burls?\b|\b(string|text|json|name|id|sequence) or\b|\bor (an? )?(\w+ )?(string|text|name|id)\b"


class Role(NamedTuple):
    is_written: bool
    is_folder: bool

    @property
    def suffix(self) -> str:
        return (("_file", "_in"), ("_out", "_dir"))[self.is_written][self.is_folder]


class Grants:
    """A policy is the whole skill's, so this gathers what all of its scripts need."""

    def __init__(self) -> None:
        self.not_granted: list[str] = []
        self._roles: dict[Parameter, Role | None] = {}
        self._fixed: dict[bool, list[str]] = {False: [], True: []}
        self._written_words: set[Role] = set()

    def add(self, interface: Interface, uses: list[Use]) -> None:
        """Also decides which of the interface's defaults its schema may carry."""
        parameters = interface.parameters()
        roles = {parameter: _role(parameter, uses) for parameter in parameters}
        names = {parameter.known_as: parameter for parameter in parameters if roles[parameter]}
        makes_up_names = False
        for verb, origins in uses:
            given = [names[each.name] for each in origins if each.kind == "parameter" and each.name in names]
            for origin in sorted(origins):
                if verb == "write" and origin == Origin("literal", ".", "below") and given:
                    given[0].default = given[0].default or "."
                elif verb == "write" and _is_made_up(origin, parameters):
                    makes_up_names = True
                elif origin.kind == "literal" and origin.relation in ("same", "below") and not given:
                    self._grant(origin.name, Role(verb == "write", origin.relation == "below"), is_sure=False)
                elif verb == "write" and origin.name.startswith(ANY_WORD) and origin.relation != "parent":
                    self._written_words.add(Role(True, origin.relation == "below"))
        for parameter, role in roles.items():
            if role and role.is_written:
                self._written_words.add(role)
            if role and parameter.default is not None:
                self._grant_default(parameter, role)
        if makes_up_names:
            text = "The script may create files in this folder, under names that it works out. It is not told of it."
            interface.top.parameters.append(Parameter(WRITES_IN, "", {"type": "string"}, "", text, "."))
            roles[interface.top.parameters[-1]] = Role(True, True)
        self._roles |= roles

    def _grant_default(self, parameter: Parameter, role: Role) -> None:
        """A default in the schema is granted like a given value, and would fail the call if it could not be."""
        paths = [str(each) for each in (parameter.default if type(parameter.default) is list else [parameter.default])]
        parameter.shows_default &= all(path == "." or (role.is_written and _is_ordinary(path)) for path in paths)
        for path in paths if not parameter.shows_default else ():
            self._grant(path, role, is_sure=True)

    def _grant(self, path: str, role: Role, is_sure: bool) -> None:
        if not (is_sure or role.is_folder or re.search(r"\w\.\w{1,8}$", path)):
            return
        if _is_ordinary(path):
            self._fixed[role.is_written].append(posixpath.normpath(path) + "/" * role.is_folder)
        elif re.fullmatch(r"[\w./~-]{2,200}", path):
            self.not_granted.append(path)

    def settle_names(self, reserved: set[str]) -> None:
        """A grant goes by a parameter's name, so each name is left with one role throughout the skill."""
        owners: dict[str, Role | None] = dict.fromkeys(reserved)
        for parameter, role in sorted(self._roles.items(), key=lambda each: (each[1] is not None, each[1] or ())):
            while role and owners.get(parameter.name, role) != role:
                parameter.name += role.suffix
            owners[parameter.name] = role

    def policy(self) -> dict[str, list[Any]]:
        rules: dict[bool, list[Any]] = {False: [], True: []}
        for name, role in {parameter.name: role for parameter, role in self._roles.items() if role}.items():
            rules[role.is_written].append({"param": name} | ({"kind": "folder"} if role.is_folder else {}))
        rules[True] += dict.fromkeys(self._fixed[True])
        rules[False] += [path for path in dict.fromkeys(self._fixed[False]) if path not in self._fixed[True]]
        rules[False].append({"param": "args", "kind": "folder"})
        if Role(True, True) not in self._written_words:
            rules[True] += [{"param": "args"}] if self._written_words else []
        else:  # what is missing would be made a folder, so a name with a dot is first taken for a file's
            rules[True] += [{"param": "args", "match": "*.*"}] if Role(True, False) in self._written_words else []
            rules[True].append({"param": "args", "kind": "folder"})
        return {key: each for key, each in (("read", rules[False]), ("write", rules[True])) if each}


def _is_ordinary(path: str) -> bool:
    """Inside the workspace, and nowhere that the runner hides or protects, which would fail every call."""
    steps = posixpath.normpath(path).split("/")
    return all(re.fullmatch(r"\w[\w .+-]{0,100}", step) for step in steps) and steps[0] != "skills"


def _is_made_up(origin: Origin, parameters: list[Parameter]) -> bool:
    if origin.kind == "literal":
        return origin[1:] == (".", "below") or (origin.relation == "beside" and _is_ordinary(origin.name))
    is_given = origin.name.startswith(ANY_WORD) or any(each.known_as == origin.name for each in parameters)
    return is_given and origin.relation == "beside"


def _role(parameter: Parameter, uses: list[Use]) -> Role | None:
    """From what the code does with it and, where that cannot be seen, from its type, its name and its help."""
    if parameter.item != {"type": "string"} or "items" in parameter.schema.get("items", ()):
        return None
    seen = {
        (verb, origin.relation)
        for verb, origins in uses
        for origin in origins
        if origin[:2] == ("parameter", parameter.known_as) and origin.relation in ("same", "below")
    }
    verbs = {verb for verb, _ in seen}
    words, text = re.split(r"[\W_]+", parameter.name.lower()), parameter.help.lower()

    def is_named(pattern: str, among: list[str] = words) -> bool:
        return any(re.fullmatch(pattern, word) for word in among)

    if mode := parameter.path_mode:
        return Role(bool(set(mode) & set("wax+")), False)
    is_below = any(relation == "below" for _, relation in seen)
    if "write" in verbs:
        return Role(True, ("write", "below") in seen)
    is_output = is_named(_OUTPUT) and "read" not in verbs
    is_described = re.match(rf"([\w./()-]+ ){{0,3}}({_PATH})\b(?!-| (format|type|name|pattern|extension))", text)
    if not (is_output or seen or mode == "") and re.search(_ELSEWHERE, text):
        return None
    is_hinted = is_named(_PATH, words[-1:]) or words[-1] in ("output", "out") or bool(is_described)
    if mode is None and not (seen or (is_hinted and not is_named(_NOT_A_PATH, words[-1:]))):
        return None
    if mode is None and re.search(_PATH_OR_TEXT, text) and not is_named(_PATH, words[-1:]) and not is_output:
        return None  # a grant would refuse every value that is not a file
    is_folder = is_below or is_named(_FOLDER) or bool(re.search(rf"\b({_FOLDER})\b", text))
    return Role(is_output, is_folder or not (is_output or seen or "file" in words or "file" in text))
