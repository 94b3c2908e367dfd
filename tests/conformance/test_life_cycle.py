"""Threads, cancelling, and what is left when a runner dies."""

import asyncio
import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.containers import cgroups_named
from tests.support.lab import code, eventually, ok
from tests.support.marks import cold_only, natively


@pytest.fixture
def sleeper(lab):
    """A skill that sleeps, and a way to see from the host whether it still does."""
    body = "Path('a').touch(); subprocess.run([os.getcwd(), '60'], executable='sleep')"
    name, words = lab.function(body, "{write: [a], limits: {timeout: 2m}}"), [str(lab.workspace), "60"]
    return name, lambda: any(process.info["cmdline"] == words for process in psutil.process_iter(["cmdline"]))


def test_many_threads(lab):
    call = lab.callable("Path(params['o']).write_text(params['o']); return params['o']", "write: [{param: o}]")
    names = [f"{number}.txt" for number in range(4 if lab.engine == "kubernetes" else 16)]
    with ThreadPoolExecutor(8) as pool:
        assert [ok(result) for result in pool.map(lambda o: call({"o": o}), names)] == names
    assert [(lab.workspace / o).read_text() for o in names] == names


@pytest.mark.parametrize("how", ["event", "close"])
def test_cancelling(lab, sleeper, how):
    (name, is_running), cancel = sleeper, threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lab.runner.run, name, cancel=cancel)
        eventually(is_running, 120)
        cancel.set() if how == "event" else lab.runner.close()
        assert code(running.result()) == "cancelled"
    eventually(lambda: not is_running())
    assert not (lab.workspace / "a").exists()


@natively
def test_async_calls_and_cancelling_a_task(lab, sleeper):
    name, is_running = sleeper

    async def main():
        task = asyncio.create_task(lab.runner.arun(name))
        await asyncio.to_thread(eventually, is_running, 120)
        assert ok(await lab.runner.arun(lab.function("return params"), {"a": 1})) == {"a": 1}
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    eventually(lambda: not is_running())


@cold_only
def test_an_interrupted_command_still_gives_a_result(lab, sleeper):
    name, is_running = sleeper
    with subprocess.Popen(lab.command("exec", name), cwd=lab.workspace, stdout=subprocess.PIPE) as command:
        eventually(is_running, 120)
        command.send_signal(signal.SIGTERM)
        assert json.loads(command.communicate()[0])["data"]["code"] == "cancelled"


@cold_only
def test_a_killed_runner_leaves_nothing(lab, sleeper):
    name, is_running = sleeper
    with subprocess.Popen(lab.command("exec", name), cwd=lab.workspace) as command:
        eventually(is_running, 120)
        children = psutil.Process(command.pid).children(recursive=True)
        command.kill()
    eventually(lambda: not is_running())
    eventually(lambda: not any(map(_is_alive, children)))
    assert lab.cli("exec", lab.function("pass")).returncode == 0
    assert not cgroups_named(f"skill-runner-{command.pid}-") and not list(lab.workspace.iterdir())


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_calls_leave_no_descriptor_or_cgroup(lab):
    call = lab.callable("Path('a').touch(); 1 / params['n']", "extends: workspace")
    ok(call({"n": 1}))
    before = psutil.Process().num_fds()
    for number in range(6):
        call({"n": number % 2})
    lab.runner.close()
    assert psutil.Process().num_fds() < before
    assert not cgroups_named(f"skill-runner-{os.getpid()}-")


@cold_only
@pytest.mark.only_on("native")
def test_a_launcher_that_was_killed_is_replaced(lab):
    lab.configure("spares: {}")
    name, before = lab.function("return 1"), psutil.Process().children()
    lab.runner.warm(name)
    [launcher] = [child for child in psutil.Process().children() if child not in before]
    below = launcher.children(recursive=True)
    launcher.kill()
    eventually(lambda: not any(map(_is_alive, [launcher, *below])))
    assert ok(lab.runner.run(name)) == 1
