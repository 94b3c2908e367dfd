import asyncio
import socket
from contextlib import asynccontextmanager

import httpx2
import pytest
import uvicorn
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from starlette.applications import Starlette
from starlette.routing import Route

from runner import Caller, Failure, Runner
from runner.fronts.mcp.http import MAX_BODY_BYTES, Endpoint, check_exposure
from runner.fronts.mcp.visitor import Visitor
from tests.support.tool_skills import NOTES

TOKEN = "0123456789abcdef"
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
ENVELOPE = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def post(url, method, params, **headers):
    headers = {"accept": "application/json, text/event-stream"} | {k.replace("_", "-"): v for k, v in headers.items()}
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return httpx2.post(url, json=body, headers=headers, trust_env=False, timeout=60)


def statuses(url, padding="", **headers):
    """Of a first request on either revision, which the SDK serves apart."""
    modern = {"mcp_protocol_version": "2026-07-28", "mcp_method": "tools/list"}
    return {
        post(url, "initialize", HELLO | {"padding": padding}, **headers).status_code,
        post(url, "tools/list", {"_meta": ENVELOPE, "padding": padding}, **modern, **headers).status_code,
    }


def test_host_origin_and_size_are_checked(serve):
    url = serve()
    assert url.startswith("http://127.0.0.1:")
    assert statuses(url) == statuses(url, origin="http://localhost:3000") == {200}
    assert statuses(url, host="rebound.test") == statuses(url, host="localhost.rebound.test:80") == {421}
    assert statuses(url, origin="http://page.test") == statuses(url, origin="null") == {403}
    assert statuses(url, padding="x" * MAX_BODY_BYTES) == {413}


def test_a_token_is_needed_once_there_is_one(serve):
    url = serve("--allow-host", "skills.test", RUNNER_MCP_TOKEN=TOKEN)
    assert statuses(url, authorization=f"Bearer {TOKEN}", host="skills.test") == {200}
    assert statuses(url, authorization=f"Bearer {TOKEN}", host="other.test") == {421}
    assert statuses(url) == {401}
    for wrong in ("Bearer", f"Bearer {TOKEN}0", f"Basic {TOKEN}", TOKEN, "Bearer é".encode()):
        assert statuses(url, authorization=wrong) == {401}


@pytest.mark.parametrize(
    ("address", "names", "token"),
    [
        ("0.0.0.0", [], None),
        ("::", [], None),
        ("192.0.2.1", [], None),
        ("127.0.0.1", ["skills.test"], None),
        ("0.0.0.0", [], ""),
        ("127.0.0.1", [], "short"),
    ],
)
def test_beyond_loopback_there_must_be_a_token(address, names, token):
    check_exposure(address, names, TOKEN)
    with pytest.raises(Failure, match="token"):
        check_exposure(address, names, token)


def test_what_cannot_be_served_is_explained(desk):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "Cannot listen" in desk.cli("mcp", "--http", "--port", port).stderr
        assert "needs a token" in desk.cli("mcp", "--http", "--port", port, "--allow-host", "skills.test").stderr
        assert "Add --http" in desk.cli("mcp", "--port", port, input="").stderr


@asynccontextmanager
async def mounted(visitors):
    endpoint = Endpoint(lambda request: visitors.get(request.headers.get("authorization")))
    app = Starlette(routes=[Route("/tools", endpoint)], lifespan=lambda _: endpoint.running())
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/tools"
        finally:
            server.should_exit = True
            await serving


@asynccontextmanager
async def visiting(url, token, **options):
    async with (
        httpx2.AsyncClient(headers={"authorization": token}, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


@pytest.mark.anyio
async def test_another_app_gives_each_request_its_caller_and_runner(desk):
    desk.skill(NOTES, "notes"), desk.write("notes/a.txt")
    writer = desk.function("Path('a.txt').write_text(ctx.caller.user)", "write: [a.txt]")
    (elsewhere := desk.folder / "elsewhere").mkdir()

    async def person(context, params):
        raise AssertionError("the test answers")

    with Runner([desk.skills], elsewhere, config=desk.config) as apart:
        visitors = {
            name: Visitor(runner, Caller(name, ["staff"]))
            for name, runner in [("a", desk.runner), ("b", desk.runner), ("c", apart)]
        }
        async with (
            mounted(visitors) as url,
            visiting(url, "a", elicitation_callback=person) as a,
            visiting(url, "b") as b,
            visiting(url, "c") as c,
        ):
            link = (await a.call_tool(writer)).content[1]
            await c.call_tool(writer)
            assert [(each / "a.txt").read_text() for each in (desk.workspace, elsewhere)] == ["a", "c"]
            assert (await a.read_resource(link.uri)).contents[0].text == "a"
            with pytest.raises(MCPError, match="no resource"):
                await b.read_resource(link.uri)

            erase = ("notes__erase", {"file": "notes/a.txt"})
            asked = await a.session.call_tool(*erase, allow_input_required=True)
            yes = {"confirm": types.ElicitResult(action="accept", content={"confirm": True})}
            with pytest.raises(MCPError, match="No such call"):
                await b.session.call_tool(*erase, request_state=asked.request_state, input_responses=yes)

            opened = await asyncio.to_thread(post, url, "initialize", HELLO, authorization="a")
            session = {"mcp_session_id": opened.headers["mcp-session-id"]}
            for token, status in [("a", 200), ("b", 404), ("nobody", 401)]:
                assert (
                    await asyncio.to_thread(post, url, "ping", {}, authorization=token, **session)
                ).status_code == status
    assert (desk.workspace / "notes/a.txt").exists()
