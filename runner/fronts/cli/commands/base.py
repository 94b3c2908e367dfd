"""runner base"""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from runner.base.home import Home
from runner.base.locks import locked
from runner.base.progress_monitor import Monitor
from runner.fronts.cli.output import say, show_outcome, text
from runner.images.daemon import Daemon
from runner.images.local_base import make_local_base
from runner.images.naming import LOCAL_BASE
from runner.images.stored import stored


def define_base(parser: ArgumentParser) -> None:
    parser.add_argument("--rebuild", action="store_true", help="make it again if it is there, with the latest packages")


def run_base(arguments: Namespace) -> int:
    monitor = Monitor(lambda line: say(text(line), to_stderr=True))
    with closing(Daemon()) as daemon, locked(Home.locate().state_folder("locks") / "base"):
        present = None if arguments.rebuild else stored(daemon, LOCAL_BASE)
        base = present or make_local_base(daemon, monitor)
    said = f"{base.name} is there already. --rebuild makes it again." if present else f"Made {base.name}."
    made = {"image": base.name, "id": base.id, "status": "unchanged" if present else "built"}
    show_outcome(made, said, arguments.json)
    return 0
