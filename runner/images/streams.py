"""Requests that take the daemon a long time."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from docker.errors import DockerException, create_api_error_from_http_exception
from func_timeout import FunctionTimedOut, func_timeout
from requests import HTTPError, Response

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.units import duration_text
from runner.images.daemon import PIPE_ERRORS, Daemon

DEADLINE_SECONDS = 1800
SILENCE_SECONDS = 300
POLL_SECONDS = 0.05


class Overdue(Failure):
    def __init__(self, seconds: float) -> None:
        error = f"The Docker daemon did not finish within {duration_text(seconds)}."
        super().__init__("engine_unavailable", error, "Try again, or restart Docker.", retryable=True)


def slow_request(daemon: Daemon, method: str, path: str, **options: Any) -> Response:
    """The SDK's own methods give up after a minute or never, and keep to themselves the response that can be closed."""
    api = daemon.api
    response = api.request(method, f"{api.base_url}/v{api.api_version}{path}", timeout=SILENCE_SECONDS, **options)
    try:
        response.raise_for_status()
    except HTTPError as error:
        create_api_error_from_http_exception(error)
    return response


def follow(stream: Any, each: Callable[[Any], None], monitor: Monitor, seconds: float = DEADLINE_SECONDS) -> None:
    """Hands `each` the items of one of the SDK's cancellable streams. Closing it is what ends a blocked read."""
    ended = threading.Event()

    def close() -> None:
        with suppress(DockerException, OSError, AttributeError, *PIPE_ERRORS):  # the connection has ended
            stream.close()

    def close_when_cancelled() -> None:
        while not ended.wait(POLL_SECONDS):
            if any(signal.is_set() for signal in monitor.cancel_signals):
                close()

    def read() -> None:
        for item in stream:
            each(item)

    threading.Thread(target=close_when_cancelled, daemon=True).start()
    try:
        func_timeout(seconds, read)
    except FunctionTimedOut:
        raise Overdue(seconds) from None
    finally:
        ended.set()
        close()
        monitor.check()
