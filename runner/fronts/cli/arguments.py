"""The list of commands, and the arguments that several of them share."""

import importlib
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping
from typing import TypeVar

from runner import __version__

T = TypeVar("T")
_VERBOSE = "print each step of a call with its time, on stderr (default: $RUNNER_LOG)"


def parse(argv: list[str]) -> Namespace:
    """Exits with code 2 on a wrong command line."""
    parser = ArgumentParser("runner", description="Runs agent skills, each in its own sandbox.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--config", metavar="FILE", help="the host config")
    parser.add_argument("--verbose", action="store_true", help=_VERBOSE)
    # Making the parsers of all the others would slow every start.
    named = {word: _COMMANDS[word] for word in argv[:1] if word in _COMMANDS}
    commands = _add_commands(parser, "command", named or _COMMANDS)
    starts = (at for at, word in enumerate(argv) if word in _COMMANDS and argv[at - 1 : at] != ["--config"])
    end = next(starts, len(argv)) + 1
    arguments, rest = parser.parse_args(argv[:end]), argv[end:]
    module, command = commands[name := arguments.command]
    if name == "policy":
        commands = _add_commands(command, "subcommand", _POLICY_COMMANDS)
        command.parse_args(rest[:1], arguments)
        (module, command), rest = commands[name := arguments.subcommand], rest[1:]
    arguments.module = importlib.import_module(f"runner.fronts.cli.commands.{module}")
    stem = name.replace("-", "_")
    arguments.run = getattr(arguments.module, f"run_{stem}")
    getattr(arguments.module, f"define_{stem}")(command)
    add_common(command)
    if refuse := getattr(arguments.module, f"refuse_{stem}", None):
        command.error = lambda problem: refuse(problem, rest)  # type: ignore[method-assign, assignment]
    if unpack := getattr(arguments.module, f"unpack_{stem}", None):
        rest = unpack(rest, arguments, command)
    if name in ("exec", "shell"):
        rest, arguments.script_args = split_at_dashes(rest)
    command.parse_intermixed_args(rest, arguments)
    if "names" in arguments:
        means_all = arguments.all or (getattr(arguments, "changed_since", None) is not None and not arguments.names)
        if bool(arguments.names) == means_all:
            command.error("give either skills or --all")
    return arguments


def _add_commands(
    parser: ArgumentParser, dest: str, table: dict[str, tuple[str, str]]
) -> dict[str, tuple[str, ArgumentParser]]:
    choices = parser.add_subparsers(dest=dest, required=True, metavar="COMMAND")
    return {
        name: (module, choices.add_parser(name, help=purpose, description=purpose, allow_abbrev=False))
        for name, (module, purpose) in table.items()
    }


def split_at_dashes(words: list[str]) -> tuple[list[str], list[str]]:
    cut = words.index("--") if "--" in words else len(words)
    return words[:cut], words[cut + 1 :]


def add_common(parser: ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", default=SUPPRESS, help="the host config")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--verbose", action="store_true", default=SUPPRESS, help=_VERBOSE)


def is_verbose(arguments: Namespace, environment: Mapping[str, str]) -> bool:
    quiet = ("", "0", "false", "no", "off", "warn", "warning", "error", "critical")
    return arguments.verbose or environment.get("RUNNER_LOG", "").strip().lower() not in quiet


def add_where(parser: ArgumentParser) -> None:
    parser.add_argument("--skills", metavar="DIR", action="append", default=[], help="look for skills here first")
    parser.add_argument("--workspace", metavar="DIR", default=".", help="where relative paths start (default: here)")


def no_such_folder(folder: str) -> str:
    return f"--skills names {folder!a}, which is not a folder."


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


def add_into(parser: ArgumentParser) -> None:
    parser.add_argument("--into", metavar="FILE", help="make the change in this team file, and here too")


def add_ceiling(parser: ArgumentParser) -> None:
    parser.add_argument("--ceiling", metavar="FILE", help="hold skills to this ceiling instead of the host config's")


