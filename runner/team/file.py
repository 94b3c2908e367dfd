"""The team file, with the files that it names."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.source_url import SourceUrl, parse_source
from runner.base.store import remembered
from runner.base.words import did_you_mean, sentence
from runner.base.yaml_edit import value_at
from runner.base.yamlfile import BadFile, Document, Location, Section, Several, Versioned, decode, read_yaml, shaped
from runner.packages.model import NPM
from runner.packages.npm_project import with_dependencies
from runner.packages.requirements import parse_line
from runner.policy.file import parse_policy
from runner.policy.presets import preset_names
from runner.review.approvals import parse_approvals
from runner.skill.folder import OVERRIDABLE
from runner.team.checkout import Checkout

POLICY, NPM_LOCK = "policy.yaml", "package-lock.json"

_Text = Annotated[str, BeforeValidator(lambda given: str(given) if isinstance(given, int | float) else given)]


class EntrySection(Section):
    source: str
    follow: _Text | None = None
    policy: str | None = None
    packages: Several[str] = []
    overrides: str | None = None


class TeamSection(Versioned):
    id: Annotated[_Text, shaped(r"[\w.-]{1,100}", "should be letters, digits, dots and dashes")] | None = None
    skills: Several[EntrySection] = []


class Entry(NamedTuple):
    number: int
    where: str
    """The file and the line."""
    url: SourceUrl
    """Its ref is a commit or a digest."""
    stated: EntrySection
    files: dict[str, bytes]
    """What takes the place of the skill's own, by its path there."""
    approval: dict[str, Any] | None

    def failing(self, failure: Failure) -> Failure:
        failure = failure.copy()
        failure.error = f"{self.where}: {failure.error} Nothing was changed."
        return failure


