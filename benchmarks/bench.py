"""What the benchmarks share: a workspace, skills and a clock."""

import os
import statistics
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterable
from pathlib import Path

RUNNER = str(Path(sys.executable).with_name("runner"))
PEERS = Path(__file__).resolve().parents[1] / "build" / "peers"
PYTHON = str(PEERS / "python/bin/python")
"""This interpreter with no packages, whose .pth files would slow its start and flatter us."""
# The command, and then its high-water mark. A wait's `ru_maxrss` would count the sandbox too.
MEASURED = "import sys; from runner.fronts.cli import main; main(sys.argv[1:]); print(open('/proc/self/status').read())"


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.workspace = folder, folder / "work"
        self.workspace.mkdir(parents=True)
        venv.create(PEERS / "python", symlinks=True)

    def skill(self, name: str, files: dict[str, str]) -> Path:
        for path, text in {
            "SKILL.md": f"---\nname: {Path(name).name}\ndescription: For a benchmark.\n---\n",
            **files,
        }.items():
            (file := self.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        return self.folder / name

    def command(self, *words: object) -> Callable[[], object]:
        return lambda: subprocess.run(list(map(str, words)), cwd=self.workspace, check=True, stdout=subprocess.DEVNULL)


class Missing(Exception):
    """Says what is not installed or not running."""


def rounds(usual: int) -> int:
    return int(os.environ.get("BENCH_ROUNDS", usual))


def settle() -> None:
    """Files that changed a moment ago are not trusted to stay as they are."""
    time.sleep(2)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"


def medians(cases: dict[str, Callable[[], object]], count: int) -> dict[str, float]:
    """Milliseconds. The cases take turns, so that a busy moment falls on all. The first round is not counted."""
    times: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(count + 1):
        for name, case in cases.items():
            started = time.perf_counter()
            case()
            times[name].append((time.perf_counter() - started) * 1000)
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def print_table(headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    """In Markdown, with an empty line after it."""
    head, *body = ("| " + " | ".join(map(str, row)) + " |" for row in (headings, *rows))
    print(head, "|---" * len(headings) + "|", *body, "", sep="\n", flush=True)
