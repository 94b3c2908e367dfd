"""From what a person typed to the installs that it means."""

from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.source_url import Login, SourceUrl, is_short_for_github, is_url, parse_source
from runner.base.words import clipped, did_you_mean, listed
from runner.catalog.installs.installed import Install, InstalledSkills
from runner.catalog.sources.tree import is_below


class Choice(NamedTuple):
    install: Install
    ref: str | None = None
    """The one that was typed."""
    login: Login | None = None
    by_skill: bool = False


def read_url(text: str) -> tuple[SourceUrl, Login | None]:
    try:
        return parse_source(text)
    except ValueError as error:
        advice = (
            "Give OWNER/REPO, https://HOST/REPO, USER@HOST:REPO or file:///FOLDER, then any #PATH and @REF. "
            "For a bucket, give s3://BUCKET/PREFIX#NAME, then any @VERSION or @DIGEST."
        )
        raise Failure("invalid_params", f"The source cannot be used, because {error}.", advice) from None


def choose(installed: InstalledSkills, names: list[str]) -> list[Choice]:
    """With no names, every install."""
    if not names:
        return [Choice(install) for install in installed.installs()]
    choices = (each for name in names for each in _meant_by(installed, name))
    return list({choice.install: choice for choice in choices}.values())


def _meant_by(installed: InstalledSkills, text: str) -> list[Choice]:
    """`A/B` is a repository on GitHub only if it is no installed skill's `SOURCE/NAME`."""
    try:
        return (_by_url if is_url(text) else _by_skill)(installed, text)
    except Failure as failure:
        is_a_repository = is_short_for_github(text) and installed.installs_from(read_url(text)[0])
        if failure.code == "unknown_skill" and is_a_repository:
            return _by_url(installed, text)
        raise


def _by_url(installed: InstalledSkills, text: str) -> list[Choice]:
    url, login = read_url(text)
    if not (found := [each for each in installed.installs_from(url) if is_below(each.url.path, url.path)]):
        raise _not_installed(installed, f"{url._replace(ref=None)} was not installed by that URL and path.")
    return [Choice(install, url.ref, login) for install in found]


def _by_skill(installed: InstalledSkills, text: str) -> list[Choice]:
    reference, _, ref = text.partition("@")
    source, _, name = reference.rpartition("/")
    skills = [(each, skill) for each in installed.installs() for skill in installed.skills(each.url).values()]
    found = {
        install: None
        for install, skill in skills
        if reference == skill.folder or (skill.name == name and (not source or f"/{source}/" in f"{skill.folder}/"))
    }
    if not found:
        buckets = (each.url for each in installed.installs() if each.url.is_bucket)
        plugins = {url.repository for url in buckets if url.release == reference}
        if len(plugins) == 1:  # by the name that it was published under
            return _by_url(installed, SourceUrl(plugins.pop(), reference, ref or None).spelt)
        hint = did_you_mean(name, [skill.name for _, skill in skills])
        raise _not_installed(installed, f"No skill '{clipped(reference)}' was installed from Git or S3.{hint}")
    if len(found) > 1:
        error = f"Several installs have a skill '{clipped(reference)}'."
        raise Failure("invalid_params", error, f"Name one by its URL: {listed([str(each.url) for each in found])}.")
    [install] = found
    return [Choice(install, read_url(install.url._replace(ref=ref).spelt)[0].ref if ref else None, by_skill=True)]


def _not_installed(installed: InstalledSkills, error: str) -> Failure:
    urls = [str(install.url) for install in installed.installs()]
    return Failure("unknown_skill", error, f"Installed: {listed(urls, 20)}." if urls else "Nothing is installed.")
