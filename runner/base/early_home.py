"""Two folders of `Home`, for code that has no time to import it."""

import os
import sys


def config_folder() -> str:
    return _folder("", "XDG_CONFIG_HOME", "~/.config")


def state_folder() -> str:
    return _folder("state", "XDG_STATE_HOME", "~/.local/state")


def _folder(in_named: str, variable: str, on_linux: str) -> str:
    if named := os.environ.get("RUNNER_HOME"):
        return os.path.join(os.path.expanduser(named), in_named)
    usual = "~/Library/Application Support" if sys.platform == "darwin" else on_linux
    return os.path.join(os.environ.get(variable, "").strip() or os.path.expanduser(usual), "skill-runner")
