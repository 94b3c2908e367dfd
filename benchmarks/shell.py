"""A command in a live session beside `bash -c`, 1 GB through a pipe, and what 1,000 commands leave behind"""

import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import psutil

from benchmarks.bench import MEASURED, Bench, medians, print_table, rounds
from runner import Runner

ROUNDS, COMMANDS = rounds(100), 10 * rounds(100)


def run(bench: Bench) -> None:
    skill, rows = bench.skill("shell", {"policy.yaml": "extends: agent"}), []
    (config := bench.folder / "config.yaml").write_text("approval: never")
    _pipe(bench, skill, config)
    counts: list[tuple[object, ...]] = []
    for files in (10, 100_000):
        for number in range(files):
            (folder := bench.workspace / f"{number // 100}").mkdir(exist_ok=True)
            (folder / f"{number}").write_text("x")
        with Runner([], bench.workspace, "native", config=config) as runner:
            shell = partial(_succeed, runner, skill)
            rows += [(f"{files:,}", "`ls 0`", *_cost(bench, shell, "ls 0"))]
            rows += [(f"{files:,}", "`date > now`", *_cost(bench, shell, "date > now"))]
            counts = counts or _endure(shell)
            shell("sleep 600 &")
            rows += [(f"{files:,}", "`ls 0`, with a background process", *_cost(bench, shell, "ls 0"))]
    print_table(["files", "command", "`bash -c`, ms", "session, ms", "more, ms"], rows)
    print_table(
        ["after commands", "runner, MB", "its sandbox's processes, MB", "descriptors", "threads", "mounts"], counts
    )


def _succeed(runner: Runner, skill: Path, command: str) -> None:
    result = runner.shell(skill, command, session="bench")
    assert result.status == "success" and not result.data["exit_code"], result.data


def _cost(bench: Bench, shell: partial[None], command: str) -> list[str]:
    """In a folder of its own, or the session would have to follow what bash writes."""
    (plain := bench.folder / "plain/0").mkdir(parents=True, exist_ok=True)
    bash = partial(subprocess.run, ["bash", "-c", command], cwd=plain.parent, capture_output=True, check=True)
    outside, inside = medians({"bash": bash, "session": partial(shell, command)}, ROUNDS).values()
    return [f"{each:.1f}" for each in (outside, inside, inside - outside)]


def _endure(shell: partial[None]) -> list[tuple[object, ...]]:
    us, counts = psutil.Process(), list[tuple[object, ...]]()
    for number in range(1, COMMANDS + 1):
        shell(f"echo {number} > now" if number % 2 else "cat now")
        if number in (COMMANDS // 10, COMMANDS // 2, COMMANDS):
            below = us.children(recursive=True)
            memory = (f"{sum(each.memory_info().rss for each in its) / 2**20:.1f}" for its in ([us], below))
            mounts = sum(len(Path(f"/proc/{each.pid}/mountinfo").read_text().splitlines()) for each in below)
            counts.append((number, *memory, sum(each.num_fds() for each in (us, *below)), us.num_threads(), mounts))
    return counts


def _pipe(bench: Bench, skill: Path, config: Path) -> None:
    measured = MEASURED.replace("read())", "read(), file=sys.stderr)")
    runner = [sys.executable, "-c", measured, "--config", config, "shell", skill, "--engine", "native", "-c", "cat"]
    pipe = ["bash", "-c", 'head -c 1G /dev/zero | "$@" | wc -c', "bash", *map(str, runner)]
    done = subprocess.run(pipe, cwd=bench.workspace, capture_output=True, text=True, check=True)
    peak = re.search(r"VmHWM:\s*(\d+)", done.stderr)
    assert peak and int(done.stdout) == 2**30, done
    print(f"1 GB in and out of `runner shell -c cat`: the runner's memory peaks at {int(peak[1]) / 1024:.0f} MB.\n")
