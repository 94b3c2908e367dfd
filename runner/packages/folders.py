"""Where in the cache a set of packages lies."""

import os
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from runner.base.home import Home
from runner.base.store import key_of
from runner.packages.model import Target

LAYOUT_VERSION = 1


def folder_for(wanted: object, target: Target, home: Home) -> Path:
    platform = target.platform or EXTENSION_SUFFIXES[0]  # which names this host's ABI, processor and C library
    return home.cache_folder("packages") / key_of(
        LAYOUT_VERSION, wanted, target.python_version, platform, target.system
    )


def unless_empty(folder: Path) -> Path | None:
    return folder if any(os.path.isdir(f"{folder}/{name}") for name in ("lib", "node_modules", "bin")) else None
