"""Runs a command line in this process, and leaves a daemon behind for the next where one would help."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Callable

from runner.base.failure import Failure
from runner.fronts.cli.arguments import is_verbose, no_such_folder, parse
from runner.fronts.daemon.client import VERBS, Offer, is_ci, why_no_server
from runner.fronts.streams import fill_closed_streams


def by_itself(offer: Offer) -> int:
    fill_closed_streams()
    arguments = parse(offer.argv)
    arguments.offer, log = offer, _log_for(arguments)
    # `new` makes its folder, and `shell` has its own way to say so.
    searched = () if arguments.command in ("new", "shell") else getattr(arguments, "skills", ())
    for folder in searched:
        if not os.path.isdir(os.path.expanduser(folder)):
            print(no_such_folder(folder), file=sys.stderr)
    is_off = why_no_server() or ("CI is set" if is_ci() else "")
    if could_be_served := offer.verb in VERBS and not offer.is_for_a_session:
        log("not handed over: " + ("; ".join(offer.refusals.values()) or is_off or "no daemon is running"))
    try:
        code = _run(arguments)
        sys.stdout.flush()
        if could_be_served and not is_off and _start_a_daemon(arguments, offer):
            log("started a daemon for the next command")
        gc.freeze()  # or leaving would look once more
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return code


def _run(arguments: Namespace) -> int:
    try:
        return int(arguments.run(arguments))
    except Exception as error:
        from runner.base.home_faults import fault_of_home

        if not (failure := error if isinstance(error, Failure) else _fault_of_folder(error) or fault_of_home(error)):
            raise
        return _refuse(failure, arguments)


def _fault_of_folder(error: Exception) -> Failure | None:
    if isinstance(error, FileNotFoundError) and error.filename is None:
        try:
            os.getcwd()
        except FileNotFoundError:
            remedy = 'Change to one that exists. If it was made again, `cd "$PWD"` does.'
            return Failure("not_found", "The current folder has been deleted.", remedy)
    return None


def _refuse(failure: Failure, arguments: Namespace) -> int:
    """In the form that the command gives its own refusals."""
    from runner.base.result import failed
    from runner.fronts.cli.console import OwnConsole
    from runner.fronts.cli.output import show_failure
    from runner.fronts.cli.shell_output import ShellOutput

    if arguments.command == "shell":
        return ShellOutput(OwnConsole(), arguments.json).finish(failed(failure))
    show_failure(failure, arguments.json or (arguments.command == "exec" and not sys.stdout.isatty()))
    return 1


def _start_a_daemon(arguments: Namespace, offer: Offer) -> bool:
    """Only now, so that its imports do not take a core from the call."""
    from runner.base.paths import absolute
    from runner.fronts.daemon.starting import start_for_later

    config = absolute(arguments.config) if arguments.config else None
    return not (config and not os.path.isfile(config)) and start_for_later(offer, config)


def _log_for(arguments: Namespace) -> Callable[[str], object]:
    if not is_verbose(arguments, os.environ):
        return lambda _: None
    import logging

    from runner.fronts.cli.console import OwnConsole, tell
    from runner.fronts.cli.verbosity import log_all_to

    console = OwnConsole()
    log_all_to(lambda line: tell(console, line))
    return logging.getLogger("runner.daemon").debug
