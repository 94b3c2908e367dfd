"""Keeps what a set of changes displaces. Nothing that goes wrong here fails the call."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from runner.base.home import Home
from runner.base.nofollow import open_regular, reach, status_of
from runner.base.paths import within
from runner.base.units import MB, size_text
from runner.config.model import UndoSettings
from runner.guest.layout import FILE_COST
from runner.staging.attributes import attributes_of
from runner.staging.changes import Change, ChangeSet
from runner.staging.journal import Step
from runner.staging.undo_store import Account, Entry, KeptCall, Version, make_room, private

_ENTRY_BYTES = 200
"""In the account, without the path."""


def may_be_an_index(path: str) -> bool:
    return os.path.basename(path) == "index" and f".git{os.sep}" in path


def digest_of(path: str, content: Iterable[bytes]) -> str:
    """Of Git's index, only what it means, since even `git status` rewrites it."""
    if may_be_an_index(path):
        from runner.staging.git.folders import read
        from runner.staging.git.index import MAX_BYTES, BadIndex, parse

        content = iter(content)
        head = bytearray()
        while len(head) <= MAX_BYTES and (part := next(content, b"")):
            head += part
        for hash_name in ("sha1", "sha256"):
            with suppress(BadIndex):
                return (
                    parse(bytes(head), hash_name, partial(read, os.path.dirname(path), most=MAX_BYTES)).meaning().hex()
                )
        return _sha256(bytes(head), content)
    return _sha256(b"", content)


def _sha256(head: bytes, rest: Iterable[bytes]) -> str:
    digest = hashlib.sha256(head)
    for part in rest:
        digest.update(part)
    return digest.hexdigest()


def content_at(path: str) -> Iterator[bytes]:
    with open_regular(path) as file:
        yield from iter(partial(file.read, MB), b"")


def target_of(link: str) -> str:
    with reach(link) as place:
        return os.readlink(place.name, dir_fd=place.folder)


class Keeper:
    """Made before the changes are applied, and `keep` is called once they are."""

    def __init__(
        self, trace_id: str, about: Account, accepted: list[Change], source: ChangeSet, bounds: UndoSettings, home: Home
    ) -> None:
        self.unkept = self.note = ""
        self._trace_id, self._about, self._bounds, self._home = trace_id, about, bounds, home
        self._private = os.path.realpath(home.state)  # where skills' state is
        self._changes = {change.path: change for change in accepted if not within(change.path, self._private)}
        self._size = FILE_COST + sum(map(_cost, self._changes.values()))
        if self._size > (most := min(bounds.call_size, bounds.keep_size)) and self._changes:
            why = f"what it replaced takes {size_text(self._size)}, and only {size_text(most)} is kept"
            self._give_up("too_large", why)
        try:
            changes = self._changes.values()
            self._attributes = {each.path: attributes_of(each.path) for each in changes if each.seen}
            self._digests = {
                each.path: digest_of(each.path, source.content_of(each)) for each in changes if each.kind == "file"
            }
        except OSError as error:
            self._give_up("failed", f"what it replaced could not be kept ({error.strerror})")

    def _give_up(self, reason: str, why: str) -> None:
        self.unkept, self.note, self._changes = reason, f"`runner undo` cannot undo this call: {why}.", {}

    def keep(self, steps: list[Step]) -> None:
        if not self._changes:
            return
        call = None
        try:
            call = make_room(self._trace_id, self._size, self._bounds, self._home)
            call.write(self._about._replace(entries=list(self._entries(steps, call))))
        except OSError as error:
            self._give_up("failed", f"what it replaced could not be kept ({error.strerror})")
            with suppress(OSError):
                if call:
                    call.remove()

    def _entries(self, steps: list[Step], call: KeptCall) -> Iterator[Entry]:
        spares = {step[2]: step[1] for step in steps if step[0] == "backup"}
        spares |= {step[1]: step[3] for step in steps if step[0] == "put" and step[3]}
        made = {step[1] for step in steps if step[0] == "mkdir" and not within(step[1], self._private)}
        for number, path in enumerate(sorted(self._changes.keys() | made)):
            change = self._changes.get(path) or Change(path, "folder", None)
            old = new = None
            if seen := change.seen:
                old = Version(seen.mode, 0, "", seen.modified, self._attributes[path])
                if stat.S_ISLNK(seen.mode):
                    old = old._replace(digest=target_of(spares[path]))
                elif not seen.is_folder:
                    digest = _take(spares[path], os.path.join(call.folder, str(number)))
                    old = old._replace(size=seen.size, digest=digest, stored_as=str(number))
            if change.kind != "deleted":
                mode = stat.S_IMODE(status.st_mode) if (status := status_of(path)) else change.mode
                new = Version(_TYPES[change.kind] | mode, change.size, self._digests.get(path, change.target))
            if old or change.kind != "folder" or path in made:  # else another call had made that folder
                yield Entry(path, old, new, change.database)


_TYPES = {"file": stat.S_IFREG, "folder": stat.S_IFDIR, "link": stat.S_IFLNK}


def _cost(change: Change) -> int:
    old_file = max(change.seen.size, FILE_COST) if change.seen and stat.S_ISREG(change.seen.mode) else 0
    return old_file + _ENTRY_BYTES + len(change.path)


def _take(spare: str, destination: str) -> str:
    """Returns the digest of a copy, which is not synced and so might not outlive a power cut."""
    with reach(spare) as place:
        status = os.lstat(place.name, dir_fd=place.folder)
        # Through another link, or by its owner, it could still be changed.
        if status.st_nlink == 1 and os.name == "posix" and status.st_uid == os.geteuid():
            with suppress(OSError):  # another file system
                os.rename(place.name, destination, src_dir_fd=place.folder)
                os.chmod(destination, 0o600)
                return ""
    digest = hashlib.sha256()
    with open(destination, "xb", opener=private) as copy:
        for part in content_at(spare):
            copy.write(part)
            digest.update(part)
    return digest.hexdigest()
