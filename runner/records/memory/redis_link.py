"""Reaching Redis, and saying why that fails."""

import os
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from runner.base.failure import Failure
from runner.base.words import clipped
from runner.config.model import RedisSettings
from runner.config.names import redis_url
from runner.records.memory.protocol import Unusable

if TYPE_CHECKING:
    import redis

PREFIX = "skill-runner:1:"
"""With the version of the format."""
TIMEOUT_SECONDS = 2
REST_SECONDS = 5
QUIET_SECONDS = 60


class Link:
    """Safe to use from many threads. Its methods raise Failure."""

    def __init__(self, settings: RedisSettings, tell: Callable[[str], None]) -> None:
        self.problem = ""
        """The latest, for the operator: it may hold an address."""
        self._settings, self._tell = settings, tell
        self._client: redis.Redis | None = None
        self._rests_until = self._quiet_until = 0.0

    @property
    def is_resting(self) -> bool:
        """For a while after no answer came, so that what can do without Redis does not wait for it each time."""
        return time.monotonic() < self._rests_until

    def run(self, script: str, keys: Sequence[str], *values: object) -> Any:
        """Redis runs a script as one step."""
        return self.send("EVAL", script, len(keys), *(PREFIX + key for key in keys), *values)

    def send(self, *words: object) -> Any:
        try:
            from redis import exceptions
        except ImportError:
            raise self.failure("its client is not installed", "Install sandboxed-skill-runner[redis].", True) from None
        try:
            answer = self._connected().execute_command(*words)  # type: ignore[no-untyped-call]
        except exceptions.AuthenticationError:
            raise self.failure("it refuses the login", "Correct the user and password in its URL.", True) from None
        except exceptions.ResponseError as error:
            raise self.failure("it refuses the request", str(error)) from None
        except (exceptions.RedisError, OSError) as error:
            self._rests_until = time.monotonic() + REST_SECONDS
            raise self.failure("it does not answer", str(error)) from None
        except (TypeError, ValueError) as error:  # the client reads a URL's options only when it connects
            raise self.failure("its URL cannot be used", str(error), True) from None
        self._rests_until = 0
        return answer

    def _connected(self) -> "redis.Redis":
        import redis

        if self._client is None:
            self._client = redis.Redis.from_url(
                self._url(),
                protocol=2,
                decode_responses=True,
                socket_timeout=TIMEOUT_SECONDS,
                socket_connect_timeout=TIMEOUT_SECONDS,
                max_connections=2**16,  # the fronts bound how many calls are open
            )
        return self._client

    def _url(self) -> str:
        url, variable = self._settings
        if not (url := url or os.environ.get(variable or "", "").strip()):
            raise ValueError(f"{variable} is not set")
        try:
            return redis_url(url)
        except ValueError as error:
            raise ValueError(f"{variable} {error}") from None

    def failure(self, cause: str, detail: str, is_lasting: bool = False) -> Failure:
        """A caller hears only of the cause."""
        self.problem = f"Redis cannot be used, because {cause}: {clipped(detail, 300)}"
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + QUIET_SECONDS
            self._tell(self.problem)
        error = f"Nothing was done. Redis keeps this from being done twice, and cannot be used, because {cause}."
        advice = "Tell the operator" if is_lasting else "Make the same call again soon. If it lasts, tell the operator"
        advice += ", who finds more with `runner doctor`."
        return Unusable("service_unavailable", error, advice, retryable=not is_lasting)

    def close(self) -> None:
        if self._client:
            self._client.close()
