"""Finds programs as the operator's shell would, and works out what a sandbox must see for them to run."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from runner.base.forks import cached_property
from runner.base.home import Home
from runner.base.paths import outermost, real_path, with_links_on_the_way, within
from runner.base.store import key_of
from runner.guest import layout
from runner.guest.browsers import CHROMIUMS
from runner.surroundings.browsers import downloaded_browsers
from runner.surroundings.model import Environment, Loan, Outside, Program, home_of, path_of

_OWN = ("python", "python3")
"""A skill's packages are made for the runner's Python."""
_SYSTEM_PATH = [folder for folder in layout.PATH.split(":") if not within(folder, layout.PREFIX)]
_SIGNS_OF_SHIMS = ("rustup", "volta-shim")


class Found(NamedTuple):
    path: str
    parts: list[str] | None
    """None if it may not be shown, and empty if every sandbox has it."""
    is_ahead: bool = True
    """Of the system's folders, on the operator's PATH."""


class Finder:
    def __init__(self, outside: Outside, home: Home, is_shown: Callable[[str], bool]) -> None:
        """`is_shown` tells what every sandbox sees."""
        named = outside.programs
        self._named, self._environment, self._home, self._is_shown = named, outside.environment, home, is_shown
        self._workspace = outside.workspace
        self._files = [path for path in named if "/" in path and os.path.isfile(path)]
        self._folders = [path for path in named if "/" in path and os.path.isdir(path)]

    def find(self, name: str) -> Found | None:
        """The first that may be shown, or else the first that there is."""
        if name in _OWN:
            return Found(name, [])
        refused = None
        for path, is_ahead in self._candidates(name):
            if found := self._judge(path, self._is_named(path)):
                if found.parts is not None:
                    return found._replace(is_ahead=is_ahead)
                refused = refused or found
        return refused

    def _candidates(self, name: str) -> Iterator[tuple[str, bool]]:
        yield from ((path, True) for path in self._files if os.path.basename(path) == name)
        is_ahead = True
        for folder in dict.fromkeys([*path_of(self._environment), *_SYSTEM_PATH, *self._named_path()]):
            is_ahead &= folder != "/usr/bin"
            if os.access(path := f"{folder}/{name}", os.X_OK) and os.path.isfile(path):
                yield os.path.normpath(path), is_ahead

    def _named_path(self) -> list[str]:
        return [path for folder in self._folders for path in (folder, f"{folder}/bin") if os.path.isdir(path)]

    def _is_named(self, path: str) -> bool:
        is_in_folder = any(within(path, folder) for folder in self._folders)
        return is_in_folder or path in self._files or os.path.basename(path) in self._named

    def _judge(self, path: str, is_named: bool) -> Found | None:
        folder, real = os.path.dirname(path), real_path(path)
        if folder in _SYSTEM_PATH and self._is_shown(real) and os.path.basename(real) not in _SIGNS_OF_SHIMS:
            return Found(path, [])
        from runner.surroundings.installations import parts_of_named, usual_parts
        from runner.surroundings.managers import behind_shim

        if self._is_the_workspaces(real) or self._is_the_workspaces(real_path(folder)):
            return Found(path, parts_of_named(real) if is_named else None)
        if not (program := behind_shim(path, self._for_tools, self._home)):
            return None
        if self._is_shown(real := real_path(program)):
            return Found(program, [] if os.path.dirname(program) in _SYSTEM_PATH else [real])
        if any(within(real, real_path(each)) for each in self._folders):
            return Found(program, [real])
        parts = usual_parts(real, self._for_tools, self._home)
        return Found(program, parts_of_named(real) if parts is None and is_named else parts)

    def _is_the_workspaces(self, path: str) -> bool:
        """What lies there may be a skill's work, or the person's data. A home folder is not just a workspace."""
        return within(path, self._workspace) and not within(home_of(self._environment), self._workspace)

    @cached_property
    def _for_tools(self) -> Environment:
        """For those that the runner asks, such as `pyenv which`."""
        folders = (each for each in path_of(self._environment) if not self._is_the_workspaces(real_path(each)))
        return {**self._environment, "PATH": ":".join(folders)}

    def loan(self, needed: Sequence[str], wished: Sequence[str], with_browsers: bool = False) -> Loan:
        """For these, as far as they can be shown, and for all that the host config names."""
        browsers, downloads = (CHROMIUMS, downloaded_browsers(self._environment)) if with_browsers else ((), [])
        downloads = [path for path in downloads if not self._is_the_workspaces(path)]
        by_name = (*needed, *wished, *browsers, *(each for each in self._named if "/" not in each))
        located = {name: self.find(name) for name in by_name} | {path: self._judge(path, True) for path in self._files}
        chosen = {name: found for name, found in located.items() if found and found.parts}
        refused = {name: found for name in needed if not (found := located[name]) or found.parts is None}
        lacking = tuple((name, found.path if found else "") for name, found in refused.items())
        local = (found for found in located.values() if found and found.parts == [] and "/local/" in found.path)
        pending, has_python_script = [*chosen.values(), *local], False
        for found in pending:
            for other in _started_by(found.path):
                has_python_script |= bool(found.parts) and "/python" in other
                if other not in chosen and (its := self._find_started(other, found)):
                    pending.append(chosen.setdefault(other, its))
        chosen |= {path: Found(path, [path]) for path in downloads}
        loan = self._lend(chosen) if chosen or self._folders else Loan()
        their_folder = os.path.dirname(downloads[0]) if downloads else ""
        return loan._replace(has_python_script=has_python_script, browsers=their_folder, lacking=lacking)

    def _find_started(self, other: str, script: Found) -> Found | None:
        if "/" not in other:
            found = self.find(other)
        else:
            is_there = os.path.isabs(other) and os.path.isfile(other) and os.access(other, os.X_OK)
            found = self._judge(other, self._is_named(script.path)) if is_there else None
        return found if found and found.parts else None

    def _lend(self, chosen: dict[str, Found]) -> Loan:
        programs = [
            Program(found.path, name in self._named, self._outside(found.parts or [])) for name, found in chosen.items()
        ]
        programs += [Program(path, True, self._outside([real_path(path)])) for path in self._folders]
        shown = outermost(part for program in programs for part in program.shown)
        hidden, version = self._hidden_in(programs)
        on_the_way = {link for program in programs for link in with_links_on_the_way(program.path)[1:]}
        links = [link for link in on_the_way if not self._is_shown(link) and not any(within(link, s) for s in shown)]
        path = self._path([found for name, found in chosen.items() if "/" not in name or self._is_named_program(name)])
        texts = tuple((link, os.readlink(link)) for link in sorted(links) if not within(link, "/etc"))
        return Loan("", tuple(programs), hidden, texts, path, version=version)

    def _is_named_program(self, path: str) -> bool:
        return path in self._files and os.access(path, os.X_OK)

    def _outside(self, parts: list[str]) -> tuple[str, ...]:
        return tuple(part for part in outermost(parts) if not self._is_shown(part))

    def _hidden_in(self, programs: list[Program]) -> tuple[tuple[str, ...], str]:
        from runner.surroundings.credentials import credentials_in

        hidden, versions = [], []
        for program in programs:
            parts = tuple(part for part in program.shown if not os.path.islink(part))
            found, version = credentials_in(parts, bool(os.stat(program.path).st_mode & stat.S_IROTH), self._home)
            hidden += [*found, *(str(own) for own in self._home if any(within(str(own), part) for part in parts))]
            versions.append(version)
        return tuple(outermost(hidden)), key_of(versions)

    def _path(self, programs: list[Found]) -> str:
        """Whole folders and no links, since a script may look for its files beside itself."""
        theirs = path_of(self._environment)
        folders = {os.path.dirname(found.path): found.is_ahead for found in programs}
        in_order = sorted(folders, key=lambda folder: theirs.index(folder) if folder in theirs else -1)
        own = [folder for folder in layout.PATH.split(":") if folder not in _SYSTEM_PATH]
        ahead = [folder for folder in in_order if folders[folder] and folder not in _SYSTEM_PATH]
        return ":".join(dict.fromkeys([*own, *ahead, *_SYSTEM_PATH, *in_order, *self._named_path()]))


def _started_by(program: str) -> Iterator[str]:
    """A script's interpreter, as a path or a name that `env` looks up, and what a wrapper hands over to."""
    with suppress(OSError), open(program, "rb") as file:
        if (start := file.read(4096)).startswith(b"#!") and (words := os.fsdecode(start[2:]).split("\n")[0].split()):
            if os.path.basename(words[0]) == "env":
                words = [word for word in words[1:] if word[0] != "-" and "=" not in word]
            yield from words[:1]
            yield from re.findall(r"""(?m)^\s*(?:''')?exec'? ["']?(/[^\s"'$\0]+)""", os.fsdecode(start))
