"""What a front asks for."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from runner.call.run.children import Children


class Caller(NamedTuple):
    """Who is calling. The host says so, never the parameters."""

    user: str | None = None
    roles: Sequence[str] = ()
    conversation: str | None = None


class Extras(NamedTuple):
    """The operator's word for one call."""

    policy: str | None = None
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


class Request(NamedTuple):
    skill: str
    action: str | None = None
    params: object = None
    dry_run: bool = False
    extras: Extras = Extras()
    caller: Caller = Caller()
    idempotency_key: str | None = None
    confirm: Callable[[dict[str, Any]], bool | None] | None = None
    """Puts a destructive call to a person. None means that there is nobody to ask."""
    traceparent: str | None = None
    uploads: str = ""
    """A digest of the files that a remote caller sent, which are as much part of the request as its parameters."""
    siblings: "Children | None" = None
    """For a call that a skill makes: all of that skill's."""
