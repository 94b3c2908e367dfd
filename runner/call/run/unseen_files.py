"""To a skill, a file that is hidden or not granted is simply absent, so what it says of one would mislead."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.jsontext import texts_in
from runner.base.paths import shown, within
from runner.base.words import clipped, listed, yaml_line
from runner.call.run.missing_dependency import Diagnosed
from runner.guest.layout import HOME, PREFIX
from runner.policy.grant import Grant

SAYS_ABSENT = (
    r"(?i)no such (file|dir)|not found|(not|n't) exist|not an? (\w+ )?(file|dir|folder)"
    r"|(not|n't|unable to|failed to|error) (be )?(open|find|read|load|fetch|access|stat\b)"
)
_OF_THE_SANDBOX = (PREFIX, "/usr", "/bin", "/sbin", "/lib", "/etc", "/dev", "/proc", "/sys")
_KERNELS_WORDS = r"(?i)no such file or directory|read-only file system"
_WIDEN = "Or the operator can allow it with --read, if the place is under `ceiling.read` in the host config."
_MOST_CHARACTERS, _MOST_NAMES = 4000, 200


class _Advice(NamedTuple):
    text: str
    to_read: Sequence[str] = ()

    @property
    def wants(self) -> list[tuple[str, str]]:
        return [("read", name) for name in self.to_read]


def with_ungranted(failure: Failure, params: dict[str, Any], grant: Grant, skill_folder: str) -> None:
    if failure.code not in ("skill_error", "not_found", "invalid_params") or isinstance(failure, Diagnosed):
        return
    missed, given = _said_to_be_absent(failure.error.partition(": ")[2]), texts_in(params)
    if advice := _advice(missed, given, grant):
        failure.suggestion, failure.wants = advice.text, advice.wants
    elif outside := _outside([name for name in missed if name in given and not within(name, skill_folder)], grant):
        failure.suggestion = (
            f"{listed(outside)} lies outside the workspace and the grant, so it is unseen even if it exists. "
            f"Copy it into the workspace, or call from a folder that holds it. {_WIDEN}"
        )
        failure.wants = [("read", name) for name in outside]


def unseen_notice(logs: dict[str, str] | None, grant: Grant) -> list[Failure]:
    """For a skill that went on without such a file, as `cat a.csv | wc -l` does."""
    missed = [name for text in (logs or {}).values() if text for name in _said_to_be_absent(text)]
    advice = _advice(missed, [], grant) if missed else None
    error = "It reported a missing file, so its answer may be wrong."
    return [Failure("path_denied", error, advice.text, wants=advice.wants)] if advice else []


def outside_notice(command: str, stderr: str, grant: Grant, skill_folder: str) -> list[Failure]:
    """For a command that tried a path of the host's. Whether anything lies there is not told."""
    typed = [name for name in _said_to_be_absent(stderr) if name in command]
    tried = list(dict.fromkeys([*_said_to_be_absent(stderr, _KERNELS_WORDS), *typed]))
    at_home = (name.removeprefix(HOME) for name in tried if within(name, HOME))
    if rest := next((each for each in at_home if f"~{each}" in command or f"$HOME{each}" in command), None):
        error = f"~{clipped(rest)} was looked for in the sandbox's own home folder, which is not the user's."
        return [Failure("not_found", error, "If it is the user's, ask them to copy it into the workspace.")]
    paths = {
        name.rstrip("."): None for name in tried if name.startswith(("/", "../")) and not re.search(SAYS_ABSENT, name)
    }
    whole = [name for name in paths if sum(name in other for other in paths) == 1]  # and not a word of one
    names = [name for name in _outside(whole, grant) if not within(name, skill_folder)]
    places = {name: os.path.normpath(os.path.join(grant.workspace, name)) for name in names}
    if hidden := [name for name, place in places.items() if grant.sensitive.hides(place)]:
        error = f"{listed(hidden)} is hidden from skills, even if it exists, because it may hold credentials."
        return [Failure("path_denied", error, "Do without it, or tell the user.")]
    if not names:
        return []
    wants = [("write" if re.search(rf">\s*['\"]?{re.escape(name)}", command) else "read", name) for name in names]
    error = f"{listed(names, 3)} lies outside the workspace and the grant, so it is unseen even if the user has it."
    advice = (
        "Use a path in the workspace, or ask the user to copy it there. "
        f"It can be granted only under `ceiling.{wants[0][0]}` in the host config."
    )
    return [Failure("not_found", error, advice, wants=wants)]


