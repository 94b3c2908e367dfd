import json
import re

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.tools.schemas import MAX_CHARACTERS, portable, portable_params

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
TAKEN_EVERYWHERE = {
    *("type", "enum", "default", "description", "anyOf", "properties", "required", "additionalProperties", "items"),
    *(
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "uniqueItems",
    ),
}


def assert_plain(schema):
    assert schema.keys() <= TAKEN_EVERYWHERE
    assert "items" in schema or "array" not in schema.get("type", ())
    assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in schema.get("properties", ()))
    others = [each for key in ("items", "additionalProperties") if isinstance(each := schema.get(key), dict)]
    for inner in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *others):
        assert_plain(inner)


@pytest.mark.parametrize(
    ("schema", "rewritten"),
    [
        ({"type": "array"}, {"type": "array", "items": {}}),
        (
            {"type": "array", "prefixItems": [TEXT, NUMBER], "items": False},
            {"type": "array", "items": {"anyOf": [TEXT, NUMBER]}},
        ),
        ({"oneOf": [TEXT, NUMBER]}, {"anyOf": [TEXT, NUMBER]}),
        ({"allOf": [NUMBER, {"minimum": 1}]}, NUMBER | {"minimum": 1}),
        ({"const": 1, "x-mcp-header": "A", "$schema": "https://json-schema.org/draft/2020-12/schema"}, {"enum": [1]}),
        ({"pattern": "(a+)+$", "title": "Id."}, {"description": "Id. Pattern: (a+)+$"}),
        ({"$ref": "#/$defs/a~1b", "$defs": {"a/b": TEXT}}, TEXT),
        (
            {"items": {"$id": "urn:x", "$ref": "#/$defs/a", "$defs": {"a": NUMBER}}, "$defs": {"a": TEXT}},
            {"items": NUMBER},
        ),
        ({"properties": {"next": {"$ref": "#"}}}, {"properties": {"next": {"properties": {"next": {}}}}}),
        (
            {"properties": {"a b": TEXT}, "additionalProperties": False},
            {"properties": {}, "description": 'It also takes "a b"'},
        ),
        ({"description": "\x1b[2J", "default": "\ud800"}, {"description": "\\x1b[2J", "default": "?"}),
    ],
)
def test_what_a_provider_refuses_is_rewritten(schema, rewritten):
    assert portable(schema) == rewritten


def test_a_choice_at_the_top_becomes_one_object():
    branches = [
        {"properties": {name: TEXT, "id": kind}, "required": ["id", name]}
        for name, kind in (("file", TEXT), ("url", NUMBER))
    ]
    assert portable_params({"oneOf": branches})[0] == {
        "type": "object",
        "properties": {"file": TEXT, "id": {"anyOf": [TEXT, NUMBER]}, "url": TEXT},
        "required": ["id"],
        "description": 'Give "id" and "file", or "id" and "url".',
    }
    conditional = {"if": {"required": ["a"]}, "then": {"properties": {"b": TEXT}}}
    assert list(portable_params(conditional)[0]["properties"]) == ["b"]


def test_odd_parameters_get_names_that_map_back():
    odd = ["filter[id]", "filter(id)", "城市", "国家", "x" * 65, ""]
    schema, renamed = portable_params({"properties": dict.fromkeys([*odd, "fine"], TEXT), "required": odd})
    assert_plain(schema)
    assert [renamed[alias] for alias in schema["required"]] == odd
    alias = schema["required"][0]
    assert alias not in portable_params({"properties": {odd[0]: TEXT, alias: TEXT}})[1]


@pytest.mark.parametrize("keyword", ["properties", "anyOf", "allOf"])
def test_references_cannot_blow_a_schema_up(keyword):
    def level(number):
        below = [{"$ref": f"#/$defs/{number + 1}", "minimum": each} for each in range(40)]
        return {
            "description": "x" * 900,
            keyword: {f"p{at}": each for at, each in enumerate(below)} if keyword == "properties" else below,
        }

    bomb = {"$ref": "#/$defs/0", "$defs": {str(number): level(number) for number in range(30)}}
    assert len(json.dumps(portable(bomb))) < 2 * MAX_CHARACTERS


NAMES = st.sampled_from(["a", "b", "c d"])
VALUES = st.recursive(
    st.sampled_from([None, 0, 5, "a", "bb"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner),
    max_leaves=4,
)


def schemas(inner):
    several = st.lists(inner, min_size=1, max_size=2)
    keywords = {
        "type": st.sampled_from(["object", "array", ["array", "object", "string"]]),
        "properties": st.dictionaries(NAMES, inner),
        "patternProperties": st.dictionaries(st.just("^b"), inner),
        "required": st.lists(NAMES, unique=True, max_size=1),
        "$ref": st.just("#/$defs/shared"),
        **dict.fromkeys(["additionalProperties", "items", "not", "if", "then"], inner),
        **dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], several),
    }
    pairs = st.one_of([st.tuples(st.just(key), value) for key, value in keywords.items()])
    return st.lists(pairs, max_size=4).map(dict)


LEAVES = st.sampled_from([True, False, {}, TEXT, NUMBER, {"const": 5}, {"pattern": "^a"}, {"maxItems": 1}])


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(schemas(st.recursive(LEAVES, schemas, max_leaves=6)), st.lists(VALUES, min_size=8, max_size=8))
def test_a_rewritten_schema_allows_all_that_the_original_does(schema, values):
    schema |= {"$defs": {"shared": {"properties": {"a": TEXT}, "additionalProperties": False}}}
    rewritten, (params, _) = portable(schema), portable_params(schema)
    assert_plain(rewritten), assert_plain(params)
    assert params["type"] == "object" and not params.keys() & {"anyOf", "enum"} and jsonschema_rs.meta.is_valid(params)
    for value in values:
        assert jsonschema_rs.is_valid(rewritten, value) or not jsonschema_rs.is_valid(schema, value)
