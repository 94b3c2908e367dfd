"""Showing a change to the installed skills, and asking for it."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.words import clipped, listed
from runner.catalog.catalog import Listed
from runner.catalog.installs.installed import InstalledSkills, open_installed
from runner.catalog.installs.proposal import SkillChange
from runner.catalog.installs.summary import ACTION, PACKAGE
from runner.fronts.cli.diffs import show_update
from runner.fronts.cli.output import agrees, say, text
from runner.fronts.cli.selection import opened_host

WAITING = Monitor(lambda message: line(message, to_stderr=True))
_FEW = 3
_COLOURS = {"added": "green", "changed": "yellow", "removed": "red"}


@contextmanager
def opened(arguments: Namespace, *, fetches: bool) -> Iterator[tuple[InstalledSkills, list[Listed]]]:
    """The installed skills, and all that are on the search path."""
    with (
        opened_host(arguments, unless_restricted=f"`runner {arguments.command}`" if fetches else "") as host,
        open_installed(host.config, host.home, WAITING) as installed,
    ):
        yield installed, host.catalog.listing() if fetches else []


def line(words: str, style: str = "", indent: int = 0, to_stderr: bool = False) -> None:
    """Always one line, so that a stranger's text cannot pose as ours or scroll it away."""
    say(text(" " * indent + " ".join(words.split()), style), to_stderr=to_stderr)


def confirm(arguments: Namespace, question: str, details: dict[str, Any]) -> None:
    if arguments.yes or agrees(question):
        return
    error = f"Nothing was changed: `runner {arguments.command}` needs a yes."
    raise Failure("confirmation_required", error, "Read what it would do, and run it with --yes.", details=details)


def will_be_read(arguments: Namespace) -> bool:
    """Whether a person sees the proposal: always, unless JSON is wanted and nobody is asked."""
    return not arguments.json or (sys.stdin.isatty() and not arguments.yes)


def show_skills(
    skills: list[SkillChange], notes: list[str], draft: InstalledSkills, arguments: Namespace, briefly: bool = False
) -> None:
    """On stderr, with the question. `briefly` gives each of many new skills one line, with all that it asks for."""
    new = [skill for skill in skills if skill.change == "added" and not skill.error]
    in_a_line = new if briefly and len(new) > _FEW else []
    for skill in (skill for skill in in_a_line if skill.asks):
        line(f"+ {skill.name} {'; '.join(_asks_of(skill))}", to_stderr=True)
    if plain := [skill.name for skill in in_a_line if not skill.asks]:
        line(f"+ instructions only, asking for nothing: {', '.join(plain)}", to_stderr=True)
    for skill in skills:
        if skill.change != "unchanged" and skill not in in_a_line:
            say(text(""), to_stderr=True)
            line(f"{skill.name} ({skill.change})", f"bold {_COLOURS[skill.change]}", to_stderr=True)
            for words, style in _about(skill):
                line(words, style, indent=2, to_stderr=True)
    say(text(""), to_stderr=True)
    if unchanged := [skill.name for skill in skills if skill.change == "unchanged"]:
        line(f"Unchanged: {listed(unchanged)}.", to_stderr=True)
    for note in notes:
        line(note, "yellow", to_stderr=True)
    show_update(skills, draft.root, arguments)


def _asks_of(skill: SkillChange) -> list[str]:
    """Its actions as one, and its packages as one."""
    alike: dict[str, list[str]] = {}
    for ask in skill.asks:
        start = next(filter(ask.startswith, (ACTION, PACKAGE)), ask)
        alike.setdefault(start, []).append(ask.removeprefix(start))
    return [f"{start.rstrip()}{'s' * (len(ends) > 1)} {', '.join(ends)}".rstrip() for start, ends in alike.items()]


def _about(skill: SkillChange) -> list[tuple[str, str]]:
    if skill.change == "removed":
        return []
    broken = [(skill.error, "red")] if skill.error else []
    if skill.change == "added":
        asks = [f"+ {ask}" for ask in _asks_of(skill)] or ["It is instructions only, and asks for nothing."]
        return broken or [(f'"{clipped(skill.description, 150)}"', "dim"), *((ask, "") for ask in asks)]
    same = [] if skill.newly_asks or skill.no_longer_asks else [("It asks for the same as before.", "")]
    kinds = sorted(set(skill.files.values()))
    files = {kind: [name for name, change in skill.files.items() if change == kind] for kind in kinds}
    return [
        *(broken or same),
        *((f"+ {ask}", "yellow") for ask in skill.newly_asks),
        *((f"- {ask}", "") for ask in skill.no_longer_asks),
        *((f"Files {kind}: {listed(names, 12)}.", "dim") for kind, names in files.items()),
    ]
