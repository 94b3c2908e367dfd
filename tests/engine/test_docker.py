"""What is particular to the Docker engine. The conformance suite has the rest."""

import hashlib
import json
import os
import signal
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from runner.staging.view import SMALL_FILES
from tests.support.containers import containers_in, second_daemon
from tests.support.lab import code, eventually, ok, write
from tests.support.relay import relay
from tests.support.running import Running

pytestmark = pytest.mark.only_on("docker")
IS_MOUNTED = "return [bool(os.statvfs(path).f_flag & os.ST_RDONLY) for path in ('a/b/many', 'a/big')]"


@pytest.fixture
def socket_path(docker_daemon):
    if not docker_daemon.address.startswith("unix://"):
        pytest.skip("needs a local Docker daemon")
    return docker_daemon.address.removeprefix("unix://")


def large_reads(lab):
    for number in range(SMALL_FILES + 1):
        lab.write(f"a/b/many/{number}")
    lab.write("a/big", os.urandom(20_000_000)), lab.write("a/b/small")
    return "{read: [a/b/many/, a/big, a/b/small], write: [a/b/out]}"


def test_the_daemon_learns_nothing_of_a_call(lab, docker_daemon):
    seen = []
    result = lab.run_around(
        "print(params); pause(ctx); return os.getuid()",
        lambda: seen.extend(containers_in(docker_daemon, lab)),
        "env: {A: s3cret}",
        {"word": "s3cret"},
    )
    [container] = seen
    assert ok(result) == 65532 and "s3cret" not in json.dumps(container)
    assert (container["HostConfig"]["LogConfig"]["Type"], container["LogPath"], container["Mounts"]) == ("none", "", [])
    lab.runner.close()
    eventually(lambda: not containers_in(docker_daemon, lab))


def test_large_reads_are_mounted_where_the_daemon_has_our_files(lab, socket_path):
    result = lab.run(f"Path('a/b/out').write_text(Path('a/b/small').name)\n{IS_MOUNTED}", large_reads(lab))
    assert ok(result) == [True, True] and (lab.workspace / "a/b/out").read_text() == "small"


def test_a_large_file_swapped_for_a_link_is_not_shown(lab, socket_path, monkeypatch):
    from runner.engine.docker.sandbox import DockerSandbox

    big, launch = lab.write("big", bytes(20_000_000)), DockerSandbox.launch
    name = lab.function("return open('big').read(6)", "read: [big]")
    assert ok(lab.runner.run(name)) == "\0" * 6

    def swap_then_launch(*arguments):
        big.unlink(), big.symlink_to(write(lab.folder / "secret", "s3cret"))
        launch(*arguments)

    monkeypatch.setattr(DockerSandbox, "launch", swap_then_launch)
    assert code(lab.runner.run(name)) == "conflict"


@pytest.mark.parametrize("with_tls", [False, True])
def test_files_travel_over_the_channel_to_a_remote_daemon(lab, socket_path, monkeypatch, with_tls):
    context = None
    if with_tls:
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        (certificate := authority.issue_cert("127.0.0.1")).configure_cert(context)
        pems = {"ca": authority.cert_pem, "cert": certificate.cert_chain_pems[0], "key": certificate.private_key_pem}
        for name, pem in pems.items():
            write(lab.folder / "certs" / f"{name}.pem", pem.bytes())
        monkeypatch.setenv("DOCKER_CERT_PATH", str(lab.folder / "certs")), monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
        for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
            monkeypatch.delenv(name, raising=False)
    with relay(socket_path, context) as port, lab:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{port}")
        result = lab.run(f"Path('a/b/out').write_bytes(Path('a/big').read_bytes())\n{IS_MOUNTED}", large_reads(lab))
    assert ok(result) == [False, False]
    assert (lab.workspace / "a/b/out").read_bytes() == (lab.workspace / "a/big").read_bytes()


