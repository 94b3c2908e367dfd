"""The launcher's first step: starts Python again from a read-only mount.

A sandbox is a fork of the launcher, so its /proc/self/exe is the launcher's. That link leads to the mount
from which the program was started, and through a writable one a skill could change the host's interpreter.
"""

import _signal  # type: ignore[import-not-found]  # `signal` is slow to import
import _socket
import os
import sys

from . import kernel
from .identity import enter_user_namespace, map_ids


def main() -> None:
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)  # if the host program ignores it, no child could be waited for
    try:
        _enter_namespaces()
        kernel.mount(None, "/", None, kernel.MS_REC | kernel.MS_SLAVE)
        kernel.mount(sys.executable, sys.executable, None, kernel.MS_BIND)
        kernel.mount_setattr(sys.executable, kernel.MOUNT_ATTR_RDONLY)
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    env = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "LANG") if name in os.environ}
    os.execve(sys.executable, [word.replace(__name__, f"{__package__}.serve") for word in sys.orig_argv], env)


def _enter_namespaces() -> None:
    outsider, insider = _socket.socketpair()
    if (helper := os.fork() if os.geteuid() == 0 else None) == 0:
        outsider.close()
        map_ids(os.getppid(), insider)
        os._exit(0)
    insider.close()
    try:
        enter_user_namespace(kernel.CLONE_NEWNS, outsider)
    finally:
        outsider.close()
        if helper:
            os.waitpid(helper, 0)
