"""What an install would change. It is worked out on a draft, and the draft is what gets installed."""

import hashlib
import os
import posixpath
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.paths import within
from runner.base.source_url import Login, SourceUrl
from runner.base.words import listed
from runner.catalog.catalog import Listed
from runner.catalog.installs.endpoints import endpoint_file, write_endpoint
from runner.catalog.installs.installed import Install, InstalledSkills
from runner.catalog.installs.plugin_copy import write_plugins
from runner.catalog.installs.summary import summary_of
from runner.catalog.installs.synced import read_synced
from runner.catalog.plugin_root import names_the_variable
from runner.catalog.plugins import find_plugin
from runner.catalog.sources.revision import unfit
from runner.catalog.sources.tree import is_below, write_skills
from runner.policy.sensitive import fold
from runner.skill.model import Skill

Files = dict[str, object]
"""Fingerprints, by path from a skill's folder."""


class SkillChange(NamedTuple):
    name: str
    source: str
    change: str
    """`added`, `changed`, `removed` or `unchanged`."""
    description: str
    error: str | None
    asks: list[str]
    newly_asks: list[str]
    no_longer_asks: list[str]
    files: dict[str, str]
    """For a changed skill, whether each file that differs is `created`, `modified` or `deleted`."""


class Fetched(NamedTuple):
    install: Install
    files: InstalledSkills
    """A draft that has nothing else."""
    notes: list[str]


class Proposal(NamedTuple):
    install: Install
    replaces: list[Install]
    skills: list[SkillChange]
    notes: list[str]
    files: InstalledSkills
    settles_endpoint: bool
    """Also with the same files, after the record was deleted for a bucket that has moved."""

    @property
    def changes_nothing(self) -> bool:
        is_the_same = self.replaces == [self.install] and all(skill.change == "unchanged" for skill in self.skills)
        return is_the_same and not self.settles_endpoint

    def put_into(self, draft: InstalledSkills) -> None:
        for each in self.replaces:
            draft.drop(each)
        draft.add(self.install, self.files)

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.install.to_dict(),
            "replaces": [each.to_dict() for each in self.replaces],
            "skills": [skill._asdict() for skill in self.skills],
            "notes": self.notes,
        }


def propose(installed: InstalledSkills, url: SourceUrl, login: Login | None, on_path: list[Listed]) -> Proposal:
    """`on_path` is every skill on the search path now."""
    replaces = replaced_by(url, installed.installs_from(url))
    for each in replaces:
        if synced := read_synced(each.url, installed.root):
            error = f"{each.url._replace(ref=None)} comes from the team file {synced.claims[0].file}."
            raise Failure("conflict", error, "Change it there, with --into and that file.", retryable=False)
    install, files, notes = fetch(installed, url, login)
    require_a_skill(url, files)
    skills = changes_between(installed, files, [url])
    settles_endpoint = url.is_bucket and not endpoint_file(url, installed.root).exists()
    return Proposal(install, replaces, skills, notes + notes_on(skills, installed, on_path), files, settles_endpoint)


def fetch(installed: InstalledSkills, url: SourceUrl, login: Login | None) -> Fetched:
    revision, files = installed.revision(url, login), installed.empty_draft()
    folders, notes = write_skills(revision, url, url._replace(path="").folder(files.root))
    found = {at: each.folder for at, each in files.skills(url).items()}
    notes += write_plugins(revision, url, found, files.root)
    if unfound := sorted(folders - found.keys()):
        notes.append(f"These have a SKILL.md, but lie where no skill is looked for: {listed(unfound)}.")
    if url.repository.startswith(("http://", "git://")):
        notes.append("This transport is not encrypted, so anybody on the way could have sent this commit.")
    install = Install(url, revision.pin, revision.version)
    if revision.endpoint:
        write_endpoint(url, files.root, revision.endpoint)
        notes += _about_a_bundle(install, revision.endpoint, installed.installs_from(url))
        notes += _about_callees(url, files)
    return Fetched(install, files, notes)


def _about_a_bundle(new: Install, endpoint: str, installs: list[Install]) -> Iterator[str]:
    yield f"The bucket is at {endpoint}."
    if endpoint.startswith("http://") and not new.url.pin:
        yield "This transport is not encrypted, so anybody on the way could have sent this release."
    if any(old.url[:2] == new.url[:2] and old.version == new.version and old.pin != new.pin for old in installs):
        yield (
            f"Version {new.version} of {new.url.path} had other content when it was installed. "
            "`runner publish` never changes a version, so somebody has changed the bucket."
        )


def _about_callees(url: SourceUrl, files: InstalledSkills) -> Iterator[str]:
    """Only for a whole release, since a team file takes the skills of a plugin one by one."""
    skills = [each.skill for each in files.skills(url).values() if isinstance(each.skill, Skill)]
    names = {skill.name for skill in skills}
    for skill in skills if url.path == url.release else ():
        if others := [name for name in skill.policy.calls if name.rpartition("/")[2] not in names]:
            yield (
                f"{skill.name} calls {listed(others)}, which this release does not install. "
                "Install them too. If they are of its plugin, ask its owner to publish the plugin's folder instead."
            )


