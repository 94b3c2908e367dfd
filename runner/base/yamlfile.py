"""YAML from strangers, read within bounds and checked against a model, with errors that give the line."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from runner.base.forks import no_fork
from runner.base.words import clipped, did_you_mean

MAX_BYTES = 2**20
MAX_DEPTH = 64
MAX_VALUES = 100_000
MAX_PROBLEMS = 20

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
Location = tuple[str | int, ...]

Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_EXPECTED = {
    "dict_type": "should be a mapping (key: value)",
    "model_type": "should be a mapping (key: value)",
    "string_type": "should be text",
    "missing": "is required",
}
_NO_BREAK = " Replace the no-break spaces, which come with text from web pages, with plain ones."
_SLIPS = {
    r"^\s*\t": " Indent with spaces, not tabs.",
    r"^```": " Remove the lines of ``` around the text.",
    r"^[\s-]*\xa0|:\xa0": _NO_BREAK,
    r"\s\*|\[\*|: [^\[{\"']*: ": " Put quotes around a value that starts with * or holds ': '.",
}


class BadFile(ValueError):
    """Says what is wrong with a file, and where."""


class Section(BaseModel):
    """A mapping in one of our files. Unknown keys are errors, and a key with no value counts as absent."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @classmethod
    def model_rebuild(cls, **options: Any) -> bool | None:
        """At its first use. pydantic holds locks of the whole process meanwhile, which a child would inherit."""
        with no_fork:
            return super().model_rebuild(**options)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None or key not in _keys(cls)}


def _keys(model: type[BaseModel]) -> list[str]:
    """As they are spelt in a file."""
    return [field.alias or name for name, field in model.model_fields.items()]


class Versioned(Section):
    format: Literal[1] = 1


Several = Annotated[list[T], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]
"""A list, which people also type as its one item."""


def shaped(pattern: str, complaint: str) -> AfterValidator:
    """For a text that must match `pattern`. `complaint` follows one that does not."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} {complaint}")
        return text

    return AfterValidator(check)


class Document(NamedTuple):
    name: str
    value: Any
    lines: dict[Location, int]

    def line_of(self, location: Location) -> int:
        return next((self.lines[location[:n]] for n in range(len(location), 0, -1) if location[:n] in self.lines), 1)

    def problem(self, location: Location, text: str) -> str:
        return f"{self.name}, line {self.line_of(location)}: {text}"

    def check(self, model: type[M]) -> M:
        try:
            return model.model_validate({} if self.value is None else self.value)
        except ValidationError as invalid:
            problems = [
                self.problem(error["loc"], _in_words(model, error)) for error in invalid.errors()[:MAX_PROBLEMS]
            ]
            raise BadFile("\n".join(problems)) from None


def decode(name: str, content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise BadFile(f"{name} is larger than the limit of 1 MB.")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadFile(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def read_yaml(name: str, text: str, as_text: Collection[str] = (), sections: str | None = None) -> Document:
    """Values are typed as in JSON, so `no` and dates are text. So is all under the top-level keys `as_text`.

    Each mapping under the key `sections` is read as the top level is.
    """

    def is_text(at: Location, value: str) -> bool:
        at = at[2:] if at[:1] == (sections,) else at
        is_switch = len(at) == 1 and value != "~" and value.lower() in _WORDS  # `write: null` names no file
        return bool(at) and at[0] in as_text and not is_switch

    document = Document(name, None, {})
    try:
        root = _composed(name, text)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line if mark else 0
        cause = f"{error.context or 'not valid YAML'}: {error.problem}"
        raise BadFile(
            f"{name}, line {line + 1}: {cause}.{_hint(text.splitlines()[max(line - 1, 0) : line + 1])}"
        ) from None
    except yaml.YAMLError:
        control = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, control.start() if control else 0)
        raise BadFile(f"{name}, line {line + 1}: YAML does not allow the control character here.") from None
    if root is None:
        return document
    return document._replace(value=_convert(root, (), document, is_text, iter(range(MAX_VALUES))))


def _hint(lines: list[str]) -> str:
    """The parser often stumbles a line after the slip, so `lines` ends with its line and has the one before."""
    found = (hint for line in reversed(lines) for pattern, hint in _SLIPS.items() if re.search(pattern, line))
    return next(found, "")


def _composed(name: str, text: str) -> Any:
    """Each collection needs one of these marks, so a short text with few of them is within bounds unchecked."""
    if len(text) < MAX_VALUES // 10 and sum(map(text.count, "[{-?:")) <= MAX_DEPTH:
        with suppress(yaml.YAMLError):  # the parser's complaint goes before the composer's
            return yaml.compose(text, Loader)
    _check_depth(name, text)
    return yaml.compose(text, Loader)


def _check_depth(name: str, text: str) -> None:
    """Comes first because the composer recurses, in C."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, Loader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH or count > 3 * MAX_VALUES:
            raise _too_much(name)


