"""Clients give up on a server that is slow to greet them, so skills load while it already serves."""

import threading
from collections.abc import Callable
from contextlib import suppress

from runner.base.failure import Failure


def in_the_background(load: Callable[[], object]) -> None:
    def quietly() -> None:
        with suppress(Failure):  # a request says what is wrong
            load()

    threading.Thread(target=quietly, name="skill-loading", daemon=True).start()
