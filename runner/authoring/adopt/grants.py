"""The narrowest policy under which the scripts can use the paths that they are given."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from runner.authoring.adopt.from_sys_argv import ANY_WORD
from runner.authoring.adopt.interface import Interface, Parameter
from runner.authoring.adopt.paths import Origin, Use
from runner.base.words import listed

WRITES_IN = "writes_in"
_FOLDER = r"dirs?|director(y|ies)|folders?|outdir|workdir|root"
_PATH = rf"{_FOLDER}|paths?|files?|filenames?|filepath|infile|outfile"
_FORMAT = r"pdfs?|docx|xlsx?|pptx|csv|tsv|parquet|png|jpe?g|tiff?|wav|mp3|mp4|zip|h5ad|fast[aq]|bam|vcf|sarif|ipynb"
_FORMAT_OR_TEXT = r"json|jsonl|xml|ya?ml|html|md|txt|svg|image|img|audio|video|doc|document"
_INPUT = r"in|input|src|source"
_OUTPUT = r"out|outputs?|outdir|outfile|dest|destination|save|export"
_NOT_A_PATH = r"format|fmt|type|mode|prefix|suffix|pattern|glob|ext|extension|id|key|url|name|column|col"
_ELSEWHERE = r"\b(filename|inside|within|relative|remote)\b"
_PATH_OR_TEXT = r"\burls?\b|\b(string|text|json|name|id|sequence) or\b|\bor (an? )?(\w+ )?(string|text|name|id)\b"


class Role(NamedTuple):
    is_written: bool
    is_folder: bool
    only_creates: bool = False
    """In a folder that is written."""
    is_read_too: bool = False

    @property
    def suffix(self) -> str:
        return (("_file", "_in"), ("_out", "_dir"))[self.is_written][self.is_folder]


_NEW_FILES = Role(True, True, only_creates=True)


class ScriptGrants:
    """What one script needs. It also decides which of the interface's defaults its schema may carry."""

    def __init__(self, interface: Interface, uses: list[Use]) -> None:
        parameters = interface.parameters()
        self.roles = {parameter: _role(parameter, uses) for parameter in parameters}
        self.not_granted: list[str] = []
        self.fixed: dict[bool, list[str]] = {False: [], True: []}
        self._written_words: set[Role] = set()
        names = {parameter.known_as: parameter for parameter in parameters if self.roles[parameter]}
        made_up: list[Origin] = []
        for verb, origins, needs_the_old in uses:
            given = [names[each.name] for each in origins if each.kind == "parameter" and each.name in names]
            for origin in sorted(origins):
                if verb == "write" and origin == Origin("literal", ".", "below") and given:
                    given[0].default = given[0].default or "."
                elif verb == "write" and _is_made_up(origin, parameters):
                    made_up.append(origin)
                elif origin.kind == "literal" and origin.relation in ("same", "below") and not given:
                    self._grant(origin.name, Role(verb == "write", origin.relation == "below"), is_sure=False)
                elif verb == "write" and origin.name.startswith(ANY_WORD) and origin.relation != "parent":
                    is_below = origin.relation == "below"
                    self._written_words.add(Role(True, is_below, is_below and not needs_the_old))
        for parameter, role in self.roles.items():
            if role and role.is_written:
                self._written_words.add(role._replace(is_read_too=False))
            if role and parameter.default is not None:
                self._grant_default(parameter, role)

        of_parameters = {origin.name for origin in made_up if origin.kind == "parameter"}
        self._inputs = [each for each in parameters if self.roles[each] and each.known_as in of_parameters]
        self._writes_beside_words = bool(self._inputs) or any(name.startswith(ANY_WORD) for name in of_parameters)
        granted = {each.known_as for each in self._inputs if each.default is None or each.shows_default}
        known = {each.known_as for each in parameters}
        if any(each.kind == "literal" or each.name in known - granted for each in made_up):
            text = "The script may create files in this folder, under names that it works out. It is not told of it."
            interface.top.parameters.append(Parameter(WRITES_IN, "", {"type": "string"}, "", text, "."))
            self.roles[interface.top.parameters[-1]] = _NEW_FILES

    def _grant_default(self, parameter: Parameter, role: Role) -> None:
        """A default in the schema is granted like a given value, and would fail the call if it could not be."""
        paths = [str(each) for each in (parameter.default if type(parameter.default) is list else [parameter.default])]
        parameter.shows_default &= all(_is_here(path) or (role.is_written and _is_ordinary(path)) for path in paths)
        for path in paths if not parameter.shows_default else ():
            self._grant(path, role, is_sure=True)

    def _grant(self, path: str, role: Role, is_sure: bool) -> None:
        if not (is_sure or role.is_folder or re.search(r"\w\.\w{1,8}$", path)):
            return
        if _is_ordinary(path):
            self.fixed[role.is_written].append(posixpath.normpath(path) + "/" * role.is_folder)
        elif re.fullmatch(r"[\w./~-]{2,200}", path):
            self.not_granted.append(path)

    def rules(self) -> dict[str, list[Any]]:
        read: list[Any] = []
        write: list[Any] = []
        for parameter, role in self.roles.items():
            named = {"param": parameter.name} | ({"kind": "folder"} if role and role.is_folder else {})
            read += [named] if role and (role.is_read_too or not role.is_written) else []
            write += [{"inside": parameter.name} if role.only_creates else named] if role and role.is_written else []
        write += [*({"beside": parameter.name} for parameter in self._inputs), *self.fixed[True]]
        read += [path for path in self.fixed[False] if path not in self.fixed[True]]
        read.append({"param": "args", "kind": "folder"})
        words = self._written_words
        if Role(True, False) in words:  # what is missing would be made a folder, so a name with a dot is a file's
            write.append({"param": "args"} | ({"match": "*.*"} if len(words) > 1 else {}))
        if Role(True, True) in words:
            write.append({"param": "args", "kind": "folder"})
        elif _NEW_FILES in words:
            write.append({"inside": "args"})
        write += [{"beside": "args"}] * self._writes_beside_words
        return {"read": _once(read), "write": _once(write)}

    def whole_workspace(self) -> Iterator[str]:
        """What it may do there when a parameter is left out."""
        for parameter, role in self.roles.items():
            defaults = parameter.default if type(parameter.default) is list else [parameter.default]
            if role and role.is_folder and parameter.shows_default and any(_is_here(str(each)) for each in defaults):
                verb = "read, replace and delete every file" if role.is_written else "read every file"
                if role.only_creates:
                    verb = "read every file, and create files anywhere" if role.is_read_too else "create files anywhere"
                yield f"{verb} in the workspace when '{parameter.name}' is left out"


