"""Finding and reading skills, and checking parameters."""

import pytest

from runner import Runner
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


@pytest.fixture
def typed(desk):
    name = desk.skill({"main.py": SIGNATURE})
    return lambda params: desk.runner.run(name, params)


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


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"SKILL.md": "no front matter"}, "should start with"),
        ({"SKILL.md": "---\nname: a\n---"}, "no description"),
        ({"main.py": "def run(:"}, "main.py, line 1"),
        ({"skill.yaml": "actions: {a: {function: 'main:rn'}}", "main.py": "def run(): pass"}, "Did you mean 'run'?"),
        ({"skill.yaml": "actions: {a: {script: ../x.sh}}"}, "no file ../x.sh"),
        ({"policy.yml": "read: [a]"}, "Rename policy.yml"),
        ({"requirements.txt": "-r a.txt\n" + "#" * 2**23, "a.txt": "#" * 2**23}, "limit of 16 MB"),
    ],
)
def test_a_broken_skill_says_why_and_hides_no_other(desk, files, words):
    broken, fine = desk.skill(files), desk.function("pass")
    errors = {skill["name"]: skill["error"] for skill in desk.runner.list()}
    assert errors[fine] is None and words in errors[broken]
    assert code(desk.runner.run(broken)) == "invalid_skill"


def test_the_search_path_and_a_name_clash(desk, monkeypatch):
    places = [desk.skills, desk.folder / "from-env", desk.folder / "from-config", desk.workspace / ".claude/skills"]
    for number, place in enumerate(places):
        write(place / "twin/SKILL.md", "---\nname: twin\ndescription: d\n---")
        write(place / "twin/main.py", f"def run(): return {number}")
    monkeypatch.setenv("SKILL_PATH", str(places[1]))
    desk.configure("skill_paths: [from-config]")
    listing = desk.runner.list()
    assert ok(desk.runner.run("twin")) == 0 and [bool(skill["shadowed_by"]) for skill in listing] == [
        False,
        True,
        True,
        True,
    ]
    assert [ok(desk.runner.run(skill["full_name"])) for skill in listing] == [0, 1, 2, 3]
    assert "name clash" in desk.cli("list").stderr


def test_unknown_skills_versions_and_instructions(desk):
    desk.skill({"main.py": "def run(): pass", "skill.yaml": "version: 1.10"}, "report")
    assert "Did you mean 'report'?" in desk.runner.run("reprot").data["error"]
    assert desk.runner.run("report@1.10").status == "success" and code(desk.runner.run("report@1.1")) == "unknown_skill"
    assert "instructions only" in desk.runner.run(desk.skill({})).data["error"]


def test_a_long_requirements_file_is_read_to_its_end(desk):
    name = desk.function("pass", files={"requirements.txt": "# padding\n" * 120_000 + "--no-index\n"})
    result = desk.runner.run(name)
    assert code(result) == "build_failed" and "120001" in result.data["error"]


def test_a_repeated_parameter_is_refused(desk):
    name = desk.skill({"main.py": SIGNATURE})
    assert "the key 'file' is repeated" in desk.cli("exec", name, "--params", '{"file": "a", "file": "b"}').stdout


def test_first_mistakes_are_named(desk):
    write(desk.skills / "unmarked/main.py", "def run(): pass")
    assert "unmarked has no SKILL.md" in desk.runner.run("unmarked").data["error"]
    assert "`run` in main.py" in desk.runner.run(desk.skill({"main.py": "def main(): pass"})).data["suggestion"]
    assert "--params" in desk.runner.run(desk.function("pass"), action="file=a").data["suggestion"]


def test_a_link_in_a_skill_does_not_bring_a_host_file(desk):
    name = desk.function("return [Path(__file__).with_name(n).exists() for n in ('out', 'in')]")
    (desk.skills / name / "out").symlink_to(desk.config), (desk.skills / name / "in").symlink_to("main.py")
    assert ok(desk.runner.run(name)) == [False, True]


def test_a_wrong_workspace_or_engine_is_a_result(desk):
    name = desk.function("pass")
    with Runner([desk.skills], desk.folder / "absent") as lost, Runner([desk.skills], engine="natve") as misspelt:
        assert (code(lost.run(name)), code(misspelt.run(name))) == ("not_found", "engine_unavailable")
