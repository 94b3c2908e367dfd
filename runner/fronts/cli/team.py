"""What `runner sync` shares with the commands that take `--into`."""

import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from runner.base.presence import announce
from runner.base.words import listed
from runner.call.host import Host
from runner.catalog.installs.installed import open_installed
from runner.config.load import restricted
from runner.fronts.cli.output import monitor_for
from runner.fronts.cli.proposals import WAITING, line, show_skills
from runner.team.editing import Editor
from runner.team.file import TeamFile
from runner.team.plan import Plan


@contextmanager
def editing(arguments: Namespace, host: Host) -> Iterator[Editor | None]:
    """The file that `--into` names, if any. It is also put into `arguments.team`."""
    arguments.team = None
    if arguments.into is None:
        yield None
        return
    if host.config.restricted:
        raise restricted("--into")
    announce(host.home)
    with open_installed(host.config, host.home, WAITING) as installed:
        arguments.team = Editor(
            TeamFile(arguments.into, host.home, may_be_new=arguments.command == "install"), installed, host
        )
        yield arguments.team


def save(editor: Editor | None, upgrade: bool = False) -> list[str]:
    """Returns the notes that it has shown."""
    notes = editor.save(monitor_for, upgrade=upgrade) if editor else []
    for note in notes:
        line(note, "yellow", to_stderr=True)
    return notes


def show_plan(plan: Plan, arguments: Namespace) -> None:
    moves = (
        (each.url if each.url.is_bucket else each.url._replace(path=""), each.install and each.install.pin)
        for each in plan.drift
        if each.kind in ("missing", "commit")
    )
    for url, old in dict.fromkeys(moves):
        line(
            f"{url._replace(ref=None)} at {url.pinned_by} {url.ref}" + (f", in place of {old}" if old else ""),
            "bold",
            to_stderr=True,
        )
    show_skills(plan.skills, [*plan.approvals, *plan.notes], plan.draft, arguments, briefly=True)


def show_standing(team: TeamFile, waiting: list[str], notes: list[str]) -> None:
    for note in notes:
        line(note, "yellow")
    if waiting:
        line(
            f"Refused until approved: {listed(waiting)}. Run: runner approve --all --into {shlex.quote(team.given)}",
            "yellow",
        )
