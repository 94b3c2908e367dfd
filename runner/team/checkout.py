"""The files around a team file. Each is read once, and changed in memory until all are saved.

So is each link and each folder's list, or a yes would cover what somebody put there while the question was open.
"""

import os
import posixpath
from pathlib import Path

from runner.base.failure import Failure
from runner.base.nofollow import open_regular, replace_file
from runner.base.units import MB, size_text
from runner.policy.sensitive import fold

MAX_BYTES = 64 * MB


class Checkout:
    """Names start at the team file's folder. The methods that take one raise ValueError."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
        self._paths: dict[str, Path] = {}
        self._listed: dict[Path, list[Path]] = {}
        self._found: dict[Path, bytes | None] = {}
        self._changed: dict[Path, bytes] = {}

    def read(self, name: str) -> bytes | None:
        if (path := self._path(name)) not in self._found:
            self._found[path] = _content(path, name)
        return self._changed.get(path, self._found[path])

    def write(self, name: str, content: bytes) -> None:
        if content != self.read(name):
            self._changed[self._path(name)] = content

    def has(self, name: str) -> bool:
        path = self._path(name)
        if not (exists := os.path.lexists(path)):
            self._listed.setdefault(path, [])
        return exists or any(each.is_relative_to(path) for each in self._changed)

    def names_in(self, name: str) -> list[str]:
        """Of all the files below that folder."""
        folder = self._path(name)
        if folder not in self._listed:
            self._listed[folder] = [Path(top, each) for top, _, files in os.walk(folder) for each in files]
        paths = {*self._listed[folder], *(each for each in self._changed if each.is_relative_to(folder))}
        if not (paths or folder.is_dir()):
            raise ValueError(f"there is no folder {name}")
        return sorted(path.relative_to(folder).as_posix() for path in paths)

    def overlap(self, one: str, other: str) -> bool:
        return self._path(one).is_relative_to(self._path(other)) or self._path(other).is_relative_to(self._path(one))

    @property
    def changed(self) -> list[str]:
        return [Path(os.path.relpath(path, self._folder)).as_posix() for path in self._changed]

    def save(self, last: str) -> None:
        """`last` names the others."""
        try:
            if edited := [path for path in self._changed if _content(path, path.name) != self._found[path]]:
                raise Failure("conflict", f"{edited[0]} was edited meanwhile, so nothing was changed.", "Try again.")
            for path in self._changed:
                path.parent.mkdir(parents=True, exist_ok=True)
                if not os.access(path.parent, os.W_OK):  # found out before any is written
                    raise ValueError(f"{path.parent} is read-only")
            for path in sorted(self._changed, key=self._path(last).__eq__):
                replace_file(path, self._changed[path])
        except (OSError, ValueError) as error:
            raise Failure("not_permitted", f"The team's files cannot be written: {error}.", "Check them.") from None

    def _path(self, name: str) -> Path:
        if name not in self._paths:
            self._paths[name] = self._resolved(name)
        return self._paths[name]

    def _resolved(self, name: str) -> Path:
        if posixpath.isabs(name) or name.startswith("~") or "\\" in name or not name.isprintable():
            raise ValueError(f"{name!r} should be a path from the team file's folder, with forward slashes")
        path = Path(os.path.realpath(self._folder / name))
        if not path.is_relative_to(self._top) or ".git" in map(fold, path.relative_to(self._top).parts):
            raise ValueError(f"{name} leads outside the team file's repository")
        return path


def _content(path: Path, name: str) -> bytes | None:
    try:
        with open_regular(str(path)) as file:
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise ValueError(f"{name} is larger than the limit of {size_text(MAX_BYTES)}")
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ValueError(f"{name} cannot be read ({error.strerror})") from None
