"""An agent reads a skill's folder by itself, so only the hook can keep unapproved instructions from its model."""

import os
import shlex
from contextlib import closing

from runner.base.failure import Failure
from runner.base.home import Home
from runner.call.host import Host, Options


def why_withheld(folders: list[str], project: str) -> str:
    """Empty if each may be read. Raises Failure if the approvals cannot be."""
    options = Options((), project, None, None, is_command_line=True, is_routed=True)
    with closing(Host(options, Home.locate())) as host:
        source = next((each for each in map(os.path.realpath, folders) if _is_withheld(each, host)), None)
    if not source:
        return ""
    return (
        f"Skill Runner has stopped the skill {os.path.basename(source)} from loading, because it is not approved as "
        f"it is now. Do not read its files. The person can review it with `runner approve {shlex.quote(source)}`."
    )


def _is_withheld(source: str, host: Host) -> bool:
    try:
        skill = host.catalog.working(source)
    except Failure:  # the agent may load what we cannot
        return host.approvals.pins(source)
    return host.approvals.withholds(skill)
