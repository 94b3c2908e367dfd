"""One call on the Kubernetes engine: in a new pod, in a spare, and with reuse: fork"""

import json
import os
import statistics
import time
from pathlib import Path

from benchmarks.bench import Bench, Missing, print_table, rounds
from runner import Runner

ROUNDS = rounds(15)
NEW = "new pod"
CASES = {
    NEW: ("cold", {"spares": {"memory": 0}}),
    "spare": ("warm", {}),
    "reuse: fork": ("reused", {"reuse": "fork"}),
}


def run(bench: Bench) -> None:
    if "TEST_CLUSTER" not in os.environ:
        raise Missing("it needs a cluster: `.ci/kubernetes-cluster run make bench ARGS=kubernetes`")
    skill = str(bench.skill("trivial", {"main.py": "def run():\n    return 1\n"}))
    docker = {"registry": Path(os.environ["TEST_CLUSTER"], "registry").read_text().strip()}
    rows = {}
    for name, (start, settings) in CASES.items():
        (config := bench.folder / "config.yaml").write_text(json.dumps({"docker": docker, **settings}))
        with Runner(workspace=bench.workspace, engine="kubernetes", config=config) as runner:
            runner.run(skill)  # builds, pushes and pulls the image
            calls = [_timed(runner, skill, start) for _ in range(ROUNDS)]
        rows[name] = [statistics.median(column) for column in zip(*calls, strict=True)]
    print_table(
        ["", "p50, ms", f"× {NEW}", "runner's CPU, ms"],
        ((name, f"{ms:.0f}", f"{ms / rows[NEW][0]:.4f}", f"{cpu:.0f}") for name, (ms, cpu) in rows.items()),
    )


def _timed(runner: Runner, skill: str, start: str) -> tuple[float, float]:
    """The CPU time includes getting the sandbox ready."""
    cpu = time.process_time()
    if start != "cold":
        runner.warm(skill)
    started = time.perf_counter()
    result = runner.run(skill)
    seconds = time.perf_counter() - started
    assert (result.status, result.meta["start"]) == ("success", start), result
    return seconds * 1000, (time.process_time() - cpu) * 1000