def _too_much(name: str) -> BadFile:
    return BadFile(f"{name} has more than {MAX_VALUES:,} values or {MAX_DEPTH} levels, with its aliases written out.")


def _convert(
    node: yaml.Node, at: Location, document: Document, is_text: Callable[[Location, str], bool], budget: Iterator[int]
) -> Any:
    # A long text counts as many values, or aliases could multiply it.
    cost = 1 + len(node.value) // 64 if isinstance(node, yaml.ScalarNode) else 1
    if len(at) > MAX_DEPTH or next(islice(budget, cost - 1, None), None) is None:
        raise _too_much(document.name)
    document.lines.setdefault(at, node.start_mark.line + 1)
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style or is_text(at, node.value) else _typed(node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_convert(item, (*at, index), document, is_text, budget) for index, item in enumerate(node.value)]
    mapping: dict[str, Any] = {}
    for key, item in node.value:
        where = f"{document.name}, line {key.start_mark.line + 1}"
        if not isinstance(key, yaml.ScalarNode):
            raise BadFile(f"{where}: a key must be plain text.")
        if key.value in mapping:
            first = document.lines[*at, key.value]
            raise BadFile(f"{where}: the key '{clipped(key.value)}' is repeated (first on line {first}). Keep one.")
        document.lines[*at, key.value] = key.start_mark.line + 1
        mapping[key.value] = _convert(item, (*at, key.value), document, is_text, budget)
    return mapping.pop("<<") | mapping if isinstance(mapping.get("<<"), dict) else mapping


def _typed(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,40})", text):
        return int(text)
    is_number = re.fullmatch(r"[-+]?((0|[1-9][0-9]{0,40})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text)
    return float(text) if is_number else text


def _in_words(model: type[BaseModel], error: Mapping[str, Any]) -> str:
    keys = [clipped(step, 60) for step in error["loc"] if isinstance(step, str) and step != "[key]"]
    if error["type"] == "extra_forbidden":
        return f"unknown key '{keys[-1]}'.{_instead_of(keys[-1], _model_at(model, error['loc'][:-1]))}"
    subject = ".".join(keys) or "the file"
    if error["type"] == "value_error":
        return f"{subject}: {clipped(str(error['ctx']['error']), 400)}."
    return f"{subject} {_EXPECTED.get(error['type']) or error['msg'].removeprefix('Input ')}."


def _instead_of(key: str, section: type[BaseModel]) -> str:
    right = _keys(section)
    if "\xa0" in key:
        return _NO_BREAK
    if ":" in key and key.partition(":")[0] in right:
        return " Put a space after the colon."
    if parents := [name for name in right if key in _keys(_model_at(section, (name,)))]:
        return f" It belongs under {' or '.join(parents)}."
    return did_you_mean(key, right) or f" The keys are {', '.join(right)}."


def _model_at(model: type[BaseModel], location: Location) -> type[BaseModel]:
    for step in location:
        if isinstance(step, str) and step in model.model_fields:
            model = _model_in(model.model_fields[step].annotation) or model
    return model


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
