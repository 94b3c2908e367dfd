"""What `install`, `update` and `remove` share: showing a change, and asking before it is made."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.base.words import clipped, listed
from runner.call.host import Host, Options
from runner.catalog.catalog import Listed
from runner.catalog.git.installed import InstalledSkills, open_installed
from runner.catalog.git.proposal import Proposal, SkillChange
from runner.config.load import restricted
from runner.fronts.cli.output import say, text

_COLOURS = {"added": "green", "changed": "yellow", "removed": "red"}


@contextmanager
def opened(arguments: Namespace, *, fetches: bool) -> Iterator[tuple[InstalledSkills, list[Listed]]]:
    """The installed skills, and all that are on the search path."""
    config = arguments.config and os.path.abspath(arguments.config)
    with closing(Host(Options([], os.getcwd(), None, config), Home.locate())) as host:
        if fetches and host.config.restricted:
            raise restricted(f"`runner {arguments.command}`")
        with open_installed(
            host.config, host.home, Monitor(lambda message: line(message, to_stderr=True))
        ) as installed:
            yield installed, host.catalog.listing() if fetches else []


def line(words: str, style: str = "", indent: int = 0, to_stderr: bool = False) -> None:
    """Always one line, so that a stranger's text cannot pose as ours or scroll it away."""
    say(text(" " * indent + " ".join(words.split()), style), to_stderr=to_stderr)


def confirm(arguments: Namespace, question: str, details: dict[str, Any]) -> None:
    if arguments.yes:
        return
    if sys.stdin.isatty():
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
    error = f"Nothing was changed: `runner {arguments.command}` needs a yes."
    raise Failure("confirmation_required", error, "Read what it would do, and run it with --yes.", details=details)


def will_be_read(arguments: Namespace) -> bool:
    """Whether a person sees the proposal: always, unless JSON is wanted and nobody is asked."""
    return not arguments.json or (sys.stdin.isatty() and not arguments.yes)


def show(proposal: Proposal) -> None:
    """On stderr, with the question."""
    line(f"{proposal.install.url} at commit {proposal.install.commit}", "bold", to_stderr=True)
    for old in proposal.replaces:
        line(f"in place of {old.url} at commit {old.commit}", to_stderr=True)
    for skill in proposal.skills:
        if skill.change != "unchanged":
            say(text(""), to_stderr=True)
            line(f"{skill.name} ({skill.change})", f"bold {_COLOURS[skill.change]}", to_stderr=True)
            for words, style in _about(skill):
                line(words, style, indent=2, to_stderr=True)
    say(text(""), to_stderr=True)
    if unchanged := [skill.name for skill in proposal.skills if skill.change == "unchanged"]:
        line(f"Unchanged: {listed(unchanged)}.", to_stderr=True)
    for note in proposal.notes:
        line(note, "yellow", to_stderr=True)


def _about(skill: SkillChange) -> list[tuple[str, str]]:
    if skill.change == "removed":
        return []
    broken = [(skill.error, "red")] if skill.error else []
    if skill.change == "added":
        asks = [f"+ {ask}" for ask in skill.asks] or ["It is instructions only, and asks for nothing."]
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


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
