"""What the host config tells the hook. Reading the config takes longer than the hook may, so this is kept."""

import os

from runner.base.early_home import config_folder
from runner.fronts.agents import stored


class Rules:
    route = "conversation"
    excepted: "list[str]" = []
    has_sessions = False
    """These three hold while the config is broken. The runner then refuses each routed command, and says why."""

    def __init__(self) -> None:
        try:
            with open(os.path.join(config_folder(), "config.yaml"), "rb", buffering=0) as file:
                content = file.read().decode("latin-1")
        except FileNotFoundError:
            content = ""
        except OSError:
            return
        made_from = stored.name_for(content, config_folder(), os.path.expanduser("~"), os.stat(__file__).st_ctime_ns)
        try:
            kept = stored.read(stored.place("rules"))
        except ValueError:
            kept = {}
        vars(self).update(kept if kept.get("made_from") == made_from else _read_and_keep(made_from))

    def excepts(self, skill: str) -> bool:
        """By where it lies, or by where the link to it does."""
        ways = (os.path.realpath(skill), _without_links_before(skill))
        tops = (top for each in self.excepted for top in (os.path.realpath(each), _without_links_before(each)))
        return any(f"{way}/".startswith(f"{top.rstrip('/')}/") for top in tops for way in ways)


def _without_links_before(path: str) -> str:
    parent, name = os.path.split(path.rstrip("/"))
    return os.path.realpath(path) if name in ("", ".", "..") else os.path.join(os.path.realpath(parent), name)


def _read_and_keep(made_from: str) -> "dict[str, object]":
    from runner.base.failure import Failure
    from runner.base.home import Home
    from runner.config.load import load_config

    try:
        config = load_config(Home.locate())
    except Failure:
        return {}
    rules = {"route": config.agents.route, "excepted": config.agents.except_, "has_sessions": config.daemon != "off"}
    stored.write(stored.place("rules"), kept := {**rules, "made_from": made_from})
    return kept
