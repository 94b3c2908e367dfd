"""What a SQLite database holds once its logs are applied, by https://sqlite.org/fileformat2.html.

The files are untrusted, so SQLite itself never opens them on the host. Pages are only put in place, never looked into.
"""

import os
import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from runner.base.units import MB

WAL, JOURNAL, INDEX = "-wal", "-journal", "-shm"
LOGS = (WAL, JOURNAL)
WAL_HEADER, _FRAME_HEADER = 32, 24
_MAGIC = {
    "": (b"SQLite format 3\0",),
    WAL: (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83"),
    JOURNAL: (b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7",),
}
_PAGE_SIZES = frozenset(2**power for power in range(9, 17))
_JOURNAL_HEADER = struct.Struct(">8xIIIII")


class Content(NamedTuple):
    size: int = 0
    read: Callable[[int, int], bytes] = lambda start, size: b""

    @classmethod
    def of(cls, file: BinaryIO) -> "Content":
        def read(start: int, size: int) -> bytes:
            os.lseek(file.fileno(), start, os.SEEK_SET)  # past the buffer, since the file may be changing
            return os.read(file.fileno(), size)

        return cls(os.fstat(file.fileno()).st_size, read)

    def chunks(self) -> Iterator[bytes]:
        return (self.read(start, min(MB, self.size - start)) for start in range(0, self.size, MB))

    def equals(self, other: "Content") -> bool:
        return self is other or (self.size == other.size and all(map(bytes.__eq__, self.chunks(), other.chunks())))

    def is_a(self, part: str) -> bool:
        """`part` is a log's ending, or empty for the database itself."""
        return self.read(0, 16).startswith(_MAGIC[part])

    @property
    def is_blank(self) -> bool:
        """As SQLite leaves a log that it is done with."""
        return not any(self.read(0, 8))

    @property
    def is_in_wal_mode(self) -> bool:
        return self.read(0, 20)[19:] == b"\2"


def spans_databases(journal: Content) -> bool:
    """Whether it counts then depends on a further file, which it names at its end."""
    return journal.is_a(JOURNAL) and journal.size > 16 and journal.read(journal.size - 8, 8) in _MAGIC[JOURNAL]


def without_old_frames(wal: Content) -> Content:
    """A log is written over from its start, and what lies past its end is no part of the database."""
    return wal._replace(size=max((start + size for start, size, _ in _frames(wal)), default=min(wal.size, WAL_HEADER)))


def committed(database: Content, wal: Content, journal: Content) -> Content:
    """`database` itself, if the logs change nothing. Read the result from the start of a page."""
    return _with_commits(_rolled_back(database, journal), wal) if database.size else database


def _frames(wal: Content) -> Iterator[tuple[int, int, bytes]]:
    """Where each page starts, its size, and its frame's header."""
    header = wal.read(0, WAL_HEADER)
    if wal.is_a(WAL) and (size := int.from_bytes(header[8:12])) in _PAGE_SIZES:
        for start in range(WAL_HEADER + _FRAME_HEADER, wal.size - size + 1, _FRAME_HEADER + size):
            if (frame := wal.read(start - _FRAME_HEADER, _FRAME_HEADER))[8:16] != header[16:24]:
                return
            yield start, size, frame


def _with_commits(database: Content, wal: Content) -> Content:
    header = wal.read(0, WAL_HEADER)
    if len(header) < WAL_HEADER:
        return database
    order = ">" if header[3] & 1 else "<"
    if (sums := _checksum(header[:24], order, (0, 0))) != struct.unpack(">II", header[24:]):
        return database
    pages: dict[int, int] = {}
    pending: dict[int, int] = {}
    count = size = 0
    for start, size, frame in _frames(wal):
        number, count_after, *stated = struct.unpack(">II8xII", frame.ljust(_FRAME_HEADER))
        sums = _checksum(frame[:8] + wal.read(start, size).ljust(size), order, sums)
        if not number or list(sums) != stated:
            break
        pending[number] = start
        if count_after:  # a commit
            pages |= pending
            pending, count = {}, count_after
    return _patched(database, wal, pages, size, count) if count else database


def _checksum(data: bytes, order: str, sums: tuple[int, int]) -> tuple[int, int]:
    first, second = sums
    for one, other in struct.iter_unpack(f"{order}II", data):
        first = (first + one + second) & 0xFFFFFFFF
        second = (second + other + first) & 0xFFFFFFFF
    return first, second


def _rolled_back(database: Content, journal: Content) -> Content:
    if not journal.is_a(JOURNAL) or len(header := journal.read(0, _JOURNAL_HEADER.size)) < _JOURNAL_HEADER.size:
        return database
    _, _, count, sector, size = _JOURNAL_HEADER.unpack(header)
    if size not in _PAGE_SIZES or not 32 <= sector <= min(2**16, journal.size) or sector.bit_count() != 1:
        return database
    return _patched(database, journal, dict(_old_pages(journal, sector, size)), size, count)


def _old_pages(journal: Content, sector: int, size: int) -> Iterator[tuple[int, int]]:
    """Each page's number and where it starts, up to the first that was not written whole."""
    at = 0
    while at + sector <= journal.size:
        if not (header := journal.read(at, _JOURNAL_HEADER.size)).startswith(_MAGIC[JOURNAL]):
            return
        records, nonce, *_ = _JOURNAL_HEADER.unpack(header.ljust(_JOURNAL_HEADER.size))
        at += sector
        for _ in range(records):  # the largest number stands for all that follow
            record = journal.read(at, size + 8)
            number, page, stated = int.from_bytes(record[:4]), record[4:-4], int.from_bytes(record[-4:])
            if len(page) < size or not number or (nonce + sum(page[size - 200 : 0 : -200])) & 0xFFFFFFFF != stated:
                return
            yield number, at + 4
            at += len(record)
        at += -at % sector


def _patched(database: Content, log: Content, pages: dict[int, int], page_size: int, count: int) -> Content:
    def read(start: int, size: int) -> bytes:
        content = bytearray(database.read(start, size).ljust(size, b"\0"))
        for at in range(0, size, page_size):
            if found := pages.get((start + at) // page_size + 1):
                content[at : at + page_size] = log.read(found, page_size)
        return bytes(content[: max(0, min(size, count * page_size - start))])

    return Content(count * page_size, read)
