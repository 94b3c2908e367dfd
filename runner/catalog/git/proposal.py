"""What installing a commit would change. It is worked out on a draft, and the draft is what gets installed."""

import hashlib
import os
import posixpath
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.giturl import GitUrl, Login
from runner.base.paths import within
from runner.base.words import listed
from runner.catalog.catalog import Listed
from runner.catalog.git.installed import Install, InstalledSkills
from runner.catalog.git.plugin_copy import write_plugins
from runner.catalog.git.repository import Repository, unfit
from runner.catalog.git.summary import summary_of
from runner.catalog.git.tree import is_below, write_skills
from runner.catalog.plugin_root import names_the_variable
from runner.catalog.plugins import find_plugin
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


class Proposal(NamedTuple):
    install: Install
    replaces: list[Install]
    skills: list[SkillChange]
    notes: list[str]
    draft: Path

    @property
    def changes_nothing(self) -> bool:
        return self.replaces == [self.install] and all(skill.change == "unchanged" for skill in self.skills)

    def accept(self, installed: InstalledSkills) -> None:
        kept = [each for each in installed.installs_from(self.install.url) if each not in self.replaces]
        installed.replace(self.install.url, self.draft, kept, [self.install])

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.install.to_dict(),
            "replaces": [each.to_dict() for each in self.replaces],
            "skills": [skill._asdict() for skill in self.skills],
            "notes": self.notes,
        }


def propose(installed: InstalledSkills, url: GitUrl, login: Login | None, on_path: list[Listed]) -> Proposal:
    """`on_path` is every skill on the search path now."""
    replaces = _replaced_by(url, installed.installs_from(url))
    repository, draft = Repository(installed.new_folder() / "git", url, login), installed.new_folder().resolve()
    top, final_top = (url._replace(path="").folder(root) for root in (draft, installed.root.resolve()))
    folders, notes = write_skills(repository, url, top)
    before, after = installed.skills(url), installed.skills(url, draft)
    if not any(isinstance(each.skill, Skill) for each in after.values()):
        errors = (each.skill.error for each in after.values() if isinstance(each.skill, Failure))
        cause = next(errors, "They lie too deep, or in folders that are not searched.")
        raise unfit(url, f"None of its skills loads. {cause.replace(str(top), '.')}")
    loading = {at: each.folder for at, each in after.items() if isinstance(each.skill, Skill)}
    notes += write_plugins(repository, url, loading, draft)
    files_of = partial(_with_its_plugin, (installed.root.resolve(), draft), cache(_fingerprints))
    skills = [_compared(str(final_top / at), before.get(at), after.get(at), files_of) for at in sorted(before | after)]
    if unfound := sorted(folders - after.keys()):
        notes.append(f"These have a SKILL.md, but lie where no skill is looked for: {listed(unfound)}.")
    if url.repository.startswith(("http://", "git://")):
        notes.append("This transport is not encrypted, so anybody on the way could have sent this commit.")
    return Proposal(Install(url, repository.commit), replaces, skills, notes + _clashes(skills, on_path), draft)


def _replaced_by(url: GitUrl, installs: list[Install]) -> list[Install]:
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
