"""Resources: each skill's instructions and files, and the files that calls have produced."""

import base64
import mimetypes
import os
import secrets
import stat
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote

from mcp import types

from runner.base.failure import Failure
from runner.base.nofollow import open_regular, status_of
from runner.base.result import Result
from runner.base.words import clipped, printable
from runner.fronts.mcp.visitor import Visitor
from runner.skill.bundle import MAX_SERVED_BYTES, read_bundled
from runner.tools.schemas import description

Contents = types.TextResourceContents | types.BlobResourceContents

SKILL = "skill://"
TEMPLATE = types.ResourceTemplate(
    name="skill-file", uri_template=SKILL + "{skill}/{+file}", description="A file that a skill brings."
)
MAX_LINKS = 100
MAX_REMEMBERED = 10_000


def instructions_of_all(visitor: Visitor) -> list[types.Resource]:
    return [
        types.Resource(
            name=offer.name,
            uri=f"{SKILL}{offer.name}/SKILL.md",
            description=description(offer.skill.description),
            mime_type="text/markdown",
        )
        for offer in visitor.toolbox.menu().shown(visitor.caller)
    ]


def skill_file(uri: str, visitor: Visitor) -> Contents:
    """Raises Failure."""
    name, _, file = unquote(uri.removeprefix(SKILL)).partition("/")
    offer, skill = visitor.toolbox.frozen(name, visitor.caller)
    if file == "SKILL.md":
        return _contents(uri, file, offer.instructions(skill).encode(errors="replace"))
    return _contents(uri, file, read_bundled(skill, file))


class _File(NamedTuple):
    visitor: Visitor
    path: str
    identity: tuple[int, ...]


class OutputLinks:
    """A link has a random name, and means one file as one call left it. No URI is ever read as a path."""

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}

    def links(self, result: Result, visitor: Visitor) -> list[types.ResourceLink]:
        if result.meta.get("dry_run") or result.meta.get("replayed"):  # what lies there now is not this call's
            return []
        written = [file for file in result.files if file["change"] != "deleted"][:MAX_LINKS]
        return [link for file in written if (link := self._link(file["path"], file["bytes"], visitor))]

    def _link(self, name: str, size: int, visitor: Visitor) -> types.ResourceLink | None:
        path, status = os.path.join(visitor.toolbox.workspace(), name), None
        with suppress(OSError):
            status = status_of(path)
        if not status or not stat.S_ISREG(status.st_mode) or status.st_size != size:
            return None
        uri = f"skill-output://{secrets.token_hex(16)}/{quote(os.fsencode(os.path.basename(name)))}"
        self._files[uri] = _File(visitor, path, _identity(status))
        if len(self._files) > MAX_REMEMBERED:
            del self._files[next(iter(self._files))]
        return types.ResourceLink(name=printable(name), uri=uri, mime_type=_kind(name), size=size)

    def read(self, uri: str, visitor: Visitor) -> Contents:
        """Raises Failure."""
        if not (known := self._files.get(uri)) or known.visitor != visitor:
            raise Failure("not_found", f"There is no resource {clipped(uri)}.", "Use a link from a call's result.")
        with suppress(OSError), open_regular(known.path) as file:
            content = file.read(MAX_SERVED_BYTES + 1)
            if _identity(os.fstat(file.fileno())) == known.identity:
                if len(content) > MAX_SERVED_BYTES:
                    error = "The file is larger than the 16 MB that are served."
                    raise Failure("output_limit", error, "It is in the workspace.")
                return _contents(uri, known.path, content)
        raise Failure("not_found", "The file has changed or gone since the call wrote it.", "Call the skill again.")


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _kind(name: str) -> str | None:
    extension = os.path.splitext(name)[1].lower()
    return "text/markdown" if extension == ".md" else mimetypes.types_map.get(extension)


def _contents(uri: str, name: str, content: bytes) -> Contents:
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:
            return types.TextResourceContents(uri=uri, mime_type=_kind(name) or "text/plain", text=content.decode())
    kind = _kind(name) or "application/octet-stream"
    return types.BlobResourceContents(uri=uri, mime_type=kind, blob=base64.b64encode(content).decode())
