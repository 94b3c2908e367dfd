"""The MCP Inspector's command line: a second client, on the TypeScript SDK."""

import json
import os
import subprocess

import pytest

from runner.base.locks import locked
from tests.support.command import forked
from tests.support.lab import REPOSITORY, write
from tests.support.programs import required
from tests.support.tool_skills import ADD, GUIDE

VERSION = "2.12.0"


@pytest.fixture(scope="session")
def inspector():
    required("npm")
    folder = REPOSITORY / "build" / f"inspector-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / "lock"):
        if not (folder / "installed").exists():
            install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder]
            subprocess.run([*install, f"@modelcontextprotocol/inspector@{VERSION}"], check=True, timeout=600)
            (folder / "installed").touch()
    return folder / "node_modules/.bin/mcp-inspector"


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_one_line_of_configuration_gives_every_skill(desk, serve, inspector, shared_home, transport):
    desk.skill(ADD, "add"), desk.skill(GUIDE, "guide")
    examples = ["--skills", str(REPOSITORY / "skills")]
    program, *words = forked(desk.command("mcp", "--workspace", desk.workspace, *examples))
    server = (
        {"type": "http", "url": serve(*examples)}
        if transport == "http"
        else {"command": program, "args": words, "env": {"RUNNER_HOME": str(shared_home)}}
    )
    config = write(desk.folder / "mcp.json", json.dumps({"mcpServers": {"skills": server}}))

    def ask(method, *words, succeeds=True):
        command = [inspector, "--cli", "--config", config, "--server", "skills", "--method", method, *words]
        done = subprocess.run(
            command, env=os.environ | {"HOME": str(desk.folder)}, capture_output=True, text=True, timeout=120
        )
        assert (done.returncode == 0) == succeeds, done.stderr
        return json.loads(done.stdout)

    listed = {tool["name"].partition("__")[0] for tool in ask("tools/list", "--strict")["tools"]}
    bundled = {each.parent.name for each in REPOSITORY.glob("skills/**/SKILL.md")}
    assert listed == {"add", "guide", "describe_skill", *bundled}
    assert ask("tools/call", "--tool-name", "add", "--tool-arg", "a=1", "b=2")["structuredContent"]["data"] == {
        "sum": 3
    }
    refused = ask("tools/call", "--tool-name", "add", "--tool-arg", "a=1", succeeds=False)
    assert refused["isError"] and refused["structuredContent"]["data"]["code"] == "invalid_params"
    assert ask("resources/read", "--uri", "skill://guide/notes/more.md")["contents"][0]["text"] == "Wait three minutes."
