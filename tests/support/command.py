"""Runs the `runner` command for a test, without paying for its imports each time.

`python -m runner` is replaced by a stand-in, which has the command run in a fork of a process that has done the
imports. So each command still has a process, a folder, variables, descriptors and module state of its own.
Start the real thing where the process is the point: its imports, memory, id, limits, namespaces or controlling terminal.
"""

import atexit
import functools
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

RUNNER = [sys.executable, "-m", "runner"]
_FORKING = Path(__file__).with_name("forking")


def run_command(command, real=False, **options):
    """As `subprocess.run`, for a command that starts with `RUNNER`."""
    return subprocess.run(command if real else forked(command), **options)


def forked(command):
    """The same command line with the stand-in, for `Popen`, a shell or a client to start."""
    assert command[: len(RUNNER)] == RUNNER, command
    return [sys.executable, "-IS", str(_FORKING / "stand_in.py"), _parent_address(), *command[len(RUNNER) :]]


@functools.cache
def _parent_address():
    folder = tempfile.TemporaryDirectory()
    address = os.path.join(folder.name, "fork")
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        parent = subprocess.Popen(
            [sys.executable, "-P", _FORKING / "parent.py", str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            cwd="/",
        )
    atexit.register(folder.cleanup)
    atexit.register(parent.communicate)
    return address
