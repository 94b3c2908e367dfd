"""runner revoke"""

import os
from argparse import ArgumentParser, Namespace
from contextlib import closing

from runner.base.failure import Failure
from runner.config.load import restricted
from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.output import print_json, say, text
from runner.fronts.cli.selection import host_for


def grammar(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("--yes", action="store_true", help="has no effect, since it never asks")


def run(arguments: Namespace) -> int:
    with closing(host_for(arguments)) as host:
        if host.config.restricted:  # an approval also pins a skill that needs none
            raise restricted("changing an approval")
        try:
            source, version = host.catalog.split(arguments.skill)
        except Failure:  # its folder may be gone
            source, version = arguments.skill, None
        if not host.approvals.revoke(source := os.path.realpath(source), version):
            raise Failure(
                "not_found", f"{arguments.skill} has no approval.", "`runner policy check` shows which have one."
            )
    print_json({"source": source, "revoked": True}) if arguments.json else say(
        text(f"Revoked the approval of {source}.")
    )
    return 0
