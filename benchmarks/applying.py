"""What it costs to apply a call's changes safely: syncing them, and watching a large workspace"""

import os
from functools import partial
from unittest.mock import patch

from benchmarks.bench import Bench, medians, print_table, rounds
from runner import Runner
from runner.staging import folder_watch

MAIN = """
def run(count: int):
    for number in range(count):
        with open(f"out/{number}", "a") as file:
            file.write("more")
"""


def run(bench: Bench) -> None:
    skill = bench.skill("writer", {"main.py": MAIN})
    (bench.workspace / "out").mkdir()
    with Runner(workspace=bench.workspace, engine="native") as runner:

        def call(count: int) -> None:
            assert len(runner.run(skill, {"count": count}, policy="workspace").files) == count

        def row(what: str, count: int, *left_out: object) -> tuple[str, ...]:
            def without() -> None:
                with patch.object(*left_out):
                    call(count)

            whole, less = medians(
                {"with": partial(call, count), "without": without}, rounds(15 if count == 1 else 4)
            ).values()
            return what, f"{whole:.0f}", f"{less:.0f}", f"{whole / less:.2f}"

        rows = [row(f"syncing {count}", count, os, "fsync", lambda _: None) for count in (1, 100, 800)]
        for number in range(5000):
            (folder := bench.workspace / f"source/{number // 100}/{number // 5}").mkdir(parents=True, exist_ok=True)
            (folder / str(number)).touch()
        rows.append(row("watching 1,000 folders", 1, folder_watch, "MOST_FOLDERS", 0))
    print_table(["", "p50, ms", "without it", "×"], rows)
