"""What a sandbox is shown of the host: the granted paths, at their own places, and nothing else."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.nofollow import entries_of, status_of
from runner.base.paths import outermost, shown, within
from runner.base.units import GB, MB, size_text
from runner.guest.layout import FILE_COST, PREFIX
from runner.policy.grant import Grant
from runner.staging.hiding import Search, search
from runner.staging.spellings import can_be_linked, other_names
from runner.staging.stamps import Stamp

# Up to here a copy is quick, and behaves more like a plain folder than an overlay does.
SMALL_FILES, SMALL_BYTES = 300, 8 * MB
MAX_FILES, MAX_BYTES = 50_000, 1 * GB

_SANDBOX_OWNS = (
    "/",
    "/etc",
    "/usr",
    "/usr/local",
    "/usr/bin",
    "/usr/lib",
    "/usr/share",
    "/usr/local/bin",
    "/usr/local/lib",
)
_SANDBOX_OWNS_BELOW = ("/proc", "/sys", "/dev", PREFIX)


class Copy(NamedTuple):
    path: str
    kind: str
    size: int = 0
    source: str = ""
    """A snapshot that stands for it."""
    stamp: Stamp | None = None
    """How it was when that was taken."""


class Mount(NamedTuple):
    """A large file, read-only, or a large folder under an overlay."""

    path: str
    is_folder: bool
    hidden: tuple[str, ...] = ()
    """Relative to the folder."""
    added: tuple[str, ...] = ()
    """Folders that it lacks, and that a write grant needs."""
    laid: tuple[tuple[str, str], ...] = ()
    """Names in it, each with a file of the runner's that is shown there."""


class KnownCopies(NamedTuple):
    """Tracked files, each with the place of its entry in the index, and how Git last saw it."""

    index_path: str
    checksum: bytes
    files: tuple[tuple[int, str, tuple[int, ...]], ...]


class View(NamedTuple):
    workspace: str
    roots: tuple[str, ...]
    """The folders that are staged. Each starts empty."""
    copies: tuple[Copy, ...] = ()
    """Parents come first."""
    mounts: tuple[Mount, ...] = ()
    aliases: tuple[tuple[str, str], ...] = ()
    """Links from the name under which something was granted to where it is."""
    elsewhere: tuple[tuple[str, str], ...] = ()
    """More staged folders, each with a place in the sandbox that is not its own."""
    searches: tuple[tuple[str, Search], ...] = ()
    """Of each mount."""
    known_to_git: tuple[KnownCopies, ...] = ()
    own_files: tuple[tuple[str, bytes], ...] = ()
    """The runner's, at their paths in the sandbox."""
    unplaced: tuple[tuple[str, str], ...] = ()
    """Links that were wished for, outside the roots."""

    @property
    def places(self) -> dict[str, str]:
        """Where the sandbox has each staged folder."""
        return {root: in_sandbox(root) for root in self.roots} | dict(self.elsewhere)

    @property
    def found(self) -> Search:
        """Under all the overlays."""
        return Search(*(sum(parts, ()) for parts in zip(*(found for _, found in self.searches), strict=True)))

    def inside(self, path: str) -> str:
        moved = ((folder, place) for folder, place in self.elsewhere if within(path, folder))
        return next((place + path[len(folder) :].replace(os.sep, "/") for folder, place in moved), in_sandbox(path))

    def with_stand_in(self, path: str, source: str, stamp: Stamp) -> "View":
        """Shows `source` in place of a file that is shown already."""
        if overlay := next((each for each in self.mounts if each.is_folder and within(path, each.path)), None):
            laid = overlay._replace(laid=(*overlay.laid, (os.path.relpath(path, overlay.path), source)))
            return self._replace(mounts=tuple(laid if each is overlay else each for each in self.mounts))
        copy = Copy(path, "file", os.path.getsize(source), source, stamp)
        copies = (*(each for each in self.copies if each.path != path), copy)
        return self._replace(copies=copies, mounts=tuple(each for each in self.mounts if each.path != path))

    @property
    def copied_bytes(self) -> int:
        laid = sum(os.path.getsize(source) + FILE_COST for mount in self.mounts for _, source in mount.laid)
        return laid + sum(copy.size + FILE_COST for copy in self.copies)


