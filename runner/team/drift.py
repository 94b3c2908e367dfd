"""How this machine differs from a team file. It changes nothing, and needs no network."""

import os
from typing import Any, Literal, NamedTuple

from runner.base.failure import Failure
from runner.base.source_url import SourceUrl
from runner.base.store import key_of
from runner.catalog.installs.installed import Install, InstalledSkills
from runner.catalog.installs.proposal import replaced_by
from runner.catalog.installs.synced import Claim, Synced, read_synced
from runner.catalog.plugins import copy_for
from runner.catalog.snapshot import digest_of
from runner.catalog.sources.tree import MAX_BYTES, MAX_FILES, is_below
from runner.skill.folder import Folder
from runner.team.file import Entry, TeamFile

Kind = Literal["missing", "commit", "edited", "files", "approval", "extra", "claim"]
IN_WORDS: dict[Kind, str] = {
    "missing": "is not installed",
    "commit": "is at another {pin}",
    "edited": "was edited where it is installed",
    "files": "has another policy, or other actions or packages",
    "approval": "has another approval",
    "extra": "is no longer in the file",
}
"""A `claim` changes only which files an install is kept for, and is no drift."""


class Difference(NamedTuple):
    kind: Kind
    url: SourceUrl
    entries: list[Entry]
    """Its own, and those of the skills inside it."""
    install: Install | None
    synced: Synced | None
    others: list[Claim]

    def to_dict(self) -> dict[str, Any]:
        words = IN_WORDS[self.kind].format(pin=self.url.pinned_by)
        return {"source": self.url.spelt, "drift": self.kind, "message": f"{self.url} {words}."}


def differences(team: TeamFile, installed: InstalledSkills) -> list[Difference]:
    """Those that remove come first."""
    wanted, extra, found = _by_install(team), [], []
    present = {each.url[:2]: (each, read_synced(each.url, installed.root)) for each in installed.installs()}
    for key, (install, synced) in present.items():
        if synced and key not in wanted and (others := _of_others(synced, team)) != synced.claims:
            extra.append(Difference("extra", install.url, [], install, synced, others))
    gone = [each.install for each in extra if not each.others]
    staying = [install for install, _ in present.values() if install not in gone]
    for key, entries in wanted.items():
        try:
            if key not in present:
                _require_room(entries[0].url, staying)
                staying.append(Install(entries[0].url, str(entries[0].url.ref)))
                found.append(Difference("missing", entries[0].url, entries, None, None, []))
            elif difference := _compared(entries, *present[key], team, installed):
                found.append(difference)
        except Failure as failure:
            raise entries[0].failing(failure) from None
    return extra + found


def terms_of(entries: list[Entry]) -> str:
    return key_of([(each.url[1:], sorted(each.files.items()), each.stated.packages) for each in entries])


def approvals_of(entries: list[Entry]) -> dict[str, dict[str, Any]]:
    return {each.url.path: each.approval for each in entries if each.approval}


def digest_of_install(url: SourceUrl, installed: InstalledSkills) -> str:
    places = (url.folder(installed.root), copy_for(url.repository_folder(installed.root), url.path))
    folders = (Folder(str(each), most=(2 * MAX_FILES, 2 * MAX_BYTES)) for each in places if each.is_dir())
    return key_of([digest_of(folder, installed.home) for folder in folders])


def _by_install(team: TeamFile) -> dict[tuple[str, str], list[Entry]]:
    """A skill that lies inside another comes with that one's files."""
    installs: dict[tuple[str, str], list[Entry]] = {}
    outer = None
    for entry in sorted(team.entries, key=lambda each: (each.url.repository, each.url.path.split("/"))):
        if not (outer and outer.url.repository == entry.url.repository and is_below(entry.url.path, outer.url.path)):
            outer = entry
        if entry.url.ref != outer.url.ref:
            error = f"This skill lies inside another ({outer.where}), so it cannot be at another {entry.url.pinned_by}."
            raise entry.failing(Failure("invalid_params", error, "Give both the same.", fix_by="operator"))
        installs.setdefault(outer.url[:2], []).append(entry)
    return installs


def _compared(
    entries: list[Entry], install: Install, synced: Synced | None, team: TeamFile, installed: InstalledSkills
) -> Difference | None:
    url = entries[0].url
    if not synced:
        raise _in_the_way(install)
    # A file without an id that is no longer there has most likely moved here.
    others = [each for each in _of_others(synced, team) if each.id or os.path.exists(each.file)]
    own = [each for each in synced.claims if each not in others]
    kind: Kind
    if others and synced.terms != terms_of(entries):
        error = f"The team file {others[0].file} has {url._replace(ref=None)} too, and not in the same way."
        advice = "Take it out of one. If they are two checkouts of one file, give that an `id`."
        raise Failure("conflict", error, advice, retryable=False)
    if install.pin != url.ref:
        kind = "commit"
    elif synced.digest != digest_of_install(url, installed):
        kind = "edited"
    elif synced.terms != terms_of(entries):
        kind = "files"
    elif any(each.approvals != approvals_of(entries) for each in own or others):
        kind = "approval"
    elif [each[:2] for each in own] != [(team.id, str(team.path))]:
        kind = "claim"
    else:
        return None
    return Difference(kind, url, entries, install, synced, others)


def _of_others(synced: Synced, team: TeamFile) -> list[Claim]:
    return [each for each in synced.claims if each.file != str(team.path) and not (each.id and each.id == team.id)]


def _require_room(url: SourceUrl, installs: list[Install]) -> None:
    if inside := replaced_by(url, [each for each in installs if each.url.repository == url.repository]):
        raise _in_the_way(inside[0])


def _in_the_way(install: Install) -> Failure:
    source = install.url._replace(ref=None).spelt
    error = f"{source} is installed already, and not by this file."
    return Failure(
        "conflict", error, f"To have the team's in its place, first run: runner remove '{source}'", retryable=False
    )
