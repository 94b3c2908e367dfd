"""The host's half of staging by copy: granted files go in over the channel, and changes come back."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

from runner.base.channel import Channel, field
from runner.base.failure import Failure
from runner.base.nofollow import Neighbours, reach, status_of
from runner.base.paths import shown, within
from runner.guest.frames import CHUNK, BadFrame
from runner.staging.changes import MAX_PATH_BYTES, Change, ChangeSet
from runner.staging.stamps import Stamp, stamp_of, wait_until_after
from runner.staging.view import Copy, View, in_sandbox

Seen = dict[str, Stamp | None]
Receive = Callable[[], tuple[dict[str, Any], bytes]]


def can_be_copied(path: str, status: os.stat_result) -> bool:
    kind = stat.S_IFMT(status.st_mode)
    return kind in (stat.S_IFDIR, stat.S_IFLNK) or (kind == stat.S_IFREG and os.access(path, os.R_OK))


def send_copies(channel: Channel, view: View, also_mounted: list[str]) -> Seen:
    """Returns how each file was when it was read. The engine has things of its own at `also_mounted`."""
    seen = send_entries(channel, view, also_mounted)
    tell_git(channel, view, seen)
    seal(channel, view, also_mounted)
    return seen


def send_entries(channel: Channel, view: View, also_mounted: list[str]) -> Seen:
    seen: Seen = {}
    for path, content in view.own_files:
        channel.send("entry", type="folder", path=path.rpartition("/")[0])
        channel.send("entry", content, type="file", path=path)
    with closing(Neighbours()) as files:
        for copy in view.copies:
            if not any(within(copy.path, mounted) for mounted in also_mounted):
                with suppress(FileNotFoundError, PermissionError):  # absent in the sandbox, as it is to the caller
                    seen[copy.path] = _send(channel, copy, view, files)
    for name, target in view.aliases:
        channel.send("entry", type="link", path=in_sandbox(name), target=in_sandbox(target))
    return seen


def tell_git(channel: Channel, view: View, seen: Seen) -> None:
    for index, checksum, known in view.known_to_git:
        if unchanged := [(at, in_sandbox(path)) for at, path, looks in known if _as_git_notes(seen.get(path)) == looks]:
            channel.send("known", checksum, index=in_sandbox(index), files=unchanged)


def seal(channel: Channel, view: View, also_mounted: list[str], **more: object) -> None:
    mounts = [in_sandbox(mount.path) for mount in view.mounts] + also_mounted
    channel.send("staged", roots=list(view.places.values()), mounts=mounts, **more)


def _send(channel: Channel, copy: Copy, view: View, files: Neighbours) -> Stamp | None:
    path = view.inside(copy.path)
    if copy.kind == "folder":
        stamp = stamp_of(status_of(copy.path))
        channel.send("entry", type="folder", path=path, **_looks(stamp, stat.S_IFDIR))
        return stamp
    try:
        return _send_file(channel, copy, path, files) if copy.kind == "file" else _send_link(channel, copy, path)
    except (FileNotFoundError, PermissionError, ConnectionError):
        raise
    except OSError:
        error = f"{shown(copy.path, view.workspace)} was replaced while the call started."
        raise Failure("conflict", error, "Call again.") from None


def _send_file(channel: Channel, copy: Copy, path: str, files: Neighbours) -> Stamp | None:
    with files.open_regular(copy.source or copy.path) as file:
        status = os.fstat(file.fileno())
        if not (stamp := copy.stamp):
            stamp = stamp_of(status)
            wait_until_after(status.st_ctime_ns)
        left = min(status.st_size, copy.size + CHUNK)  # room was made for the size that was planned
        if left < status.st_size:
            raise OSError("it grew")
        while left > CHUNK:
            channel.send("entry", file.read(CHUNK), type="file", path=path)
            left -= CHUNK
        channel.send("entry", file.read(left), type="file", path=path, **_looks(stamp, stat.S_IFREG))
    return stamp


def _as_git_notes(stamp: Stamp | None) -> tuple[int, ...] | None:
    return stamp and (stamp.inode & 0xFFFFFFFF, stamp.size & 0xFFFFFFFF, stamp.modified, stamp.changed)


def _send_link(channel: Channel, copy: Copy, path: str) -> Stamp | None:
    with reach(copy.path) as place:
        stamp, target = stamp_of(place.status()), os.readlink(place.name, dir_fd=place.folder)
    channel.send("entry", type="link", path=path, target=target.replace(os.sep, "/"), **_looks(stamp, stat.S_IFLNK))
    return stamp


def _looks(stamp: Stamp | None, kind: int) -> dict[str, int]:
    return (
        {"mode": _copied_mode(stamp), "modified": stamp.modified} if stamp and stat.S_IFMT(stamp.mode) == kind else {}
    )


def _copied_mode(stamp: Stamp) -> int:
    """All copies are the skill's own, so the owner's bits have to let it in."""
    mode = stamp.mode & 0o755 if sys.platform == "win32" else stamp.mode  # which calls everything writable by all
    return mode & 0o3777 | 0o700 if stamp.is_folder else mode & 0o777 | 0o400


def receive_changes(receive: Receive, view: View, seen: Seen, changes: ChangeSet, with_content: bool) -> None:
    while (message := receive()[0])["kind"] == "change":
        change = _change_in(message, view, seen)
        changes.add(change, _content(receive, change.size) if with_content else ())
    if message["kind"] != "done" or "problem" in message:
        raise BadFrame("the files that the skill left cannot be read")


def _change_in(message: dict[str, Any], view: View, seen: Seen) -> Change:
    kind, name = field(message, "type", str), field(message, "path", str)
    if kind not in ("file", "folder", "link", "special", "deleted"):
        raise BadFrame("a change of an unknown type")
    path = _host_path(name, view, may_be_a_root=kind == "folder")
    change = Change(path, kind, seen.get(path), _seen_folder_above(path, seen))  # type: ignore[arg-type]
    if kind in ("special", "deleted"):
        return change
    mode, modified = field(message, "mode", int) & 0o7777, message.get("modified")
    origin = _host_path(field(message, "origin", str), view, may_be_a_root=True) if "origin" in message else ""
    if (original := seen.get(origin)) and mode == _copied_mode(original):
        mode = stat.S_IMODE(original.mode)
    return change._replace(
        mode=mode,
        modified=modified if type(modified) is int and abs(modified) < 2**63 else None,
        origin=origin if original else "",
        size=field(message, "size", int) if kind == "file" else 0,
        target=field(message, "target", str) if kind == "link" else "",
    )


def _seen_folder_above(path: str, seen: Seen) -> tuple[str, int] | None:
    end = min(len(path), MAX_PATH_BYTES)
    while (end := path.rfind(os.sep, 0, end)) > 0:
        if (stamp := seen.get(path[:end])) and stamp.is_folder:
            return path[:end], stamp.inode
    return None


def _content(receive: Receive, size: int) -> Iterator[bytes]:
    while size:
        message, content = receive()
        if message["kind"] != "content" or not 0 < len(content) <= size:
            raise BadFrame("a file's content is not of its stated size")
        size -= len(content)
        yield content


def _host_path(name: Any, view: View, may_be_a_root: bool) -> str:
    """Every part of a name is checked, so that the path is normalised and below a root."""
    for root, place in view.places.items():
        if name == place and may_be_a_root:
            return root
        if name.startswith(prefix := place + "/"):
            parts = name.removeprefix(prefix).split("/")
            if all(map(_is_plain_name, parts)):
                return os.path.join(root, *parts)
    raise BadFrame("a change has a name that is not allowed")


def _is_plain_name(part: str) -> bool:
    try:
        if part in ("", ".", "..") or "\0" in part or len(os.fsencode(part)) > 255:
            return False
    except UnicodeEncodeError:
        return False
    if os.name != "nt":
        return True
    # Streams, other separators, devices, and the short names that stand for any other name.
    stem = part.partition(".")[0].rstrip(" ").upper()
    is_numbered = len(stem) == 4 and stem[:3] in ("COM", "LPT") and stem[3] in "123456789¹²³"
    is_device = is_numbered or stem in ("CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$")
    return not (is_device or set(part) & set('\\:<>"|?*~') or min(part) < " " or part[-1] in ". ")
