"""Checks values against a stranger's JSON Schema, in bounded time.

References and patterns can make a small schema take hours. A check that is provably cheap runs here;
any other runs in a child process, which is stopped at a deadline.
"""

import json
import sys
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, NoReturn

DEADLINE_SECONDS = 5
MAX_MISMATCHES = 1000
_CAN_MULTIPLY = ('Ref":', '"$ref":', '"unevaluated')


class Mismatch(NamedTuple):
    path: list[str | int]
    keyword: str
    details: dict[str, Any]
    message: str


class BadSchema(ValueError):
    pass


def check_schema(schema: dict[str, Any]) -> dict[str, Any]:
    mismatches(schema, None)
    return schema


def mismatches(schema: dict[str, Any], value: Any) -> list[Mismatch]:
    schema_text, value_text = json.dumps(schema), json.dumps(value)
    patterns = schema_text.count('"pattern')
    cost = (len(schema_text) + 10_000 * patterns) * len(value_text)
    if cost < 10**8 and patterns < 50 and not any(word in schema_text for word in _CAN_MULTIPLY):
        try:
            return _check(_validator(schema, linear=True) if patterns else _kept_validator(schema_text), value)
        except BadSchema:
            if not patterns:  # a pattern may only need the backtracking engine
                raise
    return _check_apart(f"[{schema_text},{value_text}]")


def _check_apart(question: str) -> list[Mismatch]:
    from runner.base.programs import output_of

    program = f"import sys; sys.path[:] = {list(filter(None, sys.path))!a}; import {__name__} as m; m._answer()"
    try:
        answer = json.loads(output_of([sys.executable, "-IS", "-c", program], DEADLINE_SECONDS, question.encode()))
    except (TimeoutError, json.JSONDecodeError):  # one that was stopped leaves no whole answer
        raise BadSchema(f"checking it takes more than {DEADLINE_SECONDS} s, or too much memory") from None
    if isinstance(answer, str):
        raise BadSchema(answer)
    return [Mismatch(*fields) for fields in answer]


def _answer() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (DEADLINE_SECONDS, DEADLINE_SECONDS))  # even if the runner is killed
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    schema, value = json.load(sys.stdin)
    try:
        json.dump(_check(_validator(schema, linear=False), value), sys.stdout)
    except BadSchema as error:
        json.dump(str(error), sys.stdout)


def _no_remote(uri: str) -> NoReturn:
    raise ValueError("a schema cannot refer to anything outside itself")


@lru_cache(32)
def _kept_validator(schema_text: str) -> Any:
    """Only for a schema with no patterns, which can take megabytes."""
    return _validator(json.loads(schema_text), linear=True)


def _validator(schema: dict[str, Any], linear: bool) -> Any:
    import jsonschema_rs

    engine = jsonschema_rs.RegexOptions(size_limit=2**17) if linear else jsonschema_rs.FancyRegexOptions()
    try:
        return jsonschema_rs.Draft202012Validator(schema, pattern_options=engine, retriever=_no_remote)
    except ValueError as error:
        place = ".".join(map(str, getattr(error, "instance_path", ())))
        message = getattr(error, "message", str(error)).partition(" under any of")[0]
        raise BadSchema(f"not a valid JSON Schema{f' at {place}' if place else ''}: {message}") from None


def _check(validator: Any, value: Any) -> list[Mismatch]:
    try:
        return [_plain(error) for error in islice(validator.iter_errors(value), MAX_MISMATCHES)]
    except UnicodeEncodeError:
        return [Mismatch([], "text", {}, "holds text that is not valid Unicode")]


def _plain(error: Any) -> Mismatch:
    keyword, details = error.kind.name, error.kind.as_dict()
    if keyword in ("anyOf", "oneOf") and (branches := details.get("context")):
        inner = [_plain(mismatch) for branch in branches for mismatch in branch]
        same_type = [each for each in inner if each.keyword != "type" or each.path != error.instance_path]
        if len(same_type) == 1:
            return same_type[0]
        if not same_type:
            keyword, details = "type", {"types": [name for each in inner for name in each.details["types"]]}
    kept = {key: details[key] for key in ("types", "options", "property", "unexpected") if key in details}
    message = error.message if len(error.message) < 300 else f"{error.message[:100]} … {error.message[-150:]}"
    return Mismatch(list(error.instance_path), keyword, kept, message)
