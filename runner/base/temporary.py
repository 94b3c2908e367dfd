"""Temporary folders for work that may be under way when the host program forks."""

import tempfile
from typing import Any


def temporary_folder(**options: Any) -> "tempfile.TemporaryDirectory[str]":
    """Only its `with` removes it. Python's own is also removed when a forked child exits."""
    folder: Any = tempfile.TemporaryDirectory(**options)
    folder._finalizer.atexit = False
    return folder  # type: ignore[no-any-return]
