"""What one call may touch: the policy, within the ceiling, narrowed by the call's parameters."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from runner.base.failure import Failure
from runner.base.nofollow import reach
from runner.base.paths import real_path, shown, within
from runner.base.words import clipped, did_you_mean, listed
from runner.policy.ceiling import limits_within, refusal
from runner.policy.git_files import Repository
from runner.policy.model import Ceiling, PathRule, Policy
from runner.policy.sensitive import Sensitive

MAX_NAMED_PATHS = 1000
OPTION_BEFORE_PATH = r"^--[\w-]+="


class Access(NamedTuple):
    path: str
    """Absolute, with no link in it."""
    kind: Literal["file", "folder", "either"]
    """`either` is for a path that does not exist yet."""
    writable: bool
    named_as: str
    """The same place as the policy or the caller spelled it, made absolute."""


class Opening(NamedTuple):
    """A folder in which files may be created. It shows nothing of what is there, and lets none of that be changed."""

    folder: str
    rule: PathRule
    named_as: str

    def admits(self, path: str, workspace: str, is_folder: bool) -> bool:
        """Whether `path` is a name for it. Beside an input, only a new folder may be filled."""
        if path == self.folder or not within(path, self.folder):
            return False
        first = os.path.join(self.folder, os.path.relpath(path, self.folder).partition(os.sep)[0])
        is_near = self.rule.creates == "inside" or first == path or not os.path.lexists(first)
        return is_near and (is_folder or _matches(self.rule, path, workspace))


class Grant:
    def __init__(
        self,
        workspace: str,
        accesses: list[Access],
        sensitive: Sensitive,
        named_as: str = "",
        repository: Repository | None = None,
        openings: Sequence[Opening] = (),
    ) -> None:
        """`repository` is the one that the policy's `git` stands for."""
        self.workspace = workspace
        self.named_as = named_as or workspace
        """The workspace as the caller spells it."""
        self.accesses = accesses
        self.openings = openings
        self.sensitive = sensitive
        self.repository = repository
        self._readable = _Reach(accesses)
        self._writable = _Reach([access for access in accesses if access.writable])

    def can_read(self, path: str) -> bool:
        return path in self._readable and not self.sensitive.hides(path)

    def can_write(self, path: str) -> bool:
        return self.can_change(path) or (self.is_open_to(path) and not os.path.lexists(path))

    def can_change(self, path: str) -> bool:
        """Whatever is there."""
        return path in self._writable and not self.sensitive.protects(path)

    def is_open_to(self, path: str, is_folder: bool = False) -> bool:
        """Whether it may be created, if nothing is there."""
        is_admitted = any(each.admits(path, self.workspace, is_folder) for each in self.openings)
        return is_admitted and not self.sensitive.protects(path)

    def by_real_workspace(self, path: str) -> str:
        is_respelt = self.named_as != self.workspace and within(path, self.named_as)
        return self.workspace + path.removeprefix(self.named_as) if is_respelt else path

    def writes_near(self, path: str) -> bool:
        """Whether anything may be written at `path` or below it."""
        written = [access.path for access in self.accesses if access.writable]
        written += (each.folder for each in self.openings)
        return any(within(path, other) or within(other, path) for other in written)

    def can_fill(self, folder: str) -> bool:
        """Whether anything may be put below `folder`, as against one file of that name."""
        return self._writable.has_folder(folder)


class _Reach:
    def __init__(self, accesses: list[Access]) -> None:
        self._files = {access.path for access in accesses if access.kind == "file"}
        self._folders = [access.path for access in accesses if access.kind != "file"]

    def has_folder(self, path: str) -> bool:
        return any(within(path, folder) for folder in self._folders)

    def __contains__(self, path: str) -> bool:
        return path in self._files or self.has_folder(path)


