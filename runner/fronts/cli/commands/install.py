"""runner install"""

from argparse import ArgumentParser, Namespace

from runner.base.words import listed
from runner.catalog.git.choose import read_url
from runner.catalog.git.proposal import propose
from runner.fronts.cli.install_dialog import confirm, counted, line, opened, show, will_be_read
from runner.fronts.cli.output import print_json


def grammar(parser: ArgumentParser) -> None:
    parser.add_argument("url", metavar="GIT_URL[#PATH][@REF]", help="REF is a branch, a tag or a full commit hash")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(arguments: Namespace) -> int:
    with opened(arguments, fetches=True) as (installed, on_path):
        proposal = propose(installed, *read_url(arguments.url), on_path)
        names = [skill.name for skill in proposal.skills if skill.change != "removed" and not skill.error]
        if not proposal.changes_nothing:
            if will_be_read(arguments):
                show(proposal)
            confirm(arguments, f"Install {counted(len(names), 'skill')}?", proposal.to_dict())
            proposal.accept(installed)
    if arguments.json:
        print_json(proposal.to_dict() | {"changed": not proposal.changes_nothing})
    else:
        verb = "Already installed" if proposal.changes_nothing else "Installed"
        line(f"{verb} at commit {proposal.install.commit[:12]}: {listed(names)}.")
    return 0
