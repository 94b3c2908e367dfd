"""One call in each way that there is, beside the peers, with records and every limit on"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks import isolation, peers
from benchmarks.against import exported
from benchmarks.bench import PYTHON, RUNNER, Bench, Missing, print_table, rounds, settle, verdict
from benchmarks.chart import draw
from runner import Runner

PLAIN, ALONE, FIRST, EARLIER = "plain", "`runner exec`, no daemon", "`runner exec`, the very first", "`runner exec` of"
EXEC, SHELL = "`runner exec`, repeated", "`runner shell`, repeated"
SPARE, SCRIPT, FORK = "library, spare", "library, spare, as a script", "library, `reuse: fork`"
TARGETS = {
    EXEC: {"trivial": 1.5, "pandas": 0.1},
    SHELL: {"trivial": 1.5, "pandas": 0.1},
    SPARE: {"trivial": 0.15, "pandas": 0.02},
    SCRIPT: {"trivial": 0.15, "pandas": 0.02},
}
LEAST_RATE, MOST_SLOWDOWN = 2, 4
WARM_UPS, MOST_REST_SECONDS, RATE_SECONDS = 3, 2.5, 2
_COMMAND = "import sys; from runner.fronts.cli import main; sys.exit(main())"


class Work(NamedTuple):
    imports: str
    value: str
    """An expression that gives 3."""
    rounds: int
    rated: tuple[str, ...]
    """The cases that are also called back to back."""


WORK = {
    "trivial": Work("", "3", rounds(15), (PLAIN, EXEC, SHELL, SPARE, SCRIPT, FORK)),
    "pandas": Work("import pandas", "int(pandas.Series([1, 2]).sum())", rounds(5), (PLAIN, FORK)),
}


class Case(NamedTuple):
    call: Callable[[], str | None]
    """Checks the answer, and gives the result's `start` if there is one."""
    after: Callable[[], object] = lambda: None
    warm_ups: int = 1


class Figures(NamedTuple):
    p50: float
    slowest: float
    starts: str
    rate: float | None = None


Measured = dict[str, dict[str, Figures]]
"""By work, and then by case."""


