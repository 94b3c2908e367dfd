"""Folders that persist between calls. They are copied in, and their changes are applied with the workspace's.

On the host they are `skill-state/1/WORKSPACE/SKILL-AND-USER/FOLDER`, by digests. The 1 is the layout's version.
"""

import os
import posixpath
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.locks import locked
from runner.base.paths import outermost, within
from runner.base.store import key_of, made_once
from runner.guest import layout
from runner.policy.grant import Access, Grant
from runner.policy.sensitive import Sensitive
from runner.staging.changes import Change, ChangeSet, DiskFull
from runner.staging.review import review
from runner.staging.view import View, plan_view


class Kept(NamedTuple):
    """One folder of state."""

    place: str
    """Where the sandbox has it."""
    grant: Grant
    view: View


class Stored(NamedTuple):
    """One folder of state, as it lies on the host."""

    name: str | None
    """As the policy has it, if that still does."""
    path: str
    files: int
    bytes: int


def of_workspace(workspace: str, home: Home) -> Path:
    return home.state_folder("skill-state") / "1" / key_of(workspace)


def stored_state(names: tuple[str, ...], owner: object, workspace: str, home: Home) -> list[Stored]:
    """`names` is the policy's `state`."""

    def stored(folder: Path) -> Stored:
        sizes = []
        for path in (os.path.join(top, name) for top, _, files in os.walk(folder) for name in files):
            with suppress(FileNotFoundError):  # a call has just deleted it
                sizes.append(os.lstat(path).st_size)
        return Stored(by_key.get(folder.name), str(folder), len(sizes), sum(sizes))

    by_key = {key_of(_place_of(name)): name for name in names}
    return [stored(each) for each in sorted((of_workspace(workspace, home) / key_of(owner)).glob("*")) if each.is_dir()]


def clear_state(owner: object, workspace: str, home: Home) -> None:
    """All at once, and not while a call's changes are being applied."""
    import tempfile

    folder = of_workspace(workspace, home) / key_of(owner)
    try:
        with locked(home.state_folder("journal") / "lock"), tempfile.TemporaryDirectory(dir=folder.parent) as away:
            folder.rename(Path(away, "state"))
    except OSError as error:
        raise Failure("not_permitted", f"{folder} cannot be deleted: {error.strerror}.", "Check its owner.") from None


def _place_of(name: str) -> str:
    return posixpath.normpath(layout.HOME + name[1:] if name.startswith("~") else f"{layout.SKILL}/{name}")


def places_for(names: tuple[str, ...], snapshot: str) -> tuple[str, ...]:
    """Where a policy's `state` is in the sandbox. Each folder of the skill's own gets a mount point in its snapshot."""
    places = list(map(_place_of, names))
    for name, place in zip(names, places, strict=True):
        if within(place, layout.SKILL):
            folder = Path(snapshot, name)
            if folder.resolve() != folder or any(each.is_file() for each in (folder, *folder.parents)):
                error = f"The policy names {name} as state, which in the skill is a file or a link."
                raise Failure("invalid_skill", error, "Ask the skill's owner to name a folder.")
            for each in reversed((folder, *folder.parents)):
                if not each.is_dir():
                    each.mkdir(exist_ok=True)
                    each.chmod(0o755)
    return tuple(each.replace(os.sep, "/") for each in outermost(place.replace("/", os.sep) for place in places))


def plan_state(places: tuple[str, ...], snapshot: str, owner: object, workspace: str, home: Home) -> tuple[Kept, ...]:
    return tuple(_kept(place, snapshot, of_workspace(workspace, home) / key_of(owner), home) for place in places)


def _kept(place: str, snapshot: str, parent: Path, home: Home) -> Kept:
    def start_with_what_the_skill_brings(draft: Path) -> None:
        if place.startswith(layout.SKILL):
            import shutil

            shutil.copytree(snapshot + place.removeprefix(layout.SKILL), draft, symlinks=True, dirs_exist_ok=True)

    parent.mkdir(parents=True, exist_ok=True)
    folder = os.path.realpath(made_once(parent / key_of(place), start_with_what_the_skill_brings))
    # Nothing on the host reads what is in there, so no name is hidden or protected.
    grant = Grant(folder, [Access(folder, "folder", True, folder)], Sensitive(folder, (), (), [folder]))
    return Kept(place, grant, plan_view(grant, lambda *_: False, home))


def resolved(place: str, skill_folder: str) -> str:
    """Past the link that stands for the folder of a skill in a plugin."""
    return skill_folder + place.removeprefix(layout.SKILL) if place.startswith(layout.SKILL) else place


def with_state(view: View, state: tuple[Kept, ...], skill_folder: str) -> View:
    copies = view.copies + tuple(copy for kept in state for copy in kept.view.copies)
    elsewhere = tuple((kept.view.workspace, resolved(kept.place, skill_folder)) for kept in state)
    return view._replace(copies=copies, elsewhere=elsewhere)


def take_state_changes(changes: ChangeSet, state: tuple[Kept, ...], disk_limit: int) -> list[Change]:
    """Takes them out of `changes`, reviewed. All of a skill's state together stays within its disk limit."""
    accepted: list[Change] = []
    for kept in state:
        accepted += review(changes.take_below(kept.view.workspace), kept.grant, kept.view).accepted
    sizes = {copy.path: copy.size for kept in state for copy in kept.view.copies}
    before = sum(max(size, layout.FILE_COST) for size in sizes.values())
    sizes |= {change.path: -1 if change.kind == "deleted" else change.size for change in accepted}
    if sum(max(size, layout.FILE_COST) for size in sizes.values() if size >= 0) > max(disk_limit, before):
        raise DiskFull
    return accepted


def _without_speaker(line: str) -> str:
    """A shell starts with its script's path, which tells where a write went only if the line has no other."""
    return re.split(r": (?:line )?\d+: (?:cannot create )?(?=/)", line)[-1]


def with_state_remedy(failure: Failure, skill_folder: str) -> None:
    said = f"{failure.error}\n{failure.details.get('stderr', '')}".replace(skill_folder, layout.SKILL)
    refusals = (_without_speaker(line) for line in said.splitlines() if "read-only file system" in line.lower())
    lines = [line for line in refusals if layout.SKILL in line]
    if failure.code == "skill_error" and lines:
        path = lines[-1].partition(layout.SKILL)[2].lstrip("/").split("'")[0].split(":")[0]
        folder = posixpath.normpath(path).split("/")[0][:80]
        failure.suggestion = (
            "The skill's own folder is read-only. To keep files in a folder of it between calls, its policy needs "
            f"`state: [{folder if '/' in path or '.' not in folder else 'FOLDER'}]`."
        )
