"""The `runner` command."""

import _signal  # type: ignore[import-not-found]
import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from runner.fronts.daemon.client import Offer
    from runner.fronts.streams import Streams


def main(argv: list[str] | None = None) -> int:
    gc.set_threshold(100_000)  # imports make no garbage, and looking for it took a quarter of a call
    if argv is None and len(sys.argv) == 3 and sys.argv[1] == "hook":
        _be_the_hook(sys.argv[2])
    from runner.fronts.daemon.client import Offer

    _treat_a_hang_up_as_termination()
    offer = Offer(sys.argv[1:] if argv is None else argv, _show)
    if (code := offer.hand_over()) is None:  # before any other import, each of which costs more than a warm call
        return _by_itself(offer, is_the_program=argv is None)
    if argv is None:
        os._exit(code)  # nothing is buffered, and taking the interpreter apart is a tenth of the time
    return code


def _be_the_hook(agent: str) -> None:
    """Before anything else is imported, since an agent waits for this with every command."""
    from runner.fronts.agents.dialects import DIALECTS
    from runner.fronts.agents.hook import hook

    if agent in DIALECTS:
        os._exit(hook(agent))


def _by_itself(offer: "Offer", is_the_program: bool) -> int:
    import atexit

    from runner.fronts.daemon.client import VERBS

    def leave() -> None:
        if code is not None:
            os._exit(code)

    code = None
    if is_the_program and offer.verb in VERBS:  # these flush what they print
        atexit.register(leave)  # before the imports, so that all other handlers run first
    from runner.fronts.cli.by_itself import by_itself

    code = by_itself(offer)
    return code


def _treat_a_hang_up_as_termination() -> None:
    """So that a closed terminal does not cut off a set of changes. Under `nohup` it stays ignored."""
    if sys.platform != "win32" and _signal.getsignal(_signal.SIGHUP) == _signal.SIG_DFL:
        _signal.signal(_signal.SIGHUP, lambda *_: _signal.raise_signal(_signal.SIGTERM))


def _show(streams: "Streams", message: str) -> object:
    from runner.fronts.cli.shown import show

    return show(streams, message)
