"""What one remote call, user or edit must not do to the next."""

import threading
from concurrent.futures import ThreadPoolExecutor

from runner.fronts.http.calls import MOST_FULL_BODIES
from runner.fronts.http.workspaces import Workspaces
from tests.support.lab import eventually, write
from tests.support.serving import configure, in_process


def call(server, skill, user="ann", **body):
    result = server.call(skill, user, **body).json()
    return result["data"]["code"] if result["status"] == "error" else result["meta"]["start"]


def test_a_broken_config_leaves_the_latest_good_one_in_every_workspace(desk, server):
    used, unused = desk.function("pass"), desk.function("pass")
    assert call(server, used) == "cold"
    configure(desk, access=[{"skill": used, "roles": ["another"]}])
    assert server.get("/v1/health", "root").json()["problems"] == {}
    write(desk.config, "{")
    assert (call(server, used), call(server, unused)) == ("not_permitted", "cold")


def test_a_restricted_server_serves(desk, monkeypatch):
    monkeypatch.chdir(desk.workspace)
    with in_process(desk, restricted=True) as server:
        assert call(server, desk.function("pass")) == "cold"


def test_the_first_call_of_a_skill_under_warm_is_warm(desk, monkeypatch):
    name, warmed, warm = desk.function("pass"), threading.Event(), Workspaces.warm_as_configured
    monkeypatch.setattr(Workspaces, "warm_as_configured", lambda self: (warm(self), warmed.set()))
    with in_process(desk, warm=["absent", name]) as server:
        assert warmed.wait(120)
        lines = server.runner.services.spares._lines
        eventually(lambda: sum(len(line.ready) for line in list(lines.values())) == 2)
        assert call(server, name) == "warm"


def test_one_users_conversations_open_the_breaker_for_nobody_else(desk):
    name = desk.function("1 / params['n']")
    with in_process(desk, breaker={"failures": 2}) as server:
        ends = [call(server, name, params={"n": 0}, conversation=each) for each in "xyz"]
        assert ends == ["skill_error", "skill_error", "circuit_open"]
        assert call(server, name, "bob", params={"n": 1}) in ("cold", "warm")


def test_a_corrected_upload_is_no_loop(desk):
    name = desk.function("int(Path('n').read_text())", "read: [n]")
    with in_process(desk) as server:
        ends = [call(server, name, files={"n": {"text": text}}, conversation="c") for text in "xxxx1"]
        assert ends[:4] == ["skill_error"] * 3 + ["circuit_open"] and ends[4] in ("cold", "warm")
        assert "fingerprint" not in server.get("/v1/calls").text


def test_one_users_open_bodies_are_bounded(desk):
    hanging, quick = desk.function("time.sleep(60)", "limits: {concurrency: 1}"), desk.function("pass")
    files = {"a": {"text": "x" * 930}}
    with in_process(desk, {"max_body": "1KB"}) as server, ThreadPoolExecutor(MOST_FULL_BODIES + 1) as pool:
        calls = [pool.submit(call, server, hanging, files=files) for _ in range(MOST_FULL_BODIES + 1)]
        try:
            assert eventually(lambda: [each.result() for each in calls if each.done()]) == ["busy"]
            assert call(server, quick, "bob", files=files) == "cold"
        finally:
            server.service.stopping.set()
