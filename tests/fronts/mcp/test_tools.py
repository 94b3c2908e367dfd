import json
import shutil
import subprocess

import anyio
import psutil
import pytest
from mcp import MCPError, types

from tests.support.lab import eventually, write
from tests.support.tool_skills import ADD, GUIDE, NOTES

pytestmark = pytest.mark.anyio


async def names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


async def data(client, name, arguments=None, **options):
    return (await client.call_tool(name, arguments, **options)).structured_content["data"]


async def test_skills_are_tools(desk, either_client):
    desk.skill(ADD, "add"), desk.skill(GUIDE, "guide"), desk.skill(NOTES, "notes")
    desk.skill({"SKILL.md": "no front matter"}, "broken")
    desk.skill({"main.py": "def run(): pass", "policy.yaml": "domains: [www.example.test]"}, "web")
    async with either_client() as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        hints = {
            name: (tool.annotations.read_only_hint, tool.annotations.destructive_hint, tool.annotations.open_world_hint)
            for name, tool in tools.items()
        }
        assert hints == {
            "add": (True, False, False),
            "guide": (True, False, False),
            "notes__show": (False, False, False),  # it says `read`, but its policy lets it write
            "notes__erase": (False, True, False),
            "web": (False, False, True),
            "describe_skill": (True, False, False),
        }
        assert tools["add"].input_schema["required"] == ["a", "b"]
        assert tools["add"].output_schema["properties"]["data"]["anyOf"][0]["properties"] == {
            "sum": {"type": "integer"}
        }

        added = await client.call_tool("add", {"a": 1, "b": 2})
        assert (added.is_error, added.structured_content["data"]) == (False, {"sum": 3})
        assert json.loads(added.content[0].text) == added.structured_content

        refused = await client.call_tool("add", {"a": 1})
        assert (refused.is_error, refused.structured_content["data"]["code"]) == (True, "invalid_params")
        await client.session.validate_tool_result("add", refused)

        assert (await data(client, "guide"))["instructions"].startswith("Boil water.")
        with pytest.raises(MCPError, match="Did you mean 'add'") as unknown:
            await client.call_tool("addd", {})
        assert unknown.value.code == types.INVALID_PARAMS


async def test_progress_arrives_and_cancelling_kills_the_sandbox(desk, any_client):
    name = desk.function(
        "Path('out.txt').write_text('x'); ctx.progress('one'); ctx.progress('two'); time.sleep(25)", "write: [out.txt]"
    )
    lines = []
    async with any_client() as client:
        with anyio.CancelScope() as scope:

            async def hear(progress, total, message):
                lines.append((progress, message))
                if message == "two":
                    scope.cancel()

            await client.call_tool(name, {}, progress_callback=hear)

        def code():
            records = json.loads(desk.cli("log", "--json", "--skill", name).stdout)
            return [each["code"] for each in records if str(desk.skills) in str(each["source"])]

        assert await anyio.to_thread.run_sync(eventually, code) == ["cancelled"]
    assert [message for _, message in lines][-2:] == ["one", "two"]
    assert [step for step, _ in lines] == list(range(1, len(lines) + 1))
    assert not (desk.workspace / "out.txt").exists()


async def test_edits_on_disk_are_announced_and_served(desk, any_client):
    desk.skill(ADD, "add"), desk.skill(GUIDE, "guide")
    changed = anyio.Event()

    async def hear(message):
        if isinstance(message, types.ToolListChangedNotification):
            changed.set()

    async with any_client(message_handler=hear) as client:
        assert client.server_capabilities.tools.list_changed
        assert await names(client) == ["add", "guide", "describe_skill"]
        write(desk.skills / "add/main.py", "def run(a, b):\n    return {'sum': 100 + a + b}")
        assert await data(client, "add", {"a": 1, "b": 2}) == {"sum": 103}

        def edit():
            shutil.rmtree(desk.skills / "guide")
            desk.skill({"main.py": "def run(): return 7"}, "seven")

        with anyio.fail_after(60):
            if client.protocol_version == "2025-11-25":
                edit()
                await changed.wait()
            else:
                async with client.listen(tools_list_changed=True) as changes:
                    edit()
                    await anext(changes)
        assert await names(client) == ["add", "seven", "describe_skill"]
        assert await data(client, "seven") == 7


