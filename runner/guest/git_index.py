"""Tells Git that copies are the files that it knows. It goes by inodes and times, and would take each for changed."""

from __future__ import annotations

import os
import struct

try:
    from _sha1 import sha1  # type: ignore[import-not-found]  # hashlib takes longer to load than a small call
except ImportError:
    sha1 = None

STATUS = struct.Struct("!10I")
"""The start of an entry in the index."""


def status_for(status: os.stat_result, before: bytes | bytearray) -> bytes:
    """`before` is the entry's, whose mode stays."""
    times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
    mode = STATUS.unpack_from(before)[6]
    numbers = (*times, status.st_dev, status.st_ino, mode, status.st_uid, status.st_gid, status.st_size)
    return STATUS.pack(*(number & 0xFFFFFFFF for number in numbers))


def recognise(path: str, checksum: bytes, files: list[tuple[int, str]]) -> None:
    """Each file comes with the place of its entry in the index that ends with `checksum`."""
    try:
        modified = os.stat(path).st_mtime_ns  # Git doubts the entries that are as new as this
        with open(path, "r+b") as file:
            content = bytearray(file.read())
            if not content.endswith(checksum):
                return
            for at, name in files:
                content[at : at + STATUS.size] = status_for(os.lstat(name), content[at : at + STATUS.size])
            del content[-len(checksum) :]
            file.seek(0)
            file.write(content + _checksum(content, len(checksum)))
        os.utime(path, ns=(modified, modified))
    except OSError:  # in a read-only mount
        pass


def _checksum(content: bytearray, size: int) -> bytes:
    if sha1 and size == 20:
        return bytes(sha1(content).digest())
    import hashlib

    return hashlib.new("sha1" if size == 20 else "sha256", content).digest()