def work_out_grant(
    policy: Policy,
    ceiling: Ceiling,
    params: dict[str, Any],
    workspace: str,
    sensitive: Sensitive,
    named_as: str = "",
    repository: Repository | None = None,
    around: Policy | None = None,
) -> Grant:
    """`around` is the whole policy, if `policy` is what an action has of it."""
    judges = [
        _Judge(workspace, [_resolved(workspace, top) for top in tops], sensitive, writable)
        for tops, writable in ((ceiling.write + ceiling.read, False), (ceiling.write, True))
    ]
    accesses, openings = _by_paths(policy, params, judges)
    if around:
        own = {rule.param: params.get(rule.param) for rule in policy.read + policy.write if rule.param}
        most, its_openings = _by_paths(around, own, judges)
        accesses = _held_to(Grant(workspace, most, sensitive, openings=its_openings), accesses, openings)
    for judge in judges:
        if repository and judge.verb in policy.git:
            accesses += judge.of_git(repository, goes_by_paths=ceiling.git is None)
    for opening in openings:
        _not_too_broad(Access(opening.folder, "folder", True, opening.named_as), workspace)
    accesses = [_not_too_broad(access, workspace) for access in accesses]
    return Grant(workspace, accesses, sensitive, named_as, repository, openings)


def _by_paths(policy: Policy, params: dict[str, Any], judges: "list[_Judge]") -> tuple[list[Access], list[Opening]]:
    accesses: list[Access] = []
    changing = [rule for rule in policy.write if not rule.creates]
    written = {rule.param for rule in policy.write if rule.creates != "beside"}
    for rules, judge in zip((policy.read, changing), judges, strict=True):
        accesses += [access for rule in rules if not rule.param and (access := judge.fixed(rule))]
        for param in dict.fromkeys(rule.param for rule in rules if rule.param):
            choices = [rule for rule in rules if rule.param == param]
            named = (judge.named(choices, text, param in written) for text in _paths_in(param, params.get(param)))
            accesses += filter(None, named)
    openings: list[Opening] = []
    for param in dict.fromkeys(rule.param for rule in policy.write if rule.param and rule.creates):
        choices = [rule for rule in policy.write if rule.param == param and rule.creates]
        openings += (each for text in _paths_in(param, params.get(param)) for each in judges[1].opened(choices, text))
    return accesses, list(dict.fromkeys(openings))


def _held_to(most: Grant, accesses: list[Access], openings: list[Opening]) -> list[Access]:
    """A section's path may be spelt as if it lay within the policy's, and lead elsewhere by a link."""
    open_folders = {each.folder for each in most.openings}
    beyond = [each.named_as for each in openings if not (each.folder in open_folders or most.can_fill(each.folder))]
    reach = {False: _Reach(most.accesses), True: _Reach([each for each in most.accesses if each.writable])}
    beyond += [each.named_as for each in accesses if each.path not in reach[each.writable]]
    if names := [shown(path, most.workspace) for path in beyond]:
        error = f"The action's section names {listed(names)}, which leads outside the policy around it."
        raise Failure("path_denied", error, "Name a path that is no link.", denied_paths=names)
    return [each if reach[each.writable].has_folder(each.path) else each._replace(kind="file") for each in accesses]


def why_it_cannot_run(policy: Policy, ceiling: Ceiling) -> str | None:
    """Why the ceiling refuses the policy in any workspace, whatever is in it."""
    nowhere = os.path.abspath("/.no-such-folder/a/b/c/workspace")
    try:
        limits_within(policy, ceiling)
        work_out_grant(policy, ceiling, {}, nowhere, Sensitive(nowhere, (), (), [os.path.abspath("/")]))
    except Failure as failure:
        return failure.error
    return None


def _resolved(workspace: str, path: str) -> str:
    return real_path(os.path.join(workspace, os.path.expanduser(path)))


def _paths_in(param: str, value: Any) -> Iterator[str]:
    items = value if isinstance(value, list) else [] if value is None else [value]
    if len(items) > MAX_NAMED_PATHS:
        error = f"'{param}' names more than {MAX_NAMED_PATHS:,} paths."
        raise Failure("invalid_params", error, "Split the work into several calls.")
    for item in items:
        if not isinstance(item, str) or len(item) > 4096 or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in item):
            error = f"'{param}' should be a path, and {clipped(ascii(item))} is not one."
            raise Failure("invalid_params", error, "Give the file's path, relative to the workspace.")
        if path := re.sub(OPTION_BEFORE_PATH, "", item) if param == "args" else item:
            yield path


