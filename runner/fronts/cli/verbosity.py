"""`--verbose` and RUNNER_LOG: what the runner logs goes to the stderr of the command that asked for it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Tell = Callable[[str], None]

_logger = logging.getLogger("runner")
_client: ContextVar[Tell | None] = ContextVar("client", default=None)
_listeners: list[Tell] = []
_changing = threading.Lock()


class _ToWhoeverAsked(logging.Handler):
    tell_own: Tell | None = None

    def handle(self, record: logging.LogRecord) -> bool:
        """Without the handler's lock, since one client's reader may stall."""
        for tell in filter(None, (self.tell_own, _client.get())):
            tell(f"{record.name}: {record.getMessage()}")
        return True


_handler = _ToWhoeverAsked()
_logger.addHandler(_handler)


def log_all_to(tell: Tell) -> None:
    _handler.tell_own = tell
    _listen(_listeners.append, tell)


@contextmanager
def this_thread_logging_to(tell: Tell) -> Iterator[None]:
    token = _client.set(tell)
    _listen(_listeners.append, tell)
    try:
        yield
    finally:
        _listen(_listeners.remove, tell)
        _client.reset(token)


def _listen(change: Callable[[Tell], None], tell: Tell) -> None:
    with _changing:
        change(tell)
        _logger.setLevel(logging.DEBUG if _listeners else logging.NOTSET)
