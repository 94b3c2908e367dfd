"""The list of commands, and the arguments that several of them share."""

import importlib
from argparse import SUPPRESS, ArgumentParser, Namespace

from runner import __version__


def parse(argv: list[str]) -> Namespace:
    """Exits with code 2 on a wrong command line."""
    parser = ArgumentParser("runner", description="Runs agent skills, each in its own sandbox.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--config", metavar="FILE", help="the host config")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
    at = next(
        (index for index, word in enumerate(argv) if word in _COMMANDS and argv[index - 1 : index] != ["--config"]),
        None,
    )
    arguments = parser.parse_args(argv if at is None else argv[: at + 1])
    command, rest = commands.choices[arguments.command], argv[(at or 0) + 1 :]
    arguments.module = f"runner.fronts.cli.commands.{arguments.command.replace('-', '_')}"
    module = importlib.import_module(arguments.module)
    if subcommands := getattr(module, "SUBCOMMANDS", None):
        choices = command.add_subparsers(dest="subcommand", required=True, metavar="COMMAND")
        for name, purpose in subcommands.items():
            choices.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        command.parse_args(rest[:1], arguments)
        module = importlib.import_module(f"runner.fronts.cli.commands.{arguments.command}.{arguments.subcommand}")
        command, rest = choices.choices[arguments.subcommand], rest[1:]
    module.grammar(command)
    command.add_argument("--config", metavar="FILE", default=SUPPRESS, help="the host config")
    command.add_argument("--json", action="store_true", help="print JSON")
    if arguments.command == "exec":
        cut = rest.index("--") if "--" in rest else len(rest)
        rest, arguments.script_args = rest[:cut], rest[cut + 1 :]
    command.parse_intermixed_args(rest, arguments)
    if "names" in arguments:
        means_all = arguments.all or (getattr(arguments, "changed_since", None) is not None and not arguments.names)
        if bool(arguments.names) == means_all:
            command.error("give either skills or --all")
    return arguments


def add_where(parser: ArgumentParser) -> None:
    parser.add_argument("--skills", metavar="DIR", action="append", default=[], help="look for skills here first")
    parser.add_argument("--workspace", metavar="DIR", default=".", help="where relative paths start (default: here)")


def add_engine(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--engine", choices=("auto", "native", "docker", "kubernetes"), help="default: the host config's"
    )


def add_skill(parser: ArgumentParser) -> None:
    parser.add_argument("skill", metavar="SKILL[@VERSION]", help="a name, SOURCE/NAME or a folder")
    add_where(parser)


def add_several(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="SKILL", nargs="*", help="a name, SOURCE/NAME or a folder")
    parser.add_argument("--all", action="store_true", help="every skill on the search path that has an action")
    add_where(parser)


_COMMANDS = {
    "exec": "Run a skill in a sandbox.",
    "list": "List the skills on the search path.",
    "search": "Find the skills that suit a request.",
    "route-test": "Check that sample requests find the expected skills.",
    "show": "Show a skill's instructions, actions and policy, or one of its files.",
    "mcp": "Serve every skill as a tool to an MCP client.",
    "serve": "Serve skills over HTTP and MCP, and keep them warm for `runner exec`.",
    "tools": "Print every skill as a tool for a model's API.",
    "new": "Make a skill that runs at once.",
    "validate": "Check a skill strictly, as its author should.",
    "test": "Run the examples that a skill declares, in the sandbox.",
    "adopt": "Draft typed actions, requirements and a policy from a skill's source.",
    "install": "Install skills from a Git repository, pinned to a commit.",
    "update": "Move installed skills to a newer commit.",
    "remove": "Remove installed skills.",
    "policy": "Review what skills may do.",
    "approve": "Accept a skill as it is now.",
    "revoke": "Take back a skill's approval.",
    "release": "Freeze a skill under its version.",
    "canary": "Send a share of conversations to a new release.",
    "promote": "Send every call to a release.",
    "rollback": "End the canary, or return to the release that served before.",
    "lock": "Pin a skill's packages by hash, in requirements.lock.",
    "build": "Build a container image for each skill.",
    "prune": "Remove unused images, cached packages and what crashed runs left.",
    "base": "Make a base image on this machine, for when no registry can be reached.",
    "doctor": "Say what works on this machine, and how to mend what does not.",
    "log": "Show the latest calls, or one in full.",
    "stats": "Show counts, error rates and latencies for each skill.",
    "confirm": "Let one destructive call go ahead.",
}
