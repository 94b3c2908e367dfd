"""runner hook"""

from argparse import ArgumentParser, Namespace

from runner.fronts.agents.dialects import DIALECTS
from runner.fronts.agents.hook import hook


def define_hook(parser: ArgumentParser) -> None:
    parser.add_argument("agent", choices=DIALECTS)
    parser.epilog = "`runner setup` has the agent call this. It reads an event from stdin, and answers on stdout."
    parser.set_defaults(refuse=parser.error)


def run_hook(arguments: Namespace) -> int:
    if arguments.config:
        arguments.refuse("an agent's commands get the host config in the runner's home, so --config has no effect")
    return hook(arguments.agent)
