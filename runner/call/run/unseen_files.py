"""To a skill, a file that is hidden or not granted is simply absent, so what it says of one would mislead."""

import os
import re
from collections.abc import Iterable
from typing import Any

from runner.base.failure import Failure
from runner.base.jsontext import texts_in
from runner.base.paths import shown, within
from runner.base.words import listed, yaml_line
from runner.call.run.missing_dependency import Diagnosed
from runner.guest.layout import PREFIX
from runner.policy.grant import Grant

SAYS_ABSENT = (
    r"(?i)no such (file|dir)|not found|(not|n't) exist|not an? (\w+ )?(file|dir|folder)"
    r"|(not|n't|unable to|failed to|error) (be )?(open|find|read|load|fetch|access|stat\b)"
)
_OF_THE_SANDBOX = (PREFIX, "/usr", "/bin", "/sbin", "/lib", "/etc", "/dev", "/proc", "/sys")
_WIDEN = "Or the operator can list the place under `ceiling.read` in the host config, and pass it with --read."
_MOST_CHARACTERS, _MOST_NAMES = 4000, 200


def with_ungranted(failure: Failure, params: dict[str, Any], grant: Grant, skill_folder: str) -> None:
    if failure.code not in ("skill_error", "not_found", "invalid_params") or isinstance(failure, Diagnosed):
        return
    missed, given = _said_to_be_absent(failure.error.partition(": ")[2]), texts_in(params)
    if advice := _advice(missed, given, grant):
        failure.suggestion = advice
    elif outside := _outside([name for name in missed if name in given and not within(name, skill_folder)], grant):
        failure.suggestion = (
            f"{listed(outside)} lies outside the workspace and the grant, so it is unseen even if it exists. "
            f"Copy it into the workspace, or call from a folder that holds it. {_WIDEN}"
        )


def unseen_note(logs: dict[str, str] | None, grant: Grant) -> list[str]:
    """For a skill that went on without such a file, as `cat a.csv | wc -l` does."""
    missed = [name for text in (logs or {}).values() if text for name in _said_to_be_absent(text)]
    advice = _advice(missed, [], grant) if missed else None
    return [f"It reported a missing file, so its answer may be wrong. {advice}"] if advice else []


def _advice(missed: list[str], given: list[str], grant: Grant) -> str | None:
    workspace, granted = grant.workspace, [access.path for access in grant.accesses]
    missed = [name for name in missed if _starts_in(name, workspace, (workspace, grant.named_as))]
    liftable = filter(grant.sensitive.is_for_lifting, _present(missed, workspace))
    if hidden := [shown(path, workspace) for path in liftable if grant.sensitive.hides(path)]:
        return (
            f"{listed(hidden)} is hidden from skills because it may hold credentials. "
            f"Only the operator can lift that, with {yaml_line('unprotect', hidden)} in the host config."
        )
    if links := [name for name in missed if _leads_out(os.path.join(workspace, name), grant)]:
        return f"{listed(links)} leads out of the workspace and the grant by a link. Put a copy in its place. {_WIDEN}"
    unseen = [
        shown(path, workspace)
        for path in _present([*missed, *given], workspace)
        if not (grant.can_read(path) or grant.sensitive.hides(path) or any(within(other, path) for other in granted))
    ]
    if not unseen:
        return None
    readable = [shown(path, workspace) for path in granted]
    rules = [name + "/" * os.path.isdir(os.path.join(workspace, name)) for name in unseen]
    return (
        f"{listed(unseen)} exists in the workspace but was not granted, so the skill could not see it. "
        + (f"It can read {listed(readable)}. " if readable else "")
        + f"If it needs that, its policy must have {yaml_line('read', rules)}, "
        + f"or the operator can pass --read {unseen[0]}."
    )


def _said_to_be_absent(said: str) -> list[str]:
    """In lines that say so: what is quoted, what stands between colons, and words that look like paths."""
    names: list[str] = []
    for line in said[-_MOST_CHARACTERS:].splitlines():
        if re.search(SAYS_ABSENT, line):
            words = (word.rstrip(".") for word in re.findall(r"[^\s'\"`‘’:,()]+", line))
            names += [*re.findall(r"['\"‘]([^'\"’]+)", line), *line.split(": ")[1:]]
            names += [word for word in words if re.search(r"[./]", word)]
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
