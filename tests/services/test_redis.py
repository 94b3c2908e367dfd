"""One runner and its Redis: settings that go wrong, and what it keeps there."""

import json
import re
import subprocess
import sys
from functools import partial

import pytest
import trustme

from runner import Caller
from runner.records.memory.redis_link import PREFIX
from tests.support.actions import APPEND, with_action
from tests.support.lab import REPOSITORY, code, ok
from tests.support.serving import in_process
from tests.support.valkey import Valkey

RANDOM = "return os.urandom(500).hex()"


@pytest.fixture
def valkey(tmp_path):
    with Valkey(tmp_path) as server:
        yield server


def doctor(desk):
    checks = json.loads(desk.cli("doctor", "--json", "--engine", "native").stdout)["checks"]
    [check] = (each for each in checks if each["name"] == "redis")
    assert "made-up" not in json.dumps(check)
    return check["state"], " ".join(map(str, check.values()))


def keyed_call(desk, redis):
    desk.configure(json.dumps({"redis": redis}))
    return desk.runner.run(desk.function(APPEND, "write: [log]"), idempotency_key=str(desk.folder))


def test_the_url_may_be_in_a_variable_that_no_skill_sees(desk, valkey, monkeypatch):
    monkeypatch.setenv("QUEUE", valkey.url + "\n")
    assert ok(keyed_call(desk, {"env": "QUEUE"})) == 1 and doctor(desk)[0] == "ok"
    assert "made-up" not in ok(desk.run("return str(os.environ) + Path('/proc/self/environ').read_text()"))
    [receipt] = valkey.client.keys(f"{PREFIX}receipt:*")
    assert 23 * 3600 < valkey.client.ttl(receipt) <= 24 * 3600


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (lambda url: "", "QUEUE is not set"),
        (lambda url: url.replace("/3", "/three"), "QUEUE should be redis://"),
        (lambda url: url.replace("word", "ward"), "refuses the login"),
        (lambda url: url + "?colour=red", "colour"),
    ],
)
def test_a_url_that_cannot_serve_fails_closed(desk, valkey, monkeypatch, url, cause):
    monkeypatch.setenv("QUEUE", url(valkey.url))
    refusal = keyed_call(desk, {"env": "QUEUE"})
    assert code(refusal) == "service_unavailable" and not refusal.data["retryable"]
    assert not (desk.workspace / "log").exists() and "made-up" not in refusal.to_json()
    state, words = doctor(desk)
    assert state == "failed" and cause in words
    assert ok(desk.runner.run(with_action(desk, RANDOM, cache="1h")))


def test_a_redis_that_may_evict_is_refused_and_one_without_a_log_is_warned_of(desk, valkey):
    valkey.client.config_set("maxmemory", "100mb", "maxmemory-policy", "volatile-lru")
    assert code(keyed_call(desk, valkey.url)) == "service_unavailable" and "noeviction" in doctor(desk)[1]
    valkey.client.config_set("maxmemory-policy", "noeviction", "appendonly", "no")
    assert ok(keyed_call(desk, valkey.url)) == 1 and doctor(desk)[0] == "warning"


def test_a_full_redis_refuses_keys_and_is_done_without_for_the_cache(desk, valkey):
    valkey.client.config_set("maxmemory", "1")
    assert code(keyed_call(desk, valkey.url)) == "service_unavailable" and not (desk.workspace / "log").exists()
    name = with_action(desk, RANDOM, cache="1h")
    assert ok(desk.runner.run(name)) != ok(desk.runner.run(name)) and doctor(desk)[0] == "failed"


def test_the_cache_keeps_to_its_size_and_lifetime(desk, valkey):
    desk.configure(json.dumps({"redis": valkey.url, "cache_size": "5KB"}))
    name = with_action(desk, RANDOM, cache="1h")
    drawn = [ok(desk.runner.run(name, {"n": n})) for n in range(6)]
    kept = valkey.client.keys(f"{PREFIX}result:*")
    assert 2 <= len(kept) < 6 and sum(map(valkey.client.strlen, kept)) <= 5 * 1024
    assert all(3500 < valkey.client.ttl(key) <= 3600 for key in kept)
    assert ok(desk.runner.run(name, {"n": 5})) == drawn[5] and ok(desk.runner.run(name, {"n": 0})) != drawn[0]
    brief = with_action(desk, RANDOM, cache="1ms")
    assert all(ok(desk.runner.run(brief, {"n": n})) for n in range(6))
    assert desk.runner.run(name, {"n": 0}).meta["cached"]  # what has expired made the room


