"""From a tool call to the run that it asks for, or straight to its answer."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

from runner.base.failure import Failure
from runner.base.jsontext import well_formed
from runner.base.result import Result
from runner.base.words import clipped, counted, did_you_mean
from runner.call import flow
from runner.call.host import Host
from runner.call.request import Caller, Request
from runner.call.trace import Trace
from runner.records.audit import Audit
from runner.skill.bundle import bundled_files, read_bundled
from runner.skill.model import Action, Skill
from runner.skill.params import check_params
from runner.staging.quota import Quota
from runner.tools.builtin import DELETE, DESCRIBE, OWN, RUN, SEARCH, WITH_A_SHELL
from runner.tools.calls import ToolCall, parsed, read_call
from runner.tools.menu import Menu, Offer, Tool
from runner.tools.pages import PAGE_CHARACTERS, length_as_json, page
from runner.tools.shell import COMMANDS, Command, NameSession, in_conversation

MAX_FILES_NAMED = 200
LEAST_PAGE = 2000
"""Of instructions, however much room the actions take."""


class Run(NamedTuple):
    folder: str
    action: str | None
    params: Any


class Toolbox:
    def __init__(
        self,
        using: Callable[[], AbstractContextManager[Host]],
        search: Callable[..., list[dict[str, Any]]],
        audit: Audit,
        quota: Quota | None = None,
    ) -> None:
        self._using, self._search, self._audit = using, search, audit
        self.quota = quota
        self.latest: Menu | None = None
        self._looking = threading.Lock()

    def menu(self) -> Menu:
        """Looks at the disk. It is the same object for as long as nothing has changed. Raises Failure."""
        with self._looking, self._using() as host:
            skills = [
                (each.full_name if each.shadowed_by else each.name, each.skill)
                for each in host.listing_for_models()
                if isinstance(each.skill, Skill) and each.skill.is_for_models
            ]
            if not self.latest or (self.latest.skills, self.latest.config) != (skills, host.config):
                self.latest = Menu(skills, host.config)
            return self.latest

    def workspace(self) -> str:
        with self._using() as host:
            return host.workspace

    def is_restricted(self) -> bool:
        with self._using() as host:
            return host.config.restricted

    def known_run(self, given: object) -> Run | None:
        """`resolve` for the usual call, without a look at the disk."""
        try:
            return _run_for(read_call(given), self.latest) if self.latest else None
        except Failure:
            return None

    def resolve(self, given: object, caller: Caller, name_session: NameSession | None = None) -> Run | Command | Result:
        """Whatever was given, it raises nothing."""
        call = ToolCall("", None)
        try:
            call = read_call(given)
            if call.name in COMMANDS and (command := self._command(call, caller, name_session or in_conversation)):
                return command
            return self.known_run(given) or _run_for(call, self.menu()) or self._answer(call, caller)
        except Exception as error:
            return self._refused(call, caller, error)

    def frozen(self, name: str, caller: Caller) -> tuple[Offer, Skill]:
        """A skill that the caller may see, with the files that a call would get now. Raises Failure."""
        menu = self.latest if self.latest and self.latest.offer(name) else self.menu()
        offer = menu.shown_offer(name, caller)
        with self._using() as host:
            skill = host.readable(offer.skill.source)
        is_as_listed = offer.skill in (skill, skill.alone._replace(digest="", snapshot="", plugin_note=""))
        return offer if is_as_listed else self.menu().shown_offer(name, caller), skill

    def _command(self, call: ToolCall, caller: Caller, name_session: NameSession) -> Command | None:
        """None if a skill has that tool's name. Whether the caller may is left to the run, which says why not."""
        menu = self.latest if self.latest and call.name not in self.latest.tools else self.menu()
        if call.name in menu.tools:
            return None
        asked = _checked(call)
        offer = menu.offer(asked["skill"]) or self.menu().shown_offer(asked["skill"], caller)
        return COMMANDS[call.name](offer.skill.source, asked, name_session(asked.get("session"), caller))

    def _answer(self, call: ToolCall, caller: Caller) -> Result:
        menu = self.latest or self.menu()
        if call.name in menu.tools:
            return self._describe(call.name, caller)
        if call.name == DELETE.name and self.quota:
            return _deleted(self.quota, _checked(call)["paths"])
        if call.name not in OWN or call.name == DELETE.name:
            hint = did_you_mean(call.name, [each.name for each in menu.definitions(caller)])
            error = f"There is no tool '{clipped(call.name)}'.{hint}"
            raise Failure("unknown_skill", error, "Call one from the list of tools.", details={"unknown_tool": True})
        asked = _checked(call)
        if call.name == SEARCH.name:
            return self._found(menu, caller, **asked)
        if "file" in asked:
            return _page(self.frozen(asked["skill"], caller)[1], asked["file"], asked["offset"])
        return self._describe(asked["skill"], caller, asked.get("offset", 0))

    def _describe(self, name: str, caller: Caller, offset: int = 0) -> Result:
        offer, skill = self.frozen(name, caller)
        whole = _in_brief(offer) | {
            "instructions": "",
            "actions": {tool.action.name: _in_full(tool, tool.action) for tool in offer.tools if tool.action},
            "files": [file for file in bundled_files(skill) if file != "SKILL.md"][:MAX_FILES_NAMED],
        }
        data = {"name": offer.name} if offset else whole
        part = page(offer.instructions(skill), offset, max(PAGE_CHARACTERS - length_as_json(data), LEAST_PAGE))
        data["instructions"], following = part["text"], part["next_offset"]
        if offset or following:
            data["next_offset"] = following
        advice = f"has more of them at the offset {following}" if following else "also reads its files"
        return Result("success", data, f"The instructions of {offer.name}. {DESCRIBE.name} {advice}.")

    def _found(self, menu: Menu, caller: Caller, query: str, limit: int, **filters: Any) -> Result:
        shown = {offer.skill.source: offer for offer in menu.shown(caller)}
        ranked = self._search(query, limit=limit + len(menu.offers) - len(shown), **filters)
        found = [_in_brief(shown[each["source"]]) for each in ranked if each["source"] in shown][:limit]
        names = ", ".join(each["name"] for each in found)
        return Result("success", {"skills": found}, f"Found {names}." if found else "Found none. Try other words.")

    def _refused(self, call: ToolCall, caller: Caller, error: Exception) -> Result:
        request = Request(call.name, Trace.begin(), caller=caller)
        try:
            with self._using() as host:
                return flow.refuse(request, error, self._audit, host.config.records)
        except Exception as no_host:
            return flow.refuse(request, no_host, self._audit)


