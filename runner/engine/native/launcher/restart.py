"""The launcher's first step: starts Python again from a read-only mount.

A sandbox is a fork of the launcher, so its /proc/self/exe is the launcher's. That link leads to the mount
from which the program was started, and through a writable one a skill could change the host's interpreter.
"""

import _signal  # type: ignore[import-not-found]  # `signal` is slow to import
import os
import sys

from . import kernel
from .identity import enter_user_namespace


def main() -> None:
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)  # if the host program ignores it, no child could be waited for
    try:
        enter_user_namespace(kernel.CLONE_NEWNS)
        kernel.mount(None, "/", None, kernel.MS_REC | kernel.MS_SLAVE)
        kernel.mount(sys.executable, sys.executable, None, kernel.MS_BIND)
        kernel.mount_setattr(sys.executable, kernel.MOUNT_ATTR_RDONLY)
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    env = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "LANG") if name in os.environ}
    os.execve(sys.executable, [word.replace(__name__, f"{__package__}.serve") for word in sys.orig_argv], env)
