import base64
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.lab import eventually, write
from tests.support.serving import TOKENS, by_command, configure

COPY = (
    "Path('out').mkdir(); Path('out/a b.html').write_bytes(Path('in/a.bin').read_bytes()); return sorted(os.listdir())"
)
HANG = "time.sleep(60)"


def failure(response):
    return response.status_code, response.json()["data"]["code"]


def test_only_health_is_open(server):
    assert server.get("/v1/health", None).json() == {"status": "ok"}
    assert "problems" in server.get("/v1/health", "root").json()
    for path in ("/v1/skills", "/v1/openapi.json", "/v1/calls", "/mcp", "/v1/health/", "/nothing"):
        assert failure(server.get(path, None)) == (401, "not_permitted")
    for wrong in ("Bearer", "Bearer " + "x" * 20, TOKENS["ann"], "Basic !", b"Basic \xff", b"Bearer \xff"):
        assert server.get("/v1/skills", None, headers={"authorization": wrong}).status_code == 401


def test_a_browser_can_read_but_not_act(server):
    browser, login = server.client(None), ("", TOKENS["ann"])
    assert "Basic" in browser.get("/v1/skills").headers["www-authenticate"]
    assert browser.get("/v1/skills", auth=login).status_code == 200
    assert browser.post("/v1/calls", json={"skill": "any"}, auth=login).status_code == 401


def test_host_and_origin_follow_the_config(server):
    def status(**headers):
        return server.get("/v1/skills", headers=headers).status_code

    assert status(origin=server.address) == 200
    assert status(host="skills.test") == status(host="localhost.skills.test:80") == 421
    assert status(origin="https://app.test") == status(origin="null") == status(origin="http://127.0.0.1:1") == 403
    configure(server.lab, {"hosts": ["Skills.test"], "origins": ["https://app.test"]})
    assert status(host="skills.test:443", origin="https://app.test") == 200


def test_a_token_is_revoked_without_a_restart(server):
    configure(server.lab, {"tokens": [{"env": "NOT_SET_ANYWHERE", "user": "ann"}]})
    assert server.get("/v1/skills").status_code == 401
    assert server.get("/v1/skills", None, headers={"authorization": "Bearer"}).status_code == 401


def test_the_token_says_who_calls(server):
    name = server.lab.function("return [ctx.caller.user, ctx.caller.roles, ctx.caller.conversation]")
    configure(server.lab, access=[{"skill": name, "roles": ["analyst"]}])
    assert server.call(name, conversation="c").json()["data"] == ["ann", ["analyst"], "c"]
    assert failure(server.call(name, "bob")) == (403, "not_permitted")
    for path in ("/v1/skills", f"/v1/search?q={name}&limit=100"):
        seen = {user: [each["name"] for each in server.get(path, user).json()["skills"]] for user in ("ann", "bob")}
        assert name in seen["ann"] and name not in seen["bob"]
    assert list(server.get(f"/v1/skills/{name}").json()["actions"]) == ["run"]
    assert failure(server.get(f"/v1/skills/{name}", "bob")) == (404, "unknown_skill")


def test_the_operators_words_are_refused(server):
    for key in ("workspace", "policy", "engine", "read", "write", "packages", "caller"):
        response = server.call("any", **{key: "x"})
        assert failure(response) == (400, "invalid_params") and key in response.json()["summary"]


def test_only_the_catalog_can_be_named(server):
    lab = server.lab
    name = lab.function("return 'released'", files={"skill.yaml": "version: 1.0.0"})
    for file in ("SKILL.md", "main.py"):
        write(lab.workspace / "loose" / "tool" / file, (lab.skills / name / file).read_bytes())
        write(lab.workspace / "near" / file, (lab.skills / name / file).read_bytes())
    assert lab.cli("release", name).returncode == 0
    write(lab.skills / name / "skill.yaml", "version: 2.0.0")
    assert server.call(name).json()["meta"]["version"] == server.call(f"{name}@1.0.0").json()["meta"]["version"]
    folders = [str(lab.skills / name), "near", "./near", "loose/tool", f"../skills/{name}", "~", "\0", f"{name}/"]
    for reference in (*folders, f"{name}@dev", f"{name}@2.0.0", f"{name}@", f"{name}@../x"):
        assert failure(server.call(reference)) == (404, "unknown_skill"), reference


