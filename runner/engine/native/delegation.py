"""Finds where this runner may make cgroups. They go below its own, so that its limits hold for its sandboxes."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from runner.base.paths import within
from runner.base.programs import output_of
from runner.engine.native.mounts import host_mounts

PREFIX = "skill-runner-"
_LEAF = "runner-itself"
_NEEDED = {"memory", "pids"}
_LIMITS = ("memory.max", "memory.high", "cpu.max")
_THROTTLES = [f"blkio.throttle.{way}_{unit}_device" for way in ("read", "write") for unit in ("bps", "iops")]
_BOUNDS = dict.fromkeys((*_LIMITS, "io.max", "memory.limit_in_bytes", "cpu.cfs_quota_us", *_THROTTLES), 2**62)
_BOUNDS["pids.max"] = 4096  # systemd gives nearly every unit a larger one
_ANSWER_SECONDS = 10


class Parents(NamedTuple):
    """For each controller. With cgroup v2 they are one folder."""

    version: int
    memory: Path
    pids: Path
    cpu: Path
    weight: Path
    """In v1 the controller that shares out CPU time may be apart from the one that counts it."""


def find_parents(pid: int, is_delegated: bool = False) -> Parents | None:
    own = _cgroups_of(pid)
    if all(name in own for name in ("memory", "pids", "cpuacct")):
        weight = own["cpu"] if "cpu" in own and os.access(own["cpu"], os.W_OK) else own["cpuacct"]
        parents = Parents(1, own["memory"], own["pids"], own["cpuacct"], weight)
    elif "" in own and (folder := _claim(own[""], pid, is_delegated)):
        parents = Parents(2, folder, folder, folder, folder)
    else:
        return None
    if not all(os.access(folder, os.W_OK) for folder in parents[1:]):
        return None
    _sweep(parents)
    return parents


def systemd_env() -> dict[str, str]:
    """How systemd's programs find this user's manager. An MCP client passes on neither variable."""
    env = {name: os.environ[name] for name in ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS") if os.environ.get(name)}
    with suppress(OSError):
        status = os.lstat(usual := f"/run/user/{os.geteuid()}")
        if status.st_uid == os.geteuid() and status.st_mode == stat.S_IFDIR | 0o700:  # as logind makes it
            env.setdefault("XDG_RUNTIME_DIR", usual)
    return env


def scope_command() -> list[str]:
    """What starts a program in a cgroup that systemd delegates to it, if that would escape no limit of ours."""
    own, is_root = _cgroups_of(os.getpid()), os.geteuid() == 0
    runtime = "/run" if is_root else systemd_env().get("XDG_RUNTIME_DIR")
    program = _program("systemd-run")
    if "memory" in own or "" not in own or not (program and runtime and os.path.exists(f"{runtime}/systemd/private")):
        return []
    user = os.geteuid()
    above_scope = ("system.slice",) if is_root else ("user.slice", f"user-{user}.slice", f"user@{user}.service")
    left_behind = (folder for folder in (own[""], *own[""].parents) if folder.name not in above_scope)
    if any(_words(folder / name)[:1] not in ([], ["max"]) for folder in left_behind for name in _LIMITS):
        return []
    return [program, "--system" if is_root else "--user", "--scope", "--quiet", "--collect", "-pDelegate=yes", "--"]


def is_in_our_cgroups(pid: int) -> bool:
    return _text(Path(f"/proc/{pid}/cgroup")) == _text(Path("/proc/self/cgroup"))


def limiting_cgroups(pid: int) -> set[Path]:
    """Those around a process that bound what it may use."""
    around = {folder for own in _cgroups_of(pid).values() for folder in (own, *own.parents)}
    return {folder for folder in around if any(_is_bounded(folder / name, most) for name, most in _BOUNDS.items())}


def _is_bounded(file: Path, most: int) -> bool:
    """A bound on input and output starts with its device, as in `8:0`."""
    first = "".join(_words(file)[:1])
    return ":" in first or (first.isdecimal() and int(first) < most)


def _cgroups_of(pid: int) -> dict[str, Path]:
    """By controller; the unified hierarchy has the empty name."""
    found = {}
    mounts = [mount for mount in host_mounts() if mount.kind in ("cgroup", "cgroup2")]
    for line in _text(Path(f"/proc/{pid}/cgroup")).splitlines():
        _, names, path = line.split(":", 2)
        for name in names.split(","):
            for mount in mounts:
                if (name in mount.options if name else mount.kind == "cgroup2") and within(path, mount.root):
                    found[name] = Path(mount.path, os.path.relpath(path, mount.root))
    return found


def _claim(own: Path, pid: int, is_delegated: bool) -> Path | None:
    """A v2 cgroup can limit its children only when it has no process of its own, so `pid` moves to a leaf."""
    folder = own.parent if own.name == _LEAF else own
    if set(_words(folder / "cgroup.subtree_control")) >= _NEEDED:
        return folder
    is_alone = _words(folder / "cgroup.procs") == [str(pid)]
    is_usable = os.access(folder, os.W_OK) and set(_words(folder / "cgroup.controllers")) >= _NEEDED
    if not (is_alone and is_usable and (is_delegated or _is_delegated(folder))):
        return None
    try:
        (folder / _LEAF).mkdir(exist_ok=True)
        (folder / _LEAF / "cgroup.procs").write_text(str(pid))
        (folder / "cgroup.subtree_control").write_text("+memory +pids")
        with suppress(OSError):  # older systemd does not delegate it
            (folder / "cgroup.subtree_control").write_text("+cpu")
    except OSError:
        return None
    return folder


def _is_delegated(folder: Path) -> bool:
    """Where systemd runs, a cgroup is systemd's unless it says otherwise. Not every version marks the folder."""
    if not os.path.isdir("/run/systemd/system"):
        return True
    manager = "--user" if any(part.startswith("user@") for part in folder.parts) else "--system"
    question = [_program("systemctl"), manager, "show", "--property=Delegate", "--value", "--", folder.name]
    try:
        return output_of(question, _ANSWER_SECONDS, env=systemd_env()) == b"yes\n"
    except OSError:
        return False


def _program(name: str) -> str:
    """Empty if it is missing. Never from PATH, which may lead into the workspace."""
    return next(filter(os.path.exists, (f"/usr/bin/{name}", f"/bin/{name}")), "")


def _sweep(parents: Parents) -> None:
    """Removes what killed runners left. The kernel refuses to remove a cgroup that is in use."""
    for folder in set(parents[1:]):
        for name in os.listdir(folder):
            if name.startswith(PREFIX) and not os.path.exists(f"/proc/{name.removeprefix(PREFIX).partition('-')[0]}"):
                with suppress(OSError):
                    (folder / name).rmdir()


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _words(path: Path) -> list[str]:
    return _text(path).split()
