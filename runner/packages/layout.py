"""Turns what uv installed into a folder that works where a sandbox mounts it."""

import os
import re
import sys
from pathlib import Path

from runner.base.progress_monitor import Monitor
from runner.guest.layout import PACKAGES
from runner.packages.model import Target
from runner.packages.process import run

# uv names the host's interpreter, through /bin/sh if its path is long or has a space in it.
_SHEBANG = re.compile(rb"#!/bin/sh\n'''exec' .*python.*\n' '''\n|#!.*/(python|pypy)[^/\n]*\n")


def arrange(installed: Path, root: Path, target: Target, monitor: Monitor) -> None:
    version = ".".join(target.python_version.split(".")[:2])
    site = root / "lib" / f"python{version}" / "site-packages"
    site.parent.mkdir(parents=True)
    installed.rename(site)
    for note in [site / ".lock", *site.glob("*.dist-info/direct_url.json"), *site.glob("*.dist-info/uv_cache.json")]:
        if note.is_file():  # they hold paths and times of the host
            note.unlink()
    if (site / "bin").is_dir():
        for script in (site / "bin").rename(root / "bin").iterdir():
            _point_at_any_python(script)
    if target.is_this_python:
        _compile(root, monitor)
    open_to_all(root)


def _point_at_any_python(script: Path) -> None:
    if script.is_file():
        with script.open("rb") as file:
            if not (found := _SHEBANG.match(file.read(8192))):
                return
        script.write_bytes(b"#!/usr/bin/env python3\n" + script.read_bytes()[found.end() :])


def _compile(root: Path, monitor: Monitor) -> None:
    """Sandboxes cannot write here, so without this each call would compile all that it imports.

    -I and -S keep .pth files and packages out of the interpreter. A file that does not compile is left as it is.
    """
    monitor.progress("Compiling to bytecode")
    movable: list[str | Path] = ["--invalidation-mode=unchecked-hash", "-s", root, "-p", PACKAGES]
    command = [sys.executable, "-I", "-S", "-Wignore", "-m", "compileall", "-qq", "-f", "-j0", *movable, root / "lib"]
    run(command, root.parent, None, monitor)


def open_to_all(root: Path) -> None:
    """Whatever the umask, since a sandbox may run as another user."""
    for folder, _, names in os.walk(root):
        os.chmod(folder, 0o755)
        for path in (os.path.join(folder, name) for name in names):
            if not os.path.islink(path):
                os.chmod(path, 0o755 if os.stat(path).st_mode & 0o100 else 0o644)
