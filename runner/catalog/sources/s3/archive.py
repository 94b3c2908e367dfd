"""A bundle's file: a tar that depends on nothing but names, contents and the executable bit.

It is not compressed, so its digest is the same with every zlib, and it cannot unfold into more than was downloaded.
"""

import io
import json
import posixpath
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.source_url import SourceUrl, is_version
from runner.base.words import clipped
from runner.catalog.sources import tree
from runner.catalog.sources.revision import FILE, LINK, PROGRAM, Entry, unfit

FORMAT = 1
LABEL = "bundle.json"
MAX_JSON_BYTES = 64 * 1024


class Label(NamedTuple):
    name: str
    version: str
    skill: str
    """The folder in the bundle that is installed: the skill's, or that of a plugin that is published as a whole."""


class Member(NamedTuple):
    path: str
    mode: str
    content: bytes
    """Of a link, where it points."""


def as_json(fields: dict[str, str]) -> bytes:
    return json.dumps({"format": FORMAT, **fields}).encode()


def from_json(content: bytes, keys: Sequence[str]) -> list[str]:
    """Raises ValueError."""
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError(f"it is not of format {FORMAT}, so perhaps a newer runner wrote it")
    if lacking := [key for key in keys if not isinstance(stored.get(key), str)]:
        raise ValueError(f"it has no `{lacking[0]}`")
    return [stored[key] for key in keys]


def write_archive(file: Path, label: Label, members: Iterable[Member]) -> None:
    def add(member: Member) -> None:
        header = tarfile.TarInfo(member.path)
        header.mode = 0o755 if member.mode == PROGRAM else 0o644
        if member.mode == LINK:
            header.type, header.linkname = tarfile.SYMTYPE, member.content.decode(errors="surrogateescape")
        else:
            header.size = len(member.content)
        tar.addfile(header, io.BytesIO(member.content))

    with tarfile.open(file, "w", format=tarfile.GNU_FORMAT, encoding="utf-8") as tar:
        add(Member(LABEL, FILE, as_json(label._asdict())))
        for member in members:
            add(member)


class Archive:
    """A stranger's. Only its headers are parsed, and tarfile extracts nothing."""

    def __init__(self, file: Path, url: SourceUrl) -> None:
        self._file = file
        try:
            self.entries = list(self._listed())
            tree.check(url, self.entries)
            self.label = self._label()
        except (tarfile.TarError, RecursionError):
            raise unfit(url, "Its bundle is not a whole, uncompressed tar file.") from None
        except ValueError as error:
            raise unfit(url, f"Its bundle is refused, because {error}.") from None

    def contents(self, entries: Sequence[Entry]) -> Iterator[bytes]:
        with self._file.open("rb") as file:
            for entry in entries:
                if entry.is_link:
                    yield entry.object.encode(errors="surrogateescape")
                else:
                    file.seek(int(entry.object))
                    yield file.read(entry.size)

    def _listed(self) -> Iterator[Entry]:
        with tarfile.open(self._file, "r:", tarinfo=_PlainHeader, encoding="utf-8") as tar:
            for count, each in enumerate(tar, 1):
                if count > tree.MAX_FILES:
                    raise ValueError(f"it has over {tree.MAX_FILES:,} files")
                if each.issym():
                    end = posixpath.normpath(posixpath.join(posixpath.dirname(each.name), each.linkname))
                    if not tree.is_below(end, each.name.partition("/")[0]):
                        raise ValueError(f"the link {clipped(each.name)!a} leads out of it")
                    yield Entry(each.name, LINK, each.linkname, 0)
                elif each.isfile():
                    yield Entry(each.name, PROGRAM if each.mode & 0o100 else FILE, str(each.offset_data), each.size)

    def _label(self) -> Label:
        files = {entry.path: entry for entry in self.entries if not entry.is_link}
        if LABEL not in files or files[LABEL].size > MAX_JSON_BYTES:
            raise ValueError(f"its {LABEL} is missing or too large")
        try:
            label = Label(*from_json(next(self.contents([files[LABEL]])), Label._fields))
        except ValueError as error:
            raise ValueError(f"its {LABEL} cannot be read: {error}") from None
        if not is_version(label.version):
            raise ValueError(f"its {LABEL} has no valid version")
        if not any(
            each.path.startswith(f"{label.skill}/") and each.path.endswith("/SKILL.md") for each in self.entries
        ):
            raise ValueError(f"it has no SKILL.md where its {LABEL} says")
        return label


class _PlainHeader(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It comes before a long name, a sparse map or a pax record is read."""
        if self.type in (tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK):
            if self.size > 4 * tree.MAX_PATH + 1:
                raise ValueError("a path in it is too long")
        elif self.type not in (tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.DIRTYPE):
            raise ValueError(f"{self.name!a} is no plain file, folder or symbolic link")
        if self.size < 0:
            raise tarfile.ReadError
        return super()._proc_member(tar)  # type: ignore[misc]
