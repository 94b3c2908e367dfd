"""The schema of an action's parameters, and checking them against it."""

import pytest

from tests.support.lab import code, ok, write

SIGNATURE = '''
from typing import Literal

def run(file: str, ctx, limit: int = 10, ratio: float | None = None, kind: Literal["bar", "line"] = "bar",
        tags: list[str] = [], loud: bool = False):
    """Count things.

    Args:
        file: The file to read.
    """
    return dict(file=file, limit=limit, ratio=ratio, kind=kind, tags=tags, loud=loud)
'''


def test_a_schema_is_read_from_the_signature_without_importing(desk):
    name = desk.skill({"main.py": f"open({str(desk.folder / 'imported')!r}, 'w')\n{SIGNATURE}"})
    action = desk.runner.describe(name)["actions"]["run"]
    assert (action["description"], action["effect"], action["params"]["required"]) == (
        "Count things.",
        "read",
        ["file"],
    )
    assert action["params"]["properties"] == {
        "file": {"type": "string", "description": "The file to read."},
        "limit": {"type": "integer", "default": 10},
        "ratio": {"type": ["number", "null"], "default": None},
        "kind": {"type": "string", "enum": ["bar", "line"], "default": "bar"},
        "tags": {"type": "array", "items": {"type": "string"}, "default": []},
        "loud": {"type": "boolean", "default": False},
    }
    assert not (desk.folder / "imported").exists()


@pytest.fixture
def typed(desk):
    name = desk.skill({"main.py": SIGNATURE})
    return lambda params: desk.runner.run(name, params)


def test_defaults_and_slips(typed):
    data = ok(typed({"file": "5", "limit": "5", "ratio": "0.5", "loud": "true"}))
    assert data == {"file": "5", "limit": 5, "ratio": 0.5, "kind": "bar", "tags": [], "loud": True}


@pytest.mark.parametrize(
    "wrong",
    [{"limit": "5.5"}, {"limit": "five"}, {"limit": True}, {"loud": "yes"}, {"loud": 1}, {"tags": "a"}, {"file": 5}],
)
def test_nothing_else_is_guessed(typed, wrong):
    assert code(typed({"file": "a"} | wrong)) == "invalid_params"


def test_every_problem_is_listed_before_anything_starts(typed):
    result = typed({"fiel": "a", "limit": "many", "kind": "lien"})
    assert result.meta["engine"] is None and sorted(result.data["problems"]) == [
        "'fiel' is not a known name. Did you mean 'file'?",
        "'file' is missing.",
        """'kind' should be one of "bar", "line", not the text "lien". Did you mean 'line'?""",
        """'limit' should be an integer, not the text "many".""",
    ]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    "params", [[1], {"a": {1}}, {"a": float("inf")}, {"a": "\ud800"}, nested(200), {"a": "x" * 5 * 2**20}], ids=range(6)
)
def test_parameters_are_json_within_limits(desk, params):
    assert code(desk.run("pass", params=params)) == "invalid_params"


def with_schema(desk, schema):
    manifest = f"actions: {{run: {{function: 'main:run', params: {{properties: {{a: {schema}}}}}}}}}"
    return desk.function("pass", files={"skill.yaml": manifest})


@pytest.mark.parametrize("pattern", ["^(a+)+$", "^(?=a)(a|a)+$"])
def test_a_pattern_cannot_stall_the_host(desk, pattern):
    name = with_schema(desk, f"{{type: string, pattern: '{pattern}'}}")
    assert code(desk.runner.run(name, {"a": "a" * 60 + "!"})) in ("invalid_params", "invalid_skill")
    assert desk.runner.run(name, {"a": "aaa"}).status == "success"


def test_a_schema_cannot_refer_outside_itself(desk):
    schema = write(desk.folder / "schema.json", "{}")
    assert code(desk.runner.run(with_schema(desk, f"{{$ref: '{schema.as_uri()}'}}"))) == "invalid_skill"


def test_a_repeated_parameter_is_refused(desk):
    name = desk.skill({"main.py": SIGNATURE})
    assert "the key 'file' is repeated" in desk.cli("exec", name, "--params", '{"file": "a", "file": "b"}').stdout
