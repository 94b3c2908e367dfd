"""What the server does before, and while, it loads skills."""

import asyncio
import json
import os
import subprocess

import pytest

from runner.base.home import Home
from runner.base.store import key_of
from tests.support.command import forked
from tests.support.lab import write


@pytest.mark.anyio
async def test_a_client_is_greeted_while_skills_still_load(desk, any_client):
    write(desk.skills / "slow/SKILL.md", "---\nname: slow\ndescription: d\n---")
    write(desk.skills / "slow/main.py", "def run(): pass")
    releases = Home.locate().state / "releases" / key_of(os.path.realpath(desk.skills / "slow")) / "index.json"
    releases.parent.mkdir(parents=True)
    os.mkfifo(releases)  # no listing ends until this is written

    def let_it_load():
        with releases.open("w") as pipe:  # returns once the server is reading it
            releases.unlink()
            json.dump({"format": 1, "versions": {}, "live": [], "canary": None}, pipe)

    async with any_client() as client:
        assert "describe_skill" in client.instructions
        await asyncio.to_thread(let_it_load)
        assert "slow" in [tool.name for tool in (await client.list_tools()).tools]


def test_broken_skills_are_named_unasked(desk):
    write(desk.skills / "broken/SKILL.md", "no front matter")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(forked(desk.command("mcp")), cwd=desk.workspace, **pipes) as server:
        assert server.stderr.readline().startswith(f"left out The skill in {desk.skills / 'broken'}")


def test_a_wrong_config_stops_the_start(desk):
    desk.configure("no_such_key: 1")
    done = desk.cli("mcp", input="")
    assert done.returncode == 1 and "no_such_key" in done.stderr
