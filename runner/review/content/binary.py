"""Files that are not text, told apart by their bytes and never by their names."""

import io
import zipfile

import puremagic

from runner.base.words import listed
from runner.review.content.kinds import Hint, quoted

_MEDIA = ("image/", "audio/", "video/", "font/", "application/pdf", "application/font", "application/x-font")
_FONTS = (b"\0\1\0\0\0", b"OTTO", b"wOFF", b"wOF2", b"ttcf")
_PACKED = {b"\x7fELF": "a program", b"PK\3\4": "a ZIP archive", b"\x1f\x8b\x08": "gzip data", b"\xfd7zXZ": "xz data"}
_PACKED |= {b"MZ\x90": "a program", b"\xcf\xfa\xed\xfe": "a program", b"\0asm": "WebAssembly", b"BZh9": "bzip2 data"}
_OF_A_DOCUMENT = (".xml", ".rels", ".png", ".jpg", ".jpeg", ".gif", ".emf", ".wmf", ".svg", "/", "mimetype")


def packed_as(content: bytes) -> str:
    """Only by marks that are too long for a random hash to start with."""
    return next((kind for mark, kind in _PACKED.items() if content.startswith(mark)), "")


def binary_in(content: bytes) -> Hint:
    """Whatever is not known to be a picture, a sound, a font or a document may be code."""
    if names := _members(content):
        others = [name for name in names if not name.lower().endswith(_OF_A_DOCUMENT)]
        if not others and {"[Content_Types].xml", "mimetype"}.intersection(names):
            return Hint("not-read", "a document")
        held = listed([quoted(name, 60) for name in others or names], 4)
        return Hint("compiled-or-archived", f"It is or ends in a ZIP archive of {held}, which was not read.")
    if content.startswith(_FONTS):
        return Hint("not-read", "a font")
    try:
        best = puremagic.magic_string(content[:40_000])[0]
        kind, is_media = best.name, best.mime_type.startswith(_MEDIA) and len(best.byte_match) > 1
    except (puremagic.PureError, ValueError, IndexError):
        kind, is_media = "", False
    if content[2:4] == b"\r\n" and content[5:8] == bytes(3):  # its mark changes with every version
        kind, is_media = "Python bytecode", False
    if is_media and not packed_as(content):
        return Hint("not-read", kind)
    kind = packed_as(content) or kind or "bytes of an unknown kind"
    return Hint("compiled-or-archived", f"It is not text, and was not read. It looks like {kind}.")


def _members(content: bytes) -> list[str]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError):
        return []
