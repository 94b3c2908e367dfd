"""With the names removed that conda-forge's builds lack. `make test-pythons` has the real thing."""

import os
import select
import signal
import subprocess

import pytest

from runner.guest import linux


@pytest.fixture(autouse=True)
def built_for_an_old_linux(monkeypatch):
    for module, name in ((os, "memfd_create"), (os, "pidfd_open"), (signal, "pidfd_send_signal")):
        monkeypatch.delattr(module, name, raising=False)


def test_a_file_in_memory():
    with open(linux.memfd_create("name"), "rb") as file:
        assert os.readlink(f"/proc/self/fd/{file.fileno()}") == "/memfd:name (deleted)"
        assert not os.get_inheritable(file.fileno())


def test_a_process_is_signalled_and_seen_to_end():
    with subprocess.Popen(["sleep", "60"]) as process:
        pidfd = linux.pidfd_open(process.pid)
        linux.pidfd_send_signal(pidfd, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL and select.select([pidfd], [], [], 0)[0]
    with pytest.raises(ProcessLookupError):
        linux.pidfd_send_signal(pidfd, signal.SIGKILL)
    os.close(pidfd)
