"""Runs agent skills, each in its own sandbox, under a policy that a person can review.

The names in `__all__` are the public interface. So are those of the two modules that `runner.frameworks` names.
Every other module below this one is private.
"""

TYPE_CHECKING = False  # the launcher passes through here, and has no time to import typing
if TYPE_CHECKING:
    from runner.api import Runner
    from runner.base.failure import Failure
    from runner.base.result import Result
    from runner.call.request import Caller

__all__ = ["Caller", "Failure", "Result", "Runner"]
__version__ = "0.2.0"

_HOMES = {
    "Caller": "runner.call.request",
    "Runner": "runner.api",
    "Result": "runner.base.result",
    "Failure": "runner.base.failure",
}


def __getattr__(name: str) -> object:
    # Loaded on demand, so that a command pays only for what it uses.
    if name not in _HOMES:
        raise AttributeError(f"module 'runner' has no attribute {name!r}")
    return getattr(__import__(_HOMES[name], fromlist=[name]), name)
