"""Commands and sessions over HTTP."""

import base64
import json

import pytest

from runner.fronts.http import session_workspaces
from tests.fronts.http.test_workspace_quota import call as over_mcp
from tests.support.index import wheel
from tests.support.lab import eventually
from tests.support.serving import in_process

KIT = {"policy.yaml": "extends: workspace\nshell: true"}
EVENTS = {"accept": "text/event-stream"}


@pytest.fixture(autouse=True)
def kit(desk):
    desk.skill(KIT, "kit")


def post(server, command, user="ann", **body):
    return server.client(user).post("/v1/shell", json={"skill": "kit", "command": command, **body})


def printed(server, command, user="ann", **body):
    answer = post(server, command, user, **body)
    assert answer.status_code == 200, answer.text
    return answer.json()["data"]["stdout"]


def refusal(answer):
    return answer.status_code, answer.json()["data"]["code"]


def test_a_command_takes_files_and_gives_files(server):
    stdin, files = {"base64": base64.b64encode(b"\xff\0").decode()}, {"d/a": {"text": "one"}}
    result = post(server, "cat a - > out; echo said; exit 4", stdin=stdin, files=files, cwd="d").json()
    assert result["data"] == {"exit_code": 4, "stdout": "said\n", "stderr": "", "truncated": False}
    [url] = [file["url"] for file in result["files"]]
    assert server.get(url).content == b"one\xff\0" and server.get(url, "bob").status_code == 404
    assert printed(server, "ls; cat", stdin="empty") == "empty"
    assert server.records("kit")[0]["params"]["command"].startswith("cat a")


def test_who_may_not_is_refused_and_leaves_nothing(desk):
    desk.skill({}, "plain")
    with in_process(desk, access=[{"skill": "kit", "action": "shell", "roles": ["analyst"]}]) as server:
        assert post(server, "true", None).status_code == 401
        for session in (None, "s"):
            assert refusal(post(server, "true", "bob", session=session)) == (403, "not_permitted")
            assert refusal(post(server, "true", skill="plain", session=session)) == (403, "not_permitted")
            assert refusal(post(server, "true", cwd="/etc", session=session)) == (403, "path_denied")
            assert refusal(post(server, "true", files={"../a": {"text": ""}}, session=session)) == (
                400,
                "invalid_params",
            )
        assert refusal(post(server, "true", session="../s")) == refusal(post(server, "a\0")) == (400, "invalid_params")
        assert not list(server.service.folder.glob("session-*"))
        assert printed(server, "echo yes") == "yes\n"


def test_a_session_lasts_across_requests_and_is_its_callers_alone(server):
    look = "cat /tmp/t made sent 2>/dev/null"
    first = post(
        server, "echo t > /tmp/t; echo m > made; sleep 600 &", session="s", files={"sent": {"text": "1"}}
    ).json()
    assert printed(server, "ls") == ""
    assert printed(server, f"{look}; echo n > made", session="s", files={"sent": {"text": "2"}}) == "t\nm\n2"
    assert server.get(first["files"][0]["url"]).text == "m\n"
    assert printed(server, look, "bob", session="s") == printed(server, look, session="s", conversation="c") == ""
    listed = server.get("/v1/sessions").json()["sessions"]
    assert {(each["name"], each["conversation"], each["has_background"]) for each in listed} == {
        ("s", None, True),
        ("s", "c", False),
    }
    assert not {"source", "workspace"} & listed[0].keys()
    assert server.client("root").delete("/v1/sessions/s").status_code == 404
    assert server.client().delete("/v1/sessions/s").status_code == 204
    assert [each["conversation"] for each in server.get("/v1/sessions").json()["sessions"]] == ["c"]
    assert len(server.get("/v1/sessions", "bob").json()["sessions"]) == 1
    assert printed(server, look, session="s") == ""


def test_a_sessions_workspace_is_bounded_and_uploads_follow_no_link(desk):
    with in_process(desk, {"workspace_size": "10KB"}) as server:
        printed(server, "mkdir d; echo old > d/a; ln -s d link; ln -s d/a a", session="s")
        assert post(server, "true", session="s", files={"link/a": {"text": "new"}}).status_code == 409
        assert printed(server, "cat a d/a", session="s", files={"a": {"text": "new"}}) == "newold\n"
        assert refusal(post(server, "true", session="s", files={"b": {"text": "x" * 20_000}})) == (422, "disk_limit")
        assert refusal(post(server, "truncate -s 20K b", session="s")) == (422, "disk_limit")


def test_a_session_whose_files_had_to_go_says_so(server, monkeypatch):
    monkeypatch.setattr(session_workspaces, "MOST_FOR_A_USER", 1)
    printed(server, "touch a", session="old")
    assert refusal(post(server, "true", session="new")) == (429, "busy")
    server.runner.services.sessions.end("old", None, None)
    printed(server, "true", session="new")
    assert refusal(post(server, "ls", session="old")) == (404, "not_found")
    assert len(list(server.service.folder.glob("session-*"))) == 1


def test_users_over_mcp_share_no_session_even_by_its_name(server):
    name = over_mcp(server, "run_shell", skill="kit", command="true", session="s")["session"]
    over_mcp(server, "run_shell", skill="kit", command="echo hers > /tmp/t", session=name)
    seen = [
        over_mcp(server, "run_shell", user, skill="kit", command="cat /tmp/t", session=name) for user in ("ann", "bob")
    ]
    assert [each["stdout"] for each in seen] == ["hers\n", ""]
    assert printed(server, "cat /tmp/t", session=name) == ""
    assert over_mcp(server, "read_file", skill="kit", path="/tmp/t", session=name)["text"] == "hers\n"


def test_progress_comes_before_the_result(desk, index, server):
    index.add(wheel("streamed", "1.0"))
    desk.skill(KIT | {"requirements.txt": "streamed"}, "needy")
    answer = server.client().post("/v1/shell", json={"skill": "needy", "command": "echo hi"}, headers=EVENTS)
    events = [part.removeprefix("event: ").split("\ndata: ") for part in answer.text.split("\n\n") if "data: " in part]
    assert any(kind == "progress" and "Installing streamed" in data for kind, data in events)
    assert (events[-1][0], json.loads(events[-1][1])["data"]["stdout"]) == ("result", "hi\n")
    assert server.client().post("/v1/shell", content="{}", headers=EVENTS).status_code == 415


def test_hanging_up_on_a_stream_cancels_the_command(server):
    with server.client().stream("POST", "/v1/shell", json={"skill": "kit", "command": "sleep 600"}, headers=EVENTS):
        eventually(lambda: server.runner.services.admission.running)
    assert eventually(lambda: server.records("kit"))[0]["code"] == "cancelled"


def test_a_repeated_request_does_not_put_its_files_back(server):
    asked = {"session": "s", "files": {"a": {"text": "sent"}}, "idempotency_key": "k"}
    first, again = (post(server, "echo edited > a", **asked).json() for _ in range(2))
    assert again["meta"]["replayed"] and again["files"] == first["files"]
    assert refusal(post(server, "true", **asked | {"files": {"a": {"text": "other"}}}))[0] >= 400
    assert printed(server, "cat a", session="s") == "edited\n"