class _Judge(NamedTuple):
    """Turns the rules of one list, `read` or `write`, into accesses."""

    workspace: str
    ceiling: list[str]
    sensitive: Sensitive
    writable: bool

    @property
    def verb(self) -> str:
        return "write" if self.writable else "read"

    def fixed(self, rule: PathRule) -> Access | None:
        path = _resolved(self.workspace, rule.path)
        if not self._under_ceiling(path):
            raise refusal([f"to {self.verb} {rule.path}"], (rule.path,))
        if objection := self._objection(path):
            error = f"The policy asks to {self.verb} {rule.path}, which {objection}."
            remedy = "Only the operator can lift that, with `unprotect` in the host config."
            raise Failure("path_denied", error, remedy, fix_by="operator", denied_paths=[rule.path])
        found = _kind_of(path)
        if found in ("special", "blocked") or (found is None and not self.writable):
            return None
        spelled = os.path.abspath(os.path.join(self.workspace, os.path.expanduser(rule.path)))
        kind: Any = found or ("folder" if rule.folder else "either")
        return Access(path, kind, self.writable, spelled)

    def of_git(self, repository: Repository, goes_by_paths: bool) -> list[Access]:
        top, folder, common = repository
        if goes_by_paths and not self._under_ceiling(common):
            raise refusal([f"git: {self.verb}, for {shown(common, self.workspace)}"], (common,))
        if objection := self._objection(os.path.join(folder, "index")):
            error = f"The policy asks to {self.verb} the repository in {common}, which {objection}."
            raise Failure("path_denied", error, "Call from another workspace.", denied_paths=[common])
        pointer = os.path.join(top, ".git")
        if os.path.isdir(pointer):  # perhaps a link
            return [Access(common, "folder", self.writable, pointer if folder == common else common)]
        return [Access(common, "folder", self.writable, common), Access(pointer, "file", False, pointer)]

    def named(self, rules: list[PathRule], text: str, may_be_missing: bool) -> Access | None:
        """The access that `text` gets from those of a parameter's rules that it fits."""
        param = rules[0].param
        path = real_path(os.path.join(self.workspace, text))
        found = _kind_of(path)
        misfits = [self._misfit(rule, path, found) for rule in rules]
        if all(misfits):
            if param == "args":  # a command line holds more than paths
                return None
            error = f"'{param}' names {clipped(text)}, which {misfits[0]}."
            raise Failure("path_denied", error, self._what_would_do(rules[0]), denied_paths=[clipped(text, 4096)])
        if found is None and not self.writable:
            if may_be_missing or param == "args":
                return None
            raise self._missing(rules[0], text, path)
        fitting = [rule for rule, misfit in zip(rules, misfits, strict=True) if not misfit]
        most_specific = [rule for rule in fitting if rule.match] or fitting
        folder = any(rule.folder for rule in most_specific)
        kind: Any = found or ("folder" if folder else "file")
        return Access(path, kind, self.writable, os.path.abspath(os.path.join(self.workspace, text)))

    def opened(self, rules: list[PathRule], text: str) -> list[Opening]:
        """What `text` gets from those of a parameter's rules for new files that it fits."""
        param, spelled = rules[0].param, os.path.abspath(os.path.join(self.workspace, text))
        openings, misfits = [], []
        for rule in rules:
            named_as = os.path.dirname(spelled) if rule.creates == "beside" else spelled
            found = _kind_of(folder := real_path(named_as))
            misfit = self._misfit(rule._replace(match=(), folder=True), folder, found)
            if misfit or found == "file":
                misfits.append(f"{clipped(shown(folder, self.workspace))}, which {misfit or 'is not a folder'}")
            elif param != "args" or _is_a_path(spelled, rule):
                openings.append(Opening(folder, rule, named_as))
        # An input may lie where nothing can be written, and the call may not mean to write there.
        if not openings and param != "args" and all(rule.creates == "inside" for rule in rules):
            error = f"'{param}' names {clipped(text)}, so new files would go in {misfits[0]}."
            remedy = self._what_would_do(rules[0]._replace(match=(), folder=True))
            raise Failure("path_denied", error, remedy, denied_paths=[clipped(text, 4096)])
        return openings

    def _misfit(self, rule: PathRule, path: str, found: str | None) -> str | None:
        if not self._under_ceiling(path):
            return f"is outside what may be {'written' if self.writable else 'read'} here"
        if rule.path and not within(path, _resolved(self.workspace, rule.path)):
            return f"is not under {rule.path}"
        if not _matches(rule, path, self.workspace):
            return f"does not match {' or '.join(rule.match)}"
        if found == "blocked":
            return "has a file or a broken link where a folder should be"
        if found == "special" or (found == "folder" and not rule.folder):
            return "is a folder, not a file" if found == "folder" else "is not a regular file"
        return self._objection(path)

    def _under_ceiling(self, path: str) -> bool:
        return any(within(path, top) for top in self.ceiling)

    def _objection(self, path: str) -> str | None:
        if self.sensitive.hides(path):
            return "is hidden from skills because it may hold credentials"
        if self.writable and self.sensitive.protects(path):
            return "is protected because writing there could run or widen something later"
        return None

    def _what_would_do(self, rule: PathRule) -> str:
        places = [rule.path] if rule.path else [shown(top, self.workspace) for top in self.ceiling]
        if not places:
            return f"The operator's ceiling lets skills {self.verb} nothing here."
        where = listed(["the workspace" if place == "." else place for place in dict.fromkeys(places)])
        matching = f" that matches {' or '.join(rule.match)}" if rule.match else ""
        return f"Set '{rule.param}' to another {'path' if rule.folder else 'file'} in {where}{matching}."

    def _missing(self, rule: PathRule, text: str, path: str) -> Failure:
        folder = os.path.dirname(path)
        try:
            beside = [name for name in os.listdir(folder)[:2000] if not self._objection(os.path.join(folder, name))]
        except OSError:
            beside = []
        hint = did_you_mean(text, [os.path.join(os.path.dirname(text), name) for name in beside])
        error = f"'{rule.param}' names {clipped(text)}, which does not exist."
        return Failure("not_found", error, f"Check the path; a relative one starts at the workspace.{hint}")


