"""Makes a base image with no registry, from the recipe in sandbox_images/."""

import shutil
import tempfile
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home import bundled
from runner.base.progress_monitor import Monitor
from runner.images.build_container import SIGNATURE
from runner.images.daemon import LABEL, Daemon
from runner.images.naming import LOCAL_BASE, host_platform
from runner.images.stored import Stored, daemon_platform, stored
from runner.images.streams import slow_request
from runner.packages.failures import safe
from runner.packages.process import run


def make_local_base(daemon: Daemon, monitor: Monitor) -> Stored:
    if not shutil.which("mmdebstrap"):
        remedy = "Install the package mmdebstrap, or bring a base from another machine with `docker save` and `load`."
        raise _failed("It takes mmdebstrap, which is not installed.", remedy)
    if daemon_platform(daemon) != host_platform():
        raise _failed("The daemon has another processor than this machine.", "Run `runner base` where the daemon is.")
    monitor.progress("Installing Debian and Python with mmdebstrap, which takes about a minute")
    with tempfile.TemporaryDirectory(prefix="runner-base-") as folder:
        archive = Path(folder, "base.tar")
        done = run(["sh", bundled("sandbox_images") / "debian.sh", archive], Path(folder), None, monitor)
        if done.returncode:
            remedy = "Check that Debian's packages can be fetched, and that you are root or have subordinate ids."
            raise _failed(f"mmdebstrap said: {done.stderr[-1500:].strip()}", remedy)
        monitor.progress(f"Importing it as {LOCAL_BASE}")
        query = {
            "fromSrc": "-",
            "repo": LOCAL_BASE,
            "message": SIGNATURE,
            "changes": [f"LABEL {LABEL}=base", 'CMD ["python3"]'],
        }
        with archive.open("rb") as content, daemon.answering():
            headers = {"Content-Type": "application/x-tar"}
            said = slow_request(daemon, "POST", "/images/create", params=query, data=content, headers=headers).text
    if "errorDetail" in said or not (base := stored(daemon, LOCAL_BASE)):
        raise _failed(f"The daemon said: {said[-500:].strip()}", "Check that the daemon's disk has room.")
    return base


def _failed(why: str, remedy: str) -> Failure:
    return Failure("build_failed", safe(f"The base image cannot be made. {why}"), remedy, fix_by="operator")
