"""Plain calls with this checkout, in turns with the revision that BENCH_AGAINST names"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench, print_table, rounds

CHECKOUT = Path(__file__).resolve().parents[1]
ROUNDS, SETTLE_SECONDS = rounds(40), 0.1
CASES = {
    "trivial": ("", "pass", 0),
    "reading a file and writing one": ("{read: [0], write: [out]}", "open('out', 'w').write(open('0').read())", 1),
    "reading a repository of 40 files": ("extends: read-workspace", "open('0').read()", 40),
    "reading a repository of 5,000 files": ("extends: read-workspace", "open('0').read()", 5000),
}
SERVES = """
import sys, time
from runner import Runner
with Runner([], ".", "native") as runner:
    runner.warm(sys.argv[1])
    for _ in sys.stdin:
        began = time.perf_counter()
        assert runner.run(sys.argv[1]).status == "success"
        print(time.perf_counter() - began, flush=True)
"""


def exported(bench: Bench, revision: str) -> Path:
    if not (folder := bench.folder / "revision").exists():
        archive = subprocess.check_output(["git", "archive", revision], cwd=CHECKOUT)
        folder.mkdir()
        subprocess.run(["tar", "-xC", folder], input=archive, check=True)
    return folder


def run(bench: Bench) -> None:
    other = exported(bench, os.environ.get("BENCH_AGAINST", "HEAD"))
    sides = [
        os.environ | {"PYTHONPATH": str(code), "RUNNER_HOME": str(bench.folder / f"home-{number}")}
        for number, code in enumerate((CHECKOUT, other))
    ]
    rows = []
    for number, (name, (policy, body, files)) in enumerate(CASES.items()):
        skill = bench.skill(f"case-{number}", {"main.py": f"def run():\n    {body}\n", "policy.yaml": policy})
        workspace = _workspace(bench.workspace / str(number), files)
        for way, (now, then) in _times(skill, workspace, sides).items():
            rows.append((name, way, f"{now:.1f}", f"{then:.1f}", f"{now / then:.2f}"))
    print_table(["", "", "p50, ms", "Before", "×"], rows)


def _workspace(folder: Path, files: int) -> Path:
    folder.mkdir()
    for number in range(files):
        (folder / str(number)).write_text(str(number))
    if files > 1:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.test"]
        for words in ("init -q", "add .", "commit -qm First", "gc -q"):
            subprocess.run([*git, *words.split()], cwd=folder, check=True)
    return folder


def _times(skill: Path, workspace: Path, sides: list[dict[str, str]]) -> dict[str, list[float]]:
    def with_a_spare(server: subprocess.Popen[bytes]) -> float:
        assert server.stdin and server.stdout
        server.stdin.write(b"\n")
        seconds = float(server.stdout.readline())
        time.sleep(SETTLE_SECONDS)
        return seconds

    def one_shot(env: dict[str, str]) -> float:
        began, command = time.perf_counter(), [sys.executable, "-m", "runner", "exec", str(skill), "--engine", "native"]
        subprocess.run(command, cwd=workspace, env=env, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began

    cold = [[one_shot(env) for env in sides] for _ in range(ROUNDS + 1)]
    with ExitStack() as running:
        command, pipe = [sys.executable, "-c", SERVES, str(skill)], subprocess.PIPE
        servers = [
            running.enter_context(subprocess.Popen(command, 0, cwd=workspace, env=env, stdin=pipe, stdout=pipe))
            for env in sides
        ]
        warm = [[with_a_spare(server) for server in servers] for _ in range(ROUNDS + 1)]
    return {
        way: [median(side) * 1000 for side in zip(*turns[1:], strict=True)]
        for way, turns in (("`runner exec`", cold), ("spare", warm))
    }
