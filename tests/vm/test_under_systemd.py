"""The native engine on Linux 6.1, where systemd owns the cgroups."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from runner.staging.view import SMALL_FILES
from tests.support.lab import code, eventually, ok

WAY = os.environ["VM_WAY"]
MANAGER = {"session": "--user", "root": "--system"}.get(WAY)
"""The systemd that the tests may ask for a unit."""


def call_in_a_scope(desk, name, *options):
    command = ["systemd-run", MANAGER, "--scope", "--quiet", "--collect", *options, *desk.command("exec", name)]
    return json.loads(subprocess.run(command, cwd=desk.workspace, stdout=subprocess.PIPE).stdout)


def cgroup_of(process):
    return Path("/sys/fs/cgroup" + Path(f"/proc/{process.pid}/cgroup").read_text().strip().removeprefix("0::"))


def launcher():
    [only] = [child for child in psutil.Process().children() if child.name() != "(sd-pam)"]
    return only


def test_limits_are_enforced_wherever_systemd_allows_it(desk):
    limits, expected = desk.run("pass").meta["limits"], "watched" if WAY == "no-session" else "enforced"
    assert [limits[key] for key in ("memory", "cpu_time", "processes")] == [expected] * 3


def test_a_launcher_that_is_killed_during_a_call_is_an_outage(desk):
    """systemd then removes the sandbox's cgroup too."""

    def kill_and_linger(line):
        if line == "running":
            launcher().kill()
            time.sleep(1)

    result = desk.run("ctx.progress('running'); time.sleep(20)", progress=kill_and_linger)
    assert (code(result), result.data["retryable"]) == ("engine_unavailable", True)
    assert ok(desk.run("return 1")) == 1


def test_an_overlay_that_cannot_remove_a_folder_serves_only_for_reading(desk):
    """On this kernel it gives EIO, since its upper layer is a tmpfs."""
    for number in range(SMALL_FILES + 1):
        desk.write(f"padding/{number}")
    desk.write("old/a")
    is_overlay = "' overlay ' in Path('/proc/mounts').read_text()"
    assert ok(desk.run(f"return {is_overlay}", "extends: read-workspace")) is True
    assert ok(desk.run(f"os.remove('old/a'); os.rmdir('old'); return {is_overlay}", "extends: workspace")) is False
    assert not (desk.workspace / "old").exists()


if MANAGER:

    def test_the_scope_goes_with_the_runner(desk):
        ok(desk.run("pass"))
        scope = cgroup_of(launcher()).parent
        assert scope.suffix == ".scope"
        desk.runner.close()
        eventually(lambda: not scope.exists())

    @pytest.mark.parametrize(
        ("options", "expected"),
        [
            ([], "enforced"),
            (["--property=MemoryMax=1G"], "watched"),
            (["--property=MemoryHigh=1G"], "watched"),
            (["--property=CPUQuota=90%"], "watched"),
            (["--property=MemoryMax=1G", "--unit=user-made"], "watched"),
            (["--property=MemoryMax=1G", "--property=Delegate=yes"], "enforced"),
        ],
        ids=str,
    )
    def test_sandboxes_do_not_leave_the_runners_own_limits_for_a_scope(desk, options, expected):
        assert call_in_a_scope(desk, desk.function("pass"), *options)["meta"]["limits"]["memory"] == expected

    def test_the_runners_own_memory_limit_holds_and_is_not_blamed_on_the_skills(desk):
        name = desk.function("held = b'x' * 300 * 2**20")
        small, large = (
            call_in_a_scope(desk, name, "-pDelegate=yes", "-pMemorySwapMax=0", f"-pMemoryMax={size}")
            for size in ("200M", "600M")
        )
        assert (small["status"], large["status"]) == ("error", "success")
        assert large["meta"]["limits"]["memory"] == "enforced" and "limits.memory" not in json.dumps(small["data"])


if WAY == "session":

    def test_limits_are_enforced_with_the_few_variables_of_an_mcp_client(desk, monkeypatch):
        for name in ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"):
            monkeypatch.delenv(name, raising=False)
        assert desk.run("return 1").meta["limits"]["memory"] == "enforced"

    def test_a_session_whose_manager_is_gone_still_runs_skills(desk, monkeypatch):
        (desk.folder / "systemd").mkdir()
        with socket.socket(socket.AF_UNIX) as left_behind:
            left_behind.bind(str(desk.folder / "systemd/private"))
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(desk.folder))
        monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)
        result = desk.run("return 1")
        assert (ok(result), result.meta["limits"]["memory"]) == (1, "watched")