def _run_for(call: ToolCall, menu: Menu) -> Run | None:
    """Whether the caller may is left to the run, which says why not."""
    if call.name == RUN.name:
        asked = _checked(call)
        if not (offer := menu.offer(asked["skill"])) or not offer.skill.actions:
            return None
        action, params = asked.get("action") or None, asked["params"]
        named = (tool for tool in offer.tools if tool.action and tool.action.name == action)
        tool = next(named, None) if action else menu.tools.get(asked["skill"])
        return _run(tool, params) if tool else Run(offer.skill.source, action, params)
    return _run(tool, call.arguments) if (tool := menu.tools.get(call.name)) else None


def _run(tool: Tool, params: object) -> Run | None:
    if isinstance(params, dict) and (renamed := tool.params[1]):
        params = {renamed.get(name, name): value for name, value in params.items()}
    return tool.action and Run(tool.skill.source, tool.action.name, params)


def _checked(call: ToolCall) -> dict[str, Any]:
    if isinstance(call.arguments, Failure):
        raise call.arguments
    action = Action(call.name, "", "function", "", (OWN | WITH_A_SHELL)[call.name].params)
    skill = cast(Skill, SimpleNamespace(name=call.name, source=call.name))  # all that its messages need
    given = call.arguments
    if call.name == RUN.name and isinstance(given, dict):  # the run checks these, and they may be large
        return check_params(skill, action, given | {"params": {}}) | {"params": parsed(given.get("params"))}
    return check_params(skill, action, given)


def _in_brief(offer: Offer) -> dict[str, Any]:
    skill, actions = offer.skill, [tool.action.name for tool in offer.tools if tool.action]
    optional = {key: list(value) for key in ("tags", "use_when", "not_for") if (value := getattr(skill, key))}
    brief = {"name": offer.name, "description": clipped(skill.description, 1024), **optional, "actions": actions}
    return brief | ({"shell": True} if offer.has_shell else {})


def _in_full(tool: Tool, action: Action) -> dict[str, Any]:
    described = {"description": action.description, "effect": action.effect, "params": tool.definition.params}
    examples = [example["params"] for example in action.examples[:3]]
    optional = {"returns": tool.definition.returns, "examples": well_formed(examples)}
    return described | {key: value for key, value in optional.items() if value}


def _deleted(quota: Quota, paths: list[str]) -> Result:
    count = quota.delete(paths)
    return Result(
        "success", {"deleted": count, **quota.describe()}, f"Deleted {counted(count, 'file')}, folders included."
    )


def _page(skill: Skill, file: str, offset: int) -> Result:
    try:
        text = read_bundled(skill, file).decode()
    except UnicodeDecodeError:
        raise Failure("invalid_params", f"{clipped(file)} is not text.", "Let an action read it.") from None
    return Result("success", {"file": file, **page(text, offset)}, f"Read {clipped(file)} of {skill.name}.")
