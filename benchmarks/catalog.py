"""Calling by name, listing, and starting an MCP server, with many skills on the search path"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.against import exported
from benchmarks.bench import RUNNER, Bench, medians, print_table, rounds, settle

MANY = 5000
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def run(bench: Bench) -> None:
    def collection(label: str, count: int, way: str) -> Path:
        for number in range(count):
            script = {"scripts/hello.py": f"print('hello', {number})"}
            bench.skill(f"{label}/{way.format(number // 10)}skill-{number}", script)
        return bench.folder / label

    paths = {
        "1": collection("one", 1, ""),
        "300": collection("some", 300, ""),
        f"{MANY:,}": collection("flat", MANY, ""),
        "2,000 in 200 plugins": collection("nested", 2000, "plugins/{}/skills/"),
    }
    settle()
    first = {name: _first_list(bench, path, {}) for name, path in paths.items()}
    greeted = {name: median(_initialize(bench, path) for _ in range(rounds(3))) for name, path in paths.items()}
    lists = {name: bench.command(RUNNER, "list", "--json", "--skills", path) for name, path in paths.items()}
    calls = {name: bench.command(RUNNER, "exec", "skill-0", "--skills", path) for name, path in paths.items()}
    listed, called = medians(lists, rounds(2)), medians(calls, rounds(7))
    rows = (
        (name, *(f"{ms:,.0f}" for ms in (called[name], *first[name], listed[name], greeted[name]))) for name in paths
    )
    headings = ["`exec`, ms", "First `list`, ms", "Its CPU time, ms", "Next `list`, ms", "`mcp` answers, ms"]
    print_table(["Skills", *headings], rows)
    if revision := os.environ.get("BENCH_AGAINST"):
        many, theirs = f"{MANY:,}", {"PYTHONPATH": str(exported(bench, revision))}
        _first_list(bench, paths["1"], theirs)  # compiles it
        pairs = zip(("ms", "CPU time, ms"), first[many], _first_list(bench, paths[many], theirs), strict=True)
        rows = ((unit, f"{now:,.0f}", f"{then:,.0f}", f"{now / then:.2f}") for unit, now, then in pairs)
        print_table([f"First `list` of {many}", "Now", revision, "×"], rows)


def _with_an_empty_cache(bench: Bench) -> dict[str, str]:
    return os.environ | {"RUNNER_HOME": tempfile.mkdtemp(dir=bench.folder)}


def _first_list(bench: Bench, skills: Path, env: dict[str, str]) -> tuple[float, float]:
    """Milliseconds on the clock, and of CPU time."""

    def clocks() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    words, before = [sys.executable, "-m", "runner", "list", "--json", "--skills", str(skills)], clocks()
    output = subprocess.check_output(words, cwd=bench.workspace, env=_with_an_empty_cache(bench) | env)
    wall, cpu = ((now - then) * 1000 for now, then in zip(clocks(), before, strict=True))
    assert (listing := json.loads(output)) and not any(skill["error"] for skill in listing)
    return wall, cpu


def _initialize(bench: Bench, skills: Path) -> float:
    """Milliseconds from starting the server, with an empty cache, to its answer."""
    words, pipe, started = [RUNNER, "mcp", "--skills", str(skills)], subprocess.PIPE, time.perf_counter()
    with subprocess.Popen(
        words, 0, cwd=bench.workspace, env=_with_an_empty_cache(bench), stdin=pipe, stdout=pipe
    ) as server:
        try:
            request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            assert "instructions" in json.loads(server.stdout.readline())["result"]
            return (time.perf_counter() - started) * 1000
        finally:
            server.kill()  # it has no sandbox, and would first finish loading
