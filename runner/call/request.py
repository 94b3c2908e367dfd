"""What a front asks for."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from runner.base.store import stored_as
from runner.call.trace import Trace
from runner.skill.model import Skill
from runner.staging.held import Held

MOST_CALLS, MOST_DEPTH = 100, 4
"""Below one outermost call."""


class Caller(NamedTuple):
    """Who is calling. The host says so, never the parameters."""

    user: str | None = None
    roles: Sequence[str] = ()
    conversation: str | None = None


@stored_as("Extras", "policy read write packages")
class Extras(NamedTuple):
    """The operator's word for one call."""

    policy: str | None = None
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


class Parent(NamedTuple):
    """The call whose skill makes this one."""

    skill: Skill
    is_dry_run: bool
    ancestors: tuple[str, ...]
    """The sources of that skill and of all above it."""
    counter: Iterator[int]
    """Of the calls below the outermost one."""
    held: Held
    """Takes this call's changes, which are applied with the parent's."""


class Command(NamedTuple):
    """For the skill's shell, in place of an action."""

    text: str
    cwd: str | None = None
    session: str | None = None
    stdin: bytes | Callable[[int], bytes] = b""
    """Or what reads it as it comes."""
    output: Callable[[str, bytes], object] | None = None
    """Hears of each piece of `stdout` and `stderr`. BrokenPipeError from it closes that stream."""
    is_merged: bool = False
    """Its stdout is its stderr, which is where the runner looks for causes."""
    timeout: float | None = None
    """Seconds, which hold if they are fewer than the policy's."""
    spellings: tuple[str, ...] = ()
    """Other absolute paths on the host that lead to the skill's folder, its plugin's or the workspace."""
    variables: tuple[tuple[str, str], ...] = ()
    """Names and values that the front vouches for. The sandbox's own come first."""
    reports_cwd: bool = False
    """Whether `meta.cwd` is to have the folder in which it ended."""
    overlaps: bool = False
    """Later commands of its session start beside it."""
    is_background: bool = False
    """With `overlaps` and no `timeout`: it lasts as a process that a command has left running does."""


class Request(NamedTuple):
    skill: str
    trace: Trace
    action: str | None = None
    params: object = None
    dry_run: bool = False
    extras: Extras = Extras()
    caller: Caller = Caller()
    idempotency_key: str | None = None
    confirm: Callable[[dict[str, Any]], bool | None] | None = None
    """Puts a destructive call to a person. None means that there is nobody to ask."""
    uploads: str = ""
    """A digest of the files that a remote caller sent, which are as much part of the request as its parameters."""
    parent: Parent | None = None
    command: Command | None = None
