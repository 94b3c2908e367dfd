"""Runs a tool of our own on the host, and stops it when the caller cancels."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from runner.base.programs import Program
from runner.base.progress_monitor import Monitor

POLL_SECONDS = 0.05


def run(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str] | None, monitor: Monitor
) -> subprocess.CompletedProcess[str]:
    monitor.check()
    with Program(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=POLL_SECONDS)
                    return subprocess.CompletedProcess(command, process.exit_code(), output, errors)
                monitor.check()
        finally:
            if process.poll() is None:
                if sys.platform == "win32":
                    process.kill()
                else:
                    with suppress(ProcessLookupError):  # it has just ended, and the host program has reaped it
                        os.killpg(process.pid, signal.SIGKILL)
                process.wait()