class Grants:
    """Gathers what all the scripts of a skill need."""

    def __init__(self) -> None:
        self._scripts: dict[str, ScriptGrants] = {}
        self._understood: list[str] = []

    def add(self, action: str, interface: Interface, uses: list[Use], is_typed: bool) -> None:
        self._scripts[action] = ScriptGrants(interface, uses)
        self._understood += [action] * is_typed

    def settle_names(self, reserved: set[str]) -> None:
        """A value must fit every rule for its name, so each name is left with one role throughout the skill."""
        owners: dict[str, Role | None] = dict.fromkeys(reserved)
        roles = (pair for script in self._scripts.values() for pair in script.roles.items())
        for parameter, role in sorted(roles, key=lambda each: (each[1] is not None, each[1] or ())):
            while role and owners.get(parameter.name, role) != role:
                parameter.name += role.suffix
            owners[parameter.name] = role

    def policy(self) -> dict[str, Any]:
        """A script whose command line is understood has a section, if it needs less than the others."""
        own = {action: script.rules() for action, script in self._scripts.items()}
        whole = {key: _once([rule for rules in own.values() for rule in rules[key]]) for key in ("read", "write")}
        fixed = [rule for rules in whole.values() for rule in rules if isinstance(rule, str)]
        sections = {}
        for action in self._understood:
            read, write = own[action].values()
            section = {"read": read} if any(path not in read + write for path in fixed) else {}
            if section := section | ({"write": write} if len(write) < len(whole["write"]) else {}):
                sections[action] = section
        return {key: each for key, each in (whole | {"actions": sections}).items() if each}

    def notes(self) -> Iterator[str]:
        for action, script in self._scripts.items():
            yield from (f"{action} can {words}." for words in script.whole_workspace())
        if any(isinstance(rule, dict) and "param" not in rule for rule in self.policy().get("write", ())):
            yield (
                "`beside` and `inside` only create files, so a call that would replace an earlier result is refused. "
                "{param: NAME, kind: folder} allows that, and is high-risk unless it has `under`."
            )
        if not_granted := sorted({path for script in self._scripts.values() for path in script.not_granted}):
            yield f"Named in the source, and not granted: {listed(not_granted, 20)}."


def _once(rules: list[Any]) -> list[Any]:
    return list({str(rule): rule for rule in rules}.values())


def _is_here(path: str) -> bool:
    return bool(path) and posixpath.normpath(path) == "."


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
        for verb, origins, _ in uses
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
    if ("write", "below") in seen:
        own = (use for use in uses if any(origin[:2] == ("parameter", parameter.known_as) for origin in use.origins))
        only_creates = not any(use.needs_the_old for use in own)
        return Role(True, True, only_creates, is_read_too=only_creates and ("read", "below") in seen)
    if "write" in verbs:
        return Role(True, False)
    is_output = is_named(_OUTPUT) and "read" not in verbs
    is_described = re.match(rf"([\w./()-]+ ){{0,3}}({_PATH})\b(?!-| (format|type|name|pattern|extension))", text)
    if not (is_output or seen or mode == "") and re.search(_ELSEWHERE, text):
        return None
    is_hinted = is_named(_PATH, words[-1:]) or words[-1] in ("output", "out") or bool(is_described)
    has_a_direction = is_named(f"{_INPUT}|{_OUTPUT}", words[:-1])
    is_a_file = is_named(_FORMAT, words[-1:]) or (has_a_direction and is_named(_FORMAT_OR_TEXT, words[-1:]))
    is_hinted |= is_a_file
    if mode is None and not (seen or (is_hinted and not is_named(_NOT_A_PATH, words[-1:]))):
        return None
    if mode is None and re.search(_PATH_OR_TEXT, text) and not is_named(_PATH, words[-1:]) and not is_output:
        return None  # a grant would refuse every value that is not a file
    is_folder = is_below or is_named(_FOLDER) or bool(re.search(rf"\b({_FOLDER})\b", text))
    is_folder = is_folder or not (is_output or is_a_file or seen or "file" in words or "file" in text)
    return Role(is_output, is_folder, only_creates=is_output and is_folder)
