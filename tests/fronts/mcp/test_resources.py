import base64

import pytest
from mcp import MCPError, types

from tests.support.tool_skills import GUIDE

pytestmark = pytest.mark.anyio
WRITES = (
    "Path('out/a b.txt').write_text('made'); Path('out/b.png').write_bytes(b'\\xff'); os.symlink('old.txt', 'out/link')"
)


async def read(client, uri):
    (content,) = (await client.read_resource(uri)).contents
    return content.text if isinstance(content, types.TextResourceContents) else base64.b64decode(content.blob)


async def is_missing(client, uri):
    with pytest.raises(MCPError) as refusal:
        await client.read_resource(uri)
    return refusal.value.code == types.INVALID_PARAMS


async def test_instructions_and_bundled_files(desk, either_client):
    desk.skill(GUIDE | {".env": "KEY=1"}, "guide"), desk.skill({"a.txt": "for admins"}, "private")
    desk.configure("access: [{skill: private, roles: [admin]}]")
    (desk.skills / "guide/outward").symlink_to(desk.write("secret.txt", "secret"))
    async with either_client() as client:
        assert [each.uri for each in (await client.list_resources()).resources] == ["skill://guide/SKILL.md"]
        assert (await client.list_resource_templates()).resource_templates[0].uri_template == "skill://{skill}/{+file}"
        assert await read(client, "skill://guide/SKILL.md") == "Boil water. See notes/more.md."
        assert await read(client, "skill://guide/notes/more.md") == "Wait three minutes."
        assert await read(client, "skill://guide/cup.png") == GUIDE["cup.png"]
        for path in (
            "guide/.env",
            "guide/outward",
            "guide/../private/a.txt",
            "guide/%2e%2e/private/a.txt",
            "private/a.txt",
            f"{desk.skills}/guide/SKILL.md",
            "guide/%00",
        ):
            assert await is_missing(client, f"skill://{path}"), path


async def test_only_what_a_call_produced_is_served(desk, either_client):
    secret, _ = desk.write("secret.txt", "secret"), desk.write("out/old.txt", "old")
    name = desk.function(WRITES, "write: [out/]")
    async with either_client() as client:
        links = {link.name: link for link in (await client.call_tool(name)).content[1:]}
        assert list(links) == ["out/a b.txt", "out/b.png"]
        text, image = links.values()
        assert (await read(client, text.uri), await read(client, image.uri)) == ("made", b"\xff")
        assert (image.mime_type, image.size) == ("image/png", 1)

        for uri in (text.uri.replace("a%20b.txt", "old.txt"), f"{text.uri}/../../secret.txt", secret.as_uri()):
            assert await is_missing(client, uri), uri
        desk.write("out/a b.txt", "somebody's edit")
        (desk.workspace / "out/b.png").unlink(), (desk.workspace / "out/b.png").symlink_to(secret)
        assert await is_missing(client, text.uri) and await is_missing(client, image.uri)


async def test_a_dry_run_or_a_replay_links_to_nothing(desk, one_client):
    body, once = "Path('a.txt').write_text('made')", {"skill-runner/idempotency-key": str(desk.folder)}
    writer, observed = desk.function(body, "write: [a.txt]"), desk.function(body, "write: [a.txt]")
    desk.configure(f"observe_only: [{observed}]")
    async with one_client() as client:
        assert len((await client.call_tool(writer, meta=once)).content) == 2
        desk.write("a.txt", "mine")
        for result in (await client.call_tool(writer, meta=once), await client.call_tool(observed)):
            assert result.structured_content["files"] and len(result.content) == 1
