"""Decides which of a sandbox's changes may reach the host."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.nofollow import entries_of, is_folder, status_of
from runner.base.paths import shown, within
from runner.base.words import listed, yaml_line
from runner.policy.git_files import belongs_to_git, makes_a_repository
from runner.policy.grant import Grant, Opening
from runner.policy.sensitive import folded_names
from runner.staging.changes import Change, ChangeSet, Placed, conflict
from runner.staging.formats import LOG_ENDINGS
from runner.staging.links import Links
from runner.staging.permissions import with_permissions
from runner.staging.view import View


class Review(NamedTuple):
    accepted: list[Change]
    strays: list[str]
    """New files beside the granted ones, such as a lock or a backup, which are dropped."""
    files: list[dict[str, Any]]
    notes: list[str]
    """Where the outcome differs from what the skill believes it has done."""
    placed: Placed = {}
    """Empty until the changes are applied."""
    unkept: str = ""
    """Why they cannot be undone: `too_large` or `failed`."""


def review(changes: ChangeSet, grant: Grant, view: View) -> Review:
    """Raises `path_denied` unless the set still makes sense without what is refused."""
    accepted: list[Change] = []
    strays: list[str] = []
    refused: dict[str, str] = {}
    links = Links(changes, grant)
    stale: list[str] = []
    clutter: set[str] = set()
    for change in with_permissions(changes.changes, grant):
        path = change.path
        if is_temporary(path, view) and change.seen is None and not grant.writes_near(path):
            continue
        if change.is_stale and not _is_stray(change, grant):
            stale.append(path)
        elif (change.seen is None and change.kind == "deleted") or _is_there_already(change, grant):
            continue  # the sandbox's own frame, which the host never had
        elif (objection := _objection(change, links, grant)) is None:
            accepted.append(change)
        elif _is_clutter(path, grant):
            clutter.add(path)
        elif objection == _TAKEN or not _is_stray(change, grant):
            refused[shown(path, grant.workspace)] = objection
        elif change.kind != "folder" and not is_temporary(path, view):
            strays.append(shown(path, grant.workspace))
    if strays and not refused and (not accepted or any(change.kind == "deleted" for change in accepted)):
        refused = dict.fromkeys(strays, _UNGRANTED)  # the whole work, or perhaps the new name of a deleted file
    if refused:
        raise _refusal(refused, grant)
    left = {path: was_shown for path, was_shown in _left_behind(accepted, grant) if path not in clutter}
    if stale := stale + [path for path, was_shown in left.items() if was_shown]:
        raise conflict(stale, grant.workspace)
    files = [_listed(change, grant) for change in accepted if _is_about_a_file(change)]
    notes = list(_notes(accepted, list(left), grant.workspace))
    if names := _topmost([shown(path, grant.workspace) for path in sorted(clutter)]):
        notes.append(f"Among the packages, the changes to these protected paths were dropped: {listed(names)}.")
    return Review(accepted, strays, files, notes)


def _is_there_already(change: Change, grant: Grant) -> bool:
    """The skill has made a folder for new files, and could not see that the host has it."""
    is_made = change.kind == "folder" and change.seen is None and not grant.can_fill(change.path)
    return is_made and grant.is_open_to(change.path, is_folder=True) and is_folder(status_of(change.path))


def _is_clutter(path: str, grant: Grant) -> bool:
    """Many npm packages ship their authors' workflows and editor settings, and work without them."""
    project, found, _ = path.rpartition(f"{os.sep}node_modules{os.sep}")
    is_in_a_package = bool(found) and within(project, grant.workspace) and grant.can_write(f"{project}{found[:-1]}")
    return is_in_a_package and grant.sensitive.protects(path) and grant.sensitive.is_for_lifting(path)


def _left_behind(accepted: list[Change], grant: Grant) -> Iterator[tuple[str, bool]]:
    """What is in the folders that the skill removed, and whether the skill would have seen it, had it been there."""
    known = {change.path for change in accepted}
    for folder in (each.path for each in accepted if each.seen and each.seen.is_folder and each.kind != "folder"):
        with suppress(OSError):
            for name, status in entries_of(folder):
                if (path := os.path.join(folder, name)) not in known:
                    is_plain = stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
                    is_open = stat.S_ISLNK(status.st_mode) or os.access(path, os.R_OK)
                    yield path, is_plain and is_open and grant.can_read(path)


def _notes(accepted: list[Change], left: list[str], workspace: str) -> Iterator[str]:
    if names := [shown(path, workspace) for path in sorted(left)]:
        yield f"Hidden from the skill, and so left behind in a folder that it moved or removed: {listed(names)}."
    if names := [shown(change.path, workspace) for change in accepted if change.withheld and change.kind != "link"]:
        rule = "more open than it was, set-id, or closed to its owner"
        yield f"So that nothing becomes {rule}, the mode of {listed(names)} is not the one that the skill gave."
    if names := [shown(change.path, workspace) for change in accepted if _parts_hard_links(change)]:
        yield f"Other hard links to {listed(names)} keep the old content."
    if accepted and not any(map(_is_about_a_file, accepted)):
        yield f"The changes are to folders alone: {listed([shown(change.path, workspace) for change in accepted])}."


def _parts_hard_links(change: Change) -> bool:
    with suppress(OSError):
        return change.kind == "file" and change.replaces_a_file and os.lstat(change.path).st_nlink > 1
    return False


