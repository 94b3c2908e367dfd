"""Reads and writes Git's index, as gitformat-index(5) describes it."""

import hashlib
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from runner.base.units import MB
from runner.guest.git_index import STATUS

MAX_BYTES = 256 * MB
MAX_ENTRIES = 2_000_000
MAX_NAME_BYTES = 4096
SKIP_WORKTREE = 0x4000
SIGNATURE = b"DIRC"
_HEADER, _EXTENSION = struct.Struct("!4sII"), struct.Struct("!4sI")
_HAS_MORE_FLAGS, _STAGE, _LENGTH = 0x4000, 0x3000, 0xFFF
_KEPT = (b"TREE", b"REUC", b"sdir")
"""The other extensions are caches, of the host's folders or of places in the file."""


class BadIndex(Exception):
    pass


class Entry(NamedTuple):
    name: bytes
    status: bytes
    """How the file looked when Git last read it, with its mode."""
    object: bytes
    flags: int
    more_flags: int

    @property
    def key(self) -> tuple[bytes, int]:
        return self.name, self.flags & _STAGE

    @property
    def meaning(self) -> tuple[bytes, bytes, bytes, int, int]:
        """All but what Git refreshes by itself."""
        return self.name, self.status[24:28], self.object, self.flags, self.more_flags

    @property
    def modified(self) -> int:
        return int.from_bytes(self.status[8:12])

    @property
    def looks(self) -> tuple[int, ...]:
        """The inode, the size, and the times of modification and change."""
        changed, changed_ns, modified, modified_ns, _, inode, _, _, _, size = STATUS.unpack(self.status)
        return inode, size, modified * 10**9 + modified_ns, changed * 10**9 + changed_ns

    def doubted(self) -> "Entry":
        """With a size of 0, Git reads the file again."""
        return self._replace(status=self.status[:-4] + bytes(4))


class Index(NamedTuple):
    hash_name: str
    entries: list[Entry]
    is_compressed: bool = False
    extensions: bytes = b""

    def meaning(self) -> bytes:
        return hashlib.sha256(b"".join(b"%s\0%s%s%d,%d," % entry.meaning for entry in self.entries)).digest()


def parse(content: bytes, hash_name: str, read_beside: Callable[[str], bytes] | None) -> Index:
    """A split index comes out whole. `read_beside` gives a file of its folder."""
    size = hashlib.new(hash_name).digest_size
    try:
        signature, version, count = _HEADER.unpack_from(content)
        if len(content) > MAX_BYTES or count > MAX_ENTRIES:
            raise BadIndex(f"it has more than {MAX_ENTRIES:,} entries or {MAX_BYTES // MB} MB")
        if signature != SIGNATURE or version not in (2, 3, 4):
            raise BadIndex("its version is unknown")
        (entries, at), kept = _entries(content, count, size, version == 4), []
        while at < len(content) - size:
            name, length = _EXTENSION.unpack_from(content, at)
            start, at = at, at + _EXTENSION.size + length
            if name in _KEPT:
                kept.append(content[start:at])
            elif name == b"link" and read_beside:
                entries, read_beside = _joined(entries, content[at - length : at], hash_name, read_beside), None
            elif not name[:1].isupper():
                raise BadIndex(f"it needs the extension {name!r}")
        if at != len(content) - size:
            raise ValueError
    except (struct.error, ValueError, IndexError, OSError):
        raise BadIndex("it is damaged") from None
    return Index(hash_name, entries, version == 4, b"".join(kept))


