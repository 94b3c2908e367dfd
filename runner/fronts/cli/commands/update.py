"""runner update"""

from argparse import ArgumentParser, Namespace
from typing import Any

from runner.base.failure import Failure
from runner.catalog.git.choose import choose
from runner.catalog.git.proposal import Proposal, as_json, propose
from runner.fronts.cli.install_dialog import confirm, counted, line, opened, show, will_be_read
from runner.fronts.cli.output import print_json


def grammar(parser: ArgumentParser) -> None:
    what = "an installed skill or GIT_URL[#PATH]; with @REF, it follows that from now on"
    parser.add_argument("names", metavar="SKILL|GIT_URL", nargs="*", help=what)
    parser.add_argument("--all", action="store_true", help="everything that is installed")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(arguments: Namespace) -> int:
    proposals: list[Proposal] = []
    failed: list[dict[str, Any]] = []
    with opened(arguments, fetches=True) as (installed, on_path):
        for install, ref, login, _ in choose(installed, arguments.names):
            try:
                proposals.append(propose(installed, install.url._replace(ref=ref or install.url.ref), login, on_path))
            except Failure as failure:  # one repository that is gone does not hold up the others
                failed.append(as_json(install) | failure.to_dict())
                if not arguments.json:
                    line(failure.error, "red", to_stderr=True)
                    line(failure.suggestion, to_stderr=True)
        changing = [proposal for proposal in proposals if not proposal.changes_nothing]
        report = {
            "updates": [proposal.to_dict() for proposal in changing],
            "current": [as_json(proposal.install) for proposal in proposals if proposal.changes_nothing],
            "failed": failed,
        }
        if changing:
            for proposal in changing if will_be_read(arguments) else ():
                show(proposal)
            confirm(arguments, f"Update {counted(len(changing), 'install')}?", report)
            for proposal in changing:
                proposal.accept(installed)
    if arguments.json:
        print_json(report)
    elif not (proposals or failed):
        line("Nothing is installed.")
    else:
        for proposal in proposals:
            verb = "is still at" if proposal.changes_nothing else "is now at"
            line(f"{proposal.install.url} {verb} commit {proposal.install.commit[:12]}.")
    return 1 if failed else 0
