"""What a remote user's MCP workspace may hold."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.lab import tree
from tests.support.serving import configure, in_process

DELETE = "delete_workspace_files"
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def ask(server, user, method, **params):
    headers = {"mcp-protocol-version": "2026-07-28", "mcp-method": method, "mcp-name": params.get("name", "")}
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": META}}
    answer = server.client(user).post(
        "/mcp", json=body, headers=headers | {"accept": "application/json, text/event-stream"}
    )
    return json.loads(answer.text.rpartition("data: ")[2])["result"]


def call(server, name, user="ann", **arguments):
    return ask(server, user, "tools/call", name=name, arguments=arguments)["structuredContent"]["data"]


def shell(server, command, user="ann"):
    return call(server, "skill-1", user, command=command)


def held(server):
    [folder] = server.service.folder.glob("mcp-*")
    return {name: len(content) for name, content in tree(folder).items()}


@pytest.fixture
def server(desk):
    desk.function("subprocess.run(params['command'], shell=True, check=True); return {}", "extends: workspace")
    with in_process(desk, {"workspace_size": "10KB", "workspace_files": 5}) as running:
        yield running


def test_a_full_workspace_refuses_more_and_its_user_makes_room(server):
    assert shell(server, "mkdir old; truncate -s 9K old/a; truncate -s 1K b") == {}
    refusal = shell(server, "rm b; truncate -s 2K c")
    assert (refusal["code"], refusal["fix_by"]) == ("disk_limit", "caller") and DELETE in refusal["suggestion"]
    assert refusal["largest"][0] == {"path": "old", "bytes": 9216, "files": 2}
    assert shell(server, "mkdir -p d/e; ln -s b f")["code"] == "disk_limit"
    assert held(server) == {"old/a": 9216, "b": 1024}

    assert DELETE in [tool["name"] for tool in ask(server, "ann", "tools/list")["tools"]]
    assert call(server, DELETE, paths=["old/"])["used"] == {"bytes": 1024, "files": 1}
    assert shell(server, "truncate -s 9K c") == {} == shell(server, "truncate -s 10K own", "bob")
    assert call(server, DELETE, paths=["."])["deleted"] == 2
    assert call(server, DELETE, "bob", paths=[])["used"]["bytes"] == 10240


def test_past_a_lowered_quota_what_adds_nothing_still_runs(server):
    assert shell(server, "truncate -s 4K a b") == {}
    configure(server.lab, {"workspace_size": "1KB", "workspace_files": 1})
    assert shell(server, "echo >>a")["code"] == "disk_limit"
    assert shell(server, "mv a c; truncate -s 3K b") == {}
    assert held(server) == {"b": 3072, "c": 4096}


def test_calls_at_once_share_the_room(server):
    server.client("ann")
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda name: shell(server, f"truncate -s 6K {name}"), "abc"))
    assert answers.count({}) == 1 and list(held(server).values()) == [6144]


def test_only_what_is_in_the_workspace_can_be_deleted(server):
    outside = server.service.folder / "outside"
    outside.write_text("kept")
    assert shell(server, "mkdir d; touch d/a; ln -s d link") == {}
    for wrong in ("../outside", str(outside), "..", "link/a", "absent", "", "a\0"):
        assert call(server, DELETE, paths=["d", wrong])["code"] == "not_found"
    assert call(server, DELETE, paths=["link"])["deleted"] == 1
    assert outside.exists() and held(server) == {"d/a": 0}


def test_a_workspace_of_ones_own_has_no_such_tool(desk):
    kept = desk.write("kept")
    assert desk.runner.dispatch({"name": DELETE, "arguments": {"paths": ["kept"]}}).data["code"] == "unknown_skill"
    assert kept.exists()
