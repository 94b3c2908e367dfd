"""runner release"""

import getpass
from argparse import ArgumentParser, Namespace

from runner.base.failure import Failure
from runner.call.host import Host
from runner.catalog.releases import Releases
from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.versions import change, percent


def grammar(parser: ArgumentParser) -> None:
    add_skill(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--canary", metavar="PERCENT", type=percent, help="send it this share of conversations")
    either.add_argument("--promote", action="store_true", help="send it every call")
    either.add_argument("--list", action="store_true", help="only show the releases")


def run(arguments: Namespace) -> int:
    def release(host: Host, releases: Releases, version: str | None) -> None:
        skill = host.catalog.working(releases.source)
        if version and version != skill.version:
            error = f"{skill.name} is at {skill.version or 'no version'}, not {version}."
            raise Failure("invalid_params", error, "Set `version` in skill.yaml.")
        if arguments.canary is not None and not releases.live:
            error = "A first release serves every call, so it cannot be a canary."
            raise Failure("invalid_params", error, "Release it without --canary.")
        host.approvals.require(skill, uses_own_policy=True)
        releases.add(skill, getpass.getuser())
        host.approvals.carry_over(skill, host.catalog.find(f"{skill.source}@{skill.version}"))
        if arguments.promote:
            releases.promote(skill.version)
        elif arguments.canary is not None:
            releases.try_out(skill.version, arguments.canary)

    return change(arguments, None if arguments.list else release)
