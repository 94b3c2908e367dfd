"""The native engine on hosts that lack something."""

import json
import subprocess

import pytest

from runner.engine.native.remedies import refused
from runner.engine.native.watch import backstops
from runner.policy.model import Limits
from tests.support.lab import write


@pytest.mark.parametrize(
    ("path", "content", "remedy"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "apparmor_parser -r"),
        ("proc/sys/kernel/unprivileged_userns_clone", "0\n", "sysctl kernel.unprivileged_userns_clone=1"),
        ("proc/sys/user/max_user_namespaces", "0\n", "sysctl user.max_user_namespaces="),
        (".dockerenv", "", "seccomp=unconfined"),
        ("nothing", "", "Linux 5.12"),
    ],
)
def test_each_cause_has_its_remedy(tmp_path, path, content, remedy):
    write(tmp_path / path, content)
    assert remedy in refused("unshare: Operation not permitted", tmp_path).suggestion


def test_a_shortage_is_not_blamed_on_the_container(tmp_path):
    write(tmp_path / ".dockerenv")
    failure = refused("[Errno 24] Too many open files", tmp_path)
    assert failure.retryable and "seccomp" not in failure.suggestion


@pytest.mark.parametrize(
    ("kernel", "is_set"), [("5.13.0-52-generic", False), ("5.14.0-427.el9.x86_64", True), ("6.13-rc7-amd64", True)]
)
def test_the_process_backstop_is_set_only_where_it_counts_one_sandbox(kernel, is_set):
    assert ("RLIMIT_NPROC" in backstops(Limits(), kernel)) == is_set


def test_without_user_namespaces_nothing_runs(desk):
    """The setting is changed in a user namespace of the test's own."""
    desk.engine, mark = "native", desk.folder / "ran"
    name = desk.function(f"Path({str(mark)!r}).touch()")
    wrapper = ["unshare", "--map-root-user", "sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces && "$@"', "sh"]
    call, doctor = (
        subprocess.run([*wrapper, *desk.command(*words)], cwd=desk.workspace, capture_output=True, text=True)
        for words in (["exec", name], ["doctor", "--engine", "native"])
    )
    data = json.loads(call.stdout)["data"]
    assert data["code"] == "engine_unavailable" and "--engine docker" in data["suggestion"] and not mark.exists()
    assert doctor.returncode == 1 and data["suggestion"] in doctor.stdout
