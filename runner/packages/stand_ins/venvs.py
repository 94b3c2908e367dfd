"""Stands for `python -m venv`, whose own pip could reach no index."""

import argparse
import hashlib
import os
import shlex
import shutil
import sys
import venv
from pathlib import Path

from runner.guest import layout
from runner.guest.stand_ins import PIPS, furnish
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
        place_venv(folder, given.system_site_packages, given.clear, given.prompt)


def place_venv(folder: Path, sees_all: bool, clear: bool, prompt: str | None = None) -> None:
    """At a place that the command chose, which may be in the workspace. See guest/venvs.py."""
    folder = Path(os.path.abspath(folder))
    if is_made_here(folder):
        if not clear:
            return
    elif taken := [part for part in layout.VENV_PARTS if os.path.lexists(folder / part)]:
        raise Refusal(f"{folder} has a {taken[0]} that was not made in this sandbox, and must stay. Choose another.")
    else:
        clear = False  # it may hold the person's files
    store = Path(layout.VENVS, hashlib.sha256(os.fsencode(folder)).hexdigest()[:16])
    is_alone = clear or not folder.exists()
    make_venv(folder, sees_all, clear, prompt)
    shutil.rmtree(store, ignore_errors=True)
    store.mkdir(parents=True)
    (store / "place").symlink_to(folder)
    if is_alone:
        (store / "alone").touch()
        (folder / ".gitignore").write_text("*\n")
    for part in (part for part in layout.VENV_PARTS if os.path.lexists(folder / part)):
        shutil.move(folder / part, store / part)
        (folder / part).symlink_to(store / part)
    if folder.is_relative_to(Path.cwd()):
        print(f"Note: {folder.name} lasts as long as the sandbox, and is not written to the host.", file=sys.stderr)


def make_venv(folder: Path, sees_all: bool = False, clear: bool = False, prompt: str | None = None) -> Environment:
    venv.EnvBuilder(sees_all, clear, symlinks=True, prompt=prompt).create(folder)
    made = of_venv(folder)
    furnish(str(made.site), [])
    start = shlex.join([f"{layout.STAND_INS}/pip", "--python", made.python])
    for script in (made.programs / name for name in PIPS):
        script.write_text(f'#!/bin/sh\nexec {start} "$@"\n')
        script.chmod(0o755)
    return made