def require_a_skill(url: SourceUrl, files: InstalledSkills) -> None:
    errors = [each.skill.error for each in files.skills(url).values() if isinstance(each.skill, Failure)]
    if len(errors) == len(files.skills(url)):
        cause = next(iter(errors), "They lie too deep, or in folders that are not searched.")
        top = url._replace(path="").folder(files.root)
        raise unfit(url, f"None of its skills loads. {cause.replace(str(top), '.')}")


def changes_between(installed: InstalledSkills, draft: InstalledSkills, urls: list[SourceUrl]) -> list[SkillChange]:
    files_of = partial(_with_its_plugin, (installed.root, draft.root), cache(_fingerprints))
    changes = {}
    for url in urls:
        before, after = installed.skills(url), draft.skills(url)
        for at in sorted(before | after):
            source = str(url._replace(path=at).folder(installed.root))
            changes[source] = _compared(source, before.get(at), after.get(at), files_of)
    return list(changes.values())


def notes_on(skills: list[SkillChange], installed: InstalledSkills, on_path: list[Listed]) -> list[str]:
    catalog = installed.catalog()
    overridden = [
        f"{skill.name} is shown with your overrides, which stay in force: {listed(names)}."
        for skill in skills
        if skill.change in ("added", "changed") and (names := catalog.overridden_in(skill.source))
    ]
    return overridden + _clashes(skills, on_path)


def replaced_by(url: SourceUrl, installs: list[Install]) -> list[Install]:
    """A folder has one commit, so a wider install takes the place of those inside it."""
    replaced = [each for each in installs if is_below(each.url.path, url.path)]
    for other in (each.url for each in installs if each not in replaced):
        if is_below(url.path, other.path):
            error = f"{url._replace(ref=None)} is part of {other}, which is installed."
            raise Failure("conflict", error, "Update that one, or remove it first.", retryable=False)
        differing = (pair for pair in zip(url.path.split("/"), other.path.split("/"), strict=False) if len({*pair}) > 1)
        if len({fold(name) for name in next(differing)}) == 1:
            raise unfit(url, f"Its path and that of {other} are one name on some file systems.")
    return replaced


def _compared(source: str, old: Listed | None, new: Listed | None, files_of: Callable[[Listed], Files]) -> SkillChange:
    latest = new or old
    assert latest
    asked, asks = (summary_of(each.skill) if each and isinstance(each.skill, Skill) else [] for each in (old, new))
    gained = set(asks) - set(asked)
    files = _differing_files(files_of(old), files_of(new)) if old and new else {}
    return SkillChange(
        name=latest.name,
        source=source,
        change="removed" if not new else "added" if not old else "changed" if files else "unchanged",
        description=latest.skill.description if isinstance(latest.skill, Skill) else "",
        error=latest.skill.error.replace(latest.folder, source) if isinstance(latest.skill, Failure) else None,
        asks=asks,
        newly_asks=[line for line in asks if line in gained],
        no_longer_asks=sorted(set(asked) - set(asks)),
        files=files,
    )


def _differing_files(old: Files, new: Files) -> dict[str, str]:
    differing = sorted(name for name in old | new if old.get(name) != new.get(name))
    return {name: "created" if name not in old else "deleted" if name not in new else "modified" for name in differing}


def _with_its_plugin(roots: tuple[Path, ...], fingerprints: Callable[[Path], Files], listed: Listed) -> Files:
    own, root = fingerprints(Path(listed.folder)), next(each for each in roots if within(listed.folder, str(each)))
    asks_for_it = partial(names_the_variable, listed.folder)
    if not (isinstance(listed.skill, Skill) and (plugin := find_plugin(listed.folder, root, asks_for_it))):
        return own
    whole = fingerprints(Path(plugin.root))
    return {posixpath.relpath(f"/{name}", f"/{plugin.inner}"): each for name, each in whole.items()} | own


def _fingerprints(folder: Path) -> Files:
    def of(path: Path) -> object:
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, hashlib.sha256(path.read_bytes()).digest()

    paths = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {path.relative_to(folder).as_posix(): of(path) for path in paths}


def _clashes(skills: list[SkillChange], on_path: list[Listed]) -> list[str]:
    """Installed skills come before the workspace's own, so a new name can take over another's calls."""
    known = {(each.name, each.folder) for each in on_path}
    gone = {skill.source for skill in skills if skill.change == "removed"}
    holders = {each.name: each.folder for each in reversed(on_path) if each.folder not in gone}
    return [
        f"The name '{skill.name}' is also that of {holders[skill.name]}. `runner list` will show which one it means."
        for skill in skills
        if skill.change != "removed" and skill.name in holders and (skill.name, skill.source) not in known
    ]
