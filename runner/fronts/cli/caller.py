"""Who is calling, as a command line says it."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from runner.base.home import Home
from runner.call.request import Caller
from runner.config.load import load_config, restricted


def add_caller(parser: ArgumentParser) -> None:
    parser.add_argument("--user", help="who is calling (default: $RUNNER_USER)")
    parser.add_argument(
        "--role", dest="roles", action="append", default=[], help="may be repeated (default: $RUNNER_ROLES)"
    )
    parser.add_argument("--conversation", help="default: $RUNNER_CONVERSATION")


def caller_of(arguments: Namespace, environment: Mapping[str, str] = os.environ) -> Caller:
    """Raises Failure in restricted mode, where the command line may be a model's."""
    if arguments.user or arguments.roles:
        home, named = Home.locate(), arguments.config and os.path.abspath(arguments.config)
        if load_config(home).restricted or load_config(home, named).restricted:
            raise restricted("--user or --role")
    return caller_in(arguments, environment)


def caller_in(arguments: Namespace, environment: Mapping[str, str]) -> Caller:
    roles = ",".join(arguments.roles) or environment.get("RUNNER_ROLES", "")
    return Caller(
        arguments.user or environment.get("RUNNER_USER") or None,
        tuple(filter(None, map(str.strip, roles.split(",")))),
        arguments.conversation or environment.get("RUNNER_CONVERSATION") or None,
    )