async def test_the_host_names_the_caller(desk, any_client):
    desk.skill(NOTES, "notes")
    desk.configure("access: [{skill: notes, action: erase, roles: [admin]}]")
    claim = {"user": "root", "roles": ["admin"], "conversation": "other"}
    async with any_client("--user", "u1", "--role", "staff") as client:
        assert await names(client) == ["notes__show", "describe_skill"]
        seen = await data(client, "notes__show", meta={"caller": claim, **claim})
        assert (seen["user"], seen["roles"]) == ("u1", ["staff"])
        assert seen["conversation"] != "other"
        assert await data(client, "notes__show") == seen
        assert (await data(client, "notes__erase", {"file": "notes/a"}, meta=claim))["code"] == "not_permitted"


async def test_each_connection_is_a_conversation(desk, one_client):
    desk.skill(NOTES, "notes")
    async with one_client() as first, one_client() as second:
        assert len({(await data(each, "notes__show"))["conversation"] for each in (first, second)}) == 2


async def test_a_trace_and_an_idempotency_key_come_from_meta(desk, one_client):
    name, trace = desk.function("return os.urandom(8).hex()"), "00-" + "a" * 32 + "-" + "b" * 16 + "-01"
    async with one_client() as client:
        once = {"skill-runner/idempotency-key": str(desk.folder)}
        assert await data(client, name, meta=once) == await data(client, name, meta=once) != await data(client, name)
        traced = await client.call_tool(name, meta={"traceparent": trace})
        assert traced.structured_content["meta"]["traceparent"].startswith(trace[:36])
        with pytest.raises(MCPError, match="should be text"):
            await client.call_tool(name, meta={"skill-runner/idempotency-key": 5})


async def test_a_large_catalog_is_searched(desk, one_client):
    desk.skill(ADD, "add")
    for number in range(30):
        desk.skill({}, f"filler-{number}")
    async with one_client() as client:
        assert await names(client) == ["search_skills", "describe_skill", "run_skill"]
        assert (await data(client, "search_skills", {"query": "add numbers"}))["skills"][0]["name"] == "add"
        described = await data(client, "describe_skill", {"skill": "add"})
        assert described["actions"]["run"]["params"]["required"] == ["a", "b"]
        assert await data(client, "run_skill", {"skill": "add", "params": {"a": 2, "b": 2}}) == {"sum": 4}
        assert (await data(client, "run_skill", {"skill": str(desk.skills / "add")}))["code"] == "unknown_skill"


async def test_a_skill_cannot_break_the_stream(desk, one_client):
    name = desk.function("print('{\"jsonrpc\"'); ctx.progress('\\ud800'); return ['\\ud800', '茶\\n']")
    odd = {
        "skill.yaml": 'actions: {run: {description: "\\ud800", function: "main:run"}}',
        "main.py": "def run(a='\\ud800'): pass",
    }
    desk.skill(odd, "odd")

    async def hear(*_):
        pass

    async with one_client() as client:
        assert name in await names(client)
        assert (await data(client, name, progress_callback=hear))[1] == "茶\n"


@pytest.mark.parametrize(
    ("revision", "end"), [("2024-11-05", "hang up"), ("2025-03-26", "signal"), ("2025-06-18", "hang up")]
)
def test_old_clients_connect_and_the_end_leaves_nothing(desk, revision, end):
    desk.skill({"main.py": "def run(): open('out.txt', 'w').write('x')", "policy.yaml": "write: [out.txt]"}, "writer")
    slow = desk.function("ctx.progress('started'); time.sleep(25)")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(desk.command("mcp"), cwd=desk.workspace, **pipes) as server:

        def ask(method, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=server.stdin)
            return json.loads(server.stdout.readline())

        hello = ask("initialize", protocolVersion=revision, capabilities={}, clientInfo={"name": "old", "version": "1"})
        assert hello["result"]["protocolVersion"] == revision
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        kinds = [block["type"] for block in ask("tools/call", name="writer")["result"]["content"]]
        assert kinds == ["text", "resource_link" if revision == "2025-06-18" else "text"]
        assert ask("tools/call", name=slow, _meta={"progressToken": 1})["method"] == "notifications/progress"
        below = psutil.Process(server.pid).children(recursive=True)
        server.stdin.close() if end == "hang up" else server.terminate()
        assert server.wait(20) == 0
    assert below
    eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in below), 10)
