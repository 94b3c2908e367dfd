"""Each limit, against loads that end by themselves if it does not hold."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.cluster import pull_ahead
from tests.support.containers import cgroups_named
from tests.support.lab import REPOSITORY, code, ok
from tests.support.marks import natively

SWAP = ("memory.swap.max", "memory.memsw.limit_in_bytes", "memory.limit_in_bytes")
SPIN = "def spin(seconds):\n    until = time.process_time() + seconds\n    while time.process_time() < until: pass"


@pytest.fixture
def watched(lab, pytestconfig):
    """Gives the limits that a result calls watched. With --limits, they have to be those that this machine implies."""
    known = pytestconfig.getoption("limits")
    without_cgroups = {"cpu_time", "memory", "processes"} if known == "watched" else set()
    expected = {"memory", "processes", "disk"} if lab.engine == "kubernetes" else without_cgroups

    def watched_in(result):
        found = {key for key, how in result.meta["limits"].items() if how != "enforced"}
        assert not known or found == expected, f"limits are known to be {known} here"
        return found

    return watched_in


def stopped_by(result, key):
    assert f"limits.{key}" in result.data["error"], result.data
    return code(result)


@pytest.mark.parametrize(
    "body",
    [
        "import signal\nfor s in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM): signal.signal(s, signal.SIG_IGN)\ntime.sleep(20)",
        "import ctypes; ctypes.PyDLL(None).sleep(20)",
        "subprocess.run('sleep 20 &', shell=True, capture_output=True)",
        "os.closerange(0, 100); time.sleep(20)",
    ],
)
def test_timeout(lab, body):
    result = lab.run(body, "limits: {timeout: 0.5s}")
    assert stopped_by(result, "timeout") == "timeout" and "0.5 s" in result.data["error"]


def test_imports_have_a_deadline_of_their_own(lab):
    assert ok(lab.run("return 1", "limits: {timeout: 0.5s}", imports="time.sleep(1)")) == 1
    result = lab.run("return 1", "limits: {timeout: 0.5s}", imports="time.sleep(20)")
    assert (code(result), result.data["fix_by"]) == ("timeout", "author") and "imports" in result.data["error"]


def test_a_grandchild_that_holds_the_pipes_does_not_hold_the_call(lab):
    name = lab.skill({"scripts/a.sh": "(setsid sleep 20 &); echo done", "policy.yaml": "limits: {timeout: 10s}"})
    assert ok(lab.runner.run(name))["stdout"] == "done\n"


@pytest.mark.parametrize(
    "body",
    ["spin(10)", "for _ in range(200):\n    os.fork() or (spin(0.05), os._exit(0))\n    os.wait()"],
    ids=["own", "children"],
)
def test_cpu_time(lab, body):
    assert stopped_by(lab.run(body, "limits: {cpu_time: 0.5s}", imports=SPIN), "cpu_time") == "cpu_limit"


def test_waiting_is_not_cpu_time(lab):
    result = lab.run("spin(0.2); time.sleep(1)", "limits: {cpu_time: 0.5s}", imports=SPIN)
    assert result.status == "success" and 150 <= result.meta["cpu_ms"] < 1000


@pytest.mark.parametrize(
    "body",
    [
        "held = b'x' * 300 * 2**20; time.sleep(5)",
        "for _ in range(6):\n    os.fork() or (b'x' * 40 * 2**20, time.sleep(5), os._exit(0))\ntime.sleep(5)",
    ],
    ids=["own", "children"],
)
def test_memory(lab, body):
    result = lab.run(body, "limits: {memory: 100MB}")
    assert stopped_by(result, "memory") == "memory_limit" and "100 MB" in result.data["error"]


@pytest.mark.only_on("native", "docker")
def test_swap_does_not_lift_the_cap(lab, watched):
    """It reads the cgroup's settings, so that it can fail on a machine with no swap. `make test-vm` has some."""
    mark, found = f"20.{int.from_bytes(os.urandom(4))}", {}

    def look():
        sleeps = (each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ()))
        names = {line.rpartition("/")[2] for line in Path(f"/proc/{next(sleeps).pid}/cgroup").read_text().splitlines()}
        for cgroup in (each for each in cgroups_named(tuple(names - {""})) if each.name in names):
            found.update({name: (cgroup / name).read_text() for name in SWAP if (cgroup / name).exists()})

    result = lab.run_around(f"subprocess.Popen(['sleep', '{mark}']); pause(ctx)", look)
    is_v1_capped = found.get(SWAP[1], "none") == found.get(SWAP[2])
    assert "memory" in watched(result) or found.get(SWAP[0]) == "0\n" or is_v1_capped, found


def test_memory_within_the_limit(lab):
    result = lab.run("held = b'x' * 60 * 2**20", "limits: {memory: 100MB}")
    assert result.status == "success" and result.meta["peak_memory_bytes"] > 60 * 2**20


@pytest.mark.parametrize(
    ("body", "limit", "expected"),
    [
        (
            "f = os.memfd_create('x')\nfor _ in range(300): os.write(f, bytes(2**20))\ntime.sleep(1)",
            "memory: 100MB",
            "memory_limit",
        ),
        (
            "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)\n"
            "for _ in range(150):\n    os.fork() or (spin(0.01), os._exit(0))\n    time.sleep(0.02)",
            "cpu_time: 0.5s",
            "cpu_limit",
        ),
    ],
    ids=["unmapped memory", "children that nobody waits for"],
)
def test_a_limit_that_is_called_enforced_misses_nothing(lab, watched, body, limit, expected):
    result = lab.run(body, f"limits: {{{limit}}}", imports=SPIN)
    assert limit.partition(":")[0] in watched(result) or code(result) == expected