def _entries(content: bytes, count: int, size: int, is_compressed: bool) -> tuple[list[Entry], int]:
    fixed, at, name = struct.Struct(f"!{STATUS.size}s{size}sH"), _HEADER.size, b""
    room = min(MAX_BYTES, 8 * len(content))  # for the names, which may be compressed
    entries = []
    for _ in range(count):
        status, identifier, flags = fixed.unpack_from(content, at)
        start, at, more_flags, shared = at, at + fixed.size, 0, 0
        if flags & _HAS_MORE_FLAGS:
            more_flags, at = int.from_bytes(content[at : at + 2]), at + 2
        if is_compressed:
            dropped, at = _read_number(content, at)
            shared = max(0, len(name) - dropped)
        end = content.index(0, at)
        name = name[:shared] + content[at:end]
        at = end + 1 if is_compressed else end + 8 - (end - start) % 8
        if (room := room - len(name)) < 0 or len(name) > MAX_NAME_BYTES:
            raise BadIndex("its names are too long")
        entries.append(Entry(name, status, identifier, flags & ~(_HAS_MORE_FLAGS | _LENGTH), more_flags))
    return entries, at


def _read_number(content: bytes, at: int) -> tuple[int, int]:
    number = -1
    for count, byte in enumerate(content[at : at + 5], 1):
        number = (number + 1) << 7 | byte & 0x7F
        if byte < 0x80:
            return number, at + count
    raise ValueError


def _number(number: int) -> bytes:
    digits = [number & 0x7F]
    while number := number >> 7:
        number -= 1
        digits.append(0x80 | number & 0x7F)
    return bytes(reversed(digits))


def _joined(own: list[Entry], link: bytes, hash_name: str, read_beside: Callable[[str], bytes]) -> list[Entry]:
    size = hashlib.new(hash_name).digest_size
    if not any(link[:size]):
        return own
    shared = parse(read_beside(f"sharedindex.{link[:size].hex()}"), hash_name, None).entries
    deleted, rest = _bitmap(link[size:], len(shared))
    replaced, _ = _bitmap(rest, len(shared))
    for place, entry in zip(replaced, own[: len(replaced)], strict=True):
        shared[place] = entry._replace(name=shared[place].name)
    gone = set(deleted)
    by_key = {entry.key: entry for place, entry in enumerate(shared) if place not in gone}
    return sorted((by_key | {entry.key: entry for entry in own[len(replaced) :]}).values(), key=lambda each: each.key)


def _bitmap(content: bytes, most: int) -> tuple[list[int], bytes]:
    """The bits that are set in an EWAH bitmap, and what follows it."""
    if not content:
        return [], b""
    _, count = struct.unpack_from("!II", content)
    words, at = struct.iter_unpack("!Q", content[8 : 8 + 8 * count]), 0
    bits: list[int] = []
    for (marker,) in words:
        run = 64 * (marker >> 1 & 0xFFFFFFFF)
        if at + run > most + 64:
            raise ValueError
        bits += range(at, at + run) if marker & 1 else ()
        at += run
        for _, (word,) in zip(range(marker >> 33), words, strict=False):
            if at > most:
                raise ValueError
            bits += (at + bit for bit in range(64) if word >> bit & 1)
            at += 64
    return bits, content[12 + 8 * count :]


def written(index: Index) -> tuple[bytes, list[int]]:
    """With the place at which each entry starts."""
    version = 4 if index.is_compressed else 3 if any(entry.more_flags for entry in index.entries) else 2
    content, places = bytearray(_HEADER.pack(SIGNATURE, version, len(index.entries))), []
    for part in _parts(index):
        places.append(len(content))
        content += part
    content += index.extensions
    return bytes(content) + hashlib.new(index.hash_name, content).digest(), places


def _parts(index: Index) -> Iterator[bytes]:
    previous = b""
    for name, status, identifier, flags, more_flags in index.entries:
        flags |= min(len(name), _LENGTH) | _HAS_MORE_FLAGS * bool(more_flags)
        start = status + identifier + flags.to_bytes(2) + (more_flags.to_bytes(2) if more_flags else b"")
        if index.is_compressed:
            folder = name[: name.rfind(b"/") + 1]
            shared = len(folder) if previous.startswith(folder) else 0
            yield start + _number(len(previous) - shared) + name[shared:] + b"\0"
        else:
            yield start + name + bytes(8 - (len(start) + len(name)) % 8)
        previous = name
