"""Spares, and sandboxes that are kept between calls."""

import json
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from runner import Caller, Failure
from tests.support.lab import Lab, at_pause, code, eventually, ok, write
from tests.support.marks import natively, not_in_pods

MARK = "MARK = os.urandom(8).hex()"


@pytest.fixture
def lab(engine, tmp_path):
    """These tests choose for themselves how a sandbox starts."""
    with Lab(tmp_path, engine) as made:
        yield made


def ready(lab):
    return sum(len(line.ready) for line in list(lab.runner._services.spares._lines.values()))


def test_a_warm_sandbox_has_done_its_imports_and_serves_once(lab):
    lab.write("a", "text")
    name = lab.function("return IMPORTED, Path('a').read_text()", "read: [a]", imports="IMPORTED = time.time()")
    lab.runner.warm(name)
    warmed = lab.write("moment").stat().st_mtime + 0.02
    first, second = (ok(lab.runner.run(name)) for _ in range(2))
    assert first[0] < warmed and first[0] < second[0] and first[1] == second[1] == "text"


@not_in_pods
def test_warming_a_broken_skill_raises(lab):
    with pytest.raises(Failure, match="ZeroDivisionError"):
        lab.runner.warm(lab.function("pass", imports="1 / 0"))


def test_a_spare_does_not_run_while_it_waits(lab):
    imports = """
        import threading
        def spin(until=time.time() + 5):
            while time.time() < until: pass
        threading.Thread(target=spin, daemon=True).start()
    """
    name = lab.function("return time.process_time()", imports=imports)
    lab.runner.warm(name)
    threading.Event().wait(2)
    assert ok(lab.runner.run(name)) < 0.5


def test_an_edit_is_picked_up(lab):
    name = lab.skill({"main.py": "def run(): return 1"})
    lab.runner.warm(name)
    lab.skill({"main.py": "def run(): return 2"}, name)
    assert ok(lab.runner.run(name)) == 2


@natively
@pytest.mark.parametrize("folder", ["skills", "etc"])
def test_a_spare_is_not_used_once_its_part_of_the_cache_is_deleted(lab, monkeypatch, folder):
    monkeypatch.setenv("RUNNER_HOME", str(home := lab.folder / "home"))
    name = lab.function("return os.path.exists(__file__), os.path.exists('/etc/hosts')")
    lab.runner.warm(name)
    for path in (home / "cache" / folder).rglob("*/"):
        if not path.is_symlink():
            path.chmod(0o700)
    shutil.rmtree(home / "cache" / folder)
    assert ok(lab.runner.run(name)) == [True, True]


@not_in_pods
def test_spares_are_refilled_and_used_once(lab):
    name, seen = lab.function("return MARK", imports=MARK), []
    for _ in range(4):
        seen.append(lab.runner.run(name))
        eventually(lambda: len(seen) == 1 or ready(lab), 120)
    assert [each.meta["start"] for each in seen] == ["cold", "cold", "warm", "warm"] and len(set(map(ok, seen))) == 4


@natively
def test_they_follow_demand_within_the_budget(lab):
    for budget, most in (("1GB", 4), ("40MB", 2)):
        lab.configure(f"spares: {{memory: {budget}}}")
        name, all_three = lab.function("pause(ctx)"), at_pause(threading.Barrier(3, timeout=25).wait)
        lab.runner.warm(name)
        with ThreadPoolExecutor() as pool:
            list(map(ok, pool.map(partial(lab.runner.run, progress=all_three), [name] * 3)))
        eventually(lambda: not any(line.coming for line in lab.runner._services.spares._lines.values()))
        assert most // 2 <= ready(lab) <= most


@natively
def test_they_are_dropped_when_idle_or_outdated(lab):
    lab.configure("spares: {idle: 1s}")
    lab.runner.warm(name := lab.function("return os.environ.get('A')", imports="time.sleep(1.5)"))
    write(lab.skills / name / "policy.yaml", "env: {A: new}")
    assert ok(lab.runner.run(name)) == "new" and not ready(lab)
    lab.runner.warm(name)
    assert ready(lab) == 1
    eventually(lambda: not ready(lab))


