"""What the host config tells the hook. Reading the config takes longer than the hook may, so this is kept."""

import os

from runner.base.early_home import config_folder
from runner.fronts.agents import stored
from runner.fronts.agents.conversation import Conversation
from runner.fronts.agents.reach import Reach, without_links_before
from runner.fronts.agents.skill_folders import is_within


class Rules:
    route = "conversation"
    excepted: "list[str]" = []
    has_sessions = False
    approval = "never"
    approvals = ""
    installed = ""
    """These hold while the config is broken. The runner then refuses each routed command, and says why."""

    def __init__(self, project: str) -> None:
        self.reach = Reach(project)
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
        ways = (os.path.realpath(skill), without_links_before(skill))
        firm = (each for each in self.excepted if not self.reach.steers(each))
        tops = (top for each in firm for top in (os.path.realpath(each), without_links_before(each)))
        return any(f"{way}/".startswith(f"{top.rstrip('/')}/") for top in tops for way in ways)

    def may_withhold(self, skill: str) -> bool:
        """To find out whether a skill is approved takes long, so that is done only if this holds."""
        if self.approval in ("always", "never"):
            return self.approval == "always"
        return os.path.lexists(self.approvals) or is_within(skill, self.installed)  # a team's lie beside its installs

    def holder(self, conversation: Conversation) -> str:
        """The skill that gets the commands which name none, or nothing."""
        is_held = self.route == "conversation" or (self.route == "active" and conversation.is_active)
        return next((skill for skill in conversation.skills[-1:] if is_held and not self.excepts(skill)), "")

    def is_data_of(self, holder: str, skill: str) -> bool:
        """Whether `holder` could have written or brought it, to get another policy than its own."""
        is_another = bool(holder) and os.path.realpath(skill) != os.path.realpath(holder)
        return is_another and (self.reach.covers(skill) or is_within(skill, holder))


def _read_and_keep(made_from: str) -> "dict[str, object]":
    from runner.base.failure import Failure
    from runner.base.home import Home
    from runner.config.load import load_config
    from runner.review.approvals import approvals_file

    try:
        config = load_config(Home.locate())
    except Failure:
        return {}
    rules = {"route": config.agents.route, "excepted": config.agents.except_, "has_sessions": config.daemon != "off"}
    rules |= {"approval": config.approval, "approvals": str(approvals_file(config, Home.locate()))}
    rules["installed"] = str(Home.locate().installed)
    stored.write(stored.place("rules"), kept := {**rules, "made_from": made_from})
    return kept
