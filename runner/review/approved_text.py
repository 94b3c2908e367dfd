"""The text of each approved skill, kept so that a later review can show what has changed. It decides nothing.

`approved-text/1/FILE/DIGEST.json` in the state folder maps each path to `[mark, text, why there is none]`. FILE stands
for the approvals file, whose path is in `FILE/for`. The 1 is the layout's version.
"""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.nofollow import replace_file
from runner.base.store import key_of
from runner.base.units import MB
from runner.review.text_diff import Content, Version

MOST_KEPT = 8 * MB
NOT_KEPT = "its approved text was not kept on this machine"


class ApprovedText:
    def __init__(self, approvals_file: Path, home: Home) -> None:
        self._for, self._home = os.path.realpath(approvals_file), home
        self._folder = home.state / "approved-text" / "1" / key_of(self._for)

    def keep(self, digest: str, version: Version) -> None:
        """An approval holds without it, so nothing is raised."""
        kept, room = {}, MOST_KEPT
        for name, content in sorted(version.items(), key=lambda pair: len(pair[1].text or "")):
            room -= len(content.text or "")
            kept[name] = content if room >= 0 else Content(content.mark, lacking=NOT_KEPT)
        with suppress(OSError, Failure):
            self._home.state_folder("approved-text")
            self._folder.mkdir(parents=True, exist_ok=True)
            replace_file(self._folder / "for", os.fsencode(self._for))
            replace_file(self._file(digest), json.dumps(kept).encode())

    def keep_only(self, digests: Iterable[object]) -> None:
        """And nothing for an approvals file that is gone."""
        needed = set(map(self._file, digests))
        for file in set(self._folder.glob("*.json")) - needed:
            with suppress(OSError):
                file.unlink()
        for note in list(self._folder.parent.glob("*/for")):
            with suppress(OSError):
                if not os.path.exists(note.read_bytes()):
                    shutil.rmtree(note.parent)

    def of(self, record: dict[str, Any], now: Version) -> Version:
        """Without a sound copy, the record's digests still tell which files differ from `now`."""
        files = record["files"] if isinstance(record.get("files"), dict) else {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads(self._file(record.get("digest")).read_bytes())
            kept = {name: Content(*each) for name, each in stored.items()}
            if {name: as_recorded(each.mark) for name, each in kept.items()} == files:
                return kept
        same = {name: each for name, each in now.items() if as_recorded(each.mark) == files.get(name)}
        return {name: Content(str(mark), lacking=NOT_KEPT) for name, mark in files.items()} | same

    def _file(self, digest: object) -> Path:
        return self._folder / f"{key_of(digest)}.json"


def as_recorded(mark: str) -> str:
    """An approval has only the start of each file's digest."""
    return mark if mark.startswith("-> ") else mark[:16] + mark[64:]
