"""What lies in the runner's cache and is no longer needed."""

import os
import re
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from runner.base.home import Home
from runner.base.locks import try_lock

CHECKED_SECONDS = 7 * 24 * 3600
_KEY = re.compile(r"([0-9a-f]{32,64})(\.draft|\.lock|\.\d+-\d+)?")


class UnusedFiles(NamedTuple):
    kind: str
    path: Path

    def size(self) -> int:
        total = 0
        for path in [self.path, *(Path(top, name) for top, _, names in os.walk(self.path) for name in names)]:
            with suppress(OSError):
                total += 0 if path.is_dir() else path.lstat().st_size
        return total


def unused_files(home: Home, current: Collection[Path]) -> Iterator[UnusedFiles]:
    for kind, folder in (("packages", "packages"), ("snapshot", "skills"), ("settings", "etc"), ("fonts", "fonts")):
        for path in _entries(home, folder):
            if path.is_dir() and path not in current:
                yield UnusedFiles("draft" if path.suffix else kind, path)
    yield from (UnusedFiles("draft", path) for path in home.cache_folder("locking").glob("tmp*"))
    if (downloads := home.cache / "uv").is_dir():
        yield UnusedFiles("downloads", downloads)


def remove_files(files: UnusedFiles) -> bool:
    """False if a runner is making it just now. An interrupted removal leaves a draft, never half a folder in use."""
    lock, draft = files.path.with_suffix(".lock"), files.path.with_suffix(".draft")
    if (held := try_lock(lock)) is None:
        return False
    try:
        if files.path != draft and files.path.exists():
            shutil.rmtree(draft, ignore_errors=True)
            files.path.rename(draft)
        shutil.rmtree(draft, ignore_errors=True)
        if files.path != draft:
            files.path.with_suffix(".seal").unlink(missing_ok=True)
        with suppress(OSError):  # Windows keeps an open file
            lock.unlink()
    finally:
        held.close()
    return not draft.exists()


def remove_notes(home: Home) -> None:
    """Small files that are not worth listing: the locks of builds, and old outcomes of checks."""
    old = time.time() - CHECKED_SECONDS
    for path in [*_entries(home, "building"), *_entries(home, "checked")]:
        with suppress(OSError):
            if path.parent.name == "building" or path.stat().st_mtime < old:
                path.unlink()


def _entries(home: Home, folder: str) -> list[Path]:
    return sorted(path for path in home.cache_folder(folder).iterdir() if _KEY.fullmatch(path.name))
