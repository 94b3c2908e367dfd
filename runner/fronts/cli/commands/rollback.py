"""runner rollback"""

from argparse import ArgumentParser, Namespace

from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.versions import change


def grammar(parser: ArgumentParser) -> None:
    add_skill(parser)


def run(arguments: Namespace) -> int:
    return change(arguments, lambda _, releases, version: releases.roll_back(version))
