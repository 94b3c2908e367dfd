"""Reads what a repository says of itself, as gitrepository-layout(5) describes it."""

import os
import re

from runner.base.nofollow import open_regular
from runner.base.units import MB
from runner.policy.git_files import Repository


def read(folder: str, name: str, most: int = MB) -> bytes:
    """Empty if it cannot be read. Of a larger file, one byte more than `most`."""
    try:
        with open_regular(os.path.join(folder, name)) as file:
            return file.read(min(most, os.fstat(file.fileno()).st_size) + 1)
    except (OSError, ValueError):
        return b""


def led_to(start: str, text: bytes) -> str:
    return os.path.realpath(os.path.join(start, os.fsdecode(text.rstrip(b"\r\n").replace(b"\0", b""))))


def repository_at(top: str) -> Repository:
    """Where `.git` leads. That is a stranger's word, until it is checked."""
    pointer = read(top, ".git", 8192)
    folder = led_to(top, pointer.removeprefix(b"gitdir: ") if pointer.startswith(b"gitdir: ") else b".git")
    return Repository(top, folder, led_to(folder, common) if (common := read(folder, "commondir", 8192)) else folder)


def hash_name_of(config: bytes) -> str:
    return "sha256" if re.search(rb"(?im)^\s*objectformat\s*=\s*sha256\s*$", config) else "sha1"
