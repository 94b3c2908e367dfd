"""A host that has nothing but MCP."""

import base64

import pytest
from mcp import Client

from runner import Caller
from runner.fronts.mcp import calls
from runner.fronts.mcp.server import SkillServer
from runner.fronts.mcp.visitor import Visitor
from tests.support.index import wheel

pytestmark = pytest.mark.anyio
KIT = {"policy.yaml": "extends: workspace\nshell: true"}
GIF = b"GIF89a\x01\x00\x01\x00\x00\x00\x00;"


async def use(client, tool, **arguments):
    return (await client.call_tool(tool, {"skill": "kit", **arguments})).structured_content["data"]


async def test_a_task_is_finished_with_mcp_alone(desk, either_client):
    desk.skill(KIT | {"shapes.py": f"DOT = {GIF}"}, "kit")
    script = "import os, sys; sys.path.insert(0, os.environ['SKILL_DIR']); import shapes\nopen('dot.gif', 'wb').write(shapes.DOT)"
    async with either_client() as client:
        assert {"run_shell", "read_file", "write_file"} < {tool.name for tool in (await client.list_tools()).tools}
        await use(client, "write_file", path="draw.py", content=script)
        drawn = await client.call_tool("run_shell", {"skill": "kit", "command": "python3 draw.py; echo done; exit 3"})
        assert not drawn.is_error and drawn.content[1].name == "dot.gif"
        assert drawn.structured_content["data"] == {
            "exit_code": 3,
            "stdout": "done\n",
            "stderr": "",
            "truncated": False,
        }
        assert (await use(client, "read_file", path="draw.py"))["text"] == script
        text, image = (await client.call_tool("read_file", {"skill": "kit", "path": "dot.gif"})).content
        assert (image.type, image.mime_type, base64.b64decode(image.data)) == ("image", "image/gif", GIF)
        assert image.data not in text.text


@pytest.mark.parametrize(("mode", "words"), [("legacy", []), ("auto", []), ("legacy", ["--conversation", "one"])])
async def test_two_clients_never_share_a_session(desk, serve, mode, words):
    async def session_of(client):
        answer = await use(client, "run_shell", command="true", session="mine")
        assert ("session" in answer) == (mode == "auto" or bool(words))  # where the server names them
        return answer.get("session", "mine")

    desk.skill(KIT, "kit")
    url = serve(*words)
    async with Client(url, mode=mode) as ann, Client(url, mode=mode) as bob:
        hers, his = await session_of(ann), await session_of(bob)
        await use(ann, "run_shell", command="echo hers > /tmp/note", session=hers)
        await use(ann, "run_shell", command="echo hers > /tmp/note")
        assert (await use(ann, "read_file", path="/tmp/note", session=hers))["text"] == "hers\n"
        assert (await use(bob, "read_file", path="/tmp/note", session=his))["code"] == "not_found"
        assert (await use(bob, "read_file", path="/tmp/note"))["code"] == "not_found"


async def test_a_first_call_tells_of_its_installs(desk, index, one_client):
    async def hear(progress, total, message):
        lines.append(message)

    index.add(wheel("firstcall", "1.0"))
    desk.skill(KIT | {"requirements.txt": "firstcall"}, "kit")
    lines = []
    async with one_client() as client:
        asked = {"skill": "kit", "command": "python3 -c 'import firstcall'"}
        result = await client.call_tool("run_shell", asked, progress_callback=hear)
    assert result.structured_content["data"]["exit_code"] == 0
    assert any(line.startswith("Installing firstcall") for line in lines), lines


async def test_a_silent_call_still_sends_progress(desk, monkeypatch):
    async def hear(progress, total, message):
        lines.append(message)

    monkeypatch.setattr(calls, "QUIET_SECONDS", 0.001)
    name, lines = desk.function("pass"), []
    async with Client(SkillServer(lambda _: Visitor(desk.runner, Caller()))) as client:
        assert not (await client.call_tool(name, {}, progress_callback=hear)).is_error
    assert "Still working" in lines
