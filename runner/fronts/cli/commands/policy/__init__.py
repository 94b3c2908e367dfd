"""runner policy. Each subcommand is a module with `grammar` and `run`."""

import importlib
import os
from argparse import ArgumentParser, Namespace

from runner.base.failure import Failure
from runner.base.home import bundled
from runner.call.host import Host
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.selection import host_for

SUBCOMMANDS = {
    "explain": "Say in plain words what a skill can do, or whether it can do one thing.",
    "check": "List what is risky in skills' policies.",
    "diff": "Say what one version of a skill or policy allows that another did not.",
    "learn": "Draft the narrowest policy under which a skill's examples pass.",
    "report": "Write one HTML page on what every skill may do.",
}


def run(arguments: Namespace) -> int:
    code: int = importlib.import_module(f"{__name__}.{arguments.subcommand}").run(arguments)
    return code


def add_ceiling(parser: ArgumentParser) -> None:
    parser.add_argument("--ceiling", metavar="FILE", help="hold skills to this ceiling instead of the host config's")


def add_skills(parser: ArgumentParser) -> None:
    purpose = "a name, a skill's folder or a folder of skills (default: every skill on the search path)"
    parser.add_argument("skill", metavar="SKILL", nargs="*", help=purpose)
    add_where(parser)
    add_ceiling(parser)


def reviewing_host(arguments: Namespace) -> Host:
    """It runs nothing, so it may look at skills under another ceiling."""
    host = host_for(arguments)
    if arguments.ceiling:
        from runner.policy.file import parse_ceiling

        ours = {path.stem: path for path in sorted(bundled("policies").glob("ceilings/*.yaml"))}
        try:
            with open(ours.get(arguments.ceiling) or os.path.expanduser(arguments.ceiling), "rb") as file:
                host.config = host.config._replace(ceiling=parse_ceiling(arguments.ceiling, file.read(2**20 + 1)))
        except OSError as error:
            problem = f"The ceiling {arguments.ceiling} cannot be read: {error.strerror}."
            raise Failure("invalid_params", problem, f"Name a file, or one of {', '.join(ours)}.") from None
        except ValueError as error:
            raise Failure("invalid_params", f"The ceiling cannot be used. {error}", "Correct that file.") from None
    return host
