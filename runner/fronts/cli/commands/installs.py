"""runner install, update and remove. Each shows its change, and asks before it is made."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from runner.base.failure import Failure
from runner.base.words import counted, listed
from runner.call.host import Host
from runner.catalog.installs.choose import Choice, choose, read_url
from runner.catalog.installs.installed import InstalledSkills
from runner.catalog.installs.proposal import Proposal, propose
from runner.catalog.installs.synced import read_synced
from runner.fronts.cli.arguments import add_into
from runner.fronts.cli.commands.team_installs import install_into, remove_into, update_into
from runner.fronts.cli.output import print_json, show_outcome
from runner.fronts.cli.proposals import confirm, line, opened, show_skills, will_be_read
from runner.fronts.cli.selection import opened_host
from runner.fronts.cli.team import editing
from runner.team.editing import Editor


def define_install(parser: ArgumentParser) -> None:
    others = "or OWNER/REPO, the URL of a folder on GitHub, or s3://BUCKET/PREFIX#NAME[@VERSION|DIGEST]"
    parser.add_argument("url", metavar="GIT_URL[#PATH][@REF]", help=others)
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_into(parser)


def run_install(arguments: Namespace) -> int:
    if arguments.into is not None:
        return _in_a_team_file(install_into, arguments)
    with opened(arguments, fetches=True) as (installed, on_path):
        proposal = propose(installed, *read_url(arguments.url), on_path)
        names = [skill.name for skill in proposal.skills if skill.change != "removed" and not skill.error]
        if not proposal.changes_nothing:
            if will_be_read(arguments):
                _show(proposal, arguments)
            confirm(arguments, f"Install {counted(len(names), 'skill')}?", proposal.to_dict())
            _accept([proposal], installed)
    if arguments.json:
        print_json(proposal.to_dict() | {"changed": not proposal.changes_nothing})
    else:
        verb = "Already installed" if proposal.changes_nothing else "Installed"
        line(f"{verb} at {proposal.install.at(12)}: {listed(names)}.")
    return 0


def define_update(parser: ArgumentParser) -> None:
    what = "an installed skill or URL[#PATH]; with @REF, it follows that from now on"
    parser.add_argument("names", metavar="SKILL|URL", nargs="*", help=what)
    parser.add_argument("--all", action="store_true", help="everything that is installed")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_into(parser)


def run_update(arguments: Namespace) -> int:
    if arguments.into is not None:
        return _in_a_team_file(update_into, arguments)
    proposals: list[Proposal] = []
    failed: list[dict[str, Any]] = []
    teams: dict[str, None] = {}
    with opened(arguments, fetches=True) as (installed, on_path):
        for install, ref, login, _ in choose(installed, arguments.names):
            if arguments.all and (synced := read_synced(install.url, installed.root)):
                teams[synced.claims[0].file] = None
                continue
            try:
                proposals.append(propose(installed, install.url._replace(ref=ref or install.url.ref), login, on_path))
            except Failure as failure:  # one repository that is gone does not hold up the others
                failed.append(install.to_dict() | failure.to_dict())
                if not arguments.json:
                    line(failure.error, "red", to_stderr=True)
                    line(failure.suggestion, to_stderr=True)
        changing = [proposal for proposal in proposals if not proposal.changes_nothing]
        report = {
            "updates": [proposal.to_dict() for proposal in changing],
            "current": [proposal.install.to_dict() for proposal in proposals if proposal.changes_nothing],
            "failed": failed,
        }
        if changing:
            for proposal in changing if will_be_read(arguments) else ():
                _show(proposal, arguments)
            confirm(arguments, f"Update {counted(len(changing), 'install')}?", report)
            _accept(changing, installed)
    for file in teams:
        line(f"The skills of {file} are left as they are. --into and that file updates them.", to_stderr=True)
    if arguments.json:
        print_json(report)
    elif not (proposals or failed or teams):
        line("Nothing is installed.")
    else:
        for proposal in proposals:
            verb = "is still at" if proposal.changes_nothing else "is now at"
            line(f"{proposal.install.url} {verb} {proposal.install.at(12)}.")
    return 1 if failed else 0


def define_remove(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="SKILL|URL", nargs="*", help="an installed skill or URL[#PATH]")
    parser.add_argument("--all", action="store_true", help="everything that is installed")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_into(parser)


def run_remove(arguments: Namespace) -> int:
    if arguments.into is not None:
        return _in_a_team_file(remove_into, arguments)
    with opened(arguments, fetches=False) as (installed, _):
        choices = choose(installed, arguments.names)
        removed = [_described(installed, choice) for choice in choices]
        skills = counted(sum(len(each["skills"]) for each in removed), "skill")
        if choices:
            for choice, each in zip(choices, removed, strict=True) if will_be_read(arguments) else ():
                line(f"{choice.install.url}: {listed(each['skills'], 30)}", to_stderr=True)
            confirm(arguments, f"Remove {skills}?", {"removed": removed})
            draft = installed.draft()
            for choice in choices:
                draft.drop(choice.install)
            installed.become(draft)
    show_outcome({"removed": removed}, f"Removed {skills}.", arguments.json)
    return 0


def _in_a_team_file(change: Callable[[Editor, Namespace, Host], int], arguments: Namespace) -> int:
    with opened_host(arguments) as host, editing(arguments, host) as editor:
        assert editor
        return change(editor, arguments, host)


def _accept(proposals: list[Proposal], installed: InstalledSkills) -> None:
    draft = installed.draft()
    for proposal in proposals:
        proposal.put_into(draft)
    installed.become(draft)


def _described(installed: InstalledSkills, choice: Choice) -> dict[str, Any]:
    names = [skill.name for skill in installed.skills(choice.install.url).values()]
    if choice.by_skill and len(names) > 1:  # --yes to one name must not take the rest with it
        url = choice.install.url._replace(ref=None)
        error = f"{listed(names)} were installed as one, and can only be removed as one."
        raise Failure("invalid_params", error, f"Remove {url}, and install those that you keep by their #PATH.")
    return choice.install.to_dict() | {"skills": names}


def _show(proposal: Proposal, arguments: Namespace) -> None:
    line(f"{proposal.install.url} at {proposal.install.at()}", "bold", to_stderr=True)
    for old in proposal.replaces:
        line(f"in place of {old.url} at {old.at()}", to_stderr=True)
    show_skills(proposal.skills, proposal.notes, proposal.files, arguments)