CanMount = Callable[[str, os.stat_result, bool], bool]
"""Whether the engine can mount this path, with this status, for a grant that writes or one that does not."""


def usual_roots(grant: Grant) -> tuple[str, ...]:
    """Those of a call that names nothing outside its workspace."""
    return _roots(grant, [], other_names(grant))


Overlaid = Sequence[tuple[str, Search | None]]
"""Folders that stay under an overlay however small they have become, each with what is in it if that is known."""


class Wishes(NamedTuple):
    """What a call wants of its view, beyond its grant."""

    texts: Sequence[str] = ()
    """Its parameters, which may name files."""
    links: Sequence[tuple[str, str]] = ()
    """Host paths, each with a folder of the sandbox's own. The first that is clear of the grant becomes a link."""
    overlaid: Overlaid = ()
    spellings: Sequence[tuple[str, str]] = ()
    """More links, to the host's real paths. They are placed where there is a root already."""
    room: Sequence[str] = ()
    """More roots, for those."""


def plan_view(grant: Grant, can_mount: CanMount, home: Home, wishes: Wishes = Wishes()) -> View:  # noqa: B008
    names = other_names(grant, wishes.texts)
    tops = outermost(access.path for access in grant.accesses)
    for name, place in wishes.links:
        if can_be_linked(name) and not any(within(top, name) for top in (*tops, grant.workspace)):
            names |= {} if any(within(name, top) for top in tops) else {name: place}
            break
    folders = {access.path for access in grant.accesses if access.kind == "folder"}
    checkout = [grant.repository.top] if grant.repository else []
    needed = [top if top in folders else os.path.dirname(top) for top in tops]
    opened = {each.folder for each in grant.openings}
    roots = _roots(grant, [*needed, *sorted(opened), *checkout, *wishes.room], names)
    shown_at = [*tops, *names, grant.workspace]
    unlinked = {path: place for path, place in wishes.links if not any(within(path, each) for each in shown_at)}
    spelt = {name: unlinked.get(path, path) for name, path in wishes.spellings}
    planner = _Planner(grant, can_mount, home, wishes.overlaid)
    try:
        for top in tops:
            if status := status_of(top):
                planner.add(top, status)
    except OSError as error:
        problem = f"{shown(str(error.filename), grant.workspace)} cannot be read: {error.strerror}."
        raise Failure("not_found", problem, "Check its permissions, or choose another path.") from None

    def is_copied(path: str) -> bool:
        is_mounted = any(within(path, mount.path) for mount in planner.mounts)
        return not is_mounted and any(within(path, root) for root in roots)

    links = {
        name: path
        for name, path in (spelt | names).items()
        if (name in spelt or is_copied(name)) and not any(within(name, top) or within(top, name) for top in tops)
    }
    aliases = {name: links[name] for name in outermost(links) if is_copied(os.path.dirname(name))}
    unplaced = tuple((name, links[name]) for name in outermost(links) if name not in aliases)
    written = [access.path for access in grant.accesses if access.writable]
    frame = {os.path.dirname(path) for path in (*tops, *written, *aliases)} | folders | opened | {grant.workspace}
    frame |= {str(above) for name in aliases.keys() & spelt.keys() for above in PurePath(name).parents}
    copies = [Copy(folder, "folder") for folder in sorted(frame) if is_copied(folder)] + planner.copies
    mounts = (mount._replace(added=_lacking(mount.path, frame)) for mount in planner.mounts)
    view = View(grant.workspace, roots, tuple(copies), tuple(mounts), tuple(aliases.items()), unplaced=unplaced)
    return view._replace(searches=(*planner.searches.items(),))


