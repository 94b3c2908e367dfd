import asyncio
import json
import re

import pydantic
import pytest

from runner import Failure
from tests.support.lab import code, ok, write
from tests.support.tool_skills import ADD, GUIDE, NOTES


def names(desk, **options):
    return [tool["name"] for tool in desk.runner.tools("anthropic", **options)]


def call(desk, name, caller=None, **arguments):
    return desk.runner.dispatch({"name": name, "input": arguments}, caller=caller)


def test_each_format(desk):
    desk.skill(ADD, "add"), desk.skill({"SKILL.md": "no front matter"}, "broken")
    about = {"name": "add", "description": "Adds two numbers. describe_skill has the instructions of add."}
    schema = {
        "type": "object",
        "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}},
        "required": ["a", "b"],
    }
    expected = {
        "openai": {"type": "function", "function": about | {"parameters": schema}},
        "openai-responses": {"type": "function", **about, "parameters": schema, "strict": False},
        "anthropic": about | {"input_schema": schema},
    }
    for form, tool in expected.items():
        printed = desk.cli("tools", "--format", form)
        assert json.loads(printed.stdout) == desk.runner.tools(form)
        assert desk.runner.tools(form)[0] == tool and "broken" in printed.stderr
    prompt = desk.cli("tools", "--format", "prompt").stdout
    assert prompt == desk.runner.tools("prompt") + "\n"
    assert json.loads(prompt.splitlines()[-2]) == about | {"parameters": schema}
    with pytest.raises(Failure, match="no format 'gemini'"):
        desk.runner.tools("gemini")


def test_a_description_stays_on_its_line_and_within_the_limit(desk):
    desk.skill({"SKILL.md": f'---\nname: long\ndescription: "a\\n\\u2028\\x85b {"word " * 900}"\n---\n'}, "long")
    assert len(json.loads(desk.runner.tools("prompt").splitlines()[-2])["description"]) <= 1024


class Block(pydantic.BaseModel):
    """The providers' SDKs give such objects."""

    name: str
    input: dict


@pytest.mark.parametrize(
    "tool_call",
    [
        {"id": "1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1, "b": 2}'}},
        {"type": "function_call", "call_id": "1", "name": "add", "arguments": '{"a": 1, "b": 2}'},
        {"type": "tool_use", "id": "1", "name": "add", "input": {"a": 1, "b": 2}},
        Block(name="add", input={"a": 1, "b": 2}),
        '{"name": "add", "arguments": {"a": 1, "b": 2}}',
        {"name": "run_skill", "input": {"skill": "add", "action": "run", "params": '{"a": 1, "b": 2}'}},
    ],
)
def test_each_shape_of_call(desk, tool_call):
    desk.skill(ADD, "add")
    assert ok(desk.runner.dispatch(tool_call)) == ok(asyncio.run(desk.runner.adispatch(tool_call))) == {"sum": 3}


@pytest.mark.parametrize(
    ("tool_call", "expected", "words"),
    [
        (None, "invalid_params", "not a tool call"),
        ("Sure!", "invalid_params", "not a tool call"),
        ({"name": ["add"]}, "invalid_params", "not a tool call"),
        ({"name": "add", "arguments": '{"a": 1,'}, "invalid_params", "cannot be used"),
        ({"name": "add", "arguments": [1, 2]}, "invalid_params", "not an object"),
        ({"name": "ad"}, "unknown_skill", "Did you mean 'add'"),
        ({"name": "run_skill", "arguments": "{"}, "invalid_params", "cannot be used"),
        ({"name": "run_skill", "input": {"skill": "add", "action": "nope"}}, "invalid_params", "no action 'nope'"),
        (
            {"name": "run_skill", "input": {"skill": "add", "policy": "workspace"}},
            "invalid_params",
            "'policy' is not a known",
        ),
        ({"name": "describe_skill", "input": {"skill": "add", "file": "../add/main.py"}}, "not_found", "has no file"),
        ({"name": "search_skills", "input": {"query": "add", "limit": 0}}, "invalid_params", "'limit'"),
    ],
)
def test_a_bad_call_is_a_recorded_result(desk, tool_call, expected, words):
    desk.skill(ADD, "add")
    heard = []
    desk.runner.subscribe(heard.append)
    result = desk.runner.dispatch(tool_call)
    assert code(result) == expected and words in result.data["error"]
    assert [event["code"] for event in heard] == [expected]


def test_a_model_cannot_name_a_folder(desk, monkeypatch):
    desk.skill(ADD, "add")
    monkeypatch.chdir(desk.workspace)
    desk.write("stray/SKILL.md", "---\nname: stray\ndescription: Not on the path.\n---\n")
    desk.write("stray/main.py", "def run(): return 1")
    assert ok(desk.runner.run("stray")) == 1
    for name in ("stray", "./stray", str(desk.workspace / "stray"), "../work/stray", str(desk.skills / "add")):
        attempts = call(desk, name), call(desk, "run_skill", skill=name), call(desk, "describe_skill", skill=name)
        assert set(map(code, attempts)) == {"unknown_skill"}


def test_every_name_is_valid_and_leads_back_to_its_own_action(desk):
    long = "x" * 70
    skills = {
        "a": "notes",
        "b": "notes",
        "c": "notes__one",
        "d": "run_skill",
        "e": "天气",
        "f": "日历",
        "g": f"{long}1",
        "h": f"{long}2",
        "i": "my skill",
    }
    expected = []
    for folder, name in skills.items():
        actions = ["one", "t.wo", "t-wo"] if folder == "a" else ["one"]
        manifest = {action: {"description": "It.", "function": f"main:f{at}"} for at, action in enumerate(actions)}
        main = "\n".join(f"def f{at}(): return '{folder} {action}'" for at, action in enumerate(actions))
        expected += [f"{folder} {action}" for action in actions]
        heading = f"---\nname: {name}\ndescription: It.\n---\n"
        desk.skill({"SKILL.md": heading, "main.py": main, "skill.yaml": json.dumps({"actions": manifest})}, folder)
    *tools, _ = names(desk)
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in tools) and tools[0] == "notes__one"
    assert [ok(call(desk, name)) for name in tools] == expected
    desk.skill({}, "0-first")
    assert names(desk)[1:-1] == tools