def _is_a_path(word: str, rule: PathRule) -> bool:
    """A command line holds more than paths. A folder that is yet to be made is told from a file by having no dot."""
    return os.path.lexists(word) or (rule.creates == "inside" and "." not in os.path.basename(word))


def _matches(rule: PathRule, path: str, workspace: str) -> bool:
    def name_for(pattern: str) -> str:
        return shown(path, workspace) if "/" in pattern else os.path.basename(path)

    return not rule.match or any(fnmatchcase(name_for(each).lower(), each.lower()) for each in rule.match)


def _kind_of(path: str) -> Literal["file", "folder", "special", "blocked"] | None:
    """Follows no link: `realpath` leaves some in the path when it meets a loop."""
    try:
        with reach(path) as place:
            mode = os.lstat(place.name, dir_fd=place.folder).st_mode
    except OSError as error:
        return "blocked" if isinstance(error, NotADirectoryError) else None
    return "file" if stat.S_ISREG(mode) else "folder" if stat.S_ISDIR(mode) else "special"


def is_too_broad(folder: str) -> bool:
    return folder == real_path("/tmp") or within(real_path(os.path.expanduser("~")), folder)


def _not_too_broad(access: Access, workspace: str) -> Access:
    """Where no folder may be granted, a name that does not exist yet stands for a file."""
    if access.kind == "file":
        return access
    folder = access.path
    for place in (folder, workspace) if within(folder, workspace) else (folder,):
        if is_too_broad(place):
            if access.kind == "either":
                return access._replace(kind="file")
            raise Failure(
                "path_denied",
                f"A folder cannot be granted in {place}, which holds far more than one task's files.",
                "Make a folder for the task, and call from there or pass it as --workspace.",
                denied_paths=[shown(folder, workspace)],
            )
    return access
