"""A cheap sign that a file, or the list of a folder's names, has changed."""

import os


def stamp_of(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def are_current(stamps: dict[str, object]) -> bool:
    return all(stamp_of(path) == stamp for path, stamp in stamps.items())
