"""Git changes protected files in its everyday work. Such a change passes where it can make nothing run later."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from runner.base.failure import Failure
from runner.base.nofollow import entries_of, is_folder, open_regular, status_of
from runner.base.paths import shown
from runner.base.units import MB
from runner.base.words import clipped, yaml_line
from runner.policy.git_files import UNFINISHED, Repository, is_git_folder
from runner.policy.grant import Grant
from runner.policy.sensitive import folded_names, folded_path
from runner.staging.changes import Change, ChangeSet
from runner.staging.git import settings
from runner.staging.git.folders import obeyed_by, read

MAX_CONFIG = MB
_OF_A_NEW_ONE = {
    "folder": r"(?s)(.*\.git)(?:/hooks|/branches)?",
    "file": r"(?s)(.*\.git)/(?:HEAD|config|description|hooks/[\w-]+\.sample)",
}
_HOOK = re.compile(r"(pre|post|p4|push|proc|reference|sendemail|fsmonitor)-[a-z0-9-]+|[a-z-]+-msg|update")
_OBJECT = re.compile(r"(.*)/objects/(?:\w\w/\w+|pack/[\w.-]+)")
_STEPS = re.compile(rf"(.*?)/(?:{'|'.join(UNFINISHED)})(?:/.*)?")


def vet(changes: ChangeSet, grant: Grant, scrubbed: Collection[str]) -> dict[Repository, str]:
    """Returns the repositories that the skill has made, with the names of their hashes."""
    made = {}
    for path, change in list(changes.changes.items()):
        (folder, name), slashed = os.path.split(path), path.replace(os.sep, "/")
        if name == "HEAD" and change.kind == "file" and _may_be_made(folder, grant):
            made[folder] = _vet_new_config(folder, changes, grant)
        elif name == "HEAD" and change.kind != "file" and change.replaces_a_file and grant.can_write(path):
            _vet_loss_of_head(path, grant)
        elif name == "config" and change.kind == "file" and change.replaces_a_file and is_git_folder(folder):
            _vet_config(change, changes, grant, path in scrubbed)
        elif name == "BISECT_NAMES" and change.kind in ("file", "deleted") and _is_a_writable_one(folder, grant):
            is_plain = change.size < 4096 and re.fullmatch(rb"[ '\w./-]*\n?", changes.whole(change, 4096))
            changes.changes[path] = change._replace(is_vetted=bool(is_plain))  # older Gits give it to a shell
        elif change.replaces_a_file and (found := _OBJECT.fullmatch(slashed)) and is_git_folder(found[1]):
            _drop_if_the_same(change, changes, grant)  # Git touches an object that it would have written
        elif (found := _STEPS.fullmatch(slashed)) and is_git_folder(found[1]):
            _vet_steps(change, os.path.normpath(found[1]), changes, grant)
    for path, change in changes.changes.items() if made else ():
        found = re.fullmatch(_OF_A_NEW_ONE.get(change.kind, ""), path.replace(os.sep, "/"))
        if found and os.path.normpath(found[1]) in made:
            changes.changes[path] = change._replace(is_vetted=True)
    return {Repository(os.path.dirname(folder), folder, folder): hash_name for folder, hash_name in made.items()}


def refuse_what_git_obeys(repositories: Iterable[Repository], changes: ChangeSet, grant: Grant) -> None:
    """The person may keep hooks and settings among the files of the checkout."""
    found = [obeyed_by(repository) for repository in repositories]
    hooks, files = ({folded_path(path) for each in found for path in each[part]} for part in (0, 1))
    ways = hooks | {str(parent) for path in hooks | files for parent in Path(path).parents}
    for path, change in changes.changes.items() if found else ():
        folder, name = os.path.split(folded := folded_path(path))
        is_obeyed = folded in files or (folder in hooks and _HOOK.fullmatch(name))
        is_in_the_way = change.kind == "link" and folded in ways
        if (is_obeyed or is_in_the_way) and grant.can_write(path) and not grant.sensitive.is_lifted(path):
            name = shown(path, grant.workspace)
            error = f"The change to {name} was refused: the repository takes its hooks or settings from there."
            remedy = f"Only the operator can allow it, with {yaml_line('unprotect', [name])} in the host config."
            raise _refusal(path, error, remedy, grant)


def _is_writable(folder: str, grant: Grant) -> bool:
    return grant.can_fill(folder) and grant.can_write(os.path.join(folder, "index"))


def _is_a_writable_one(folder: str, grant: Grant) -> bool:
    return is_git_folder(folder) and _is_writable(folder, grant)


def _may_be_made(folder: str, grant: Grant) -> bool:
    """Only under a name that kept its settings protected before, so that no other call has slipped one in."""
    if not folder.endswith(".git") or ".git" in folded_names(os.path.dirname(folder)):
        return False
    try:
        status = status_of(folder)
        return _is_writable(folder, grant) and (not status or (is_folder(status) and not any(entries_of(folder))))
    except OSError:
        return False


def _vet_new_config(folder: str, changes: ChangeSet, grant: Grant) -> str:
    """Returns the name of its hash."""
    change = changes.changes.get(path := os.path.join(folder, "config"))
    lines = list(settings.lines_of(_config_in(change, changes, grant) if change else b""))
    if harmful := next((x for x in lines if not settings.is_harmless(x, settings.HARMLESS_WHEN_NEW)), None):
        raise _harmful(path, harmful.text, grant)
    if not (hash_name := settings.hash_name_in(lines)):
        raise _harmful(path, b"objectformat", grant)
    return hash_name


def _vet_loss_of_head(path: str, grant: Grant) -> None:
    """Without it, the folder's settings would no longer be protected."""
    folder = os.path.dirname(path)
    if (is_git_folder(folder) or os.path.lexists(os.path.join(folder, "config"))) and not grant.sensitive.is_lifted(
        path
    ):
        error = f"The change to {shown(path, grant.workspace)} was refused: it would remove or move a repository."
        raise _refusal(path, error, "Do that outside the skill.", grant)


