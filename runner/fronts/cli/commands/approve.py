"""runner approve"""

import getpass
from argparse import ArgumentParser, Namespace
from contextlib import closing

from runner.base.failure import Failure
from runner.config.load import restricted
from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.commands.policy.explain import explain, show
from runner.fronts.cli.output import agrees, print_json, say, text
from runner.fronts.cli.selection import host_for


def grammar(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("--by", metavar="NAME", help="who approves (default: your login)")
    parser.add_argument("--digest", help="only if the skill still has the digest that `policy explain --json` gave")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(arguments: Namespace) -> int:
    with closing(host_for(arguments)) as host:
        if host.config.restricted:
            raise restricted("approving a skill")
        skill = host.catalog.find(arguments.skill)  # a snapshot, so what is shown is what is approved
        explained = explain(skill, host)
        if not arguments.json:
            show(explained, to_stderr=True)
        if not (arguments.yes or agrees(f"Approve {skill.name}?")):
            raise Failure("confirmation_required", f"{skill.name} was not approved.", "Answer yes, or pass --yes.")
        if host.approvals.digest(skill) != (arguments.digest or explained["digest"]):
            raise Failure("conflict", f"{skill.name} is no longer what was reviewed.", "Review it again.")
        record = host.approvals.approve(skill, arguments.by or getpass.getuser())
    if arguments.json:
        print_json({"source": skill.source} | {key: record[key] for key in ("name", "digest", "by", "at")})
    else:
        say(text(f"Approved {skill.name} as {record['digest'][:19]}, in {host.approvals.path}."))
    return 0
