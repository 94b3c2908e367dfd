"""The two sides of a diff: a policy file, a skill, a folder of skills, or any of them at a Git revision."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home, bundled
from runner.base.paths import within
from runner.base.source_url import SourceUrl
from runner.base.words import clipped
from runner.catalog.callees import callees_of
from runner.catalog.catalog import Catalog
from runner.catalog.index import index_of
from runner.catalog.sources.git import Repository
from runner.catalog.sources.tree import write_skills
from runner.config.model import Config
from runner.policy.file import parse_policy
from runner.review.text_diff import FileChange, Version, changes_between, version_of
from runner.review.widening import Difference, Profile, compare, describe_new, profile_of
from runner.skill.model import Skill

_ALONE = ""
"""The key of a side's only skill or policy, whatever it is called."""


class _Side(NamedTuple):
    profiles: dict[str, tuple[str, Profile | Failure]]
    """With its name, by its way from the top."""
    is_policy: bool = False
    files: dict[str, Version] | None = None
    """Of each skill that loads."""


class Compared(NamedTuple):
    differences: list[tuple[str, Difference]]
    """Each with its skill's name."""
    files: list[FileChange]


def compare_sides(old: str, new: str, catalog: Catalog, config: Config, home: Home) -> Compared:
    """Raises Failure if it cannot compare them."""
    with tempfile.TemporaryDirectory() as scratch:
        reader = _Reader(catalog, config, home, Path(scratch).resolve())
        before, after = reader.side(_matched(old, new)), reader.side(_matched(new, old))
    if not (before.profiles or after.profiles):
        raise _cannot(f"Neither {old} nor {new} holds a skill or is a policy.")
    is_policy = before.is_policy or after.is_policy
    if before.profiles and after.profiles and (_ALONE in before.profiles) != (_ALONE in after.profiles) and is_policy:
        raise _cannot("A policy cannot be compared with a folder of several skills.")
    found = []
    for key, (name, profile) in after.profiles.items():
        earlier = before.profiles.get(key, (name, None))[1]
        if isinstance(profile, Failure):
            if not isinstance(earlier, Failure) or key == _ALONE:
                raise profile
        elif not isinstance(earlier, Profile):
            found += [(name, each) for each in describe_new(profile, config.ceiling)]
        else:
            pair = [Profile(each.policy, {}, {}, {}) if is_policy else each for each in (earlier, profile)]
            found += [(name, each) for each in compare(pair[0], pair[1], config.ceiling)]
    gone = (name for key, (name, _) in before.profiles.items() if key not in after.profiles)
    found += [(name, Difference("narrower", "is gone")) for name in gone]
    return Compared(found, [] if is_policy else _changed_files(before.files or {}, after.files or {}))


def _changed_files(old: dict[str, Version], new: dict[str, Version]) -> list[FileChange]:
    """As one diff, so that one bound holds for all. A skill that is gone has nothing to read."""

    def joined(side: dict[str, Version]) -> Version:
        files = ((key, name, each) for key in new for name, each in side.get(key, {}).items())
        return {f"{key}/{name}".lstrip("/"): each for key, name, each in files if name != "policy.yaml"}

    return changes_between(joined(old), joined(new))


def _matched(given: str, other: str) -> str:
    """Against a path in the repository, a bare revision means that path as it was then."""
    if os.path.lexists(given) or ":" in given:
        return given
    if not os.path.lexists(other):
        return given + "".join(other.partition(":")[1:])
    top, path = _git("rev-parse", "--show-toplevel"), os.path.realpath(other)
    return f"{given}:{os.path.relpath(path, top)}" if top and within(path, top) else given


class _Reader(NamedTuple):
    catalog: Catalog
    config: Config
    home: Home
    scratch: Path

    def side(self, given: str) -> _Side:
        if os.path.isdir(given):
            return self._folder(os.path.realpath(given), None)
        if os.path.lexists(given):
            try:
                with open(given, "rb") as file:
                    return _policy(given, file.read(2**20 + 1), None)
            except OSError as error:
                raise _cannot(f"{clipped(given)} cannot be read: {error.strerror}.") from None
        return self._revision(given)

    def _revision(self, given: str) -> _Side:
        revision, _, path = given.partition(":")
        commit = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        if not commit or not (top := _git("rev-parse", "--show-toplevel")):
            raise _cannot(f"{clipped(revision)} is no file, no folder, and no revision of a Git repository here.")
        path = (
            os.path.relpath(os.path.realpath(path), top) if path.startswith(("./", "../")) else os.path.normpath(path)
        )
        url = SourceUrl(Path(top).as_uri(), Path(path).as_posix() if path != "." else "", commit)
        place = Path(tempfile.mkdtemp(dir=self.scratch))
        repository = Repository(place / "git", url, None)
        entries = {entry.path: entry for entry in repository.entries}
        presets = None
        if within(own := str(bundled("policies").resolve()), top):  # this repository is where the presets come from
            prefix, presets = Path(own).relative_to(top).as_posix() + "/", place / "presets"
            wanted = [entry for name, entry in entries.items() if name.rpartition("/")[0] + "/" == prefix]
            presets.mkdir()
            for entry, content in zip(wanted, repository.contents(wanted), strict=True):
                (presets / entry.path.removeprefix(prefix)).write_bytes(content)
        if url.path in entries:
            return _policy(given, next(repository.contents([entries[url.path]])), presets)
        if not any(f"/{name}".endswith("/SKILL.md") and within(f"/{name}", f"/{url.path}") for name in entries):
            return _Side({})
        (tree := place / os.path.basename(top)).mkdir()
        write_skills(repository, url._replace(path=""), tree)  # all of them, since any may be a callee
        return self._folder(str(tree / url.path), presets, [str(tree)])

    def _folder(self, top: str, presets: Path | None, also: list[str] | None = None) -> _Side:
        catalog = Catalog([top, *(also or ()), *self.catalog.roots], self.config._replace(overrides=None), self.home)

        def with_presets(skill: Skill) -> Skill:
            file = Path(skill.snapshot, "policy.yaml")
            if not (presets and file.exists()):
                return skill
            return skill._replace(policy=parse_policy(file.name, file.read_bytes(), presets))

        files: dict[str, Version] = {}

        def profile(folder: str) -> Profile | Failure:
            try:
                skill = with_presets(catalog.find(folder))
                files[folder[len(top) :]] = version_of(skill.alone)  # a revision is read without its plugins
                return profile_of(skill, callees_of(skill, lambda *both: with_presets(catalog.callee(*both))))
            except Failure as failure:
                return failure
            except ValueError as error:
                return _cannot(str(error))

        names = index_of(top, self.home).names
        return _Side({folder[len(top) :]: (name, profile(folder)) for folder, name in names.items()}, files=files)


def _policy(name: str, content: bytes, presets: Path | None) -> _Side:
    try:
        return _Side({_ALONE: ("The skill", Profile(parse_policy(name, content, presets), {}, {}, {}))}, is_policy=True)
    except ValueError as error:
        raise _cannot(str(error)) from None


def _git(*words: str) -> str:
    try:
        return os.fsdecode(subprocess.run(["git", *words], capture_output=True).stdout).rstrip("\r\n")
    except (OSError, ValueError):
        return ""


def _cannot(problem: str) -> Failure:
    advice = "Give two policy files, folders, Git revisions or REVISION:PATH, each of which loads."
    return Failure("invalid_params", f"They cannot be compared. {problem}", advice)
