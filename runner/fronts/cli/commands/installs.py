"""runner install, update and remove. Each shows its change, and asks before it is made."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.words import clipped, counted, listed
from runner.catalog.catalog import Listed
from runner.catalog.git.choose import Choice, choose, read_url
from runner.catalog.git.installed import InstalledSkills, open_installed
from runner.catalog.git.proposal import Proposal, SkillChange, propose
from runner.fronts.cli.diffs import show_update
from runner.fronts.cli.output import agrees, print_json, say, show_outcome, text
from runner.fronts.cli.selection import opened_host

_COLOURS = {"added": "green", "changed": "yellow", "removed": "red"}


def define_install(parser: ArgumentParser) -> None:
    parser.add_argument("url", metavar="GIT_URL[#PATH][@REF]", help="REF is a branch, a tag or a full commit hash")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run_install(arguments: Namespace) -> int:
    with _opened(arguments, fetches=True) as (installed, on_path):
        proposal = propose(installed, *read_url(arguments.url), on_path)
        names = [skill.name for skill in proposal.skills if skill.change != "removed" and not skill.error]
        if not proposal.changes_nothing:
            if _will_be_read(arguments):
                _show(proposal)
                show_update(proposal, arguments)
            _confirm(arguments, f"Install {counted(len(names), 'skill')}?", proposal.to_dict())
            proposal.accept(installed)
    if arguments.json:
        print_json(proposal.to_dict() | {"changed": not proposal.changes_nothing})
    else:
        verb = "Already installed" if proposal.changes_nothing else "Installed"
        _line(f"{verb} at commit {proposal.install.commit[:12]}: {listed(names)}.")
    return 0


def define_update(parser: ArgumentParser) -> None:
    what = "an installed skill or GIT_URL[#PATH]; with @REF, it follows that from now on"
    parser.add_argument("names", metavar="SKILL|GIT_URL", nargs="*", help=what)
    parser.add_argument("--all", action="store_true", help="everything that is installed")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run_update(arguments: Namespace) -> int:
    proposals: list[Proposal] = []
    failed: list[dict[str, Any]] = []
    with _opened(arguments, fetches=True) as (installed, on_path):
        for install, ref, login, _ in choose(installed, arguments.names):
            try:
                proposals.append(propose(installed, install.url._replace(ref=ref or install.url.ref), login, on_path))
            except Failure as failure:  # one repository that is gone does not hold up the others
                failed.append(install.to_dict() | failure.to_dict())
                if not arguments.json:
                    _line(failure.error, "red", to_stderr=True)
                    _line(failure.suggestion, to_stderr=True)
        changing = [proposal for proposal in proposals if not proposal.changes_nothing]
        report = {
            "updates": [proposal.to_dict() for proposal in changing],
            "current": [proposal.install.to_dict() for proposal in proposals if proposal.changes_nothing],
            "failed": failed,
        }
        if changing:
            for proposal in changing if _will_be_read(arguments) else ():
                _show(proposal)
                show_update(proposal, arguments)
            _confirm(arguments, f"Update {counted(len(changing), 'install')}?", report)
            for proposal in changing:
                proposal.accept(installed)
    if arguments.json:
        print_json(report)
    elif not (proposals or failed):
        _line("Nothing is installed.")
    else:
        for proposal in proposals:
            verb = "is still at" if proposal.changes_nothing else "is now at"
            _line(f"{proposal.install.url} {verb} commit {proposal.install.commit[:12]}.")
    return 1 if failed else 0


def define_remove(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="SKILL|GIT_URL", nargs="*", help="an installed skill or GIT_URL[#PATH]")
    parser.add_argument("--all", action="store_true", help="everything that is installed")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run_remove(arguments: Namespace) -> int:
    with _opened(arguments, fetches=False) as (installed, _):
        choices = choose(installed, arguments.names)
        removed = [_described(installed, choice) for choice in choices]
        skills = counted(sum(len(each["skills"]) for each in removed), "skill")
        if choices:
            for choice, each in zip(choices, removed, strict=True) if _will_be_read(arguments) else ():
                _line(f"{choice.install.url}: {listed(each['skills'], 30)}", to_stderr=True)
            _confirm(arguments, f"Remove {skills}?", {"removed": removed})
        for install in (choice.install for choice in choices):
            kept = [other for other in installed.installs_from(install.url) if other != install]
            installed.replace(install.url, installed.new_folder(), kept, [])
    show_outcome({"removed": removed}, f"Removed {skills}.", arguments.json)
    return 0


def _described(installed: InstalledSkills, choice: Choice) -> dict[str, Any]:
    names = [skill.name for skill in installed.skills(choice.install.url).values()]
    if choice.by_skill and len(names) > 1:  # --yes to one name must not take the rest with it
        url = choice.install.url._replace(ref=None)
        error = f"{listed(names)} were installed as one, and can only be removed as one."
        raise Failure("invalid_params", error, f"Remove {url}, and install those that you keep by their #PATH.")
    return choice.install.to_dict() | {"skills": names}


@contextmanager
def _opened(arguments: Namespace, *, fetches: bool) -> Iterator[tuple[InstalledSkills, list[Listed]]]:
    """The installed skills, and all that are on the search path."""
    monitor = Monitor(lambda message: _line(message, to_stderr=True))
    with (
        opened_host(arguments, unless_restricted=f"`runner {arguments.command}`" if fetches else "") as host,
        open_installed(host.config, host.home, monitor) as installed,
    ):
        yield installed, host.catalog.listing() if fetches else []


def _line(words: str, style: str = "", indent: int = 0, to_stderr: bool = False) -> None:
    """Always one line, so that a stranger's text cannot pose as ours or scroll it away."""
    say(text(" " * indent + " ".join(words.split()), style), to_stderr=to_stderr)


def _confirm(arguments: Namespace, question: str, details: dict[str, Any]) -> None:
    if arguments.yes or agrees(question):
        return
    error = f"Nothing was changed: `runner {arguments.command}` needs a yes."
    raise Failure("confirmation_required", error, "Read what it would do, and run it with --yes.", details=details)


def _will_be_read(arguments: Namespace) -> bool:
    """Whether a person sees the proposal: always, unless JSON is wanted and nobody is asked."""
    return not arguments.json or (sys.stdin.isatty() and not arguments.yes)


def _show(proposal: Proposal) -> None:
    """On stderr, with the question."""
    _line(f"{proposal.install.url} at commit {proposal.install.commit}", "bold", to_stderr=True)
    for old in proposal.replaces:
        _line(f"in place of {old.url} at commit {old.commit}", to_stderr=True)
    for skill in proposal.skills:
        if skill.change != "unchanged":
            say(text(""), to_stderr=True)
            _line(f"{skill.name} ({skill.change})", f"bold {_COLOURS[skill.change]}", to_stderr=True)
            for words, style in _about(skill):
                _line(words, style, indent=2, to_stderr=True)
    say(text(""), to_stderr=True)
    if unchanged := [skill.name for skill in proposal.skills if skill.change == "unchanged"]:
        _line(f"Unchanged: {listed(unchanged)}.", to_stderr=True)
    for note in proposal.notes:
        _line(note, "yellow", to_stderr=True)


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
