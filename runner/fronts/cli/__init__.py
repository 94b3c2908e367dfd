"""The `runner` command."""

import _signal  # type: ignore[import-not-found]
import gc
import os
import sys

from runner.fronts.daemon.client import hand_over


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(100_000)  # imports make no garbage, and looking for it took a quarter of a call
    argv = sys.argv[1:] if argv is None else argv
    _treat_a_hang_up_as_termination()
    served = hand_over(argv)  # before any other import, each of which costs more than a warm call
    return _by_itself(argv) if served is None else served


def _treat_a_hang_up_as_termination() -> None:
    """So that a closed terminal does not cut off a set of changes. Under `nohup` it stays ignored."""
    if sys.platform != "win32" and _signal.getsignal(_signal.SIGHUP) == _signal.SIG_DFL:
        _signal.signal(_signal.SIGHUP, lambda *_: _signal.raise_signal(_signal.SIGTERM))


def _by_itself(argv: list[str]) -> int:
    from runner.base.failure import Failure
    from runner.fronts.cli.arguments import no_such_folder, parse

    arguments = parse(argv)
    # `new` makes its folder, and `shell` has its own way to say so.
    searched = () if arguments.command in ("new", "shell") else getattr(arguments, "skills", ())
    for folder in searched:
        if not os.path.isdir(os.path.expanduser(folder)):
            print(no_such_folder(folder), file=sys.stderr)
    try:
        try:
            code: int = arguments.run(arguments)
        except Exception as error:
            from runner.base.home_faults import fault_of_home
            from runner.fronts.cli.output import show_failure

            if not (failure := error if isinstance(error, Failure) else fault_of_home(error)):
                raise
            show_failure(failure, arguments.json)
            code = 1
        if sys.stdout:
            sys.stdout.flush()
        gc.freeze()  # or leaving would look once more
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return code
