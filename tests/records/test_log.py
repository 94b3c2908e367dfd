"""The record of calls, as `runner log` and `runner stats` show it."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from runner import Caller
from tests.support.command import forked


def test_every_call_is_recorded_filtered_and_summed_up(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home")), monkeypatch.setenv("A", "s3cret-value")
    desk.configure("secrets: {A: {env: A, hosts: [a.example.test]}}")
    name = desk.function("1 / params['n']")
    with subprocess.Popen(
        forked(desk.command("log", "--follow", "--json", "--user", "u")), stdout=subprocess.PIPE
    ) as following:
        for n in (1, 0, 1):
            desk.runner.run(name, {"n": n}, caller=Caller("u"))
        desk.runner.run("absent", {"password": "s3cret-value"}), desk.runner.run(name, {"n": object()})
        assert [json.loads(following.stdout.readline())["code"] for _ in range(3)] == [None, "skill_error", None]
        following.kill()

    def logged(*words):
        return json.loads(desk.cli("log", "--json", *words).stdout)

    assert [each["code"] for each in logged("--status", "error", "--since", "1h")] == [
        "skill_error",
        "unknown_skill",
        "invalid_params",
    ]
    assert logged("--code", "unknown_skill")[0]["params"] == {"password": "[secret A]"} and not logged(
        "--since", "2999-01-01"
    )
    [summed] = json.loads(desk.cli("stats", name, "--json").stdout)
    assert (summed["calls"], summed["error_rate"]) == (4, 0.5) and summed["p50_ms"] <= summed["p95_ms"] <= summed[
        "p99_ms"
    ]


def test_many_processes_and_retention(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: desk.cli("exec", "absent"), range(6)))
    assert len(json.loads(desk.cli("log", "--json").stdout)) == 6
    desk.configure("records: {keep_calls: 4}")
    desk.runner.run("absent"), desk.runner.run("absent")
    assert [each["number"] for each in json.loads(desk.cli("log", "--json").stdout)] == [5, 6, 7, 8]