def test_a_question_expires_and_cannot_be_confirmed_then(desk, valkey):
    desk.configure(json.dumps({"redis": valkey.url}))
    name = with_action(desk, APPEND, "write: [log]", effect="destructive")
    asked = desk.runner.run(name).data["confirmation_id"]
    key = f"{PREFIX}question:{asked}"
    assert 800 < valkey.client.ttl(key) <= 900
    valkey.client.delete(key)
    assert "No call waits" in desk.cli("confirm", asked, "--yes").stderr
    assert code(desk.runner.run(name)) == "confirmation_required"


def test_a_key_from_before_redis_still_holds(desk, valkey):
    name, results = desk.function(RANDOM), []
    for settings in ({}, {"redis": valkey.url}, {}):
        with in_process(desk, **settings) as server:
            results.append(server.call(name, idempotency_key=str(desk.folder)).json())
    assert results[0]["status"] == "success" and len({each["data"] for each in results}) == 1


def test_refusals_in_an_outage_are_no_loop(desk, valkey):
    desk.configure(json.dumps({"redis": valkey.url}))
    call = partial(
        desk.runner.run, desk.function(RANDOM), idempotency_key=str(desk.folder), caller=Caller("u", (), "c")
    )
    with valkey.down():
        assert [code(call()) for _ in range(4)] == ["service_unavailable"] * 4
    assert ok(call())


def test_the_rights_that_the_manual_names_are_enough(desk, valkey):
    [rights] = re.findall(r"allow `(.+?)`", (REPOSITORY / "docs/replicas.md").read_text())
    valkey.client.execute_command("ACL", "SETUSER", "runner", "on", ">made-up", *rights.split())
    assert ok(keyed_call(desk, f"redis://runner:made-up@127.0.0.1:{valkey.port}/3")) and doctor(desk)[0] == "ok"
    name = with_action(desk, APPEND, "write: [log]", effect="destructive")
    assert desk.cli("confirm", desk.runner.run(name).data["confirmation_id"], "--yes").returncode == 0
    assert ok(desk.runner.run(name)) == 2
    name = with_action(desk, RANDOM, cache="1h")
    assert ok(desk.runner.run(name)) == ok(desk.runner.run(name))


def test_over_tls_the_certificate_is_checked(desk, tmp_path):
    (authority := trustme.CA()).cert_pem.write_to_path(trusted := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "server.pem")
    with Valkey(tmp_path, "--tls-cert-file", own, "--tls-key-file", own, "--tls-auth-clients", "no") as valkey:
        valkey.client.config_set("tls-port", port := Valkey(tmp_path).port)
        url = valkey.url.replace("redis:", "rediss:").replace(str(valkey.port), str(port))
        assert code(keyed_call(desk, url)) == "service_unavailable" and "certificate" in doctor(desk)[1]
        assert ok(keyed_call(desk, f"{url}?ssl_ca_certs={trusted}")) == 1


def test_without_the_client_the_extra_is_named(desk, valkey):
    desk.configure(json.dumps({"redis": valkey.url}))
    script = "import sys; sys.modules['redis'] = None; from runner.fronts.cli import main; main()"
    words = [sys.executable, "-c", script, *desk.command("doctor", "--engine", "native", "--json")[3:]]
    assert "sandboxed-skill-runner[redis]" in subprocess.run(words, capture_output=True, text=True).stdout


def test_what_version_1_left_in_redis_still_holds(desk, valkey):
    """Replicas of two releases run side by side during an upgrade, so none of these values may change."""
    manifest = "actions: {run: {function: 'main:run', effect: destructive}}"
    desk.skill({"main.py": "def run(n: int): return 'ran'", "skill.yaml": manifest}, "wipe")
    first = {"status": "success", "data": "first", "summary": "", "files": [], "denied": [], "meta": {"trace_id": "t"}}
    receipt = {"owner": "gone", "request": "cc18f8a7fbf67cd7ed39b9b4fdb16ddb", "result": json.dumps(first)}
    valkey.client.hset("skill-runner:1:receipt:4371fdc2aa8bc1d1240374a32868e1de", mapping=receipt)
    valkey.client.hset("skill-runner:1:question:995b46176ef481a88726", mapping={"question": "{}", "by": "operator"})
    with in_process(desk, redis=valkey.url) as server:
        assert server.call("wipe", params={"n": 1}, idempotency_key="version-1").json()["data"] == "first"
        assert server.call("wipe", params={"n": 2}).json()["meta"]["confirmed_by"] == "operator"