class TeamFile:
    def __init__(self, given: str, home: Home, may_be_new: bool = False) -> None:
        self.given, self.path = given, Path(os.path.realpath(os.path.expanduser(given)))
        self.checkout = Checkout(self.path.parent)
        self.approvals_name = f"{self.path.stem}.approvals.json"
        self._home = home
        self.presets = preset_names()
        with malformed():
            content = self.checkout.read(self.path.name)
        self.is_new, self._may_be_new = not content and may_be_new, may_be_new
        if content is None and not may_be_new:
            raise Failure("not_found", f"There is no file {given}.", "`runner install URL --into FILE` makes one.")
        self.id: str | None = None
        self.entries: list[Entry] = []
        self.read()

    def read(self) -> None:
        """Again, after a change to its checkout."""
        with malformed():
            document = self.document()
            if value_at(document.value, ("skills",)) is None and not self._may_be_new:
                document.check(TeamSection)  # or a file that was cut short would remove every skill
                raise BadFile(document.problem((), "`skills` is missing. For none, write `skills: []`."))
            section, approvals = document.check(TeamSection), self.approvals()
            entries: dict[tuple[str, str], Entry] = {}
            for number, stated in enumerate(section.skills):
                if isinstance(value_at(document.value, at := ("skills", number, "follow")), float):  # 1.10 is not 1.1
                    stated = stated.model_copy(update={"follow": value_at(self.document(("skills",)).value, at)})
                entry = self._entry(number, stated, document, approvals)
                if (first := entries.setdefault(entry.url[:2], entry)) is not entry:
                    raise BadFile(f"{entry.where}: this skill has an entry already ({first.where}). Keep one.")
        self.id, self.entries = section.id, list(entries.values())

    def document(self, as_text: tuple[str, ...] = ()) -> Document:
        return read_yaml(self.given, decode(self.given, self.checkout.read(self.path.name) or b""), as_text)

    def approvals(self) -> dict[str, dict[str, Any]]:
        content = self.checkout.read(self.approvals_name)
        try:
            return {} if content is None else parse_approvals(content)
        except json.JSONDecodeError as error:
            raise BadFile(f"{self.approvals_name}, line {error.lineno}: this is not JSON ({error.msg}).") from None
        except (ValueError, RecursionError) as error:
            raise BadFile(f"{self.approvals_name} cannot be read: {error}.") from None

    def _entry(self, number: int, stated: EntrySection, document: Document, approvals: dict[str, Any]) -> Entry:
        def at(*keys: str | int) -> Any:
            return _located(document, ("skills", number, *keys))

        with at("source"):
            url = _pinned(stated.source)
        with at("follow"):
            if (
                stated.follow is not None
                and parse_source(url._replace(ref=stated.follow).spelt)[0].ref != stated.follow
            ):
                raise ValueError("`follow` should be a branch, a tag or a version")
        with at("overrides"):
            files = self._overrides(stated.overrides) if stated.overrides else {}
        with at("policy"):
            policy = None if stated.policy is None else self._policy(stated.policy)
            if policy is not None and files.setdefault(POLICY, policy) != policy:
                raise ValueError(f"there is another policy in {stated.overrides}. Keep one")
        for index, text in enumerate(stated.packages):
            with at("packages", index):
                _check_package(text)
        where = f"{self.given}, line {document.line_of(('skills', number, 'source'))}"
        return Entry(number, where, url, stated, files, approvals.get(approval_key(url)))

    def _policy(self, name: str) -> bytes:
        if name in self.presets:
            return f"extends: {name}\n".encode()
        if (content := self.checkout.read(name)) is None:
            raise ValueError(f"'{name}' is no preset, and no file.{did_you_mean(name, self.presets)}")
        self._check_policy(name, content)
        return _with_plain_line_ends(content)

    def _check_policy(self, name: str, content: bytes) -> None:
        remembered(self._home, ("policy", content), partial(parse_policy, name, content))

    def _overrides(self, folder: str) -> dict[str, bytes]:
        names = self.checkout.names_in(folder)
        wanted = (name for name in names if name in OVERRIDABLE or posixpath.basename(name) == NPM_LOCK)
        files = {name: self.checkout.read(posixpath.join(folder, name)) for name in wanted}
        if lost := [name for name, content in files.items() if content is None]:
            raise ValueError(f"{posixpath.join(folder, lost[0])} is a link that leads nowhere")
        self._check_policy(posixpath.join(folder, POLICY), files.get(POLICY) or b"")
        return {name: _with_plain_line_ends(content or b"") for name, content in files.items()}


def approval_key(url: SourceUrl) -> str:
    return url._replace(ref=None).spelt


@contextmanager
def malformed() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        problem = f"{sentence(str(error))} Nothing was changed."
        raise Failure("invalid_params", problem, "Correct that file.", fix_by="operator") from None


@contextmanager
def _located(document: Document, location: Location) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadFile(document.problem(location, str(error))) from None


def _pinned(source: str) -> SourceUrl:
    try:
        url, login = parse_source(source)
    except ValueError as error:
        raise ValueError(f"the source cannot be used, because {error}") from None
    if login or re.match(r"\w+://[^/@]*:[^/]*@", source):
        raise ValueError("a source may not hold credentials. Take them out, and use one of Git's credential helpers")
    if not url.pin:
        pin, other = ("64 digits of a digest", "version") if url.is_bucket else ("40 digits of a commit", "branch")
        raise ValueError(f"a source ends with @ and all {pin}. A {other} goes under `follow`")
    return url._replace(ref=url.pin)


def _check_package(text: str) -> None:
    try:
        if text.startswith(NPM):
            with_dependencies(b"{}", [text.removeprefix(NPM)])
        else:
            parse_line("packages", text, allow_urls=False)
    except Failure as failure:
        raise ValueError(failure.error) from None
    if not text.isprintable():
        raise ValueError("a package is named on one line")


def _with_plain_line_ends(content: bytes) -> bytes:
    """Git may check a file out with CRLF, and every machine is to have the same digests."""
    return content.replace(b"\r\n", b"\n") if json.detect_encoding(content).startswith("utf-8") else content