def test_a_renamed_parameter_reaches_the_skill_under_its_own_name(desk):
    manifest = "actions: {run: {description: It., function: 'main:run', params: {type: object, properties: {'filter[id]': {type: integer}}}}}"
    name = desk.function("return params", files={"skill.yaml": manifest})
    (alias,) = desk.runner.tools("anthropic")[0]["input_schema"]["properties"]
    assert (
        ok(call(desk, name, **{alias: 1}))
        == ok(call(desk, "run_skill", skill=name, params={alias: 1}))
        == {"filter[id]": 1}
    )


def test_instructions_and_files_on_demand(desk):
    desk.skill(GUIDE | {"long.txt": "茶" * 60_000}, "guide")
    guide = ok(call(desk, "guide"))
    assert (guide["instructions"], guide["files"]) == (
        "Boil water. See notes/more.md.",
        ["cup.png", "long.txt", "notes/more.md"],
    )
    assert ok(call(desk, "describe_skill", skill="guide")) == ok(call(desk, "run_skill", skill="guide")) == guide
    first = ok(call(desk, "describe_skill", skill="guide", file="long.txt"))
    rest = ok(call(desk, "describe_skill", skill="guide", file="long.txt", offset=first["next_offset"]))
    assert (first["text"] + rest["text"], rest["next_offset"]) == ("茶" * 60_000, None)
    assert "not text" in call(desk, "describe_skill", skill="guide", file="cup.png").summary
    write(desk.skills / "guide/SKILL.md", "---\nname: guide\ndescription: New.\n---\nUse a kettle.")
    assert {"description": "New.", "instructions": "Use a kettle."}.items() <= ok(call(desk, "guide")).items()


def test_a_caller_sees_only_what_it_may_call(desk):
    desk.skill(NOTES, "notes"), desk.skill(GUIDE, "guide")
    desk.configure("access: [{skill: notes, action: erase, roles: [admin]}, {skill: guide, roles: [admin]}]")
    admin = {"roles": ["admin"]}
    assert names(desk) == ["notes__show", "describe_skill"]
    assert names(desk, caller=admin) == ["guide", "notes__show", "notes__erase", "describe_skill"]
    assert list(ok(call(desk, "describe_skill", skill="notes"))["actions"]) == ["show"]
    assert (
        code(call(desk, "guide"))
        == code(call(desk, "describe_skill", skill="guide", file="notes/more.md"))
        == "unknown_skill"
    )
    assert code(call(desk, "run_skill", skill="notes", action="erase", params={"file": "a"})) == "not_permitted"
    for caller, found in [(None, []), (admin, ["guide"])]:
        assert [each["name"] for each in ok(call(desk, "search_skills", caller, query="brew tea"))["skills"]] == found


def test_many_tools_give_way_to_search(desk):
    three = ["search_skills", "describe_skill", "run_skill"]
    for number in range(30):
        desk.skill({}, f"s{number}")
    assert len(names(desk)) == 31 and names(desk, max_tools=29) == three
    for number in range(30, 128):
        desk.skill({}, f"s{number}")
    assert names(desk) == three and len(names(desk, max_tools=500)) == 129
    assert len(desk.runner.tools("openai", max_tools=500)) == 3


def test_a_call_does_not_list_the_catalog(desk):
    desk.skill(ADD, "add")
    names(desk)
    desk.skill(GUIDE, "guide")
    ok(call(desk, "add", a=1, b=1)), ok(call(desk, "run_skill", skill="add", params={"a": 1, "b": 1}))
    assert list(desk.runner._toolbox.latest.offers) == ["add"]
    assert ok(call(desk, "guide"))["name"] == "guide"


def test_a_released_skill_is_described_as_it_runs(desk):
    desk.skill(ADD | {"skill.yaml": ADD["skill.yaml"] + "version: 1.0.0"}, "add")
    assert desk.cli("release", "add").returncode == 0
    write(desk.skills / "add/SKILL.md", "---\nname: add\ndescription: A draft.\n---\nNot ready.")
    assert ok(call(desk, "describe_skill", skill="add"))["instructions"] == "Give a and b."
