"""The memory of an idle spare, and what 2,000 calls leave behind"""

import os
import subprocess
import time
from pathlib import Path

import psutil

from benchmarks.bench import PYTHON, Bench, print_table, rounds
from runner import Runner

CALLS = 20 * rounds(100)


def run(bench: Bench) -> None:
    skill, us = bench.skill("trivial", {"main.py": "import json\ndef run(): return 1"}), psutil.Process()
    with Runner([], bench.workspace, "native") as runner:
        runner.warm(skill)
        [launcher] = us.children()
        with subprocess.Popen([PYTHON, "-c", "import json; input()"], stdin=subprocess.PIPE) as plain:
            time.sleep(1)
            sizes = {"a plain interpreter": [psutil.Process(plain.pid)], "a spare": launcher.children(recursive=True)}
            rows = [
                (name, f"{sum(each.memory_full_info().pss for each in its) / 2**20:.1f}") for name, its in sizes.items()
            ]
            plain.communicate(b"\n")
        print_table(["", "proportional set size, MB"], rows)
        counts = []
        for number in range(1, CALLS + 1):
            assert runner.run(skill).status == "success"
            if number in (CALLS // 10, CALLS // 2, CALLS):
                time.sleep(1)
                mounts = len(Path(f"/proc/{launcher.pid}/mountinfo").read_text().splitlines())
                cgroups = len(list(Path("/sys/fs/cgroup").rglob(f"skill-runner-{os.getpid()}-*")))
                memory = f"{us.memory_info().rss / 2**20:.1f}"
                counts.append((number, memory, us.num_fds(), us.num_threads(), mounts, cgroups))
    print_table(["after calls", "runner, MB", "descriptors", "threads", "mounts", "cgroups"], counts)
