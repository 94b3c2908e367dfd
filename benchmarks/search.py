"""Searching 2,000 skills, beside a plain Python start"""

import itertools
import random
import sys
import time

from benchmarks.bench import RUNNER, Bench, medians, print_table, rounds, settle
from runner import Runner

WORDS = [f"word{number}" for number in range(20_000)]
FREQUENCIES = list(itertools.accumulate(1 / rank for rank in range(10, len(WORDS) + 10)))  # as in a language
KINDS = {
    "SKILL.md alone": {},
    "with skill.yaml, policy.yaml and main.py": {
        "skill.yaml": "tags: [a]",
        "policy.yaml": "read: [data/]",
        "main.py": "def run(): pass",
    },
}


def run(bench: Bench) -> None:
    chance = random.Random(0)

    def words(count: int) -> str:
        return " ".join(chance.choices(WORDS, cum_weights=FREQUENCIES, k=count))

    def row(kind: str) -> list[str]:
        for number in range(2000):
            text = f"---\nname: skill-{number}\ndescription: {words(30)}\n---\n{words(500)}"
            folder = bench.skill(f"{kind}/skill-{number}", {"SKILL.md": text, **KINDS[kind]}).parent
        settle()
        with Runner([folder], bench.workspace) as runner:
            started = time.perf_counter()
            runner.search("first")
            first = time.perf_counter() - started
            cases = {
                "python": bench.command(sys.executable, "-c", "pass"),
                "search": lambda: runner.search(words(8)),
            }
            python, search = medians(cases, rounds(40)).values()
        [command] = medians(
            {"": bench.command(RUNNER, "search", words(8), "--json", "--skills", folder)}, rounds(5)
        ).values()
        return [kind, f"{python:.1f}", f"{search:.1f}", f"{search / python:.2f}", f"{command:.0f}", f"{first:.1f}"]

    headings = ["skills", "Python start, ms", "Runner.search, ms", "× Python", "runner search, ms", "first search, s"]
    print_table(headings, map(row, KINDS))
