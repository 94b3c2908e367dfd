"""A sandbox as the Engine API describes a container. It holds no parameter, no result and no secret."""

import posixpath
from typing import Any, NamedTuple

from runner.base.units import MB
from runner.engine import bootstrap
from runner.engine.docker import seccomp
from runner.engine.docker.leftovers import OWNER
from runner.engine.protocol import Blueprint
from runner.guest import layout
from runner.images.daemon import LABEL
from runner.staging.view import in_sandbox

MEMORY_STEP = 16 * MB
"""Changing a container's memory cap takes tens of milliseconds, so room for files is made in steps of this size."""
LEAST_PROCESSES = 16
"""What the runtime itself needs while it starts a container."""
FONTS = "/usr/local/share/fonts/personal"
"""Where an image's own fontconfig looks."""


class User(NamedTuple):
    id: int = 65532
    group: int = 65532
    other_groups: tuple[int, ...] = ()


def memory_cap(limit: int, files: int) -> int:
    return limit + (files // MEMORY_STEP + 1) * MEMORY_STEP


def first_cap(blueprint: Blueprint, has_own_kernel: bool) -> int:
    """gVisor cannot change a cap later, so it starts with room for all that a call may copy and write."""
    return memory_cap(blueprint.limits.memory, blueprint.scratch_bytes if has_own_kernel else 0)


def scratch_folders(blueprint: Blueprint) -> list[str]:
    """Each is a tmpfs. The runtime would make a mount's parents as root, and the guest could not fill them."""
    roots = [in_sandbox(root) for root in blueprint.roots]
    folders = [*layout.PRIVATE, *roots]
    for mount in blueprint.mounts:
        path = mount.path
        while path not in roots:
            folders.append(path := posixpath.dirname(path))
    return sorted(set(folders) - {mount.path for mount in blueprint.mounts})


def container_spec(
    blueprint: Blueprint,
    user: User,
    mounts: list[dict[str, Any]],
    owner: str,
    runtime: str | None,
    has_own_kernel: bool,
) -> dict[str, Any]:
    limits, size = blueprint.limits, blueprint.scratch_bytes
    scratch = f"exec,nosuid,nodev,mode=755,uid={user.id},gid={user.group},size={size}"
    scratch += "" if has_own_kernel else f",nr_inodes={size // layout.FILE_COST}"
    fonts = {"Type": "bind", "Source": blueprint.loan.fonts, "Target": FONTS, "ReadOnly": True}
    host = {
        "NetworkMode": "none",
        "Dns": ["127.0.0.1"],
        "DnsSearch": ["."],
        "ExtraHosts": ["sandbox:127.0.0.1"],
        "Sysctls": {"net.ipv4.ip_unprivileged_port_start": "0"},
        "IpcMode": "none",  # private, with /dev/shm left to us
        "CgroupnsMode": "private",
        "ReadonlyRootfs": True,
        "Tmpfs": dict.fromkeys(scratch_folders(blueprint), scratch),
        "Mounts": [*mounts, *([fonts] if blueprint.loan.fonts else [])],
        "CapDrop": ["ALL"],
        "GroupAdd": list(map(str, user.other_groups)),
        "SecurityOpt": ["no-new-privileges", f"seccomp={seccomp.profile()}"],
        "Memory": first_cap(blueprint, has_own_kernel),
        "MemorySwap": first_cap(blueprint, has_own_kernel),
        # A kernel of the runtime's own has host threads beside the skill's, which the supervisor then counts.
        "PidsLimit": 4 * limits.processes + 256 if has_own_kernel else max(limits.processes + 1, LEAST_PROCESSES),
        "Ulimits": [
            {"Name": name.removeprefix("RLIMIT_").lower(), "Soft": most, "Hard": most}
            for name, most in blueprint.rlimits.items()
        ],
        "Init": False,
        "LogConfig": {"Type": "none"},
        "AutoRemove": True,
        "Runtime": runtime or "",
    }
    return {
        "Image": blueprint.runtime,
        "Entrypoint": bootstrap.COMMAND,
        "User": f"{user.id}:{user.group}",
        "Hostname": "sandbox",
        "WorkingDir": "/",
        "StopSignal": "SIGKILL",  # the supervisor heeds no other
        "Healthcheck": {"Test": ["NONE"]},
        "Labels": {LABEL: "sandbox", OWNER: owner},
        # With StdinOnce, a runner that dies closes the supervisor's input, and so ends the container.
        **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr"), True),
        "HostConfig": host,
    }
