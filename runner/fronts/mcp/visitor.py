"""Who a request is from. The host says so, never the request's arguments or its `_meta`."""

from collections.abc import Callable
from typing import NamedTuple

from runner.api import Runner
from runner.base.result import Result
from runner.call.request import Caller
from runner.tools.shell import NameSession
from runner.tools.toolbox import Toolbox


class Visitor(NamedTuple):
    """`caller.roles` is a tuple, since visitors are compared."""

    runner: Runner
    caller: Caller
    shown: Callable[[Result], Result] = lambda result: result
    """What this visitor may see of a result."""
    name_session: NameSession | None = None
    """Given where `caller` does not tell this client from others."""

    @property
    def toolbox(self) -> Toolbox:
        return self.runner._toolbox