def _lacking(top: str, folders: set[str]) -> tuple[str, ...]:
    return tuple(os.path.relpath(each, top) for each in sorted(folders) if within(each, top) and not status_of(each))


def _roots(grant: Grant, folders: list[str], names: Iterable[str]) -> tuple[str, ...]:
    if taken := [shown(folder, grant.workspace) for folder in folders if _sandbox_owns(folder)]:
        error = f"Files directly in {taken[0]} cannot be granted, because the sandbox has a folder of its own there."
        raise Failure("path_denied", error, "Copy the file to another folder, and name it there.", denied_paths=taken)
    own = [] if _sandbox_owns(grant.workspace) else [grant.workspace]
    return tuple(outermost([*own, *folders, *(os.path.dirname(name) for name in names if can_be_linked(name))]))


def _sandbox_owns(folder: str) -> bool:
    in_shared_memory = folder.startswith("/dev/shm/")
    return folder in _SANDBOX_OWNS or (not in_shared_memory and any(within(folder, t) for t in _SANDBOX_OWNS_BELOW))


class _Planner:
    def __init__(self, grant: Grant, can_mount: CanMount, home: Home, overlaid: Overlaid) -> None:
        self.copies: list[Copy] = []
        self.mounts: list[Mount] = []
        self.searches: dict[str, Search] = {}
        self._grant = grant
        self._can_mount, self._overlaid = can_mount, dict(overlaid)
        self._home = home
        self._bytes = 0

    def add(self, top: str, status: os.stat_result) -> None:
        """Copies `top` if it is small, mounts it if the engine can, and else takes its parts one by one."""
        pending = [(top, status)]
        while pending:
            path, status = pending.pop()
            is_folder = stat.S_ISDIR(status.st_mode)
            is_held = any(within(each, path) for each in self._overlaid)
            if not is_held and (small := self._if_small(path, status)) is not None:
                self._copy(small, top)
            elif self._can_mount(path, status, self._grant.writes_near(path)):
                found = self._overlaid.get(path) if is_folder else Search()
                self.searches[path] = found = found or search(path, self._grant.sensitive, self._home)
                self.mounts.append(Mount(path, is_folder, found.hidden))
            else:
                self._copy([copy_of(path, status)], top)
                pending += self._shown_in(path) if is_folder else ()

    def _if_small(self, path: str, status: os.stat_result) -> list[Copy] | None:
        found = [copy_of(path, status)]
        size = found[0].size
        for copy in found:
            for inner in self._shown_in(copy.path) if copy.kind == "folder" else ():
                found.append(copy_of(*inner))
                size += found[-1].size
                if len(found) > SMALL_FILES:
                    return None
        return found if size <= SMALL_BYTES else None

    def _shown_in(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        try:
            for name, status in entries_of(folder):
                path, mode = os.path.join(folder, name), status.st_mode
                if (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or stat.S_ISLNK(mode)) and self._grant.can_read(path):
                    yield path, status
        except (PermissionError, FileNotFoundError):  # the caller could not look inside either
            return

    def _copy(self, copies: list[Copy], top: str) -> None:
        self.copies += copies
        self._bytes += sum(copy.size for copy in copies)
        if len(self.copies) > MAX_FILES or self._bytes > MAX_BYTES:
            raise Failure(
                "disk_limit",
                f"{shown(top, self._grant.workspace)} has to be copied into the sandbox here, and is past the most "
                f"that is copied: {MAX_FILES:,} files or {size_text(MAX_BYTES)}.",
                "Name a smaller file or folder, or call from a smaller workspace.",
            )


def copy_of(path: str, status: os.stat_result) -> Copy:
    if stat.S_ISREG(status.st_mode):
        return Copy(path, "file", status.st_size)
    return Copy(path, "folder" if stat.S_ISDIR(status.st_mode) else "link")


def in_sandbox(path: str) -> str:
    """A host path as the sandbox has it: the same, except that `C:\\work` is `/C/work`."""
    return path if os.sep == "/" else "/" + path.replace(":", "", 1).replace(os.sep, "/").strip("/")