def test_the_daemon_is_found_by_its_context(lab, docker_daemon, monkeypatch):
    for context, host in {"real": docker_daemon.address, "absent": f"unix://{lab.folder}/absent.sock"}.items():
        meta = {"Name": context, "Metadata": {}, "Endpoints": {"docker": {"Host": host}}}
        write(
            lab.folder / f"d/contexts/meta/{hashlib.sha256(context.encode()).hexdigest()}/meta.json", json.dumps(meta)
        )
    write(lab.folder / "d/config.json", '{"currentContext": "real"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(lab.folder / "d")), monkeypatch.delenv("DOCKER_HOST", raising=False)
    name = lab.function("return 1")
    assert ok(lab.runner.run(name)) == 1
    for context, words in {"absent": "absent.sock", "misspelt": "misspelt does not exist"}.items():
        monkeypatch.setenv("DOCKER_CONTEXT", context), lab.configure("")
        result = lab.runner.run(name)
        assert code(result) == "engine_unavailable" and words in result.data["error"]


@pytest.mark.parametrize(
    ("header", "instead", "words"),
    [
        (b"Api-Version: 1.", b"Api-Version: 0.", "20.10"),
        (b"Ostype: linux", b"Ostype: windows", "Linux containers"),
        (b"Ostype: linux", b"Libpod-Api-Version: 4.3.1", "Podman"),
    ],
)
def test_a_daemon_that_does_not_fit(lab, socket_path, monkeypatch, header, instead, words):
    with relay(socket_path, edit=lambda answer: answer.replace(header, instead)) as port:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{port}")
        result = lab.run("pass")
    assert code(result) == "engine_unavailable" and words in result.data["error"] + result.data["suggestion"]


def test_an_ssh_address_without_paramiko(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "paramiko", None), monkeypatch.setenv("DOCKER_HOST", "ssh://daemon.test")
    result = lab.run("pass")
    assert code(result) == "engine_unavailable" and "pip install paramiko" in result.data["suggestion"]


def test_a_container_that_lacks_a_guard_runs_nothing(lab, monkeypatch):
    from runner.engine.docker import engine

    def careless(*arguments, spec=engine.container_spec):
        (made := spec(*arguments))["HostConfig"] |= {"CapDrop": [], "SecurityOpt": ["seccomp=unconfined"]}
        return made

    monkeypatch.setattr(engine, "container_spec", careless)
    result = lab.run("pass")
    assert code(result) == "engine_unavailable"
    assert "no capabilities, no new privileges and a system call filter" in result.data["error"]


def test_the_containers_of_a_killed_runner_are_removed_and_no_others(lab, docker_daemon):
    name = lab.function("pass")
    lab.runner.warm(name)
    [spare] = containers_in(docker_daemon, lab)
    dying = (
        "import os, docker; docker.APIClient.start = lambda *_: os._exit(9); from runner.fronts.cli import main; main()"
    )
    command = lab.command("exec", name)
    assert subprocess.run([command[0], "-c", dying, *command[3:]], cwd=lab.workspace).returncode == 9
    assert lab.cli("exec", name).returncode == 0
    eventually(lambda: [each["Id"] for each in containers_in(docker_daemon, lab)] == [spare["Id"]])


@pytest.mark.parametrize("clock_ahead", [0, 3600])
def test_a_supervisor_that_is_killed_for_memory(lab, monkeypatch, clock_ahead):
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + clock_ahead)
    body = """
        import ctypes
        Path('/proc/self/oom_score_adj').write_text('1000')
        libc = ctypes.CDLL(None)
        libc.shmat.restype = ctypes.c_void_p
        for _ in range(200):  # memory that outlives its process
            at = ctypes.c_void_p(libc.shmat(libc.shmget(0, 2**20, 0o1600), None, 0))
            ctypes.memset(at, 1, 2**20), libc.shmdt(at)
    """
    assert code(lab.run(body, "limits: {memory: 64MB}")) == "memory_limit"


def test_an_unknown_runtime_is_refused(lab):
    lab.configure("docker: {runtime: absent}")
    result = lab.run("pass")
    assert code(result) == "engine_unavailable" and "runc" in result.data["error"]


