"""Why the kernel refuses to make a sandbox here, and what to do about it."""

import errno
import os
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home_faults import fault_of_home
from runner.base.outer_sandbox import LEAVE_IT, is_in_container, is_in_sandbox
from runner.engine.native.process import PYTHON
from runner.engine.protocol import unavailable

OR_DOCKER = "Or use Docker, with --engine docker."
FOR_CGROUPS = (
    "For limits that the kernel enforces, run in a systemd user session (`loginctl enable-linger $USER`), "
    "in a service with Delegate=yes, or use --engine docker."
)


def refused(problem: object, root: Path = Path("/")) -> Failure:
    """`problem` starts with the step that failed."""
    if any(os.strerror(number) in str(problem) for number in (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)):
        error = f"The host is short of processes, memory or open files for another sandbox ({problem})."
        return unavailable(error, "Call again later, or raise the limits that the runner is under.", retryable=True)
    remedy = LEAVE_IT if is_in_sandbox(root) else f"{_remedy(root)} {OR_DOCKER}"
    return fault_of_home(problem) or unavailable(f"The native engine cannot make a sandbox here ({problem}).", remedy)


def _remedy(root: Path) -> str:
    def setting(name: str) -> str | None:
        path = root / "proc/sys" / name
        return path.read_text().strip() if os.access(path, os.R_OK) else None

    if is_in_container(root):
        return (
            "This is a container, and containers forbid user namespaces by default. Start it with `--security-opt "
            "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
        )
    if setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
        profile = f"abi <abi/4.0>, profile skill-runner {PYTHON} flags=(unconfined) {{ userns, }}"
        return (
            f"AppArmor restricts user namespaces, as on Ubuntu 24.04. Allow them for this Python: `echo '{profile}' | "
            "sudo tee /etc/apparmor.d/skill-runner && sudo apparmor_parser -r /etc/apparmor.d/skill-runner`."
        )
    for name, value in (("kernel/unprivileged_userns_clone", 1), ("user/max_user_namespaces", 15000)):
        if setting(name) == "0":
            return f"User namespaces are switched off. Switch them on: `sudo sysctl {name.replace('/', '.')}={value}`."
    return "It needs Linux 5.12 or later, with user namespaces and seccomp allowed for this user."
