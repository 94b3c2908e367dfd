"""runner approve and revoke"""

import getpass
import os
from argparse import ArgumentParser, Namespace

from runner.base.failure import Failure
from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.commands.policy.explain import explain, show
from runner.fronts.cli.output import agrees, show_outcome
from runner.fronts.cli.selection import opened_host


def define_approve(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("--by", metavar="NAME", help="who approves (default: your login)")
    parser.add_argument("--digest", help="only if the skill still has the digest that `policy explain --json` gave")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run_approve(arguments: Namespace) -> int:
    with opened_host(arguments, unless_restricted="approving a skill") as host:
        skill = host.catalog.find(arguments.skill)  # a snapshot, so what is shown is what is approved
        if host.approvals.digest(skill) != arguments.digest:  # else it was reviewed as it runs now
            host.catalog.may_bring_plugin = lambda _skill: True
            skill = host.catalog.find(arguments.skill)
        explained = explain(skill, host)
        if not arguments.json:
            show(explained, to_stderr=True)
        if not (arguments.yes or agrees(f"Approve {skill.name}?")):
            raise Failure("confirmation_required", f"{skill.name} was not approved.", "Answer yes, or pass --yes.")
        if host.approvals.digest(skill) != (arguments.digest or explained["digest"]):
            raise Failure("conflict", f"{skill.name} is no longer what was reviewed.", "Review it again.")
        record = host.approvals.approve(skill, arguments.by or getpass.getuser())
    approval = {"source": skill.source} | {key: record[key] for key in ("name", "digest", "by", "at")}
    said = f"Approved {skill.name} as {record['digest'][:19]}, in {host.approvals.path}."
    show_outcome(approval, said, arguments.json)
    return 0


def define_revoke(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("--yes", action="store_true", help="has no effect, since it never asks")


def run_revoke(arguments: Namespace) -> int:
    # An approval also pins a skill that needs none.
    with opened_host(arguments, unless_restricted="changing an approval") as host:
        try:
            source, version = host.catalog.split(arguments.skill)
        except Failure:  # its folder may be gone
            source, version = arguments.skill, None
        if not host.approvals.revoke(source := os.path.realpath(source), version):
            advice = "`runner policy check` shows which have one."
            raise Failure("not_found", f"{arguments.skill} has no approval.", advice)
    show_outcome({"source": source, "revoked": True}, f"Revoked the approval of {source}.", arguments.json)
    return 0
