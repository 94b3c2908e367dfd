import anyio
import pytest
from mcp import MCPError, types

from tests.support.tool_skills import NOTES

pytestmark = pytest.mark.anyio
YES = types.ElicitResult(action="accept", content={"confirm": True})


async def never(context, params):
    raise AssertionError("nobody should be asked")


@pytest.fixture
def note(desk):
    desk.skill(NOTES, "notes")
    return desk.write("notes/a.txt")


async def erase(client):
    return (await client.call_tool("notes__erase", {"file": "notes/a.txt"})).structured_content


async def test_only_a_yes_lets_it_run(note, any_client):
    replies = {
        "said no": types.ElicitResult(action="decline"),
        "person said no": types.ElicitResult(action="accept", content={"confirm": False}),
        "needs a person": types.ElicitResult(action="cancel"),
    }
    left, asked = [*replies.values(), YES], []

    async def person(context, params):
        asked.append(params.message)
        return left.pop(0)

    async with any_client(elicitation_callback=person) as client:
        for words in replies:
            refused = (await erase(client))["data"]
            assert refused["code"] == "confirmation_required" and words in refused["error"] and note.exists()
        assert (await erase(client))["files"][0]["change"] == "deleted"
    assert len(asked) == 4 and '"file": "notes/a.txt"' in asked[0] and not note.exists()


async def test_without_elicitation_a_terminal_confirms(desk, note, either_client):
    async with either_client() as client:
        waiting = (await erase(client))["data"]
        assert note.exists()
        assert desk.cli("confirm", waiting["confirmation_id"], "--yes").returncode == 0
        assert (await erase(client))["status"] == "success"


async def test_a_reply_serves_only_the_call_that_asked_and_only_once(desk, note, one_client):
    other = desk.write("notes/b.txt")
    async with one_client(elicitation_callback=never) as client:

        def call(file="notes/a.txt", **retry):
            return client.session.call_tool("notes__erase", {"file": file}, allow_input_required=True, **retry)

        yes = {"input_responses": {"confirm": YES}}
        unasked = await call(**yes)
        assert isinstance(unasked, types.InputRequiredResult)
        for wrong in ({"request_state": "guess"}, {"request_state": unasked.request_state, "file": "notes/b.txt"}):
            with pytest.raises(MCPError, match="No such call"):
                await call(**yes, **wrong)
        again = await call(request_state=unasked.request_state)
        assert again.input_requests == unasked.input_requests and note.exists()

        assert not (await call(**yes, request_state=again.request_state)).is_error
        with pytest.raises(MCPError, match="No such call"):
            await call(**yes, request_state=again.request_state)
    assert other.exists() and not note.exists()


async def test_a_composite_skill_runs_once_around_the_question(desk, note, either_client):
    name = desk.function(
        "ctx.progress('begun'); return ctx.call('notes', {'file': 'notes/a.txt'}, action='erase')", "calls: [notes]"
    )
    lines = []

    async def hear(progress, total, message):
        lines.append(message)

    async def person(context, params):
        return YES

    async with either_client(elicitation_callback=person) as client:
        assert not (await client.call_tool(name, {}, progress_callback=hear)).is_error
    assert lines.count("begun") == 1 and not note.exists()


async def test_an_unanswered_question_does_not_hold_the_server(note, any_client):
    asked = anyio.Event()

    async def person(context, params):
        asked.set()
        await anyio.sleep_forever()

    async with any_client(elicitation_callback=person) as client:
        async with anyio.create_task_group() as group:
            group.start_soon(erase, client)
            await asked.wait()
            group.cancel_scope.cancel()
        assert not (await client.call_tool("notes__show")).is_error
    assert note.exists()


async def test_in_restricted_mode_the_client_is_not_asked(desk, note, one_client):
    desk.configure("restricted: true")
    async with one_client(elicitation_callback=never) as client:
        assert "runner confirm" in (await erase(client))["data"]["suggestion"]
    assert note.exists()