def run(bench: Bench) -> None:
    for number in range(1000):
        (folder := bench.workspace / "many" / str(number // 10)).mkdir(parents=True, exist_ok=True)
        for each in range(100):
            os.close(os.open(f"{folder}/{number}-{each}", os.O_CREAT, 0o644))
    (bench.workspace / "in.txt").write_text("text")
    measured = {name: _compare(bench, name, work) for name, work in WORK.items()}
    draw({name: {case: each.p50 for case, each in cases.items()} for name, cases in measured.items()}, PLAIN)
    slowdown = None
    try:
        slowdown = isolation.run(Bench(bench.folder / "isolation"))
    finally:
        _print_summary(measured)
        print_table(["Target", "", "Measured", ""], _targets(measured, slowdown))


def _compare(bench: Bench, name: str, work: Work) -> dict[str, Figures]:
    script = {
        "scripts/script.py": f"{work.imports}\nprint({work.value})",
        "requirements.txt": "pandas" if work.imports else "",
    }
    function = {
        "main.py": f"{work.imports}\ndef run(file=None, output=None):\n"
        f"    file and open(output, 'w').write(open(file).read())\n    return {work.value}",
        "policy.yaml": "{read: [{param: file}], write: [{param: output}]}",
    }
    skill = bench.skill(f"skills/{name}", script | function)
    with_shell = bench.skill(f"skills/{name}-shell", script | {"policy.yaml": "shell: true"})
    settle()
    with ExitStack() as opened:
        cases = _peers(bench, skill, peers.python_with(bench, "pandas") if work.imports else Path(PYTHON))
        cases |= _commands(bench, skill, with_shell, opened)
        cases |= _library(bench, skill, opened, has_docker="`docker run`" in cases)
        figures = _in_turn(cases, work.rounds)
        figures |= {case: figures[case]._replace(rate=_rate(cases[case], work)) for case in work.rated}
    plain = figures[PLAIN]
    rows = (
        (
            *(case, f"{each.p50:,.1f}", f"{each.slowest:,.1f}", _ratio(each.p50 / plain.p50), each.starts),
            *((f"{each.rate:.1f}", _ratio(each.rate / plain.rate)) if each.rate and plain.rate else ("", "")),
        )
        for case, each in figures.items()
    )
    print_table([name.title(), "p50, ms", "Slowest, ms", "× plain", "Starts", "Calls a second", "× plain"], rows)
    return figures


def _output(bench: Bench, words: list[object], env: dict[str, str] | None = None) -> str:
    """With pipes for all three streams, as an agent's shell has."""
    done = subprocess.run(list(map(str, words)), cwd=bench.workspace, env=env, input="", capture_output=True, text=True)
    assert not done.returncode, (words, done.stdout, done.stderr)
    return done.stdout


def _printing(bench: Bench, words: list[object], env: dict[str, str] | None = None) -> Case:
    def call() -> None:
        assert (printed := _output(bench, words, env)) == "3\n", printed

    return Case(call)


def _start_of(result: dict[str, Any]) -> str:
    assert result["status"] == "success" and (result["data"] == 3 or result["data"]["stdout"] == "3\n"), result
    return result["meta"]["start"]


def _peers(bench: Bench, skill: Path, python: Path) -> dict[str, Case]:
    plain = [python, skill / "scripts/script.py"]
    commands: dict[str, Callable[[], list[Any]]] = {
        PLAIN: lambda: plain,
        "bubblewrap": lambda: [*peers.bubblewrap(bench, python.parents[1], skill), *plain],
        "srt": lambda: [*peers.srt(bench), *plain],
        "`docker run`": lambda: peers.docker_run(skill, "scripts/script.py"),
    }
    cases = {}
    for name, command in commands.items():
        try:
            (case := _printing(bench, command())).call()
            cases[name] = case._replace(warm_ups=0)
        except (Missing, AssertionError) as error:
            print(f"Without {name}: {error}.\n", flush=True)
    return cases


def _commands(bench: Bench, skill: Path, with_shell: Path, opened: ExitStack) -> dict[str, Case]:
    def executing(env: dict[str, str], *program: object) -> Callable[[], str]:
        return lambda: _start_of(json.loads(_output(bench, [*(program or [RUNNER]), "exec", skill, "script"], env)))

    usual = opened.enter_context(_with_a_daemon(bench, os.environ["RUNNER_HOME"]))
    apart = opened.enter_context(_with_a_daemon(bench, str(bench.folder / "home-without-a-daemon")))
    shell = [RUNNER, "shell", with_shell, "-c", f"python3 {with_shell}/scripts/script.py"]
    cases = {ALONE: Case(executing(dict(os.environ)))}
    if revision := os.environ.get("BENCH_AGAINST"):
        theirs = {"PYTHONPATH": str(exported(bench, revision)), "RUNNER_HOME": str(bench.folder / "home-of-revision")}
        cases[f"{EARLIER} {revision}"] = Case(executing(os.environ | theirs, sys.executable, "-c", _COMMAND))
    return cases | {
        FIRST: Case(executing(apart), after=lambda: _stop_daemon(bench, apart)),
        EXEC: Case(executing(usual), warm_ups=WARM_UPS),
        SHELL: _printing(bench, shell, usual)._replace(warm_ups=WARM_UPS),
    }


@contextmanager
def _with_a_daemon(bench: Bench, home: str) -> Iterator[dict[str, str]]:
    """The variables of someone who has set nothing up."""
    env = {key: value for key, value in os.environ.items() if key != "RUNNER_SERVER"} | {"RUNNER_HOME": home}
    try:
        yield env
    finally:
        _stop_daemon(bench, env)


def _stop_daemon(bench: Bench, env: dict[str, str]) -> None:
    _output(bench, [RUNNER, "daemon", "stop"], env)


def _library(bench: Bench, skill: Path, opened: ExitStack, has_docker: bool) -> dict[str, Case]:
    def case(engine: str, config: Path | None = None, action: str = "run", **params: str) -> Case:
        runner = opened.enter_context(Runner([], bench.workspace, engine, config=config))
        runner.warm(skill, action=action)
        return Case(lambda: _start_of(runner.run(skill, params, action=action).to_dict()))

    (forking := bench.folder / "fork.yaml").write_text("reuse: fork")
    cases = {
        SPARE: case("native"),
        SCRIPT: case("native", action="script"),
        "library, spare, two files": case("native", file="in.txt", output="out.txt"),
        FORK: case("native", forking),
    }
    if has_docker:
        cases |= {f"{SPARE}, Docker": case("docker"), f"{FORK}, Docker": case("docker", forking)}
    return cases


def _in_turn(cases: dict[str, Case], count: int) -> dict[str, Figures]:
    def timed(case: Case) -> tuple[float, str | None]:
        started = time.perf_counter()
        start = case.call()
        milliseconds = (time.perf_counter() - started) * 1000
        case.after()
        _wait_for_quiet()
        return milliseconds, start

    for case in cases.values():
        for _ in range(case.warm_ups):
            timed(case)
    turns = [[timed(case) for case in cases.values()] for _ in range(count)]
    figures = {}
    for name, calls in zip(cases, zip(*turns, strict=True), strict=True):
        times, starts = zip(*calls, strict=True)
        counted = ", ".join(f"{number} {start}" for start, number in Counter(filter(None, starts)).most_common())
        figures[name] = Figures(statistics.median(times), max(times), counted)
    return figures


def _wait_for_quiet() -> None:
    """As an agent thinks. Meanwhile spares are made and sandboxes removed, which would else slow the next case."""
    until = time.monotonic() + MOST_REST_SECONDS
    while psutil.cpu_percent(0.05) > 20 and time.monotonic() < until:
        pass


def _rate(case: Case, work: Work) -> float:
    for _ in range(0 if work.imports else 10):  # the spares that were made at leisure must not count
        case.call()
    started, count = time.perf_counter(), 0
    while (seconds := time.perf_counter() - started) < RATE_SECONDS:
        case.call()
        count += 1
    _wait_for_quiet()
    return count / seconds


def _ratio(value: float) -> str:
    return f"{value:.{3 if value < 0.2 else 2 if value < 10 else 0}f}"


def _times_plain(measured: Measured, work: str, case: str) -> float:
    return measured[work][case].p50 / measured[work][PLAIN].p50


def _print_summary(measured: Measured) -> None:
    headings = [f"{work.title()} ({cases[PLAIN].p50:,.0f} ms)" for work, cases in measured.items()]
    rows = (
        (case, *(_ratio(_times_plain(measured, work, case)) if case in measured[work] else "" for work in measured))
        for case in measured["trivial"]
    )
    print_table(["× plain", *headings], rows)


def _targets(measured: Measured, slowdown: float | None) -> Iterator[tuple[str, ...]]:
    for case, limits in TARGETS.items():
        for work, most in limits.items():
            ratio = _times_plain(measured, work, case)
            yield f"{case}: {work}", f"at most {most} × plain", _ratio(ratio), verdict(ratio <= most)
    for work, cases in measured.items():
        other = next((case for case in cases if case.startswith(EARLIER)), ALONE)
        ratio = cases[FIRST].p50 / cases[other].p50
        yield f"{FIRST}: {work}", f"at most 1 × {other}", _ratio(ratio), verdict(ratio <= 1)
    ratio = (measured["trivial"][SPARE].rate or 0) / (measured["trivial"][PLAIN].rate or 1)
    title = "calls a second, a new sandbox for each: trivial"
    yield title, f"at least {LEAST_RATE} × plain", _ratio(ratio), verdict(ratio >= LEAST_RATE)
    title = f"a healthy skill's p99 beside {isolation.CLIENTS[-1]} clients of each bad skill"
    figure = ("", "not measured") if slowdown is None else (_ratio(slowdown), verdict(slowdown <= MOST_SLOWDOWN))
    yield title, f"at most {MOST_SLOWDOWN} × alone", *figure
