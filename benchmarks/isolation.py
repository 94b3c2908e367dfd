"""A healthy skill over HTTP: alone, and while one skill hangs, one burns CPU and one fails"""

import hashlib
import json
import math
import os
import secrets
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from typing import Any

from benchmarks.bench import Bench, print_table
from benchmarks.serving import serving

SECONDS = float(os.environ.get("BENCH_SECONDS", 20))
"""For each phase."""
CLIENTS = (4, 12)
"""For each bad skill. The last is more than its `concurrency`, so calls also queue."""
SKILLS = {
    "healthy": "def run(): return 1",
    "hanging": "import time\ndef run(): time.sleep(3600)",
    "burning": "import time\ndef run():\n    while time.process_time() < 1: pass",
    "failing": "def run(): raise RuntimeError('broken')",
}


class Client:
    def __init__(self, address: str, token: str) -> None:
        self._address = address.removeprefix("http://")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.answers: list[tuple[str, str, str]] = []

    def ask(self, method: str, path: str, body: object = None) -> Any:
        with closing(HTTPConnection(self._address, timeout=120)) as connection:
            connection.request(method, path, body and json.dumps(body), self._headers)
            return json.load(connection.getresponse())

    def call(self, skill: str) -> float:
        started = time.perf_counter()
        result = self.ask("POST", "/v1/calls", {"skill": skill})
        outcome = "success" if result["status"] == "success" else result["data"]["code"]
        self.answers.append((skill, outcome, result["meta"]["trace_id"]))
        return (time.perf_counter() - started) * 1000

    def measure(self, seconds: float) -> list[float]:
        times, deadline = [], time.monotonic() + seconds
        while time.monotonic() < deadline:
            times.append(self.call("healthy"))
            time.sleep(0.05)
        return sorted(times)

    def pester(self, skill: str, stop: threading.Event) -> None:
        """It ignores Retry-After."""
        while not stop.wait(0.25):
            self.call(skill)

    def measure_beside(self, clients: int) -> list[float]:
        """They all begin at once, and that burst is measured too."""
        stop = threading.Event()
        with ThreadPoolExecutor(3 * clients) as pool:
            pests = [pool.submit(self.pester, name, stop) for name in list(SKILLS)[1:] for _ in range(clients)]
            try:
                times = self.measure(SECONDS)
            finally:
                stop.set()
        for pest in pests:
            pest.result()  # raises if a request went unanswered
        return times


def run(bench: Bench) -> float:
    """Gives how many times longer the p99 is beside the most clients."""
    for name, code in SKILLS.items():
        bench.skill(f"skills/{name}", {"main.py": code, "policy.yaml": "limits: {timeout: 10s}"})
    token = secrets.token_hex(16)
    tokens = [{"sha256": hashlib.sha256(token.encode()).hexdigest(), "user": "bench"}]
    # With the usual cooldown, the breaker would spare the server most of the load.
    (config := bench.folder / "config.yaml").write_text(
        json.dumps({"server": {"tokens": tokens}, "breaker": {"cooldown": "1s"}})
    )
    with serving(bench, "--port", 0, "--config", config, "--skills", bench.folder / "skills") as address:
        client = Client(address, token)
        client.measure(3)
        phases = {0: client.measure(SECONDS)} | {count: client.measure_beside(count) for count in CLIENTS}
        recorded = sum("trace_id" in client.ask("GET", f"/v1/calls/{trace}") for _, _, trace in client.answers)

    def at(times: list[float], share: int) -> float:
        return times[math.ceil(len(times) * share / 100) - 1]

    rows = (
        (count, *(f"{at(times, share):.0f}" for share in (50, 95, 99)), f"{at(times, 99) / at(phases[0], 99):.1f}")
        for count, times in phases.items()
    )
    print_table(["clients of each bad skill", "p50, ms", "p95, ms", "p99, ms", "p99 × alone"], rows)
    outcomes = Counter(answer[:2] for answer in client.answers)
    print_table(["skill", "outcome", "calls"], ((*key, count) for key, count in sorted(outcomes.items())))
    print(f"All {len(client.answers)} requests were answered, and {recorded} are recorded.\n")
    return at(phases[CLIENTS[-1]], 99) / at(phases[0], 99)
