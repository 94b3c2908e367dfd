"""Names and results within what agents take."""

import json

import pytest

from runner.base.result import Result
from runner.call.request import Caller
from runner.fronts.mcp import long_results
from runner.fronts.mcp.visitor import Visitor
from tests.support.tool_skills import NOTES

pytestmark = pytest.mark.anyio

AWKWARD = 'a "quoted" \\ line\t茶😀😀\x01\n' * 3000


async def seen(client, name, **arguments):
    """What a model gets, which is measured as JavaScript does."""
    result = await client.call_tool(name, arguments)
    parts = [part.text if part.type == "text" else part.model_dump_json(exclude_none=True) for part in result.content]
    assert len("\n".join(parts).encode("utf-16-le")) // 2 < 40_000
    return json.loads(parts[0])["data"], result


async def read_on(client, first, key="text", **arguments):
    pages = [first]
    while (offset := pages[-1]["next_offset"]) is not None:
        pages.append((await seen(client, "describe_skill", offset=offset, **arguments))[0])
    return "".join(page[key] for page in pages)


async def test_names_leave_room_for_a_prefix_and_the_long_ones_still_work(desk, one_client):
    stem = "quarterly-financial-report-generator-for-teams"
    desk.skill(NOTES, f"{stem}-a"), desk.skill(NOTES, f"{stem}-b"), desk.skill({}, stem), desk.skill({}, "x" * 40)
    desk.skill({"SKILL.md": "---\nname: manual\ndescription: d\ndisable-model-invocation: true\n---\n"}, "manual")
    assert f"{stem}-b__show" in [tool["name"] for tool in desk.runner.tools("anthropic")]
    async with one_client() as client:
        tools = {tool.title: tool.name for tool in (await client.list_tools()).tools}
        assert len(set(tools.values())) == 7 and tools["x" * 40] == "x" * 40
        assert max(len(f"mcp__{'s' * 17}__{name}") for name in tools.values()) == 64
        short = tools[f"{stem}-b: show"]
        assert "-show_" in short
        for name in (short, f"{stem}-b__show"):
            meta = (await client.call_tool(name, {})).structured_content["meta"]
            assert (meta["skill"], meta["action"]) == (f"{stem}-b", "show")
        assert (await seen(client, tools[stem]))[0]["name"] == stem
        assert "manual" not in [each.name for each in (await client.list_resources()).resources]


async def test_long_text_comes_in_pages_with_nothing_lost(desk, either_client):
    main = """
        def run():
            text = open(__file__.replace("main.py", "long.txt")).read()
            for number in range(100):
                open(f"{'n' * 60}{number}.txt", "w").close()
            return text
        """
    files = {"SKILL.md": f"---\ndescription: d\n---\n{AWKWARD}end".encode(), "long.txt": AWKWARD.encode()}
    desk.skill(files | {"main.py": main, "policy.yaml": "write: [.]"}, "long")
    async with either_client() as client:
        first, result = await seen(client, "describe_skill", skill="long")
        assert first == result.structured_content["data"] and list(first["actions"]) == ["run"]
        assert await read_on(client, first, "instructions", skill="long") == f"{AWKWARD}end"

        first, _ = await seen(client, "describe_skill", skill="long", file="long.txt")
        assert await read_on(client, first, skill="long", file="long.txt") == AWKWARD

        first, result = await seen(client, "long")
        assert result.structured_content["data"] == AWKWARD and len(result.content) == 101
        assert json.loads(await read_on(client, first, skill="long", file=first["file"])) == result.structured_content


def test_a_kept_result_is_its_callers_alone_and_gives_way_to_later_ones(desk, monkeypatch):
    monkeypatch.setattr(long_results, "MAX_KEPT_CHARACTERS", 100)
    kept, (ann, bob) = long_results.LongResults(), (Visitor(desk.runner, Caller(user)) for user in ("ann", "bob"))

    def keep(text):
        return kept.first_page(ann, Result("error", None, "It failed."), text, 1000)

    def read(first, visitor=ann, offset=58):
        data = kept.later_page("describe_skill", {"file": first.data["file"], "offset": offset}, visitor).data
        return data.get("code") or data["text"]

    first = keep("a" * 60)
    assert (first.status, read(first), read(first, bob)) == ("error", "aa", "not_found")
    assert {read(first, offset=wrong) for wrong in (-1, "x", 1.5, [1], 10**30)} == {"invalid_params"}
    second = keep("b" * 160)
    assert (read(first), read(second)) == ("not_found", "b" * 102)
