"""Changes in instructions and code, for a terminal."""

from argparse import Namespace
from pathlib import Path

from rich.text import Text

from runner.catalog.installs.proposal import SkillChange
from runner.fronts.cli.output import say, text
from runner.fronts.cli.selection import opened_host
from runner.review.text_diff import FileChange, as_lines, spelt_out
from runner.review.update_diff import changes_of_update

_STYLES = {"=": "bold", "@": "cyan", "+": "green", "-": "red"}


def show_changes(heading: str, changes: list[FileChange], to_stderr: bool = True) -> None:
    lines = (text(line, _STYLES.get(line[:1], "")) for line in as_lines(changes))
    say(Text("\n").join([text(spelt_out(heading)), *lines]), to_stderr=to_stderr)


def show_update(skills: list[SkillChange], draft: Path, arguments: Namespace) -> None:
    with opened_host(arguments) as host:
        for skill in (each for each in skills if each.change == "changed"):
            heading, changes = changes_of_update(skill.source, draft, host.catalog, host.approvals, host.home)
            show_changes(f"{skill.name}. {heading}{'' if changes else ' No difference to show.'}", changes)
