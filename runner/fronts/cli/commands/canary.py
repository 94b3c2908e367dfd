"""runner canary"""

from argparse import ArgumentParser, Namespace

from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.versions import change, percent


def grammar(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("percent", metavar="PERCENT", type=percent, help="of conversations; 0 ends the canary")


def run(arguments: Namespace) -> int:
    return change(arguments, lambda _, releases, version: releases.try_out(version, arguments.percent))
