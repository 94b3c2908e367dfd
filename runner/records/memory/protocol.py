"""What either place offers. Redis raises `Unusable` from all but the two methods of the cache."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from runner.base.failure import Failure

RECEIPT_SECONDS = 24 * 3600
QUESTION_SECONDS = 15 * 60
RESULT_OVERHEAD = 200
"""What a cached result counts for, beyond its text."""


class Unusable(Failure):
    """The call was refused for want of Redis, which says nothing about the call."""


class Receipt(NamedTuple):
    """Of an earlier call with the same idempotency key."""

    request: str
    result: str | None
    """None if that call was cut off."""
    may_still_run: bool = False


class Claim:
    """The right to act under an idempotency key. Left as it is, it stays unknown whether the call acted."""

    result: str | None = None
    has_done_nothing = False
    """Which frees the key."""


class Memory(Protocol):
    def cached(self, key: str) -> str | None: ...

    def cache(self, key: str, result: str, seconds: float, room: int) -> None:
        """Drops other results beyond `room` bytes."""

    def claim(
        self, key: str, request: str, while_waiting: Callable[[], None]
    ) -> AbstractContextManager[Claim | Receipt]:
        """Waits while another call has the key. `while_waiting` raises to give up."""

    def ask(self, question: dict[str, Any]) -> None: ...

    def waiting(self) -> list[dict[str, Any]]:
        """The questions that nobody has confirmed, the oldest first."""

    def confirm(self, question_id: str, by: str) -> bool:
        """False if it has expired or been used meanwhile."""

    def use(self, question_id: str) -> str | None:
        """Who confirmed it. One confirmation serves one call, however many ask at once."""
