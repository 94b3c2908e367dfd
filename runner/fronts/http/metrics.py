"""Prometheus metrics of this server's calls. No label holds a caller's text."""

import os
import threading
from collections import Counter as Tally
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from runner.base.failure import Failure
from runner.base.words import clipped, printable
from runner.call.services import Services
from runner.fronts.http.service import Service

PREFIX = "skill_runner"
MOST_ACTIONS = 1000
"""Of all skills and versions. Any further ones are counted together."""
SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600)
KINDS = ("cpu", "io", "all")


class Metrics:
    def __init__(self, services: Services) -> None:
        self.registry = CollectorRegistry()
        self._services = services
        self._names: dict[str, str] = {}
        self._actions: set[tuple[str, str, str]] = set()
        self._lock = threading.Lock()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, ("skill", "version", *labels), PREFIX, registry=self.registry)

        self._calls = counter("calls", "Finished calls, refused ones too.", "action", "code")
        self._cached = counter("cached_calls", "Calls answered from the result cache.")
        self._cpu = counter("cpu_seconds", "CPU time used in sandboxes.")
        self._denials = counter("denials", "Paths, hosts and calls that were refused to a skill.", "kind")
        self._seconds = Histogram(
            "call_duration_seconds",
            "From request to result, of calls that succeeded or reached a sandbox.",
            ("skill", "version"),
            PREFIX,
            registry=self.registry,
            buckets=SECONDS,
        )
        self.registry.register(self)

    def hear(self, event: dict[str, Any]) -> None:
        if source := event.get("source"):
            self._names[source] = event["skill"]
        if event["event"] != "finished":
            return
        skill, version, action = self._labels(event)
        self._calls.labels(skill, version, action, event["code"] or "ok").inc()
        self._cached.labels(skill, version).inc(bool(event.get("cached")))
        self._cpu.labels(skill, version).inc(event["cpu_ms"] / 1000)
        for denial in event["denied"]:
            self._denials.labels(skill, version, denial["kind"]).inc()
        if event["allowed"] or not event["code"]:  # a flood of instant refusals would make a slow skill look fast
            self._seconds.labels(skill, version).observe(event["duration_ms"] / 1000)

    def _labels(self, record: dict[str, Any]) -> tuple[str, str, str]:
        if not record["source"]:
            return "(unknown)", "", ""
        labels = _label(record["skill"]), _label(record["version"]), _label(record["action"])
        with self._lock:
            if len(self._actions) < MOST_ACTIONS:
                self._actions.add(labels)
            return labels if labels in self._actions else ("(other)", "", "")

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """The present state, read at each scrape."""
        admission = self._services.admission
        open_ones = {trouble.name for _, trouble in self._services.breakers.refusing()}
        in_use, queues = dict(admission.running), admission.queues.copy()
        running, queued, broken = Tally[str](), Tally[str](), Tally[str]()
        for source, queue in queues.items():  # every skill that has asked for a turn
            name = self._names.get(source) or os.path.basename(source)
            running[name] += in_use.get(source, 0)
            queued[name] += len(queue)
            broken[name] = int(name in open_ones)
        yield _gauge("running_calls", "Calls that have their turn.", "skill", running)
        yield _gauge("queued_calls", "Calls that wait for their turn.", "skill", queued)
        yield _gauge("circuit_open", "1 while a skill's circuit breaker refuses calls.", "skill", broken)
        yield _gauge(
            "capacity", "Calls that may run at once.", "kind", {k: admission.settings.capacity(k) for k in KINDS}
        )
        yield _gauge("capacity_used", "Calls that take up capacity.", "kind", {k: in_use.get(k, 0) for k in KINDS})
        meaning = "Skills and config files whose last good version serves."
        yield GaugeMetricFamily(f"{PREFIX}_broken_edits", meaning, len(self._services.last_good.problems))


def _label(text: str | None) -> str:
    return clipped(printable(text or ""), 100)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, int]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"{PREFIX}_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([_label(key)], value)
    return gauge


def routes(service: Service) -> list[Route]:
    metrics = Metrics(service.runner.services)
    service.runner.subscribe(metrics.hear)

    def scrape(request: Request) -> Response:
        if not request.state.sees_all:
            raise Failure("not_permitted", "The metrics count every user's calls.", "Use an operator's token.")
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return [Route("/metrics", scrape)]
