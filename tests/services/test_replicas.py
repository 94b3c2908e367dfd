"""Two `runner serve` processes that have only a Valkey in common: each has its own home and copy of the skills."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from runner.records.memory.redis_link import PREFIX
from tests.support.index import wheel
from tests.support.lab import Lab, eventually, write
from tests.support.serving import by_command, configure
from tests.support.valkey import PASSWORD, Valkey

MAIN = """
import os, urllib.request

def send(ctx, to: str, fail: bool = False):
    url = f"http://bank.example.test:{os.environ['PORT']}/{to}"
    count = int(urllib.request.urlopen(url, b"").read())
    assert not fail
    return count

def draw(ctx, topic: str, fail: bool = False):
    assert not fail
    return os.urandom(8).hex()
"""


class Bank(BaseHTTPRequestHandler):
    """Counts payments, and keeps one to `slow-…` waiting."""

    def do_POST(self):
        self.server.paid.append(to := self.path[1:])
        if to.startswith("slow-"):
            self.server.may_answer.wait(60)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"%d" % self.server.paid.count(to))

    def log_message(self, *_):
        pass


class Replica:
    def __init__(self, server):
        self.server = server
        self.environment = os.environ | {"RUNNER_HOME": str(server.lab.folder / "home")}

    def call(self, skill, key=None, user="ann", action=None, files=None, **params):
        return self.server.call(
            skill, user, action=action, params=params, idempotency_key=key, files=files or {}
        ).json()

    def pay(self, to, key=None, **more):
        return self.call("bank", key, action="pay", to=to, **more)

    def close_account(self, to, key=None, **more):
        return self.call("bank", key, action="close", to=to, **more)

    def cli(self, *words):
        return self.server.lab.cli(*words, env=self.environment)

    def confirm(self, refusal):
        assert self.cli("confirm", refusal["data"]["confirmation_id"], "--yes").returncode == 0


@pytest.fixture(scope="module")
def valkey(tmp_path_factory):
    with Valkey(tmp_path_factory.mktemp("valkey")) as server:
        yield server


@pytest.fixture(scope="module")
def bank():
    with ThreadingHTTPServer(("127.0.0.1", 0), Bank) as server:
        server.paid, server.may_answer = [], threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def replica(folder, valkey, bank):
    lab, port = Lab(folder, "auto"), bank.server_port
    actions = {"pay": {"function": "main:send"}, "close": {"function": "main:send", "effect": "destructive"}}
    policy = {"domains": [f"bank.example.test:{port}"], "env": {"PORT": str(port)}}
    lab.skill(
        {"main.py": MAIN, "skill.yaml": json.dumps({"actions": actions}), "policy.yaml": json.dumps(policy)}, "bank"
    )
    cached = json.dumps({"actions": {"draw": {"function": "main:draw", "effect": "read", "cache": "1h"}}})
    lab.skill({"main.py": MAIN, "skill.yaml": cached, "policy.yaml": "read: [.]"}, "lottery")
    configure(lab, redis=valkey.url, hosts={"bank.example.test": "127.0.0.1"})
    with by_command(lab, "--port", "0", RUNNER_HOME=str(folder / "home")) as server:
        yield Replica(server)


@pytest.fixture(scope="module")
def pair(tmp_path_factory, valkey, bank):
    with ExitStack() as stack:
        yield [stack.enter_context(replica(tmp_path_factory.mktemp("replica"), valkey, bank)) for _ in range(2)]


@pytest.fixture
def slow_bank(bank):
    bank.may_answer.clear()
    yield bank
    bank.may_answer.set()


def code(result):
    return result["data"]["code"] if result["status"] == "error" else "ok"


def is_shared(pair):
    topic = os.urandom(8).hex()
    return [each.call("lottery", topic=topic) for each in pair][1]["meta"].get("cached")


def test_a_result_is_shared_for_the_same_content_caller_and_files(pair):
    one, other = pair
    eventually(lambda: is_shared(pair))
    first, again = one.call("lottery", topic="a"), other.call("lottery", topic="a")
    assert again["data"] == first["data"] and again["meta"]["first_trace_id"] == first["meta"]["trace_id"]
    differing = [other.call("lottery", topic="a", user="bob"), other.call("lottery", topic="b")]
    differing.append(other.call("lottery", topic="a", files={"x": {"text": "1"}}))
    extra = write(other.server.lab.skills / "lottery/notes.txt", "another version")
    differing.append(other.call("lottery", topic="a"))
    extra.unlink()
    assert {code(each) for each in differing} == {"ok"} and len({each["data"] for each in [first, *differing]}) == 5


def test_a_result_is_shared_though_each_replica_installs_the_packages_itself(valkey, bank, index, tmp_path_factory):
    index.add(wheel("alpha"))
    results = []
    for _ in range(2):
        with replica(folder := tmp_path_factory.mktemp("replica"), valkey, bank) as each:
            write(folder / "skills/lottery/requirements.txt", "alpha")
            results.append(each.call("lottery", topic="packages"))
    assert results[0]["data"] == results[1]["data"] and results[1]["meta"]["cached"]


def test_a_confirmed_call_that_is_retried_on_the_other_replica_acts_once(pair, bank):
    one, other = pair
    refusal = one.close_account("a", "close-a")
    assert code(refusal) == "confirmation_required"
    assert [each["params"]["to"] for each in json.loads(other.cli("confirm", "--json").stdout)] == ["a"]
    other.confirm(refusal)
    assert json.loads(one.cli("confirm", "--json").stdout) == []
    assert code(other.close_account("a", user="bob")) == "confirmation_required"
    first, again = other.close_account("a", "close-a"), one.close_account("a", "close-a")
    assert (first["data"], again["data"], again["meta"]["replayed"]) == (1, 1, True)
    assert code(one.close_account("a")) == "confirmation_required" and bank.paid.count("a") == 1


def test_one_confirmation_serves_one_of_many_calls(pair, bank):
    pair[0].confirm(pair[1].close_account("b"))
    with ThreadPoolExecutor(8) as pool:
        codes = sorted(pool.map(lambda each: code(each.close_account("b")), pair * 4))
    assert codes == ["confirmation_required"] * 7 + ["ok"] and bank.paid.count("b") == 1


def test_a_retry_waits_for_the_call_that_runs_on_the_other_replica(pair, slow_bank, valkey):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda each: each.pay("slow-c", "c"), pair * 4)
        eventually(lambda: "slow-c" in slow_bank.paid)
        assert code(pair[0].pay("other", "other")) == "ok"
        for lease in valkey.client.keys(f"{PREFIX}lease:*"):  # which is renewed
            valkey.client.expire(lease, 5)
        eventually(lambda: any(valkey.client.ttl(each) > 5 for each in valkey.client.keys(f"{PREFIX}lease:*")))
        slow_bank.may_answer.set()
        results = list(results)
    assert [each["data"] for each in results] == [1] * 8 and slow_bank.paid.count("slow-c") == 1
    assert sum("replayed" in each["meta"] for each in results) == 7


def test_what_a_key_is_bound_to(pair, bank):
    one, other = pair
    assert one.pay("d", "d")["data"] == 1
    assert code(other.pay("elsewhere", "d")) == "conflict" and other.pay("d", "d", user="bob")["data"] == 2
    assert [code(each.pay("e", "e", fail=True)) for each in pair] == ["skill_error"] * 2 and bank.paid.count("e") == 1
    assert code(one.call("lottery", "f", topic="f", fail=True)) == "skill_error"
    assert code(other.call("lottery", "f", topic="f")) == "ok"  # the failure had done nothing


def test_a_lease_that_ran_out_in_an_outage_is_renewed_before_a_retry_gives_up(pair, slow_bank, valkey):
    with ThreadPoolExecutor() as pool:
        first = pool.submit(pair[0].pay, "slow-l", "l")
        eventually(lambda: "slow-l" in slow_bank.paid)
        valkey.client.delete(*valkey.client.keys(f"{PREFIX}lease:*"))
        retry = pool.submit(pair[1].pay, "slow-l", "l")
        eventually(lambda: valkey.client.keys(f"{PREFIX}lease:*"))
        slow_bank.may_answer.set()
        assert first.result()["data"] == retry.result()["data"] == 1


def test_another_skill_in_the_same_place_on_the_path_gets_no_replay(valkey, tmp_path_factory):
    codes = []
    for name in ("charge", "refund"):
        lab = Lab(folder := tmp_path_factory.mktemp("replica"), "auto")
        lab.skills /= lab.skill({"main.py": "def run(): return 1"}, name)
        configure(lab, redis=valkey.url)
        with by_command(lab, "--port", "0", RUNNER_HOME=str(folder / "home")) as server:
            codes.append(code(Replica(server).call(name, "m")))
    assert codes == ["ok", "conflict"]


def test_a_key_ends_on_every_replica_when_it_ends_in_redis(pair, valkey):
    assert [each.pay("n", "n")["data"] for each in pair] == [1, 1]
    valkey.client.delete(*valkey.client.keys(f"{PREFIX}receipt:*"))
    assert pair[1].pay("n", "n")["data"] == 2


def test_a_killed_replicas_call_is_not_made_again(pair, slow_bank, valkey, tmp_path):
    with replica(tmp_path, valkey, slow_bank) as doomed, ThreadPoolExecutor() as pool:
        pool.submit(doomed.pay, "slow-g", "g")
        eventually(lambda: "slow-g" in slow_bank.paid)
        doomed.server.process.kill()
    for lease in valkey.client.keys(f"{PREFIX}lease:*"):  # to be spared the wait
        assert valkey.client.expire(lease, 1, lt=True) or valkey.client.ttl(lease) <= 1
    retry = pair[0].pay("slow-g", "g")
    assert code(retry) == "conflict" and "not known" in retry["summary"] and slow_bank.paid.count("slow-g") == 1


@pytest.mark.parametrize("outage", ["down", "frozen"])
def test_in_an_outage_the_cache_is_skipped_and_the_guards_refuse(pair, bank, valkey, outage):
    one, other = pair
    one.confirm(one.close_account(to := f"h-{outage}"))
    with getattr(valkey, outage)():
        drawn = [one.call("lottery", topic=to) for _ in range(2)]
        assert drawn[0]["data"] != drawn[1]["data"] and code(one.pay("unguarded")) == "ok"
        for refusal in (one.pay(to, to), other.close_account(to + "-unconfirmed")):
            assert code(refusal) == "service_unavailable" and refusal["data"]["retryable"]
            assert str(valkey.port) not in json.dumps(refusal["data"])
        assert not [each for each in bank.paid if each.startswith(to)]
    assert (other.close_account(to)["data"], other.pay(to, to)["data"], one.pay(to, to)["data"]) == (1, 2, 2)
    log = (one.server.lab.folder / "server.log").read_text()
    assert "Redis cannot be used" in log and PASSWORD not in log and "made-up" not in log
    eventually(lambda: is_shared(pair))


def test_a_call_that_ends_in_an_outage_answers_and_is_replayed_afterwards(pair, slow_bank, valkey):
    one, other = pair
    with ThreadPoolExecutor() as pool:
        first = pool.submit(one.pay, "slow-i", "i")
        eventually(lambda: "slow-i" in slow_bank.paid)
        with valkey.down():
            slow_bank.may_answer.set()
            assert first.result()["data"] == 1
            assert [code(each.pay("slow-i", "i")) for each in pair] == ["service_unavailable"] * 2
    assert eventually(lambda: other.pay("slow-i", "i")["data"] == 1) and slow_bank.paid.count("slow-i") == 1


def test_when_redis_loses_its_data(pair, slow_bank, valkey):
    one, other = pair
    assert one.pay("j", "j")["data"] == 1
    with ThreadPoolExecutor() as pool:
        running = pool.submit(one.pay, "slow-k", "k")
        eventually(lambda: "slow-k" in slow_bank.paid)
        valkey.client.flushdb()
        assert one.pay("j", "j")["data"] == 1
        eventually(lambda: len(valkey.client.keys(f"{PREFIX}receipt:*")) == 2)  # each is put back
        retry = pool.submit(other.pay, "slow-k", "k")
        slow_bank.may_answer.set()
        assert running.result()["data"] == retry.result()["data"] == 1
