"""What one remote call, user or edit must not do to the next."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

from runner.fronts.http.calls import MOST_FULL_BODIES
from tests.support.lab import eventually, write
from tests.support.watching import as_user, watching


def call(client, skill, user="a", **body):
    result = client.post("/v1/calls", json={"skill": skill, **body}, headers=as_user(user)).json()
    return result["data"]["code"] if result["status"] == "error" else result["meta"]["start"]


def test_a_broken_config_leaves_the_latest_good_one_in_every_workspace(desk):
    used, unused = desk.function("pass"), desk.function("pass")
    with watching(desk) as (_, client):
        assert call(client, used) == "cold"
        write(desk.config, desk.config.read_text()[:-1] + f', "access": [{{"skill": "{used}", "roles": ["b"]}}]}}')
        assert client.get("/v1/health").json()["problems"] == {}
        write(desk.config, "{")
        assert (call(client, used), call(client, unused)) == ("not_permitted", "cold")


def test_a_restricted_server_serves(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    monkeypatch.chdir(desk.workspace)
    with watching(desk, "restricted: true") as (_, client):
        assert call(client, desk.function("pass")) == "cold"


def test_the_first_call_of_a_skill_under_warm_is_warm(desk):
    name = desk.function("pass")
    with watching(desk, f"warm: [absent, {name}]") as (runner, client):
        lines = runner.commons.spares._lines
        eventually(lambda: sum(len(line.ready) for line in list(lines.values())) == 2)
        time.sleep(0.5)  # for the workspace to be handed back
        assert call(client, name) == "warm"


def test_one_users_conversations_open_the_breaker_for_nobody_else(desk):
    name = desk.function("1 / params['n']")
    with watching(desk, "breaker: {failures: 2}") as (_, client):
        ends = [call(client, name, params={"n": 0}, conversation=each) for each in "xyz"]
        assert ends == ["skill_error", "skill_error", "circuit_open"]
        assert call(client, name, "b", params={"n": 1}) in ("cold", "warm")


def test_a_corrected_upload_is_no_loop(desk):
    name = desk.function("int(Path('n').read_text())", "read: [n]")
    with watching(desk) as (_, client):
        ends = [call(client, name, files={"n": {"text": text}}, conversation="c") for text in "xxxx1"]
        assert ends[:4] == ["skill_error"] * 3 + ["circuit_open"] and ends[4] in ("cold", "warm")
        assert "fingerprint" not in client.get("/v1/calls", headers=as_user("a")).text


def test_one_users_open_bodies_are_bounded(desk):
    hanging, quick = desk.function("time.sleep(60)", "limits: {concurrency: 1}"), desk.function("pass")
    files = {"a": {"text": "x" * 930}}
    with watching(desk) as (_, client), ThreadPoolExecutor(MOST_FULL_BODIES + 1) as pool:
        write(desk.config, desk.config.read_text().replace('"tokens"', '"max_body": "1KB", "tokens"'))
        calls = [pool.submit(call, client, hanging, files=files) for _ in range(MOST_FULL_BODIES + 1)]
        try:
            assert eventually(lambda: [each.result() for each in calls if each.done()]) == ["busy"]
            assert call(client, quick, "b", files=files) == "cold"
        finally:
            client.service.stopping.set()


def test_each_idempotency_key_has_a_lock_of_its_own_while_it_runs(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    during = []

    def locks():
        return [name for _, _, names in os.walk(desk.folder / "home") for name in names if name.startswith("key-")]

    desk.run("ctx.progress('now')", idempotency_key="k", progress=lambda line: line == "now" and during.extend(locks()))
    assert [len(name) for name in during] == [len("key-") + 32] and not locks()
