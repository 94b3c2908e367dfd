"""Starts programs on the host, whether or not the host program forks, ignores SIGCHLD or reaps every child."""

import errno
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from runner.base.forks import kept_from_forks, no_fork

_KILLED = -9
_WAITER = """
import _signal, posix, sys
for name in ("SIGCHLD", "SIGINT", "SIGPIPE", "SIGXFSZ"):
    _signal.signal(getattr(_signal, name), _signal.SIG_DFL)
report, program, *command = sys.argv[1:]
posix.set_inheritable(int(report), False)
if not (pid := posix.fork()):
    try:
        posix.execv(program, command)
    except OSError as error:
        print(f"{program}: {error.strerror}", file=sys.stderr, flush=True)
        posix._exit(127)
posix.write(int(report), b"%d" % posix.waitstatus_to_exitcode(posix.waitpid(pid, 0)[1]))
posix._exit(0)
"""


class Process(subprocess.Popen[Any]):
    """Its `returncode` says only whether it has ended: Python makes it 0 when somebody else has reaped the process."""

    def __init__(self, command: Sequence[str | Path], **options: Any) -> None:
        with no_fork:  # or a child would hold the program's ends of the pipes
            super().__init__(command, **options)
            for pipe in filter(None, (self.stdin, self.stdout, self.stderr)):
                kept_from_forks(pipe)


class Program(Process):
    """One whose exit code matters. It is the child of a small process of ours, which waits for it and reports."""

    def __init__(self, command: Sequence[str | Path], **options: Any) -> None:
        if sys.platform == "win32":
            super().__init__(command, **options)
            return
        if not (program := shutil.which(command[0], path=os.pathsep.join(os.get_exec_path(options.get("env"))))):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), command[0])
        with no_fork:
            reading, writing = os.pipe()
            self._report = open(reading, "rb", buffering=0)  # noqa: SIM115  # until `__exit__`
            try:
                waiter = [sys.executable, "-IS", "-c", _WAITER, str(writing), os.path.abspath(program)]
                super().__init__([*waiter, *command], pass_fds=[writing], **options)
            except BaseException:
                self._report.close()
                raise
            finally:
                os.close(writing)

    def exit_code(self) -> int:
        """Waits for it. Ask once, inside the `with`."""
        own = self.wait()
        return own if sys.platform == "win32" else int(self._report.read() or _KILLED)

    def __exit__(self, *details: Any) -> None:
        if sys.platform != "win32":
            self._report.close()
        super().__exit__(*details)


def output_of(command: Sequence[str | Path], seconds: float, given: bytes = b"", **options: Any) -> bytes:
    """For a program whose output alone is its answer. Raises OSError, which when the time is up is a TimeoutError."""
    with Process(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            return bytes(process.communicate(given, seconds)[0])
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        finally:
            process.kill()