def test_files_go_in_and_come_out_for_their_caller_only(server):
    name, content = server.lab.function(COPY, "extends: workspace"), bytes(range(256))
    files = {"in/a.bin": {"base64": base64.b64encode(content).decode()}}
    result = server.call(name, files=files | {"note.txt": {"text": "x"}}, idempotency_key=name).json()
    assert result["data"] == ["in", "note.txt", "out"]
    fetched = server.get(url := result["files"][0]["url"])
    assert fetched.content == content and fetched.headers["content-type"] == "application/octet-stream"
    assert server.get(url, "bob").status_code == server.get(url, "root").status_code == 404
    again = server.call(name, files=files | {"note.txt": {"text": "x"}}, idempotency_key=name)
    assert again.json()["files"] == result["files"]
    assert failure(server.call(name, files=files, idempotency_key=name)) == (409, "conflict")
    later = [server.call(name, "bob", files=files).json() for _ in range(3)]
    assert [each["data"] for each in later] == [["in", "out"]] * 3
    configure(server.lab, {"keep_files": "4KB"})
    assert [server.get(each["files"][0]["url"], "bob").status_code for each in later] == [404, 404, 200]


def test_a_file_stays_in_the_workspace(server):
    skill = server.lab.function("pass")
    for name in ("../x", "/x", "a//b", "a/./b", "", "a\0", "x" * 300, "skills/x/SKILL.md", ".Claude/skills/x", "a/b"):
        response = server.call(skill, files={"a": {"text": ""}, name: {"text": ""}})
        assert failure(response) == (400, "invalid_params") and "cannot be named" in response.json()["summary"], name


def test_calls_at_once_have_their_own_workspaces(server):
    name = server.lab.function("time.sleep(0.3); return os.listdir()", "extends: read-workspace")
    with ThreadPoolExecutor() as pool:
        seen = pool.map(lambda file: server.call(name, files={file: {"text": ""}}).json()["data"], "abcd")
        assert list(seen) == [["a"], ["b"], ["c"], ["d"]]


def test_bodies_are_bounded_and_strict(server):
    def post(content, kind="application/json"):
        return server.client().post("/v1/calls", content=content, headers={"content-type": kind}).status_code

    configure(server.lab, {"max_body": "1KB"})
    assert post(b" " * 2000) == post(iter([b" " * 600] * 3)) == 413
    assert post(b"{}", "text/plain") == 415 and post('{"skill": "absent"}'.encode("utf-8-sig")) == 404
    assert {post(each) for each in (b"", b"[]", b"\xff", b"[" * 900, b'{"skill": "a", "skill": "b"}')} == {400}


def test_records_are_ones_own_and_name_no_host_path(server):
    name, broken = server.lab.function("raise ValueError('no')"), server.lab.skill({"policy.yaml": "wrong: 1"})
    failed = server.call(name)
    assert failure(failed) == (422, "skill_error") and failure(server.call(broken, "root")) == (422, "invalid_skill")
    assert failure(server.call(broken)) == failure(server.get(f"/v1/skills/{broken}")) == (404, "unknown_skill")
    path = f"/v1/calls/{failed.json()['meta']['trace_id']}"
    assert [server.get(path, user).status_code for user in ("ann", "bob", "root")] == [200, 404, 200]
    assert server.get(f"/v1/calls?user=ann&skill={name}", "bob").json() == {"calls": []}
    for each in (path, "/v1/calls", "/v1/skills", f"/v1/skills/{name}", f"/v1/skills/{broken}", "/v1/search?q=test"):
        assert str(server.lab.folder) not in server.get(each).text
        assert str(server.lab.folder) in server.get(each, "root").text
    assert str(server.lab.folder) not in server.call(broken).text


