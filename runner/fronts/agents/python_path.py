"""The hook and each routed command start Python on the host, with the agent's variables and in its folder."""

import os
from collections.abc import Mapping

from runner.base.failure import Failure
from runner.base.paths import real_path, with_links_on_the_way, within


def refuse_imports_from(workspace: str, environment: Mapping[str, str]) -> None:
    """Python would run a `sitecustomize.py` that a command left there, before any code of ours could stop it."""
    for entry in python_path.split(os.pathsep) if (python_path := environment.get("PYTHONPATH")) else ():
        if not os.path.isabs(entry) or any(within(each, real_path(workspace)) for each in with_links_on_the_way(entry)):
            which = f"`{entry}`" if entry else "an empty entry, which means the current folder"
            error = f"PYTHONPATH has {which}, so what a skill writes in the workspace could run outside its sandbox."
            raise Failure("not_permitted", error, "The user can start the agent with a PYTHONPATH that lacks it.")
