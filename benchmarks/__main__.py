"""Runs each benchmark in a process of its own, so that one that fails leaves the others as they would be."""

import importlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.bench import Bench, Missing, print_table

NAMES = (
    "calls",
    "endurance",
    "shell",
    "agents",
    "memory",
    "applying",
    "catalog",
    "search",
    "review",
    "sync",
    "inspector",
    "images",
    "docker_call",
    "network",
    "mcp_call",
)
ON_REQUEST = ("isolation", "against", "kubernetes")
"""`calls` includes the first. The others need a revision and a cluster."""
MOST_SECONDS, SKIPPED = 1200, 77


def run_all(names: list[str]) -> int:
    if unknown := set(names) - {*NAMES, *ON_REQUEST}:
        sys.exit(f"There is no benchmark {min(unknown)}. There are {', '.join(NAMES + ON_REQUEST)}.")
    rows = []
    with tempfile.TemporaryDirectory(prefix="runner-bench-") as folder:
        # An installed package has its bytecode. Only the cases that are about the daemon have one.
        env = {key: value for key, value in os.environ.items() if key not in ("PYTHONDONTWRITEBYTECODE", "CI")}
        env |= {"RUNNER_HOME": f"{folder}/home", "RUNNER_SERVER": "off"}
        for name in dict.fromkeys(names):
            started = time.monotonic()
            code = subprocess.run([sys.executable, "-m", "benchmarks", "--in", folder, name], env=env).returncode
            outcome = {0: "ran", SKIPPED: "skipped"}.get(code, "failed")
            rows.append((f"`{name}`", outcome, f"{time.monotonic() - started:.0f}"))
    print("## This run\n")
    print_table(["Benchmark", "", "Seconds"], rows)
    return int(any(outcome == "failed" for _, outcome, _ in rows))


def run_one(folder: str, name: str) -> int:
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"{name} has not ended in {MOST_SECONDS} s."))
    signal.alarm(MOST_SECONDS)
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"## `{name}`\n\n{module.__doc__}.\n", flush=True)
    try:
        module.run(Bench(Path(folder, name)))
    except Missing as missing:
        print(f"Skipped: {missing}.\n")
        return SKIPPED
    return 0


sys.exit(run_one(*sys.argv[2:]) if sys.argv[1:2] == ["--in"] else run_all(sys.argv[1:] or list(NAMES)))
