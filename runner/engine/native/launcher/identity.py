"""Entering a user namespace in which every id means what it did outside."""

import errno
import os
from _socket import socket

from . import kernel


def write_file(path: str, text: str) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
    try:
        os.write(descriptor, text.encode())
    finally:
        os.close(descriptor)


def enter_user_namespace(others: int, outsider: socket) -> None:
    """An ordinary user maps its own ids. Root maps all, so that it can act as the owner of any workspace.

    Only a process that stays outside may map more than itself, so for root one has to `map_ids` at the other end.
    """
    user, group = os.geteuid(), os.getegid()
    if user != 0:
        kernel.unshare(kernel.CLONE_NEWUSER | others)
        write_file("/proc/self/setgroups", "deny")
        write_file("/proc/self/uid_map", f"{user} {user} 1")
        write_file("/proc/self/gid_map", f"{group} {group} 1")
        return
    kernel.unshare(kernel.CLONE_NEWUSER | others)
    outsider.send(b".")
    if error := (outsider.recv(1) or [errno.EPIPE])[0]:
        raise OSError(error, os.strerror(error), "uid_map")


def map_ids(pid: int, insider: socket) -> None:
    try:
        if not insider.recv(1):
            return
        try:
            for name in ("uid_map", "gid_map"):
                with open(f"/proc/self/{name}", "rb", buffering=0) as ours:
                    ranges = [[int(number) for number in line.split()] for line in ours.read().splitlines()]
                write_file(f"/proc/{pid}/{name}", "".join(f"{at} {at} {count}\n" for at, _, count in ranges))
        except OSError as error:
            insider.send(bytes([error.errno or 1]))
        else:
            insider.send(b"\0")
    except ConnectionError:  # it was killed
        pass
