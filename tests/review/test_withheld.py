"""The text of a skill that lacks its approval reaches no model."""

import json

import pytest

from runner.base.failure import Failure
from tests.support import serving
from tests.support.lab import code, write

WORD = "zebrafish"


def files_with(word):
    action = {"function": "main:run", "description": word, "params": {"properties": {"kind": {"enum": [word]}}}}
    manifest = {"version": word, "tags": [word], "use_when": [word], "actions": {"run": action, word: action}}
    return {
        "SKILL.md": f"---\nname: kit\ndescription: About {word}.\n---\nDo {word}.\n",
        "skill.yaml": json.dumps(manifest),
        "main.py": "def run(kind=None): return 1",
        "notes.md": word,
    }


@pytest.fixture(params=["never approved under always", "changed under always", "changed under high-risk"])
def unapproved(desk, request):
    desk.settings = {"approval": request.param.split()[-1], "approvals": "approved.json"}
    serving.configure(desk, **desk.settings)
    desk.skill(files_with("otter"), "kit")
    if "changed" in request.param:
        desk.cli("approve", "kit", "--yes")
        assert "otter" in str(desk.runner.tools("anthropic")) and desk.runner.search("otter")  # and so are in caches
    for name, content in files_with(WORD).items():
        write(desk.skills / "kit" / name, content)
    return desk


def tool(runner, name, **arguments):
    return runner.dispatch({"type": "tool_use", "id": "1", "name": name, "input": arguments})


def test_the_library_and_its_tools_serve_it_only_once_it_is_approved(unapproved):
    runner = unapproved.runner

    def listings():
        found = tool(runner, "search_skills", query="kit").data
        return [WORD in str(each) for each in (runner.list(), runner.search("kit"), runner.tools("anthropic"), found)]

    assert not any(listings()) and runner.list()[0]["not_approved"] and not runner.search(WORD)
    for asking in (lambda: runner.describe("kit"), lambda: runner.read("kit", "notes.md")):
        with pytest.raises(Failure, match="not approved"):
            asking()
    results = [
        tool(runner, "describe_skill", skill="kit"),
        tool(runner, "describe_skill", skill="kit", file="notes.md"),
        tool(runner, runner.tools("anthropic")[0]["name"]),
        runner.run("kit", {"kind": "wrong"}, action="run"),
        runner.run("kit"),
    ]
    assert {code(each) for each in results} == {"not_approved"}
    assert not any(f"{words} {WORD}" in str(each.to_dict()) for each in results for words in ("About", "Do"))

    unapproved.cli("approve", "kit", "--yes")
    assert (
        all(listings())
        and runner.search(WORD)
        and WORD in tool(runner, "describe_skill", skill="kit").data["instructions"]
    )


def test_the_command_line_shows_it_only_to_a_reviewer(unapproved, monkeypatch):
    for words in (["list"], ["search", "kit"], ["tools", "--format", "anthropic"]):
        assert "Not approved" in (printed := unapproved.cli(*words, "--json").stdout) and WORD not in printed
    for words in (["show", "kit"], ["show", "kit", "notes.md"]):
        assert (refused := unapproved.cli(*words)).returncode == 1 and not refused.stdout
        assert WORD in unapproved.cli(*words, "--unapproved").stdout
    monkeypatch.setenv("RUNNER_RESTRICTED", "1")
    assert unapproved.cli("show", "kit", "--unapproved").returncode == 1


def test_a_server_withholds_it_over_http_and_mcp(unapproved):
    with serving.in_process(unapproved, **unapproved.settings) as server:
        client = server.client()
        for path in ("/v1/skills", "/v1/search?q=kit"):
            assert "Not approved" in (answer := client.get(path).text) and WORD not in answer
        assert "not_approved" in (answer := client.get("/v1/skills/kit").text) and str(unapproved.skills) not in answer

        def mcp(method, **params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            return client.post("/mcp", json=message, headers=headers)

        headers = {"accept": "application/json, text/event-stream"}
        hello = mcp(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "t", "version": "1"}
        )
        headers |= {key: value for key, value in hello.headers.items() if key == "mcp-session-id"}
        for method in ("tools/list", "resources/list"):
            assert "Not approved" in (answer := mcp(method).text) and WORD not in answer
        for file in ("SKILL.md", "notes.md"):
            assert "is not approved" in (answer := mcp("resources/read", uri=f"skill://kit/{file}").text)
            assert str(unapproved.skills) not in answer


def test_a_risky_policy_alone_withholds_nothing(desk):
    desk.configure("approvals: approved.json")
    desk.skill(files_with(WORD) | {"policy.yaml": "extends: workspace"}, "kit")
    assert WORD in desk.runner.describe("kit")["instructions"] and WORD in desk.runner.list()[0]["description"]
    write(desk.folder / "approved.json", "<<<<<<< ours")  # now it is not known what was approved
    assert WORD not in str(desk.runner.list())
