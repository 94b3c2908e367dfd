"""Chooses the stand-in, by the name under which the launcher was started."""

import os
import sys
from importlib import import_module

from runner.packages.stand_ins.desk import Refusal

_MODULES = {
    "uvx": "uv",
    "pipx": "uv",
    "npx": "npm",
    "yarn": "pnpm",
    "venv": "venvs",
    **dict.fromkeys(("apt", "apt-get", "brew", "sudo"), "system"),
}


def main() -> None:
    name, *words = sys.argv[sys.argv[0].endswith("/.launcher") :]
    name = os.path.basename(name).rstrip("0123456789.")
    try:
        import_module(f"runner.packages.stand_ins.{_MODULES.get(name, name)}").main(name, words)
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(141)
    except KeyboardInterrupt:
        os._exit(130)
    except (Refusal, OSError, ValueError) as problem:
        sys.exit(f"{name}: error: {problem}")
