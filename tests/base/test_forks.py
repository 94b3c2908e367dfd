"""Host programs that fork. Each is a process of its own, and asserts for itself."""

import gc
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from textwrap import dedent

import psutil
import pytest

from runner import Runner
from runner.base.forks import no_fork
from runner.base.home import Home
from runner.base.presence import door_shut
from tests.support.index import wheel
from tests.support.lab import eventually, write

on_every_engine = pytest.mark.only_on("native", "docker", "kubernetes")

PRELUDE = """
import faulthandler, os, signal, sys, threading, time, traceback
from concurrent.futures import ThreadPoolExecutor
from runner import Runner

skills, engine, config, skill = sys.argv[1:]
runner = Runner([skills], ".", engine, config=config)

def echo(value, **options):
    result = runner.run(skill, {"value": value}, **options)
    assert (result.status, result.data) == ("success", value), (value, result.data)
    return result.meta

def fork(work, leave=sys.exit):
    if pid := os.fork():
        return pid
    faulthandler.enable()
    faulthandler.register(signal.SIGALRM, chain=True)
    signal.alarm(300)
    try:
        work()
    except Exception:
        traceback.print_exc()
        os._exit(1)
    leave(0)

def join(*children):
    codes = [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children]
    assert not any(codes), codes

def held_call(value, at="paused", **options):
    '''Starts a call, which stays at that line of progress. Returns what lets it finish.'''
    arrived, go_on = threading.Event(), threading.Event()
    def progress(line):
        if at in line:
            arrived.set()
            go_on.wait()
    call = ThreadPoolExecutor().submit(echo, value, progress=progress, **options)
    call.add_done_callback(lambda _: arrived.set())
    arrived.wait()
    assert not call.done(), call.result()
    return lambda: (go_on.set(), call.result())
"""
ECHO = "if params['value'] == 'slow': pause(ctx)\nreturn params['value']"


@pytest.fixture
def start():
    started = []

    def host_program(lab, program, skill=None, **options):
        arguments = [lab.skills, lab.engine, lab.config, skill or lab.function(ECHO, "limits: {timeout: 5m}")]
        command = [sys.executable, "-Wignore", "-c", PRELUDE + dedent(program), *arguments]
        started.append(subprocess.Popen(command, cwd=lab.workspace, text=True, start_new_session=True, **options))
        return started[-1]

    yield host_program
    for process in started:
        with process, suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def host(start):
    def run(lab, program, skill=None):
        assert start(lab, program, skill).wait(400) == 0

    return run


@on_every_engine
def test_forked_workers_each_get_their_own_answers(lab, host):
    host(
        lab,
        """
        runner.warm(skill)
        calls = 100 if engine == "native" else 2
        join(*[fork(lambda: [echo(f"{worker}{number}") for number in range(calls)]) for worker in "ab"])
        assert echo("parent")["start"] == "warm"
        """,
    )


def test_a_pool_of_forks_can_use_the_runner_and_its_listeners(desk, host):
    host(
        desk,
        """
        import multiprocessing
        heard = []
        runner.subscribe(heard.append)
        def work(number):
            return echo(number)["trace_id"] == heard[-1]["trace_id"] and runner.tools("openai") == tools
        with runner:
            echo("before")
            runner.warm(skill)
            tools = runner.tools("openai")
            with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=2) as pool:
                assert pool.map(work, range(6), 1) == [True] * 6
            assert echo("after")["start"] == "warm"
        def stays_closed():
            assert runner.run(skill).data["code"] == "cancelled"
        join(fork(stays_closed))
        """,
    )


@on_every_engine
def test_a_child_leaves_a_running_call_alone_and_keeps_none_of_its_locks(lab, host):
    host(
        lab,
        """
        finish = held_call("slow", idempotency_key=skill + config)
        join(fork(lambda: None), fork(lambda: None, os._exit), fork(runner.close))
        wait, go = os.pipe()
        def later():
            os.read(wait, 1)
            assert echo("slow", idempotency_key=skill + config)["replayed"]
            echo("its turn")
        child = fork(later)
        finish()
        echo("the parent's turn")
        runner.close()
        os.write(go, b".")
        join(child)
        """,
        lab.function(ECHO, "limits: {concurrency: 1, timeout: 2m}"),
    )


def test_forks_while_other_threads_keep_calling(desk, host):
    host(
        desk,
        """
        over = threading.Event()
        def keep_calling(name):
            while not over.is_set():
                echo(name)
        threads = ThreadPoolExecutor()
        calling = [threads.submit(keep_calling, name) for name in "ab"]
        try:
            for number in range(6):
                join(fork(lambda: echo(number)))
        finally:
            over.set()
        for each in calling:
            each.result()
        """,
    )


def test_a_fork_waits_for_the_runners_imports(desk, host):
    host(
        desk,
        """
        importing = threading.Event()
        def take_locks():
            import logging, runner.gateway.trust
            logging.getLogger("as libraries do when they are imported")
        class Slow:
            def find_spec(name, *_):
                if name == "runner.engine.native.engine" and not importing.is_set():
                    import importlib.util
                    importing.set()
                    spec = importlib.util.find_spec(name)
                    load = spec.loader.exec_module
                    spec.loader.exec_module = lambda module: (time.sleep(0.3), take_locks(), load(module))
                    return spec
        sys.meta_path.insert(0, Slow)
        first = ThreadPoolExecutor().submit(echo, "parent")
        importing.wait()
        import logging
        join(fork(lambda: echo("child")))
        first.result()
        """,
    )


