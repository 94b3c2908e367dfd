"""One for each sandbox. Outside its root and its cgroup, and never runs a skill's code."""

from __future__ import annotations

import _socket
import os
import signal
import socket

from runner.guest.link import Link
from runner.guest.linux import pidfd_open

from . import grants, kernel
from .confine import confine
from .identity import enter_user_namespace
from .root import build_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main(launcher: _socket.socket, control_descriptor: int, channel: int, *cgroups: int) -> None:
    """Returns only in the sandbox's PID 1, once that has no rights left."""
    control = socket.socket(fileno=control_descriptor)
    orders = Link(control_descriptor, control_descriptor)
    try:
        try:
            enter_user_namespace(kernel.CLONE_NEWNS | kernel.CLONE_NEWPID, launcher)
        finally:  # the launcher waits for that, and the runner hears of a problem only once it has sent the plan
            launcher.close()
            plan, seccomp = orders.receive()
        kernel.mount("scratch", plan["stage"], "tmpfs", kernel.MS_NOSUID | kernel.MS_NODEV, plan["scratch"])
        os.chdir(plan["stage"])
        if plan["kind"] == "probe":
            control.send(grants.probe(plan["folder"]).encode())
            os._exit(0)
        ours = os.open("/proc/self/ns/mnt", os.O_RDONLY)
        kernel.unshare(kernel.CLONE_NEWNS)
        its = os.open("/proc/self/ns/mnt", os.O_RDONLY)  # now, since PID 1 will not let anybody ask
        if (pid := os.fork()) == 0:
            os.close(ours)
            os.close(its)
            _become_pid_1(plan, seccomp, channel, cgroups)
            _answer(control, pidfd_open(1))
            control.close()
            return
        for descriptor in (channel, *cgroups):
            os.close(descriptor)
        try:
            attached = grants.Attached(ours, its, plan["stage"], plan["owner"])
            while True:  # until the runner hangs up
                order = orders.receive()[0]
                attached.replace(order["mounts"]) if order["kind"] == "attach" else attached.forget_names()
                _answer(control, os.open(".", os.O_PATH))
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    except (EOFError, ConnectionError):
        pass
    except Exception as error:
        problem = f"{error.filename or 'setting up'}: {error.strerror}" if isinstance(error, OSError) else repr(error)
        control.send(problem.encode(errors="replace")[:1000])
    os._exit(0)


def _become_pid_1(plan: dict[str, Any], seccomp: bytes, channel: int, cgroups: tuple[int, ...]) -> None:
    for cgroup in cgroups:
        os.write(cgroup, b"0")
        os.close(cgroup)
    kernel.unshare(kernel.CLONE_NEWNET | kernel.CLONE_NEWIPC | kernel.CLONE_NEWUTS | kernel.CLONE_NEWCGROUP)
    build_root(plan)
    confine(plan, seccomp)
    os.dup2(channel, 0)
    os.dup2(channel, 1)
    os.close(channel)


def _answer(control: socket.socket, descriptor: int) -> None:
    """A descriptor is good news; text alone says what went wrong."""
    socket.send_fds(control, [b"."], [descriptor])
    os.close(descriptor)
