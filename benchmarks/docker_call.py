"""One call on the Docker engine, beside a bare `docker run` of the same image"""

import time

from benchmarks.bench import RUNNER, Bench, medians, print_table, rounds
from benchmarks.peers import docker_run

BARE = "docker run"


def run(bench: Bench) -> None:
    skill = bench.skill("trivial", {"scripts/hello.py": "print('hello')"})
    cases = {
        BARE: bench.command(*docker_run(skill, "scripts/hello.py")),
        "runner exec, docker": bench.command(RUNNER, "exec", skill, "--engine", "docker"),
        "": lambda: time.sleep(0.3),  # so that what the daemon tidies afterwards does not slow the next case
    }
    times = medians(cases, rounds(9))
    del times[""]
    print_table(
        ["", "p50, ms", f"× {BARE}"], ((name, f"{ms:.0f}", f"{ms / times[BARE]:.2f}") for name, ms in times.items())
    )
