"""The processes that outlive a call's first one. Outside a session they are ended, and the caller hears of it."""

from __future__ import annotations

import os
import time

from .lines import tried

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SETTLE_SECONDS, LOOK_SECONDS = 0.5, 0.005
MOST_NAMED = 20
_BUSY, _DEAD = (b"R", b"D"), (b"Z", b"X")
_EXITING = 4
"""The kernel's PF_EXITING."""


def left_running(spared: set[int], meanwhile: Callable[[], None]) -> list[str]:
    """Their names. One that is at work gets a moment, since it may be finishing: a `tee`, or a server told to stop."""
    deadline, earlier = time.monotonic() + SETTLE_SECONDS, None
    while found := _threads(spared):
        is_at_rest = found == earlier and not any(state in _BUSY for _, _, state in found)
        if is_at_rest or time.monotonic() > deadline:
            break
        earlier = found
        meanwhile()
        time.sleep(LOOK_SECONDS)
    names = {pid: name for pid, name, _ in reversed(found)}  # a process is named by its first thread
    return [names[pid].decode(errors="replace") for pid in sorted(names)[:MOST_NAMED]]


def wait_until_stopped() -> None:
    deadline = time.monotonic() + SETTLE_SECONDS
    while any(state not in b"Tt" for _, _, state in _threads(set())) and time.monotonic() < deadline:
        time.sleep(LOOK_SECONDS / 20)


def is_alone(pid: int) -> bool:
    return _numbers_in("/proc") == [1, pid]


def is_past_acting(pid: int) -> bool:
    """Whether every thread of a killed process has left its last system call. It can gain none, so they are counted."""
    try:
        count, threads = int(_facts(f"/proc/{pid}")[17]), _numbers_in(f"/proc/{pid}/task")
        return len(threads) == count and all(int(_facts(f"/proc/{pid}/task/{each}")[6]) & _EXITING for each in threads)
    except (OSError, IndexError):  # one has just ended
        return False


def _facts(folder: str) -> list[bytes]:
    """From the third of proc_pid_stat(5)."""
    with open(f"{folder}/stat", "rb", buffering=0) as file:
        return file.read(1024).rpartition(b") ")[2].split()


def living() -> set[int]:
    """All processes but the supervisor."""
    found = set()
    for pid in _numbers_in("/proc")[1:]:
        try:
            fields = _facts(f"/proc/{pid}")
            if fields[0] not in _DEAD or fields[17] != b"1":  # its first thread may have ended alone
                found.add(pid)
        except (OSError, IndexError):  # it has just ended
            continue
    return found


def folders_in_use() -> set[str]:
    """Those that a process works in or has open, and all above them and above its open files."""
    paths = set()
    for pid in _numbers_in("/proc")[1:]:
        opened = (f"/proc/{pid}/fd/{number}" for number in _numbers_in(f"/proc/{pid}/fd"))
        for link in (f"/proc/{pid}/cwd", *opened):
            if path := tried(os.readlink, link):
                paths.add(f"{path}/" if os.path.isdir(link) else path)
        if maps := tried(open, f"/proc/{pid}/maps", "rb"):
            with maps:
                paths |= {os.fsdecode(line.split(None, 5)[-1]) for line in tried(maps.readlines) or ()}
    return {path[:at] for path in paths for at, letter in enumerate(path) if letter == "/"}


def files_being_written() -> set[str]:
    """A descriptor's link has the owner's bit for writing if it is open for that."""
    pids = _numbers_in("/proc")[1:]
    links = (f"/proc/{pid}/fd/{number}" for pid in pids for number in _numbers_in(f"/proc/{pid}/fd"))
    written = (link for link in links if (status := tried(os.lstat, link)) and status.st_mode & 0o200)
    return {path for link in written if (path := tried(os.readlink, link))}


def _threads(spared: set[int]) -> list[tuple[int, bytes, bytes]]:
    """The process, name and state of each that lives."""
    found = []
    for pid in _numbers_in("/proc"):
        for thread in _numbers_in(f"/proc/{pid}/task") if pid != 1 and pid not in spared else ():
            try:
                with open(f"/proc/{pid}/task/{thread}/stat", "rb", buffering=0) as file:
                    start, _, rest = file.read(1024).rpartition(b") ")
            except OSError:  # it has just ended
                continue
            if rest and rest[:1] not in _DEAD:
                found.append((pid, start.partition(b"(")[2], rest[:1]))
    return found


def _numbers_in(folder: str) -> list[int]:
    try:
        return sorted(int(name) for name in os.listdir(folder) if name.isdigit())
    except OSError:
        return []