def _is_about_a_file(change: Change) -> bool:
    return change.kind in ("file", "link") or change.replaces_a_file


_UNGRANTED = "is outside what this call may write"
_TAKEN = "exists already, and this call may only create new files there"
_LEADS_OUT = "is a link that leads out of what this call may write"


def _objection(change: Change, links: Links, grant: Grant) -> str | None:
    if change.is_vetted:
        return None
    if change.kind == "folder" and grant.sensitive.is_lifted_below(change.path) and change.seen is None:
        return None if grant.can_fill(change.path) else _UNGRANTED
    if grant.sensitive.protects(change.path):
        return "is protected, because writing there could run or widen something later"
    if not grant.can_change(change.path) or (change.kind in ("folder", "link") and not grant.can_fill(change.path)):
        if change.kind not in ("file", "folder") or not grant.is_open_to(change.path, change.kind == "folder"):
            return _UNGRANTED
        if change.seen or os.path.lexists(change.path):
            return _TAKEN
        if any(os.path.lexists(change.path.removesuffix(ending)) for ending in LOG_ENDINGS):
            return _UNGRANTED  # a database would take it in
    if change.kind in ("file", "link") and not grant.sensitive.is_lifted(change.path):
        if makes_a_repository(change.path, names := folded_names(change.path)):
            return "would make its folder a Git repository, whose settings could run something later"
        if change.kind == "link" and belongs_to_git(change.path, names):
            return "is a link in Git's folder, through which its settings could be changed"
    if change.kind == "special":
        return "is a device, a FIFO or a socket"
    if change.kind == "link" and not _stays_inside(change, links, grant):
        return _LEADS_OUT
    return None


def _stays_inside(link: Change, links: Links, grant: Grant) -> bool:
    """`..` after a name is refused, since that name could be a link too, now or later."""
    parts = link.target.split("/")
    climbs = next((index for index, part in enumerate(parts) if part != ".."), len(parts))
    if not 0 < len(link.target) < 1024 or "\0" in link.target or ".." in parts[climbs:] or os.name == "nt":
        return False
    try:
        spelled = os.path.normpath(os.path.join(os.path.dirname(link.path), link.target))
        ends = (grant.by_real_workspace(spelled), links.end_of(spelled))
    except (ValueError, OSError):
        return False
    return all(map(grant.can_change, ends)) and not grant.sensitive.leads_to_protected(link.path)


def _is_stray(change: Change, grant: Grant) -> bool:
    return change.seen is None and not grant.can_fill(change.path) and not grant.sensitive.protects(change.path)


def is_temporary(path: str, view: View) -> bool:
    """When a file directly in /tmp is granted, the sandbox's private /tmp is staged with it."""
    in_workspace = view.workspace != "/tmp" and within(path, view.workspace)
    return "/tmp" in view.roots and within(path, "/tmp") and not in_workspace


def _listed(change: Change, grant: Grant) -> dict[str, Any]:
    how = "deleted" if change.kind in ("deleted", "folder") else "modified" if change.replaces_a_file else "created"
    return {"path": shown(change.path, grant.workspace), "change": how, "bytes": change.size}


def _topmost(names: list[str]) -> list[str]:
    """As rules, in which a folder stands for all below it."""
    known, folders = set(names), set(map(os.path.dirname, names))
    return [name + "/" * (name in folders) for name in names if os.path.dirname(name) not in known]


def _opening_in_words(opening: Opening, grant: Grant) -> str:
    folder, patterns = shown(opening.folder, grant.workspace), " or ".join(opening.rule.match)
    return f"new {patterns + ' ' if patterns else ''}files in {'the workspace' if folder == '.' else folder}"


def _refusal(refused: dict[str, str], grant: Grant) -> Failure:
    first, objection = next(iter(refused.items()))
    others = f" So were {len(refused) - 1} more." if len(refused) > 1 else ""
    writable = [shown(access.path, grant.workspace) for access in grant.accesses if access.writable]
    writable += dict.fromkeys(_opening_in_words(each, grant) for each in grant.openings)
    alike = _topmost([name for name, why in refused.items() if why == objection])
    path = os.path.join(grant.workspace, first)
    if grant.sensitive.protects(path) and grant.sensitive.is_for_lifting(path):
        suggestion = (
            "If a parameter chose that path, choose another. "
            f"Only the operator can allow it, with {yaml_line('unprotect', alike[:1])} in the host config."
        )
    elif objection == _TAKEN:
        suggestion = "Choose another name or folder. Or, if that file may be replaced, remove it and call again."
    elif objection == _LEADS_OUT:
        suggestion = "The skill must copy the file, or keep what needs the link, such as a Python environment, in /tmp."
    elif objection != _UNGRANTED:
        suggestion = "If a parameter chose that path, choose another. Otherwise ask the skill's owner."
    elif writable:
        suggestion = f"This call may write only {listed(writable)}. If a parameter chooses the path, point it there."
        suggestion += f" If none does, the skill's owner can add {yaml_line('write', alike)}."
    else:
        suggestion = f"This call may write no file. If it should, its policy needs {yaml_line('write', alike)}, "
        suggestion += "or the operator's --write."
    error = f"The change to {first[:300]} was refused: it {objection}.{others}"
    fix_by: Any = "caller" if writable else "author"
    wants = [("write", name) for name in alike] if set(refused.values()) == {_UNGRANTED} else []
    return Failure("path_denied", error, suggestion, fix_by=fix_by, denied_paths=list(refused)[:100], wants=wants)
