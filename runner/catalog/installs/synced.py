"""What `runner sync` keeps beside each install that it made. Every call of such a skill reads it, so it imports little.

    {"format": 1, "terms": …, "digest": …, "laid": [PATH], "claims": [{"id": …, "file": …, "approvals": {PATH: {…}}}]}

Each PATH is one in the repository.
"""

import functools
import json
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.nofollow import replace_file
from runner.base.paths import within
from runner.base.source_url import SourceUrl
from runner.base.store import key_of
from runner.catalog.plugins import SYNCED

FORMAT = 1
_RECORD = "synced.json"


class Claim(NamedTuple):
    """One team file's on an install."""

    id: str | None
    file: str
    """Where it lay then."""
    approvals: dict[str, dict[str, Any]]


class Synced(NamedTuple):
    terms: str
    """A digest of the commit, and of all that the team file adds to it."""
    digest: str
    """Of the files that came of that."""
    laid: list[str]
    """The team's files, which stand in the place of the repository's."""
    claims: list[Claim]


def synced_folder(url: SourceUrl, root: Path) -> Path:
    return url.repository_folder(root) / SYNCED / key_of(url.path)


def read_synced(url: SourceUrl, root: Path) -> Synced | None:
    """None for what the person installed."""
    return _read(synced_folder(url, root) / _RECORD)


def write_synced(url: SourceUrl, root: Path, synced: Synced) -> None:
    stored = {"format": FORMAT, **synced._asdict(), "claims": [each._asdict() for each in synced.claims]}
    synced_folder(url, root).mkdir(parents=True, exist_ok=True)
    replace_file(synced_folder(url, root) / _RECORD, json.dumps(stored).encode())


def team_approvals(source: str, root: str) -> list[tuple[str, dict[str, Any]]]:
    """Of the skill in that folder, each with its team file. `root` is resolved."""
    names = Path(source).relative_to(root).parts if within(source, root) else ()
    for end in range(2, len(names) + 1):  # the first two stand for the repository
        if synced := _read(Path(root, names[0], SYNCED, key_of("/".join(names[2:end])), _RECORD)):
            path = "/".join(names[2:])
            return [(each.file, each.approvals[path]) for each in synced.claims if path in each.approvals]
    return []


def all_team_approvals(root: Path) -> list[dict[str, Any]]:
    every = filter(None, map(_read, root.glob(f"*/{SYNCED}/*/{_RECORD}")))
    return [record for synced in every for claim in synced.claims for record in claim.approvals.values()]


def _read(record: Path) -> Synced | None:
    try:
        status = record.stat()
        return _parsed(record, status.st_ino, status.st_ctime_ns, status.st_size)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError) as cause:
        advice = f"Delete {record.parents[2]}, and run `runner sync` again."
        raise Failure("not_permitted", f"{record} cannot be read: {cause}.", advice) from None


@functools.lru_cache(256)
def _parsed(record: Path, *_as_it_was: int) -> Synced:
    if (stored := json.loads(record.read_bytes()))["format"] != FORMAT:
        raise ValueError(f"it is not of format {FORMAT}, so perhaps a newer runner wrote it")
    return Synced(stored["terms"], stored["digest"], stored["laid"], [Claim(**each) for each in stored["claims"]])
