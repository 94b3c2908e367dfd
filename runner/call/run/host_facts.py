"""What the runner tells a skill about the host, which the skill cannot see for itself."""

import socket
from collections import Counter
from contextlib import suppress
from typing import Any

import psutil


def gather(names: tuple[str, ...]) -> dict[str, Any]:
    return {name: {"processes": _processes, "disks": _disks, "network": _network}[name]() for name in names}


def _processes() -> list[dict[str, Any]]:
    """Without command lines, which often hold secrets."""
    wanted = ["pid", "name", "username", "status", "memory_info", "cpu_times", "num_threads"]
    return [
        {
            "pid": found["pid"],
            "name": found["name"] or "",
            "user": found["username"],
            "status": found["status"],
            "memory_bytes": found["memory_info"].rss if found["memory_info"] else 0,
            "cpu_seconds": round(sum(found["cpu_times"][:2]), 2) if found["cpu_times"] else 0,
            "threads": found["num_threads"] or 0,
        }
        for found in (process.info for process in psutil.process_iter(wanted))
    ]


def _disks() -> list[dict[str, Any]]:
    root = [partition for partition in psutil.disk_partitions(all=True) if partition.mountpoint == "/"]
    disks = {}
    for partition in [*root, *psutil.disk_partitions()]:  # a container's root is no physical disk
        with suppress(OSError):
            use = psutil.disk_usage(partition.mountpoint)
            disks[partition.mountpoint] = {
                "mountpoint": partition.mountpoint,
                "device": partition.device,
                "filesystem": partition.fstype,
                "total_bytes": use.total,
                "used_bytes": use.used,
                "free_bytes": use.free,
            }
    return list(disks.values())


def _network() -> dict[str, Any]:
    families = {socket.AF_INET: "ipv4", socket.AF_INET6: "ipv6"}
    states, traffic, addresses = psutil.net_if_stats(), psutil.net_io_counters(pernic=True), psutil.net_if_addrs()
    interfaces = [
        {
            "name": name,
            "up": state.isup,
            "mtu": state.mtu,
            "addresses": [
                {"family": families.get(a.family, "mac"), "address": a.address} for a in addresses.get(name, ())
            ],
            "bytes_sent": traffic[name].bytes_sent if name in traffic else 0,
            "bytes_received": traffic[name].bytes_recv if name in traffic else 0,
        }
        for name, state in states.items()
    ]
    try:
        sockets = psutil.net_connections()
    except psutil.AccessDenied:
        return {"interfaces": interfaces, "connections": None, "listening": None}
    tcp = [each for each in sockets if each.type == socket.SOCK_STREAM]
    bound = {("tcp", *each.laddr) for each in tcp if each.status == psutil.CONN_LISTEN}
    bound |= {
        ("udp", *each.laddr) for each in sockets if each.type == socket.SOCK_DGRAM and each.laddr and not each.raddr
    }
    listening = [dict(zip(("protocol", "address", "port"), each, strict=True)) for each in sorted(bound)]
    return {"interfaces": interfaces, "connections": Counter(each.status for each in tcp), "listening": listening}
