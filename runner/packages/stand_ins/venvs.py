"""Stands for `python -m venv`, whose own pip could reach no index."""

import argparse
import shlex
import sys
import venv
from pathlib import Path

from runner.guest import layout
from runner.guest.stand_ins import NAMES, SITE, furnish
from runner.packages.stand_ins.desk import Refusal
from runner.packages.stand_ins.environments import Environment, is_made_here, of_venv


def main(name: str, words: list[str]) -> None:
    parser = argparse.ArgumentParser(name)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--prompt")
    for flag in ("system-site-packages", "clear", "symlinks", "copies", "upgrade", "upgrade-deps", "without-pip"):
        parser.add_argument(f"--{flag}", action="store_true")
    given = parser.parse_args(words[1:])
    for folder in given.folders:
        make_venv(folder, given.system_site_packages, given.clear, given.prompt)


def make_venv(folder: Path, sees_all: bool = False, clear: bool = False, prompt: str | None = None) -> Environment:
    if (folder / "pyvenv.cfg").exists() and not is_made_here(folder):
        raise Refusal(f"{folder} was made outside the sandbox, and would not work there afterwards. Choose another.")
    venv.EnvBuilder(sees_all, clear, symlinks=True, prompt=prompt).create(folder)
    made = of_venv(folder)
    furnish(str(folder / SITE), [])
    start = shlex.join([f"{layout.STAND_INS}/pip", "--python", made.python])
    for name in (name for name in NAMES if name.startswith("pip")):
        _write_script(made.programs / name, f'#!/bin/sh\nexec {start} "$@"\n')
    for link in made.programs.glob("python*"):  # in the workspace, a link that leads out of it would not be kept
        _write_script(link, f'#!/bin/bash\nexec -a "$0" {shlex.quote(sys.executable)} "$@"\n')
    return made


def _write_script(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)
    path.write_text(text)
    path.chmod(0o755)