def _vet_config(change: Change, changes: ChangeSet, grant: Grant, was_scrubbed: bool) -> None:
    folder, name = os.path.split(change.path)
    if not grant.can_read(change.path) or change.is_stale:
        return
    original = read(folder, name, MAX_CONFIG)
    given = settings.without_credentials(original) if was_scrubbed else original
    if change.size == len(given) <= MAX_CONFIG and changes.whole(change, MAX_CONFIG) == given:
        changes.remove(change.path)
        return
    if grant.sensitive.is_lifted(change.path) and given == original:
        return
    changed = _config_in(change, changes, grant)
    if (harmful := settings.first_harmful(given, changed)) is not None:
        raise _harmful(change.path, harmful, grant)
    if not (grant.repository and grant.repository.common == folder and _is_writable(folder, grant)):
        error = f"The change to Git's settings, in {shown(change.path, grant.workspace)}, was refused."
        raise _refusal(change.path, error, "For the workspace's own repository, its policy needs `git: write`.", grant)
    content = settings.with_credentials(original, given, changed)
    changes.remove(change.path)
    changes.add(change._replace(size=len(content), is_vetted=True), [content])


def _config_in(change: Change, changes: ChangeSet, grant: Grant) -> bytes:
    if change.size > MAX_CONFIG:
        error = f"{shown(change.path, grant.workspace)} would be larger than the 1 MB that Git's settings may take."
        raise _refusal(change.path, error, "Ask the skill's owner why.", grant)
    return changes.whole(change, MAX_CONFIG)


def _drop_if_the_same(change: Change, changes: ChangeSet, grant: Grant) -> None:
    if change.kind == "file" and change.seen and change.size == change.seen.size and grant.can_read(change.path):
        with suppress(OSError), open_regular(change.path) as file:
            if all(part == file.read(len(part)) for part in changes.content_of(change)):
                changes.remove(change.path)


def _vet_steps(change: Change, folder: str, changes: ChangeSet, grant: Grant) -> None:
    if not _is_writable(folder, grant) or grant.sensitive.is_lifted(change.path):
        return
    if change.kind != "deleted":
        error = (
            "The skill left Git in the middle of a rebase or a series of picks, whose steps could run something later."
        )
        raise _refusal(change.path, error, "Have it finish or abort within the one call, or use a merge.", grant)
    changes.changes[change.path] = change._replace(is_vetted=True)


def _harmful(path: str, line: bytes, grant: Grant) -> Failure:
    text, name = clipped(line.decode(errors="replace").strip()), shown(path, grant.workspace)
    error = f"The change to {name} was refused: the line `{text}` is not known to be harmless."
    return _refusal(path, error, "Pass the setting with `git -c`, or make it outside the skill.", grant)


def _refusal(path: str, error: str, suggestion: str, grant: Grant) -> Failure:
    return Failure("path_denied", error, suggestion, fix_by="author", denied_paths=[shown(path, grant.workspace)])
