"""Prometheus metrics, and the example alerts."""

import re
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from runner.fronts.http import metrics
from tests.support.lab import REPOSITORY, eventually, write
from tests.support.programs import required
from tests.support.serving import in_flight, in_process


@pytest.fixture
def server(desk):
    with in_process(desk, breaker={"failures": 1, "cooldown": "1h"}) as running:
        yield running


def samples(server):
    return [
        each
        for family in text_string_to_metric_families(server.get("/metrics", "root").text)
        for each in family.samples
    ]


def total(server, name, **labels):
    found = (each for each in samples(server) if each.name == f"skill_runner_{name}")
    return sum(each.value for each in found if labels.items() <= each.labels.items())


def test_calls_are_counted_by_outcome_and_refusals_are_not_timed(desk, server):
    runner = server.runner
    name = desk.function("return 1 / params['n']", files={"skill.yaml": "version: 1.0"})
    for n in (1, 0, 1):
        runner.run(name, {"n": n})
    for code in ("ok", "skill_error", "circuit_open"):
        assert total(server, "calls_total", skill=name, version="1.0", action="run", code=code) == 1
    assert total(server, "call_duration_seconds_count") == 2 and total(server, "circuit_open", skill=name) == 1
    write(desk.config, "setings: {}"), runner.run(name)
    assert total(server, "broken_edits") == 1

    for path in ("deploy/prometheus/alerts.yml", "docs/monitoring.md"):
        assert set(re.findall(r"skill_runner_\w+", (REPOSITORY / path).read_text())) - {
            "skill_runner_denials_total"
        } <= {each.name for each in samples(server)} | {"skill_runner_call_duration_seconds"}


def test_labels_are_bounded_and_hold_no_callers_text(desk, server, monkeypatch):
    runner = server.runner
    monkeypatch.setattr(metrics, "MOST_ACTIONS", 1)
    name = desk.function("pass")
    runner.run("typed"), runner.run(f"{name}@typed"), runner.run(name, action="typed")
    runner.run(desk.function("pass"), action="typed")
    assert "typed" not in server.get("/metrics", "root").text
    assert [total(server, "calls_total", skill=each) for each in ("(unknown)", name, "(other)")] == [2, 1, 1]


def test_running_and_waiting_calls_are_shown(desk, server):
    runner = server.runner
    name = desk.function("time.sleep(60)", "limits: {concurrency: 1, timeout: 2m}")
    with in_flight(runner, name, 3):
        eventually(lambda: [total(server, f"{each}_calls", skill=name) for each in ("running", "queued")] == [1, 2])
        assert (total(server, "capacity_used", kind="io"), total(server, "capacity", kind="all")) == (1, 64)
    assert total(server, "running_calls") == total(server, "queued_calls") == 0


def test_only_those_who_see_all_calls_get_the_metrics(server):
    assert server.get("/metrics", "ann").status_code == 403


def test_promtool_accepts_the_metrics_and_the_alerts_fire(desk, server):
    runner = server.runner
    runner.run(desk.function("pass"))
    for words in (["check", "metrics"], ["test", "rules", REPOSITORY / "deploy/prometheus/alerts.test.yml"]):
        done = subprocess.run(
            [required("promtool"), *words], input=server.get("/metrics", "root").content, capture_output=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