@pytest.mark.parametrize(
    "start",
    ["threading.Thread(target=time.sleep, args=(9,), daemon=True).start()", "subprocess.Popen(['sleep', '9'])"],
    ids=["threads", "programs"],
)
def test_processes(lab, start):
    call = lab.callable(
        f"import threading\nfor _ in range(params['n']): {start}\ntime.sleep(0.5)", "limits: {processes: 8}"
    )
    assert call({"n": 7}).status == "success"
    assert stopped_by(call({"n": 12}), "processes") == "process_limit"


def test_threads_and_multiprocessing_work_under_the_defaults(lab):
    body = """
        import multiprocessing
        from concurrent.futures import ThreadPoolExecutor
        pools = [ThreadPoolExecutor(32), *(multiprocessing.get_context(way).Pool(2) for way in ('fork', 'spawn', 'forkserver'))]
        return [list(pool.map(square, range(40)))[3] for pool in pools]
    """
    assert ok(lab.run(body, imports="def square(n): time.sleep(0.01); return n * n")) == [9] * 4


def test_numpy_and_matplotlib_work_under_the_defaults(lab):
    body = """
        figure = Figure()
        figure.add_subplot().imshow(product := numpy.ones((600, 600)) @ numpy.ones((600, 600)))
        figure.savefig('/tmp/a.png')
        return product[0, 0], Path('/tmp/a.png').read_bytes()[1:4].decode()
    """
    files = {each.name: each.read_bytes() for each in (REPOSITORY / "skills/data-report").glob("requirements.*")}
    name = lab.function(body, imports="import numpy; from matplotlib.figure import Figure", files=files)
    pull_ahead(lab, name)
    assert ok(lab.runner.run(name)) == [600, "PNG"]


FILLING = {
    "bytes": "with open('a', 'wb') as file:\n    for _ in range(100): file.write(bytes(2**20))",
    "sparse": "open('a', 'wb').truncate(2**32)",
    "many": "for n in range(5000): Path(str(n)).touch()",
}


@pytest.mark.parametrize("folder", [".", "/tmp", "/dev/shm", "~"])
@pytest.mark.parametrize("way", FILLING)
def test_disk(lab, folder, way):
    result = lab.run(f"os.chdir(os.path.expanduser('{folder}'))\n{FILLING[way]}", "{write: [./], limits: {disk: 8MB}}")
    assert stopped_by(result, "disk") == "disk_limit" and not list(lab.workspace.iterdir())


def test_files_count_as_disk_and_not_as_memory(lab):
    body = "with open('/tmp/a', 'wb') as file:\n    for _ in range(params['mb']): file.write(bytes(2**20)); time.sleep(0.002)"
    call = lab.callable(body, "limits: {memory: 64MB, disk: 150MB}")
    assert call({"mb": 140}).status == "success"
    assert code(call({"mb": 300})) == "disk_limit"


def test_output(lab):
    call = lab.callable("return 'x' * params['n']", "limits: {output: 10KB}")
    assert len(ok(call({"n": 10_000}))) == 10_000
    assert [stopped_by(call({"n": n}), "output") for n in (11_000, 50_000_000)] == ["output_limit"] * 2
    script = lab.skill({"scripts/a.sh": "head -c 200000000 /dev/zero; sleep 60"})
    assert stopped_by(lab.runner.run(script), "output") == "output_limit"


def test_logs_are_cut_short(lab):
    result = lab.run("print('first')\nfor _ in range(20): print('x' * 2**20)\nprint('last')")
    logged = lab.record(result)["logs"]["stdout"]
    assert (
        result.status == "success" and len(logged) < 40_000 and logged.startswith("first") and logged.endswith("last\n")
    )


@natively
def test_concurrency(lab):
    name = lab.function(
        "started = time.time(); time.sleep(0.3); return started, time.time()", "limits: {concurrency: 1}"
    )
    with ThreadPoolExecutor() as pool:
        first, second = sorted(map(ok, pool.map(lambda _: lab.runner.run(name), range(2))))
    assert first[1] <= second[0]


@natively
def test_a_call_that_gets_no_turn_is_busy(lab):
    name = lab.function("ctx.progress('started'); time.sleep(20)", "limits: {concurrency: 1}")
    started, cancel = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        pool.submit(lab.runner.run, name, progress=lambda line: line == "started" and started.set(), cancel=cancel)
        assert started.wait(120)
        (lab.skills / name / "policy.yaml").write_text("limits: {concurrency: 1, timeout: 0.2s}")
        result = lab.runner.run(name)
        cancel.set()
    assert (stopped_by(result, "concurrency"), result.data["retryable"]) == ("busy", True)


def test_watched_limits_can_be_refused(lab, watched):
    is_watched = watched(lab.run("pass"))
    lab.configure("require_enforced_limits: true")
    result = lab.run("pass")
    assert code(result) == "engine_unavailable" if is_watched else result.status == "success"


@pytest.mark.only_on("native")
def test_reserving_memory_works_or_is_told_of_the_backstop(lab):
    no_reserve = 0x4000
    result = lab.run(f"import mmap; mmap.mmap(-1, 4 * 2**30, flags=mmap.MAP_PRIVATE | {no_reserve})")
    if result.meta["limits"]["memory"] == "watched":
        assert "Without a cgroup" in result.data["suggestion"]
    else:
        assert ok(result) is None
