"""What a sandbox cannot see or do."""

import json
import os
import socket
import subprocess
import sys

import pytest

from tests.support.lab import ok, write
from tests.support.marks import cold_only, not_reused


def test_the_hosts_files_environment_and_processes_are_absent(lab, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "s3cret")
    beside, inside = write(lab.folder / "beside.txt"), lab.write("inside.txt")
    body = """
        pids = sorted(int(name) for name in os.listdir('/proc') if name.isdigit())
        first_env = Path('/proc/self/environ').read_text() if os.access('/proc/self/environ', os.R_OK) else ''
        return [list(map(os.path.exists, params['paths'])), str(os.environ) + first_env, len(pids), os.listdir()]
    """
    paths = [str(beside), str(inside), os.environ["RUNNER_HOME"], __file__, "/bin/sh"]
    exists, env, processes, listing = ok(lab.run(body, params={"paths": paths}))
    assert (exists, processes, listing) == (
        [False, False, False, False, True],
        2 + (lab.start == "reused"),
        [],
    ) and "s3cret" not in env


def test_the_hosts_packages_are_absent(lab):
    body = """
        codes = lambda module: [subprocess.run([p, '-c', f'import {module}']).returncode for p in ('python3', sys.executable)]
        return codes('json'), codes('pydantic')
    """
    assert ok(lab.run(body)) == [[0, 0], [1, 1]]


def test_no_descriptor_of_the_host_leaks(lab):
    with open(lab.config) as held:
        os.set_inheritable(held.fileno(), True)
        body = "return [os.readlink(p) for p in Path('/proc/self/fd').iterdir() if p.exists()]"
        assert {target.partition(":")[0] for target in ok(lab.run(body))} == {"/dev/null", "pipe"}


def test_only_private_folders_are_writable(lab):
    body = "return {folder: fails(Path(folder, 'x').touch) for folder in (*params['folders'], os.environ['HOME'])}"
    closed = ["/", "/usr/bin", "/etc", "/.runner/skill", "/.runner/packages"]
    errors = ok(lab.run(body, params={"folders": [*closed, "/tmp", "/dev/shm"]}))
    assert [folder for folder, error in errors.items() if error] == closed


def test_the_interpreter_cannot_be_changed_through_proc(lab):
    body = "mode = os.stat('/proc/self/exe').st_mode; return fails(os.chmod, '/proc/self/exe', mode & 0o7777)"
    assert ok(lab.run(body)) in ("EROFS", "EPERM")


def test_no_capability_and_no_way_to_gain_one(lab):
    status = dict(
        line.split(":\t", 1)
        for line in ok(lab.run("return subprocess.getoutput('cat /proc/self/status')")).splitlines()
    )
    assert {int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


def test_proc_and_sys_cannot_be_written(lab):
    paths = ["/proc/sys/kernel/hostname", "/proc/sys/vm/swappiness", "/sys/kernel/profiling", "/tmp/control"]
    errors = ok(
        lab.run(
            "return [fails(os.open, p, os.O_WRONLY | os.O_CREAT) for p in params['paths']]", params={"paths": paths}
        )
    )
    assert all(errors[:-1]) and errors[-1] is None


def test_risky_system_calls_are_refused(lab):
    body = """
        import ctypes
        libc = ctypes.CDLL(None, use_errno=True)
        keyctl, clone = {'x86_64': (250, 56), 'aarch64': (219, 220)}[os.uname().machine]
        calls = {
            'getpid': libc.getpid,
            'unshare': lambda: libc.unshare(0x10000000),
            'clone into a namespace': lambda: libc.syscall(clone, 0x10000000 | 17, 0, 0, 0, 0),
            'mount': lambda: libc.mount(b'x', b'/tmp', b'tmpfs', 0, None),
            'ptrace': lambda: libc.ptrace(0, 0, 0, 0),
            'keyctl': lambda: libc.syscall(keyctl, 0, -3, 1),
            'io_uring': lambda: libc.syscall(425, 1, ctypes.create_string_buffer(120)),
            'vsock': lambda: libc.socket(40, 1, 0),
        }
        return [name for name, call in calls.items() if call() >= 0]
    """
    assert ok(lab.run(body)) == ["getpid"]


def test_the_supervisor_is_out_of_reach(lab):
    body = """
        import resource, signal
        for number in (signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM, signal.SIGINT):
            fails(os.kill, 1, number)
        tries = lambda pid: [fails(open, f'/proc/{pid}/mem', 'rb'), fails(os.readlink, f'/proc/{pid}/fd/0')]
        return tries(1), tries('self'), fails(resource.prlimit, 1, resource.RLIMIT_NOFILE, (0, 0))
    """
    supervisor, itself, starving = ok(lab.run(body))
    assert all(supervisor) and itself == [None, None] and starving


def test_no_network_but_its_own_loopback(lab):
    abstract = f"\0runner-test-{os.getpid()}"
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.create_server(abstract, family=socket.AF_UNIX):
        body = """
            own = socket.create_server(('127.0.0.1', 0))
            return [
                fails(socket.create_connection, ('127.0.0.1', params['port'])),
                fails(socket.socket(socket.AF_UNIX).connect, params['abstract']),
                fails(socket.create_connection, own.getsockname()),
                Path('/proc/net/route').read_text().splitlines()[1:],
            ]
        """
        data = ok(lab.run(body, params={"port": tcp.getsockname()[1], "abstract": abstract}))
    assert data == ["ECONNREFUSED", "ECONNREFUSED", None, []]


def test_calls_share_nothing(lab):
    body = """
        import ctypes
        libc, places = ctypes.CDLL(None), [Path(folder, 'note') for folder in ('/tmp', '/dev/shm', Path.home())]
        look = lambda: [place.exists() for place in places] + [libc.shmget(4242, 0, 0) >= 0]
        before = look()
        libc.shmget(4242, 4096, 0o1600), [place.touch() for place in places]
        return before, look()
    """
    call = lab.callable(body)
    assert [ok(call()) for _ in range(2)] == [[[False] * 4, [True] * 4]] * 2


@cold_only
def test_no_terminal(lab):
    """Although the runner has one."""
    look = (
        "[any(map(os.isatty, range(3))), not fails(open, '/dev/tty'), Path('/proc/self/stat').read_text().split()[6]]"
    )
    ours, theirs = os.openpty()
    with open(ours, "wb", 0) as keyboard, open(theirs) as terminal:
        keyboard.write(b"typed\n")
        command = ["setsid", "--ctty", "--wait", *lab.command("exec", lab.function(f"return {look}, sys.stdin.read()"))]
        shown = subprocess.check_output(command, cwd=lab.workspace, stdin=terminal, stderr=terminal)
    assert json.loads(shown)["data"] == [[False, False, "0"], ""]


@not_reused
@pytest.mark.only_on("native")
def test_a_workspace_that_holds_the_interpreter(lab):
    """As when Python is installed in the home folder, and that is the workspace."""
    lab.workspace = os.path.dirname(os.path.realpath(sys.base_prefix))
    assert ok(lab.run("import decimal; return subprocess.getoutput('python3 -c \"print(6 * 7)\"')")) == "42"