@natively
def test_the_host_config_warms_at_start(lab):
    name = lab.function("return 1")
    lab.configure(f"{{warm: [absent, {name}], spares: {{idle: 0.1s}}}}")
    with lab.runner:
        eventually(lambda: lab.runner._host and ready(lab), 120)
        threading.Event().wait(0.5)
        assert lab.runner.run(name).meta["start"] == "warm"


def test_limits_count_from_the_calls_start(lab):
    name = lab.function("return 1", "limits: {timeout: 1s, cpu_time: 0.3s}", "while time.process_time() < 0.5: pass")
    lab.runner.warm(name)
    threading.Event().wait(1.5)
    assert ok(lab.runner.run(name)) == 1


def twice(lab, body, policy="", imports="", **second):
    """The data of two calls under `reuse: fork`, and whether they had one sandbox."""
    lab.configure("reuse: fork")
    call = lab.callable(f"return MARK, (lambda: {body})()", policy, f"{MARK}\n{imports}")
    (first_mark, first), (second_mark, again) = ok(call()), ok(call(**second))
    return first, again, first_mark == second_mark


def test_each_call_is_a_fresh_fork(lab):
    first, second, is_reused = twice(
        lab, "[SEEN.append(1), os.environ.setdefault('A', str(len(SEEN))), SEEN]", imports="SEEN = []"
    )
    assert first == second == [None, "1", [1]] and is_reused


@natively
def test_only_the_operator_can_switch_it_on_and_it_is_for_one_caller(lab):
    assert not twice(lab, "1", caller=Caller("other"))[2] and not twice(lab, "1", caller=Caller(conversation="c"))[2]
    assert code(lab.run("pass", "reuse: fork")) == "invalid_skill"
    name = lab.function("return MARK", imports=MARK)
    for settings in ({}, {"reuse": "fork", "reuse_skills": ["elsewhere"]}):
        lab.configure(json.dumps(settings))
        assert ok(lab.runner.run(name)) != ok(lab.runner.run(name))


def test_scratch_space_grants_and_processes_are_wiped(lab):
    lab.configure("reuse: fork")
    lab.write("a"), lab.write("b")
    body = """
        places = [Path(folder) for folder in ('/tmp', '/dev/shm', Path.home())]
        seen = [os.listdir(), [(place / 'left').exists() for place in places], sum(map(str.isdigit, os.listdir('/proc')))]
        seen += [Path('/tmp/made/at-import').read_text(), os.stat('/dev/shm').st_mode, os.sched_getaffinity(0) == CORES]
        for place in places:
            (place / 'left/deep').mkdir(parents=True), (place / 'left').chmod(0)
        Path('/tmp/made/at-import').write_text('changed'), fails(os.chmod, '/dev/shm', 0o700)
        subprocess.Popen(['setsid', 'sleep', '60']), os.sched_setaffinity(os.getppid(), [min(CORES)])
        return seen
    """
    imports = "os.mkdir('/tmp/made'); Path('/tmp/made/at-import').write_text('kept'); CORES = os.sched_getaffinity(0)"
    name = lab.function(body, "read: [{param: f}]", imports)
    first, second = (lab.runner.run(name, {"f": file}) for file in "ab")
    assert second.meta["start"] == "reused" and (ok(first)[0], ok(second)[0]) == (["a"], ["b"])
    assert first.data[1:] == second.data[1:] and second.data[1:4] == [[False] * 3, 3, "kept"]


@natively
def test_random_generators_are_reseeded(lab):
    imports = "import random, numpy.random as nr; OWN, RNG = random.Random(), nr.default_rng()"
    lab.configure("reuse: fork")
    body = "return random.random(), OWN.random(), nr.random(), RNG.random(), RNG.spawn(1)[0].random()"
    name = lab.function(body, imports=imports, files={"requirements.txt": "numpy"})
    first, second = lab.runner.run(name), lab.runner.run(name)
    assert second.meta["start"] == "reused" and len({*ok(first), *ok(second)}) == 10