def test_gvisor(lab, docker_daemon):
    if "runsc" not in docker_daemon.api.info()["Runtimes"]:
        pytest.skip("needs gVisor as the runtime runsc")
    lab.configure("docker: {runtime: runsc}")
    lab.write("c", "text")
    result = lab.run("Path('b').write_text(Path('c').read_text()); return os.uname().release", "extends: workspace")
    assert ok(result) != os.uname().release and (lab.workspace / "b").read_text() == "text"
    assert result.meta["limits"]["memory"] == result.meta["limits"]["disk"] == "watched"
    writes = "with open('/tmp/a', 'wb') as file:\n    for _ in range(params['mb']): file.write(bytes(2**20))"
    name = lab.function(writes, "limits: {memory: 64MB, disk: 150MB}")
    ok(lab.runner.run(name, {"mb": 140}))
    assert code(lab.runner.run(name, {"mb": 300})) == "disk_limit"
    assert ok(lab.run("return fails(Path('a/b/many/0').read_text), os.access('a/big', os.W_OK)", large_reads(lab))) == [
        None,
        False,
    ]
    assert code(lab.run("while time.process_time() < 10: pass", "limits: {cpu_time: 0.5s}")) == "cpu_limit"
    assert code(lab.run("held = b'x' * 300 * 2**20; time.sleep(5)", "limits: {memory: 100MB}")) == "memory_limit"


def test_under_gvisor_a_stopped_command_takes_only_its_own_processes(lab, docker_daemon):
    if "runsc" not in docker_daemon.api.info()["Runtimes"]:
        pytest.skip("needs gVisor as the runtime runsc")
    lab.configure("docker: {runtime: runsc}")
    run = lab.commands(session="s", overlaps=True)
    ok(run("sleep 700 &"))
    other = Running(run, "echo waiting; read -r _").until("waiting")
    assert code(Running(run, "(setsid sleep 600 &); echo waiting; read -r _").until("waiting").stop()) == "cancelled"
    assert ok(run(r"cat /proc/[0-9]*/cmdline | tr '\0' '\n' | grep -x '[67]00'"))["stdout"] == "700\n"
    assert ok(other.finish())["exit_code"] == 0


@pytest.mark.parametrize("needs", ["{}", "{programs: [sh], apt: [absent]}"])
def test_auto_prefers_native(lab, needs):
    lab.engine = "auto"
    assert lab.run("pass", files={"skill.yaml": f"needs: {needs}"}).meta["engine"] == "native"


def test_auto_takes_docker_for_what_the_host_lacks(lab, monkeypatch):
    from runner.surroundings.programs import Finder

    lab.engine = "auto"
    monkeypatch.setattr(Finder, "find", lambda *_: None)
    name = lab.function("return 1", files={"skill.yaml": "needs: {programs: [sh]}"})
    result = lab.runner.run(name)
    assert (ok(result), result.meta["engine"]) == (1, "docker")

    monkeypatch.setenv("DOCKER_HOST", f"unix://{lab.folder}/absent.sock"), lab.configure("")
    result = lab.runner.run(name)
    assert code(result) == "engine_unavailable"
    assert "Install sh" in result.data["suggestion"] and "Start Docker" in result.data["suggestion"]


@pytest.fixture
def own_daemon(lab, docker_daemon, monkeypatch):
    with second_daemon(docker_daemon) as second, lab:
        monkeypatch.setenv("DOCKER_HOST", second.address)
        yield second


def test_a_daemon_that_hangs_or_restarts_in_mid_call(lab, own_daemon):
    def disturbed(by, timeout):
        call = lab.callable("ctx.progress('started'); time.sleep(120)", f"limits: {{timeout: {timeout}}}")
        started = threading.Event()
        with ThreadPoolExecutor() as pool:
            running = pool.submit(call, progress=lambda line: line == "started" and started.set())
            assert started.wait(120)
            by()
            result = running.result()
        assert (code(result), result.data["retryable"]) == ("engine_unavailable", True)
        return result.data["error"]

    try:
        assert "does not answer" in disturbed(lambda: os.kill(own_daemon.pid(), signal.SIGSTOP), "5s")
    finally:
        os.kill(own_daemon.pid(), signal.SIGCONT)
    assert "Docker daemon" in disturbed(lambda: own_daemon.do("stop"), "1m")
    own_daemon.do("start")
    ok(lab.run("pass"))