def add_skills(parser: ArgumentParser) -> None:
    purpose = "a name, a skill's folder or a folder of skills (default: every skill on the search path)"
    parser.add_argument("skill", metavar="SKILL", nargs="*", help=purpose)
    add_where(parser)
    add_ceiling(parser)


def checked_by(parse: Callable[[str], T]) -> Callable[[str], T]:
    """A `type` that shows the words of a ValueError, which argparse would drop."""

    def convert(given: str) -> T:
        try:
            return parse(given)
        except ValueError as error:
            raise ArgumentTypeError(error) from None

    return convert


# Each with its module in `commands`, and its purpose.
_COMMANDS = {
    "setup": ("setup", "Have Claude Code, Codex and Gemini CLI run skills' commands in sandboxes."),
    "exec": ("exec", "Run a skill in a sandbox."),
    "shell": ("shell", "Run a command in a skill's sandbox, in place of `bash -c`."),
    "hook": ("hook", "What an agent calls before a tool, to have a skill's commands run in its sandbox."),
    "session": ("sessions", "List the shell's sessions, or end one."),
    "daemon": ("daemon", "Show or stop the background runner, which keeps skills warm and holds sessions."),
    "list": ("finding", "List the skills on the search path."),
    "search": ("finding", "Find the skills that suit a request."),
    "route-test": ("finding", "Check that sample requests find the expected skills, by search or by a model's pick."),
    "show": ("show", "Show a skill's instructions, actions and policy, or one of its files."),
    "mcp": ("serving", "Serve every skill as a tool to an MCP client."),
    "serve": ("serving", "Serve skills over HTTP and MCP, and keep them warm for commands."),
    "tools": ("serving", "Print every skill as a tool for a model's API."),
    "new": ("new", "Make a skill that runs at once."),
    "validate": ("checks", "Check a skill strictly, as its author should."),
    "test": ("checks", "Run the examples that a skill declares, in the sandbox."),
    "adopt": ("adopt", "Draft typed actions, requirements and a policy from skills' source."),
    "install": ("installs", "Install skills from Git or an S3 bucket, pinned to a commit or a digest."),
    "update": ("installs", "Move installed skills to a newer commit or release."),
    "remove": ("installs", "Remove installed skills."),
    "sync": ("sync", "Give this machine the skills, policies, packages and approvals of a team file."),
    "policy": ("policy", "Review what skills may do."),
    "approve": ("approvals", "Accept skills as they are now."),
    "revoke": ("approvals", "Take back a skill's approval."),
    "grant": ("grant", "Let one skill have a domain, a path or a secret that it was refused."),
    "release": ("releases", "Freeze a skill under its version."),
    "publish": ("publish", "Put a version of a skill or a plugin into an S3 bucket, for others to install."),
    "canary": ("releases", "Send a share of conversations to a new release."),
    "promote": ("releases", "Send every call to a release."),
    "rollback": ("releases", "End the canary, or return to the release that served before."),
    "lock": ("lock", "Pin a skill's packages by hash, in requirements.lock."),
    "build": ("build", "Build a container image for each skill."),
    "prune": ("prune", "Remove unused images, cached packages and what crashed runs left."),
    "base": ("base", "Make a base image on this machine, for when no registry can be reached."),
    "doctor": ("doctor", "Say what works on this machine, and how to mend what does not."),
    "log": ("records", "Show the latest calls, or one in full."),
    "stats": ("records", "Show counts, error rates and latencies for each skill."),
    "state": ("state", "Show or clear what a skill keeps between calls."),
    "undo": ("undo", "Put back the files that a call or a command changed."),
    "confirm": ("confirm", "Let one destructive call go ahead."),
}
_POLICY_COMMANDS = {
    "explain": ("policy.explain", "Say in plain words what a skill can do, or whether it can do one thing."),
    "check": ("policy.check", "List what is risky in skills' policies and files."),
    "diff": ("policy.diff", "Say what one version of a skill or policy allows that another did not."),
    "learn": ("policy.learn", "Draft the narrowest policy under which a skill's examples pass."),
    "report": ("policy.report", "Write one HTML page on what every skill may do."),
}
