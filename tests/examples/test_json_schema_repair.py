"""json-schema-repair, run in real sandboxes."""

from pathlib import Path

import pytest

from tests.support.command import RUNNER, run_command
from tests.support.lab import code, ok

SKILL = Path(__file__).parents[2] / "skills" / "json-schema-repair"
PETS = {
    "oneOf": [
        {"properties": {"kind": {"const": "cat"}, "lives": {"type": "integer"}}},
        {"properties": {"kind": {"const": "dog"}, "name": {"type": "string"}}, "required": ["name", "owner"]},
    ]
}
NULLABLE = {"anyOf": [{"type": "null"}, {"type": "integer", "minimum": 1}]}


@pytest.fixture
def validate(reusing):
    return lambda **params: reusing.runner.run(str(SKILL), params)


def test_its_own_examples_pass(tmp_path, engine):
    command = [*RUNNER, "test", SKILL, "--engine", engine]
    done = run_command(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("passed")) == (0, 3), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("schema", "value", "pointer", "words"),
    [
        ({"type": "object"}, None, "", "should be an object, but is null"),
        ({"additionalProperties": {"maximum": 1}}, {"a/b~": 2}, "/a~1b~0", "at most 1, but is 2"),
        (
            {"additionalProperties": {"maxLength": 1}},
            {"7": "a", "007": "ab"},
            "/007",
            "characters should be at most 1, but is 2",
        ),
        ({"additionalProperties": {"minItems": 1}}, {"7": []}, "/7", "items should be at least 1, but is 0"),
        ({"additionalProperties": {"minItems": 1}}, {"": []}, "/", "items should be at least 1, but is 0"),
        ({"additionalProperties": False}, {"a": 1}, "/a", '"a" is not allowed'),
        ({"properties": {"a": False}}, {"a": 1}, "/a", "No value is allowed"),
        ({"propertyNames": {"pattern": "^[a-z]+$"}}, {"A": 1}, "/A", "name is not allowed"),
        (
            {"required": ["a"], "properties": {"a": {"enum": [1, 2], "default": 2}}},
            {},
            "/a",
            "1, 2. The schema's default",
        ),
        ({"dependentRequired": {"a": ["b"]}}, {"a": 1}, "/b", "is missing"),
        ({"uniqueItems": True}, [1, 2, 1], "", "item 2 repeats item 0"),
        ({"format": "date"}, "2025-02-30", "", "as in 2025-12-31"),
        ({"multipleOf": 0.01}, 0.015, "", "a multiple of 0.01"),
        (
            {"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 1, "exclusiveMinimum": True},
            1,
            "",
            "more than 1",
        ),
        (NULLABLE, "x", "", "should be null or an integer"),
        (NULLABLE, 0, "", "at least 1, but is 0."),
        (PETS, {"kind": "dog", "name": 1.5, "owner": ""}, "/name", "should be a string"),
        (PETS, {"kind": "cow"}, "/kind", 'one of "cat", "dog"'),
        (
            {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            {},
            "/a",
            "another alternative of anyOf, starting at /b",
        ),
        ({"oneOf": [{"minimum": 1}, {"minimum": 2}]}, 3, "", "exactly one alternative"),
    ],
)
def test_a_difference_is_located_and_put_in_words(validate, schema, value, pointer, words):
    [problem] = ok(validate(schema=schema, value=value))["problems"]
    assert problem["pointer"] == pointer
    assert words in problem["message"]


def test_the_alternative_that_is_named_wins_over_one_with_fewer_problems(validate):
    assert [each["pointer"] for each in ok(validate(schema=PETS, value={"kind": "dog"}))["problems"]] == [
        "/name",
        "/owner",
    ]


def test_a_replacement_is_offered_only_where_the_meaning_stays(validate):
    cases = [
        ({"type": "integer"}, "12", 12),
        ({"type": "integer"}, "012", None),
        ({"type": "integer"}, "1.5", None),
        ({"type": "string"}, 12, "12"),
        ({"enum": ["in_progress"]}, "In Progress", "in_progress"),
        ({"enum": ["active"]}, "inactive", None),
        ({"enum": [1]}, -1, None),
    ]
    schemas, values, expected = map(list, zip(*cases, strict=True))
    problems = ok(validate(schema={"prefixItems": schemas}, value=values))["problems"]
    assert [each.get("replacement") for each in problems] == expected


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ('{"a": 1,\n}', 1, 8, "Remove the comma"),
        ("```json\n{}\n```", 1, 1, "Markdown fence"),
        ("{'a': 1}", 1, 2, "double quotes"),
        ('{"a":\n None}', 2, 2, "bare words"),
        ('{"a": [1', 1, 9, "ends too early"),
        ('{"": 1,\n "": 2}', 2, 2, "is repeated"),
        ("[1, NaN]", 1, 5, "not a number"),
        ('["\\ud800"]', 1, 2, "surrogate"),
        pytest.param("9" * 5000, 1, 1, "not a number", id="huge"),
        pytest.param("[" * 100_000, 1, 1, "nested", id="deep"),
    ],
)
def test_broken_json_is_a_problem_with_a_place(validate, text, line, column, words):
    [problem] = ok(validate(text=text, schema=True))["problems"]
    assert (problem["rule"], problem["line"], problem["column"]) == ("syntax", line, column)
    assert words in problem["message"]


def test_problems_in_a_file_come_in_its_order_up_to_the_limit(validate, reusing):
    (reusing.workspace / "a.json").write_text('{"z": ["}\\"", {}],\r\n "a": [0, 0]}', encoding="utf-16")
    data = ok(validate(file="a.json", schema={"additionalProperties": {"items": {"type": "string"}}}, limit=2))
    assert [(each["pointer"], each["line"], each["column"]) for each in data["problems"]] == [
        ("/z/1", 1, 15),
        ("/a/0", 2, 8),
    ]
    assert (data["valid"], data["count"]) == (False, 3)


def test_formats_can_be_left_unchecked(validate):
    assert ok(validate(value="x", schema={"format": "email"}, check_formats=False))["valid"]


@pytest.mark.parametrize(
    ("params", "expected", "words"),
    [
        ({"schema": True}, "invalid_params", "one JSON document"),
        ({"value": 1}, "invalid_params", "one schema"),
        ({"value": 1, "schema": {"properties": {"a": {"type": "text"}}}}, "invalid_params", "at /properties/a/type"),
        ({"value": 1, "schema": {"$ref": "other.json"}}, "invalid_params", "other.json"),
        ({"file": "gone.json", "schema": True}, "not_found", "gone.json"),
    ],
)
def test_a_wrong_call_names_its_cause(validate, params, expected, words):
    result = validate(**params)
    assert (code(result), words in result.data["error"]) == (expected, True), result.data
