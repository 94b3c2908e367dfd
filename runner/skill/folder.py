"""A stranger's folder, listed within bounds and read without leaving it."""

import os
import stat
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from runner.base.nofollow import open_regular
from runner.base.paths import within
from runner.base.units import MB, size_text
from runner.policy.sensitive import fold, is_left_out_of_skills
from runner.skill.model import invalid_skill

MAX_FILES = 20_000
MAX_BYTES = 512 * MB
MAX_PARSED_BYTES = 1 * MB
_SMALL_BYTES, _MOST_SMALL_FILES = 64 * 1024, 100
LEFT_OUT = frozenset({".git", ".hg", ".venv", "__pycache__", "node_modules", ".DS_Store"})
CODEX_METADATA = "agents/openai.yaml"
OVERRIDABLE = ("skill.yaml", "policy.yaml", "requirements.txt", "requirements.lock")


class File(NamedTuple):
    path: str
    size: int
    executable: bool
    inode: int
    changed_ns: int


class Folder:
    """Names are relative to the skill, with forward slashes."""

    def __init__(
        self,
        path: str,
        overrides: str | None = None,
        leaves_out: Callable[[str], bool] | None = None,
        most: tuple[int, int] | None = None,
    ) -> None:
        """`leaves_out` is asked about whole paths. `most` is of files and of bytes."""
        self.path = path
        self.files: dict[str, File] = {}
        self.links: dict[str, str] = {}
        """From each link that stays inside the skill to where it ends."""
        self.outward_links: list[str] = []
        self.left_out: list[str] = []
        self._small: dict[str, bytes] = {}
        """By path. Parsing looks at a script a dozen times, and to reach a file costs more than to read it."""
        self._walk(leaves_out, *(most or (MAX_FILES, MAX_BYTES)))
        for name in OVERRIDABLE if overrides and os.path.isdir(overrides) else ():
            if overrides and os.path.isfile(override := os.path.realpath(os.path.join(overrides, name))):
                self.links.pop(name, None)
                self.files[name] = _file(override, os.stat(override))

    def _walk(self, leaves_out: Callable[[str], bool] | None, most_files: int, most_bytes: int) -> None:
        pending, count, total = [""], 0, 0
        while pending:
            below = pending.pop()
            parents = [fold(name) for name in below[:-1].split("/")]
            with os.scandir(os.path.join(self.path, below[:-1])) as entries:
                for entry in entries:
                    if entry.name in LEFT_OUT or is_left_out_of_skills([*parents, fold(entry.name)]):
                        self.left_out.append(below + entry.name)
                        continue
                    if leaves_out and leaves_out(entry.path):
                        continue
                    name, status = below + entry.name, entry.stat(follow_symlinks=False)
                    count, total = count + 1, total + status.st_size
                    if count > most_files or total > most_bytes:
                        raise invalid_skill(self.path, f"It has over {most_files:,} files or {size_text(most_bytes)}.")
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(name + "/")
                    elif stat.S_ISREG(status.st_mode):
                        self.files[name] = _file(os.path.normpath(entry.path), status)
                    elif stat.S_ISLNK(status.st_mode):
                        self._add_link(name, os.path.realpath(entry.path))

    def _add_link(self, name: str, end: str) -> None:
        if within(end, self.path):
            self.links[name] = os.path.relpath(end, self.path).replace(os.sep, "/")
        else:
            self.outward_links.append(name)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    def file(self, name: str) -> File | None:
        return self.files.get(self.links.get(name, name))

    def open(self, name: str) -> BinaryIO:
        return open_regular(self.files[self.links.get(name, name)].path)

    def read(self, name: str, most: int = MAX_PARSED_BYTES + 1) -> bytes | None:
        """By default one byte past the limit, so that a parser sees when it was passed."""
        if not (file := self.file(name)):
            return None
        if file.path in self._small:
            return self._small[file.path][:most]
        with self.open(name) as opened:
            if file.size > _SMALL_BYTES or len(self._small) >= _MOST_SMALL_FILES:
                return opened.read(most)
            if len(content := opened.read(file.size + 1)) > file.size:  # it has grown since it was listed
                return content[:most] + opened.read(max(most - len(content), 0))
        self._small[file.path] = content
        return content[:most]


def _file(path: str, status: os.stat_result) -> File:
    changed = max(status.st_ctime_ns, status.st_mtime_ns if os.name == "nt" else 0)  # there, ctime is creation
    return File(path, status.st_size, bool(status.st_mode & stat.S_IXUSR), status.st_ino, changed)
