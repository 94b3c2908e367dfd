"""Modes that a copy must not take over from its original.

`cp -p`, `gzip` and `sed -i` give a new file the old one's mode, group and ACL. In a sandbox they can give only the
mode, whose bits for the group were meant for another group, or were the mask of an ACL.
"""

import os
import stat
from collections import defaultdict
from contextlib import suppress

from runner.base.forks import cached_property
from runner.base.nofollow import entries_of, is_folder, status_of
from runner.policy.grant import Grant
from runner.staging.attributes import attributes_of
from runner.staging.changes import Change
from runner.staging.hiding import NOT_SEARCHED

MOST_ENTRIES = 20_000


def favours_the_group(mode: int) -> int:
    """The rights that the group has and others lack. No mode that comes from a sandbox's umask has any."""
    return mode & 0o070 & ~(mode << 3)


class BorrowedModes:
    def __init__(self, grant: Grant) -> None:
        self._grant = grant
        self._verdicts: dict[tuple[int, int], bool] = {}

    def may_mislead(self, new: Change, kind: int) -> bool:
        """Whether a granted file has that mode with another meaning. Yes, if there are too many to tell."""
        if os.name == "nt" or not favours_the_group(new.mode):
            return False
        folder = status_of(new.inside[0] if new.inside else self._grant.workspace)
        group = folder.st_gid if folder and (os.geteuid() == 0 or folder.st_mode & stat.S_ISGID) else os.getegid()
        if (key := (kind | new.mode & 0o777, group)) not in self._verdicts:
            self._verdicts[key] = self._granted is None or any(
                theirs.group != group or theirs.has_acl
                for path in self._granted[key[0]]
                if (theirs := attributes_of(path))
            )
        return self._verdicts[key]

    @cached_property
    def _granted(self) -> dict[int, list[str]] | None:
        """Those that favour their group, by kind and mode."""
        found = defaultdict(list)
        pending = [(access.path, status) for access in self._grant.accesses if (status := status_of(access.path))]
        for path, status in pending:
            if favours_the_group(status.st_mode):
                found[status.st_mode & ~0o7000].append(path)
            if is_folder(status) and os.path.basename(path) not in NOT_SEARCHED:
                with suppress(OSError):
                    for name, its in entries_of(path):
                        pending.append((os.path.join(path, name), its))
                        if len(pending) > MOST_ENTRIES:
                            return None
        return found