def test_a_call_cannot_alter_the_template(lab):
    imports = "import signal; SEEN = []; signal.signal(signal.SIGUSR1, lambda *_: SEEN.append(1))"
    body = "[len(SEEN), fails(open, f'/proc/{os.getppid()}/mem', 'r+b'), os.kill(os.getppid(), 10), os.kill(os.getpid(), 10), len(SEEN)]"
    first, second, is_reused = twice(lab, body, imports=imports)
    assert is_reused and first == second and (first[0], first[4]) == (0, 1) and first[1]


@not_in_pods
@pytest.mark.parametrize(
    ("imports", "body"),
    [
        ("import mmap; SHARED = mmap.mmap(-1, 10)", "1"),
        (
            "import ctypes, mmap\nwith open('/tmp/f', 'wb+') as f: ctypes.CDLL(None).mmap(None, 1, mmap.PROT_READ, mmap.MAP_PRIVATE, f.fileno(), None)",
            "1",
        ),
        ("HELD = open(__file__)", "1"),
        ("import threading; threading.Thread(target=time.sleep, args=(60,), daemon=True).start()", "1"),
        ("import ctypes", "ctypes.CDLL(None).shmget(0, 4096, 0o1600) >= 0"),
    ],
)
def test_what_cannot_be_wiped_ends_the_reuse(lab, imports, body):
    first, second, is_reused = twice(lab, body, imports=imports)
    assert first == second and not is_reused


def test_a_failure_keeps_the_sandbox_and_a_limit_ends_it(lab):
    lab.configure("reuse: fork")
    name = lab.function("exec(params['do'])", "limits: {timeout: 1s, processes: 2}")
    deeds = [
        "1 / 0",
        "subprocess.run('true')",
        "time.sleep(20)",
        "pass",
        "os.kill(os.getppid(), 9); time.sleep(5)",
        "pass",
    ]
    results = [lab.runner.run(name, {"do": deed}) for deed in deeds]
    assert [each.status == "success" for each in results] == [False, True, False, True, False, True]
    assert [each.meta["start"] == "reused" for each in results] == [False, True, True, False, True, False]


def test_scripts_and_the_network_work_again(lab, net):
    net.configure(reuse="fork")
    place = f"api.example.test:{net.http.port}"
    script = f"import sys, urllib.request; print(sys.argv[1:], urllib.request.urlopen('http://{place}/').status)"
    name = lab.skill({"scripts/a.py": script, "policy.yaml": f"domains: ['{place}']"})
    results = [lab.runner.run(name, {"args": [word]}) for word in "ab"]
    assert [ok(each)["stdout"] for each in results] == ["['a'] 200\n", "['b'] 200\n"] and results[1].meta[
        "start"
    ] == "reused"


@not_in_pods
def test_a_script_ends_as_it_would_on_its_own(lab):
    script = """
        import atexit, ctypes, sys, threading, time, zipfile
        archive, left_open = zipfile.ZipFile('a.zip', 'w'), open('b', 'w')
        def uses_the_globals(): archive.writestr('inner', 'text'), left_open.write('text')
        uses_the_globals()
        threading.Thread(target=lambda: (time.sleep(0.2), print('thread'))).start()
        atexit.register(print, 'handler'), ctypes.CDLL(None).printf(b'from C')
        sys.exit(3)
    """
    manifest = "actions: {a: {script: a.py, exit_codes: 3}}"
    data = ok(lab.runner.run(lab.skill({"a.py": script, "skill.yaml": manifest, "policy.yaml": "write: [a.zip, b]"})))
    assert (data["stdout"], data["stderr"]) == ("thread\nhandler\nfrom C", "")
    assert zipfile.ZipFile(lab.workspace / "a.zip").read("inner") == (lab.workspace / "b").read_bytes() == b"text"
