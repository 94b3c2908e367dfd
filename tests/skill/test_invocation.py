import pytest

from runner.skill.frontmatter import parse_skill_md
from runner.skill.invocation import codex_offers
from tests.support.lab import code, ok, write
from tests.support.serving import in_process
from tests.support.tool_skills import ADD


@pytest.mark.parametrize(
    ("front", "is_for_models"),
    [
        *((f"disable-model-invocation: {value}", False) for value in ("true", "True", '"true"', "yes", "on", "1")),
        ("disable-model-invocation: ture  # it deploys", False),
        ("disable-model-invocation:true", False),
        ("disable_model_invocation: true", False),
        ("disableModelInvocation: true", False),
        ("metadata:\n  disable-model-invocation: 'true'", False),
        ("argument-hint: [a] [b]\ndisable-model-invocation: true", False),
        *((f"disable-model-invocation: {value}", True) for value in ("false", "FALSE", "'false'", "no", "0", "")),
        ("argument-hint: [a] [b]\ndisable-model-invocation: false  # for now", True),
        ("# disable-model-invocation: true", True),
        ("user-invocable: false", True),
    ],
)
def test_the_switch_as_people_type_it(front, is_for_models):
    text = f"---\nname: a\ndescription: d\n{front}\n---\ndisable-model-invocation: true"
    for content in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig")):
        assert parse_skill_md(content, "a").is_for_models == is_for_models


@pytest.mark.parametrize(
    ("text", "offers"),
    [
        ("policy:\n  allow_implicit_invocation: false", False),
        ("policy: {allow_implicit_invocation: 'no'}", False),
        ("interface:\n  short: Use: this\npolicy:\n  allow_implicit_invocation: false", False),
        ("interface:\n  short: Use: this\npolicy:\n  allow_implicit_invocation: true", True),
        ("interface:\n  short: Use: implicit casts", True),
        ("policy:\n  allow_implicit_invocation: true", True),
        ("policy:\n  # allow_implicit_invocation: false", True),
    ],
)
def test_codexs_switch(text, offers):
    assert codex_offers(text.encode()) == codex_offers(text.replace("\n", "\r\n").encode("utf-16")) == offers


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("SKILL.md", "---\nname: add\ndescription: Adds numbers.\ndisable-model-invocation: true\n---\n"),
        ("agents/openai.yaml", "policy: {allow_implicit_invocation: false}"),
    ],
    ids=["claude", "codex"],
)
def test_a_skill_that_is_not_for_models_is_neither_listed_nor_reached(desk, file, content):
    desk.skill(ADD | {"policy.yaml": "shell: true", "agents/openai.yaml": ""}, "add"), desk.skill({}, "other")
    runner, params = desk.runner, {"a": 1, "b": 2}

    def offered():
        found = runner.dispatch({"name": "search_skills", "arguments": {"query": "add"}}).data
        ways = (runner.tools("anthropic"), runner.tools("anthropic", max_tools=0), runner.search("add"), found)
        return ["'add'" in str(each) or "add, " in str(each) for each in ways]

    assert offered() == [True] * 4
    write(desk.skills / "add" / file, content)
    assert offered() == [False] * 4
    for name, arguments in {
        "add": params,
        "run_skill": {"skill": "add", "params": params},
        "describe_skill": {"skill": "add"},
        "run_shell": {"skill": "add", "command": "true"},
    }.items():
        assert code(runner.dispatch({"name": name, "arguments": arguments})) == "unknown_skill"
    assert ok(runner.run("add", params)) == {"sum": 3}
    assert runner.describe("add")["disable_model_invocation"] is True
    assert "Not offered to models: add." in desk.cli("list").stdout


def test_over_http_it_is_not_listed_and_a_program_can_still_name_it(desk):
    page = "---\nname: manual\ndescription: Adds numbers.\ndisable-model-invocation: true\n---\n"
    desk.skill(ADD, "add"), desk.skill(ADD | {"SKILL.md": page}, "manual")
    with in_process(desk) as server:
        for user in ("ann", "root"):
            for path in ("/v1/skills", "/v1/search?q=add"):
                assert [each["name"] for each in server.get(path, user).json()["skills"]] == ["add"]
        assert server.get("/v1/skills/manual").json()["disable_model_invocation"] is True
        assert server.call("manual", params={"a": 1, "b": 2}).json()["data"] == {"sum": 3}
