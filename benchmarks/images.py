"""Building a skill's image, and checking that it is unchanged"""

import shutil
import uuid
from contextlib import closing
from pathlib import Path

from benchmarks.bench import RUNNER, Bench, medians, print_table, rounds
from benchmarks.peers import image_of
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.call.host import Host, Options

DATA_REPORT = Path(__file__).resolve().parents[1] / "skills" / "data-report"


def run(bench: Bench) -> None:
    trivial = bench.skill("trivial", {"scripts/hello.py": "print('hello')"})
    image_of(trivial)  # the base is prepared once, for all skills
    report = Path(shutil.copytree(DATA_REPORT, bench.folder / "data-report"))
    (report / "requirements.lock").unlink(missing_ok=True)
    with closing(Host(Options([], str(bench.workspace), "docker", None), Home.locate())) as host:
        rows = [
            _row(host, "a trivial skill, or a code edit", trivial, "edited", count=rounds(3)),
            _row(host, "data-report, packages included", report, "requirements.txt", count=1),
        ]
    print_table(["", "build, ms", "check, ms", "check ÷ build"], rows)
    command = medians({"": bench.command(RUNNER, "build", report)}, rounds(5))[""]
    print(f"The whole of `runner build`, for the unchanged data-report: {command:.0f} ms.\n")


def _row(host: Host, title: str, folder: Path, changing: str, count: int) -> tuple[str, ...]:
    """Both times include finding the skill and hashing its files."""
    engine = host.engines.named("docker")

    def ready() -> None:
        engine.prepare(host.catalog.find(str(folder)), Monitor(), None)

    def change_and_ready() -> None:
        with (folder / changing).open("a") as file:
            file.write(f"\n# {uuid.uuid4()}\n")
        ready()

    build = medians({"": change_and_ready}, count)[""]
    check = medians({"": ready}, rounds(30))[""]
    return title, f"{build:.0f}", f"{check:.1f}", f"{check / build:.4f}"