def test_a_fork_waits_while_the_model_of_a_file_is_built(desk, host):
    """pydantic does that at a model's first use, under one lock for the whole process."""
    host(
        desk,
        """
        import runner.config.file as config_file
        building = threading.Event()
        def slowly(_, source, handler):
            if not building.is_set():
                building.set()
                time.sleep(0.3)
            return handler(source)
        config_file.Section.__get_pydantic_core_schema__ = classmethod(slowly)
        first = ThreadPoolExecutor().submit(echo, "parent")
        assert building.wait(300)
        join(fork(lambda: echo("child")))
        first.result()
        """,
    )


def test_a_child_does_not_move_its_parents_place_in_a_database(desk, host):
    desk.write("a.db", bytes(512))
    host(
        desk,
        """
        from runner.base.nofollow import open_regular
        path = os.path.realpath("a.db")
        ours = open(path)
        open_regular(path).close()  # its descriptor is kept, for the sake of our locks
        wait, go = os.pipe()
        child = fork(lambda: (os.read(wait, 1), open_regular(path).read()))
        with open_regular(path) as file:
            os.write(go, b".")
            join(child)
            assert len(file.read()) == 512
        """,
    )


def test_a_childs_exit_leaves_an_install_alone(desk, host, index):
    index.add(wheel("forked-meanwhile"))
    host(
        desk,
        """
        finish = held_call("parent", at="Installing")
        join(fork(lambda: None))
        finish()
        """,
        desk.function(ECHO, imports="import forked_meanwhile", files={"requirements.txt": "forked-meanwhile"}),
    )


def test_a_child_that_a_callback_forks_ends_with_the_callback(desk, host):
    host(
        desk,
        """
        codes = []
        def forks(_):
            if not (child := os.fork()):
                sys.exit(7)
            codes.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        runner.subscribe(forks)
        echo("slow", progress=forks)
        assert len(codes) >= 3 and set(codes) == {7}, codes
        """,
    )


def test_a_child_warms_what_the_host_config_lists_once_it_uses_the_runner(desk, host):
    desk.configure(f"warm: [{(skill := desk.function(ECHO))}]")
    host(
        desk,
        """
        def work():
            assert threading.active_count() == 1
            runner.list()
            runner._warming.join()
            assert echo("child")["start"] == "warm"
        with runner:
            join(fork(work))
        """,
        skill,
    )


@pytest.mark.parametrize("leave", ["sys.exit", "os._exit"])
def test_a_daemon_goes_on_after_its_parent_and_loses_no_record(desk, start, leave):
    program = f"""
        echo("parent")
        (called, has_called), (gone, _) = os.pipe(), os.pipe()
        def daemon():
            os.close(_)
            os.setsid()
            early = echo("early")
            os.write(has_called, b".")
            os.read(gone, 1)
            print(early["trace_id"], echo("late")["trace_id"], flush=True)
        fork(daemon, os._exit)
        os.close(has_called)
        os.read(called, 1)
        {leave}(0)
    """
    traces = start(desk, program, stdout=subprocess.PIPE).communicate(timeout=400)[0].split()
    assert len(traces) == 2
    assert [json.loads(desk.cli("log", trace, "--json").stdout)["trace_id"] for trace in traces] == traces


@on_every_engine
def test_a_child_keeps_nothing_of_a_killed_parent_alive(lab, start, monkeypatch):
    if lab.engine == "native":  # in the shared one, other runners are present
        monkeypatch.setenv("RUNNER_HOME", str(lab.folder / "home"))
    name = os.urandom(6).hex()
    skill = lab.function(
        f"ctypes.CDLL(None).prctl(PR_SET_NAME, b'{name}'); pause(ctx)",
        "limits: {timeout: 5m}",
        "import ctypes; PR_SET_NAME = 15",
    )
    program = """
        held_call("slow")
        os.write(1, b"%d\\n" % fork(lambda: (os.write(1, b"forked\\n"), signal.pause())))  # `print` may write twice
        signal.pause()
    """
    parent = start(lab, program, skill, stdout=subprocess.PIPE)
    child = psutil.Process(int(min(parent.stdout.readline(), parent.stdout.readline())))

    def skill_runs():
        return any(each.info["name"] == name for each in psutil.process_iter(["name"]))

    assert skill_runs()
    parent.kill()
    parent.wait()
    eventually(lambda: not skill_runs(), 60)
    if lab.engine == "native":
        with door_shut(Home.locate()) as is_empty:
            assert is_empty
    assert child.status() != psutil.STATUS_ZOMBIE


def test_a_childs_exit_leaves_the_certificates_of_a_kubeconfig(desk, host, monkeypatch):
    cluster = {"server": "https://cluster.test", "certificate-authority-data": "Y2VydGlmaWNhdGU="}
    settings = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": "none"}}],
    }
    monkeypatch.setenv("KUBECONFIG", str(write(desk.folder / "kubeconfig", json.dumps(settings))))
    host(
        desk,
        """
        from runner.config.model import KubernetesSettings
        from runner.engine.kubernetes.cluster import Cluster
        def certificate():
            return Cluster(KubernetesSettings())._configuration.ssl_ca_cert
        parents = certificate()
        def has_its_own():
            assert certificate() != parents
        join(fork(lambda: None), fork(has_its_own))
        assert os.path.exists(parents)
        """,
    )


def test_collecting_a_runner_waits_for_no_other_thread(desk):
    """The collector may run on a thread that those are waiting for."""
    runner = Runner([desk.skills], desk.workspace, config=desk.config)
    runner.warm(desk.function("pass"))
    spares, runner.cycle = runner._services.spares, runner
    del runner
    with no_fork.alone():
        gc.collect()
    eventually(lambda: not (spares._lines or spares._workers))
