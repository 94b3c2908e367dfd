"""What a command left in a folder, in a form in which two runs can be compared."""

import os
import re
import stat
import subprocess
import zipfile
from pathlib import Path

LONG_AGO = 1_600_000_000
"""A time before this was given on purpose, so it must agree. Any other only says when the test ran."""


def traces_in(folder):
    return {str(path.relative_to(folder)): _trace_of(path) for path in sorted(folder.rglob("*"))}


def _trace_of(path):
    status = path.lstat()
    if path.is_symlink():
        return f"-> {os.readlink(path)}"
    trace = {"mode": stat.filemode(status.st_mode)}
    if path.is_file():
        read = next((read for pattern, read in _STAMPED.items() if path.match(pattern)), Path.read_bytes)
        trace |= {"time": status.st_mtime if status.st_mtime < LONG_AGO else "now", "content": read(path)}
    return trace


def _output_of(*words):
    return subprocess.run(words, check=True, capture_output=True).stdout


def _pages(path):
    """Their text, and how they look, which shows a replaced font or another paper size."""
    return _output_of("pdftotext", path, "-"), _output_of("pdftoppm", "-r", "40", "-gray", path)


def _members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: re.sub(rb"\d{4}-\d\d-\d\dT[\d:.]+", b"", archive.read(name)) for name in archive.namelist()}


def _staged(index):
    return _output_of("env", f"GIT_INDEX_FILE={index}", "git", "--git-dir", index.parent, "ls-files", "--stage", "-v")


_STAMPED = {
    "*.pdf": _pages,
    **dict.fromkeys(("*.docx", "*.xlsx", "*.pptx", "*.jar", "*.zip"), _members),
    **dict.fromkeys((".git/index", ".git/worktrees/*/index"), _staged),
}
"""Formats that hold the time of their making or inode numbers, and how to read the rest."""