def _advice(missed: list[str], given: list[str], grant: Grant) -> _Advice | None:
    workspace, granted = grant.workspace, [access.path for access in grant.accesses]
    missed = [name for name in missed if _starts_in(name, workspace, (workspace, grant.named_as))]
    liftable = filter(grant.sensitive.is_for_lifting, _present(missed, workspace))
    if hidden := [shown(path, workspace) for path in liftable if grant.sensitive.hides(path)]:
        return _Advice(
            f"{listed(hidden)} is hidden from skills because it may hold credentials. "
            f"Only the operator can lift that, with {yaml_line('unprotect', hidden)} in the host config."
        )
    if links := [name for name in missed if _leads_out(os.path.join(workspace, name), grant)]:
        text = f"{listed(links)} leads out of the workspace and the grant by a link. Put a copy in its place. {_WIDEN}"
        return _Advice(text, links)
    unseen = [
        shown(path, workspace)
        for path in _present([*missed, *given], workspace)
        if not (grant.can_read(path) or grant.sensitive.hides(path) or any(within(other, path) for other in granted))
    ]
    if not unseen:
        return None
    readable = [shown(path, workspace) for path in granted]
    rules = [name + "/" * os.path.isdir(os.path.join(workspace, name)) for name in unseen]
    return _Advice(
        f"{listed(unseen)} exists in the workspace but was not granted, so the skill could not see it. "
        + (f"It can read {listed(readable)}. " if readable else "")
        + f"If it needs that, its policy must have {yaml_line('read', rules)}, "
        + f"or the operator can pass --read {unseen[0]}.",
        rules,
    )


def _said_to_be_absent(said: str, words: str = SAYS_ABSENT) -> list[str]:
    """In lines that say so: what is quoted, what stands between colons, and words that look like paths."""
    names: list[str] = []
    for line in said[-_MOST_CHARACTERS:].splitlines():
        if re.search(words, line):
            parts = (word.rstrip(".") for word in re.findall(r"[^\s'\"`‘’:,()]+", line))
            names += [*re.findall(r"['\"‘]([^'\"’]+)", line), *line.split(": ")[1:]]
            names += [word for word in parts if re.search(r"[./]", word)]
            with suppress(ValueError):
                names += [word.removesuffix(":") for word in shlex.split(line) if "'" in word]
    return [name for name in dict.fromkeys(names) if name][:_MOST_NAMES]


def _present(names: Iterable[str], workspace: str) -> list[str]:
    paths = (os.path.realpath(path) for name in names if os.path.exists(path := os.path.join(workspace, name)))
    return [path for path in dict.fromkeys(paths) if path != workspace and within(path, workspace)]


def _leads_out(path: str, grant: Grant) -> bool:
    """Through a link that the skill could see."""
    if "\0" in path or not grant.can_read(os.path.normpath(path)):
        return False
    return bool(_outside([os.path.realpath(path)], grant))


def _outside(names: list[str], grant: Grant) -> list[str]:
    """By their spelling alone, so that a caller learns nothing of what the host has there."""
    seen = [grant.workspace, grant.named_as, *_OF_THE_SANDBOX]
    seen += (path for access in grant.accesses for path in (access.path, access.named_as))
    return [name for name in names if not _starts_in(name, grant.workspace, seen)]


def _starts_in(name: str, workspace: str, tops: Iterable[str]) -> bool:
    path = os.path.normpath(os.path.join(workspace, name))
    return any(within(path, top) for top in tops)