def test_a_call_is_cancelled_by_its_caller_or_by_hanging_up(server):
    name = server.lab.function(HANG)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(server.call, name, request_id="mine")
        eventually(lambda: server.client("bob").delete("/v1/requests/mine").status_code == 404)
        eventually(lambda: server.client().delete("/v1/requests/mine").status_code == 204)
        assert failure(call.result()) == (409, "cancelled")
    name = server.lab.function(HANG)
    body = json.dumps({"skill": name})
    head = f"Host: localhost\r\nAuthorization: Bearer {TOKENS['ann']}\r\nContent-Type: application/json"
    with socket.create_connection(("127.0.0.1", int(server.address.rpartition(":")[2]))) as connection:
        connection.sendall(f"POST /v1/calls HTTP/1.1\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        eventually(lambda: server.get("/inspector/calls").json()["running"])
        assert server.call(server.lab.function("pass")).status_code == 200
    assert eventually(lambda: server.get(f"/v1/calls?code=cancelled&skill={name}").json()["calls"])


def test_bad_skills_are_held_off_and_a_healthy_one_is_served(server):
    configure(server.lab, admission={"queue": 0}, breaker={"failures": 2})
    hanging, failing = server.lab.function(HANG, "limits: {concurrency: 1}"), server.lab.function("1 / 0")
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(server.call, hanging, request_id=each) for each in "ab"]
        busy = eventually(lambda: [each.result() for each in calls if each.done()])[0]
        opened = [server.call(failing) for _ in range(3)][-1]
        assert server.call(server.lab.function("pass")).status_code == 200
        assert {server.client().delete(f"/v1/requests/{each}").status_code for each in "ab"} == {204, 404}
    assert (failure(busy), failure(opened)) == ((429, "busy"), (503, "circuit_open"))
    assert int(busy.headers["retry-after"]) > 0 and int(opened.headers["retry-after"]) > 0
    assert (len(server.records(hanging)), len(server.records(failing))) == (2, 3)


def over_mcp(server, name, user):
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    headers = {"mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "_meta": meta}}
    return (
        server.client(user)
        .post("/mcp", json=body, headers=headers | {"accept": "application/json, text/event-stream"})
        .text
    )


def test_mcp_is_on_the_same_port(server):
    name = server.lab.function("return [ctx.caller.user, os.listdir()]", "extends: read-workspace")
    server.lab.write("the-servers-own.txt")
    assert '["bob",[]]' in over_mcp(server, name, "bob")


def test_an_error_over_mcp_names_host_paths_only_to_the_operator(server):
    name = server.lab.function("pass", "secrets: [UNBOUND]")
    answers = [over_mcp(server, name, user) for user in ("bob", "root")]
    assert [("not_permitted" in each, str(server.lab.skills) in each) for each in answers] == [
        (True, False),
        (True, True),
    ]


def test_the_server_keeps_to_its_openapi_document(desk):
    desk.function("pass"), configure(desk)
    words = ["--header", f"Authorization: Bearer {TOKENS['ann']}", "--max-examples", "8", "--seed", "1"]
    words += ["--checks", "all", "--suppress-health-check", "all", "--request-timeout", "120"]
    # What fits the schema may still name no skill or file, or not be base64.
    words += ["--exclude-checks", "positive_data_acceptance"]
    words += ["--exclude-path", "/v1/events"]  # a stream that never ends
    with by_command(desk, "--port", 0) as server:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.address}/v1/openapi.json", *words]
        done = subprocess.run(
            command, cwd=desk.folder, capture_output=True, text=True, env={"NO_PROXY": "*"}, timeout=300
        )
    assert done.returncode == 0, done.stdout + done.stderr
