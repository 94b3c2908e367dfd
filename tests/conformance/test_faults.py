"""Runners that are killed, that share a home, or that find the disk full or the cache damaged."""

import json
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from runner.base.home import Home
from tests.support.containers import cgroups_named, containers_in
from tests.support.index import wheel
from tests.support.lab import eventually, ok, tree
from tests.support.marks import cold_only

pytestmark = [pytest.mark.only_on("native", "docker"), cold_only]
KILLS = int(os.environ.get("TEST_KILLS", 4))
FILES, COPIES = 30, 5000

# It says when it is ready, and then the trace of each call that it has seen finish.
_CALLER = """
import itertools, sys
from runner import Runner
skills, engine, config, name, label, count = sys.argv[1:]
with Runner([skills], ".", engine, config=config) as runner:
    runner.warm(name)
    print("ready", flush=True)
    for number in range(int(count)):
        result = runner.run(name, {"mark": f"{label}-{number};"})
        print(result.meta["trace_id"], result.data["code"] if result.status == "error" else "success", flush=True)
"""


def writer(lab):
    body = f"for n in range({FILES}): Path(f'out/{{n}}').write_text(params['mark'] * {COPIES})"
    return lab.function(body, "write: [out/]")


def caller(lab, name, label, count):
    words = [sys.executable, "-c", _CALLER, lab.skills, lab.engine, lab.config, name, label, count]
    return subprocess.Popen(list(map(str, words)), cwd=lab.workspace, stdout=subprocess.PIPE, text=True)


def marks(lab):
    """Which calls wrote the files that are there. Each file must be whole."""
    found = {name: text for name, text in tree(lab.workspace).items() if ".runner-" not in name}
    assert all(text == (text.partition(b";")[0] + b";") * COPIES for text in found.values())
    return {text.partition(b";")[0].decode() for text in found.values()}


def recorded(lab, name):
    return {
        record["trace_id"] for record in json.loads(lab.cli("log", "--skill", name, "-n", "100000", "--json").stdout)
    }


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_runner_killed_at_any_moment(lab, request, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(lab.folder / "home"))  # in the shared one, any test's call would recover
    name, harmless, dice = writer(lab), lab.function("pass"), random.Random(1)
    finished, below, pids = set(), [], []
    for label in range(KILLS):
        with caller(lab, name, label, 50) as process:
            assert process.stdout.readline() == "ready\n"
            started, first = time.monotonic(), process.stdout.readline()
            below += psutil.Process(process.pid).children(recursive=True)
            time.sleep(dice.uniform(0, 2) * (time.monotonic() - started))
            process.kill()
            ends = [line.split() for line in (first, *process.stdout)]
        assert {outcome for _, outcome in ends} == {"success"} and marks(lab)
        finished |= {trace for trace, _ in ends}
        pids.append(process.pid)

        ok(lab.runner.run(harmless))  # any later call finishes or undoes the set
        assert marks(lab) <= {f"{label}-{len(ends) - 1}", f"{label}-{len(ends)}"} and len(marks(lab)) == 1
        assert len(tree(lab.workspace)) == FILES

    assert finished <= recorded(lab, name)
    lab.runner.close()
    eventually(lambda: all(map(is_gone, below)))
    assert lab.cli("exec", harmless).returncode == 0
    assert not cgroups_named(tuple(f"skill-runner-{pid}-" for pid in pids))
    assert str(lab.folder) not in Path("/proc/self/mountinfo").read_text()
    if lab.engine == "docker":
        eventually(lambda: not containers_in(request.getfixturevalue("docker_daemon"), lab))


@pytest.mark.only_on("native")
def test_eight_runners_on_a_new_home(lab, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(lab.folder / "home"))
    name = writer(lab)
    with ThreadPoolExecutor(8) as pool:
        outputs = pool.map(lambda label: caller(lab, name, label, 4).communicate()[0], range(8))
        ends = dict(line.split() for output in outputs for line in output.splitlines()[1:])
    assert len(ends) == 32 and {"success"} <= set(ends.values()) <= {"success", "conflict"}
    assert len(marks(lab)) == 1 and len(tree(lab.workspace)) == FILES and recorded(lab, name) == ends.keys()


@pytest.mark.only_on("native")
@pytest.mark.parametrize("damage", ["emptied", "garbled", "removed"])
def test_a_damaged_cache_is_made_again(lab, index, monkeypatch, damage):
    monkeypatch.setenv("RUNNER_HOME", str(lab.folder / "home"))
    index.add(wheel("tool"))
    body = "import tool; return Path(__file__).with_name('note').read_text() + tool.VERSION"
    name = lab.function(body, files={"note": "right ", "requirements.txt": "tool"})
    assert json.loads(lab.cli("exec", name).stdout)["data"] == "right 1.0"
    files = [each for each in Home.locate().cache.rglob("*") if each.suffix != ".seal"]
    files = [each for each in files if each.is_file() and not each.is_symlink()]
    assert len(files) > 4
    for file in files:
        size = file.stat().st_size
        file.unlink()
        if damage != "removed":
            file.write_bytes(b"x" * size * (damage == "garbled"))
    assert json.loads(lab.cli("exec", name).stdout)["data"] == "right 1.0"


@pytest.mark.only_on("native")
@pytest.mark.parametrize("full", ["work", "home"])
def test_a_disk_that_is_really_full(lab, full):
    name = lab.function("Path('a').write_text('new'); Path('b').write_bytes(bytes(2**20))", "write: [a, b]")
    script = f"""
        export RUNNER_HOME=$PWD/home; mkdir home; mount -t tmpfs -o size=64m tmpfs {full}; cd work; printf old > a
        "$@" --dry-run > /dev/null
        head -c 64M /dev/zero > ../{full}/filler 2> /dev/null
        "$@"; cat a; echo; ls -A | grep -v filler | xargs
        rm ../{full}/filler; "$@"
    """
    words = ["unshare", "--mount", *["--map-root-user"] * bool(os.geteuid()), "sh", "-c", script, "sh"]
    done = subprocess.run([*words, *lab.command("exec", name)], cwd=lab.folder, capture_output=True, text=True)
    refused, content, names, later = done.stdout.splitlines()
    assert (json.loads(refused)["data"]["code"], content, names) == ("disk_limit", "old", "a"), refused
    assert json.loads(later)["status"] == "success" and "unrecorded" not in json.loads(later)["meta"]


@pytest.mark.only_on("native")
def test_a_cache_with_too_little_room_is_named(lab):
    script = 'export RUNNER_HOME=$PWD/home; mkdir -p home/cache; mount -t tmpfs -o size=64k tmpfs home/cache; "$@"'
    words = ["unshare", "--mount", *["--map-root-user"] * bool(os.geteuid()), "sh", "-c", script, "sh"]
    done = subprocess.run([*words, *lab.command("exec", lab.function("pass"))], cwd=lab.folder, capture_output=True)
    assert "cannot write to its own folder" in json.loads(done.stdout)["data"]["error"]


@pytest.mark.only_on("native")
def test_a_cache_that_was_only_touched_is_kept(lab, index):
    index.add(wheel(package := f"pkg{os.urandom(5).hex()}"))
    name = lab.function(f"import {package}", files={"requirements.txt": package})
    assert lab.cli("exec", name).returncode == 0
    index.stop()
    [module] = Home.locate().cache.glob(f"packages/*/lib/*/site-packages/{package}.py")
    os.utime(module, (1, 1))
    assert lab.cli("exec", name).returncode == 0
