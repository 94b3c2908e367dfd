"""Prometheus metrics, and the example alerts."""

import re
import shutil
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from runner.fronts.http import metrics
from tests.support.lab import REPOSITORY, eventually, write
from tests.support.watching import as_user, in_flight, watching


@pytest.fixture
def served(desk):
    with watching(desk, "breaker: {failures: 1, cooldown: 1h}") as both:
        yield both


def samples(client):
    return [each for family in text_string_to_metric_families(client.get("/metrics").text) for each in family.samples]


def total(client, name, **labels):
    found = (each for each in samples(client) if each.name == f"skill_runner_{name}")
    return sum(each.value for each in found if labels.items() <= each.labels.items())


def test_calls_are_counted_by_outcome_and_refusals_are_not_timed(desk, served):
    runner, client = served
    name = desk.function("return 1 / params['n']", files={"skill.yaml": "version: 1.0"})
    for n in (1, 0, 1):
        runner.run(name, {"n": n})
    for code in ("ok", "skill_error", "circuit_open"):
        assert total(client, "calls_total", skill=name, version="1.0", action="run", code=code) == 1
    assert total(client, "call_duration_seconds_count") == 2 and total(client, "circuit_open", skill=name) == 1
    write(desk.config, "setings: {}"), runner.run(name)
    assert total(client, "broken_edits") == 1

    for path in ("deploy/prometheus/alerts.yml", "docs/monitoring.md"):
        assert set(re.findall(r"skill_runner_\w+", (REPOSITORY / path).read_text())) - {
            "skill_runner_denials_total"
        } <= {each.name for each in samples(client)} | {"skill_runner_call_duration_seconds"}


def test_labels_are_bounded_and_hold_no_callers_text(desk, served, monkeypatch):
    runner, client = served
    monkeypatch.setattr(metrics, "MOST_ACTIONS", 1)
    name = desk.function("pass")
    runner.run("typed"), runner.run(f"{name}@typed"), runner.run(name, action="typed")
    runner.run(desk.function("pass"), action="typed")
    assert "typed" not in client.get("/metrics").text
    assert [total(client, "calls_total", skill=each) for each in ("(unknown)", name, "(other)")] == [2, 1, 1]


def test_running_and_waiting_calls_are_shown(desk, served):
    runner, client = served
    name = desk.function("time.sleep(60)", "limits: {concurrency: 1, timeout: 2m}")
    with in_flight(runner, name, 3):
        eventually(lambda: [total(client, f"{each}_calls", skill=name) for each in ("running", "queued")] == [1, 2])
        assert (total(client, "capacity_used", kind="io"), total(client, "capacity", kind="all")) == (1, 64)
    assert total(client, "running_calls") == total(client, "queued_calls") == 0


def test_only_those_who_see_all_calls_get_the_metrics(served):
    assert served[1].get("/metrics", headers=as_user("a")).status_code == 403


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")
def test_promtool_accepts_the_metrics_and_the_alerts_fire(desk, served):
    runner, client = served
    runner.run(desk.function("pass"))
    for words in (["check", "metrics"], ["test", "rules", REPOSITORY / "deploy/prometheus/alerts.test.yml"]):
        done = subprocess.run(["promtool", *words], input=client.get("/metrics").content, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
