"""What is borrowed, as plain data."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from runner.base.paths import real_path

Environment = Mapping[str, str]
"""The caller's variables, which under `runner serve` need not be this process's."""


def home_of(environment: Environment) -> str:
    return real_path(environment.get("HOME") or os.path.expanduser("~"))


def path_of(environment: Environment) -> list[str]:
    """Without relative folders, which would lie in a workspace."""
    return [folder.rstrip("/") for folder in environment.get("PATH", "").split(":") if folder.startswith("/")]


class Outside(NamedTuple):
    environment: Environment
    programs: tuple[str, ...]
    """From the host config."""
    workspace: str
    is_for_commands: bool = False
    """Then a sandbox may come to need Node or a browser, whatever its skill declares."""


class Zone(NamedTuple):
    variable: str = ""
    """The value of TZ. Nothing stands for UTC."""
    rules: bytes = b""
    """Its file, for an image that has none."""


class Program(NamedTuple):
    path: str
    """Or a folder that the host config names."""
    is_named: bool
    """Whether the host config names it."""
    shown: tuple[str, ...]


class Loan(NamedTuple):
    """Host files that a sandbox sees beyond the system's folders and its grant. Each keeps its path, but for fonts."""

    fonts: str = ""
    """A folder in the cache."""
    programs: tuple[Program, ...] = ()
    hidden: tuple[str, ...] = ()
    links: tuple[tuple[str, str], ...] = ()
    path: str = ""
    """The sandbox's PATH, if it is not the usual one."""
    has_python_script: bool = False
    version: str = ""
    """Changes with the programs, so that no spare or cached result outlives them."""
    browsers: str = ""
    """The folder in which Playwright's downloads lie, of which some are among `programs`."""
    lacking: tuple[tuple[str, str], ...] = ()
    """Each needed program that cannot be shown, with its path if the host has it."""
