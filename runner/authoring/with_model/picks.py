"""Puts sample requests to a model that has the skills as tools, and judges its calls. None of them is run."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

from runner.api import Runner
from runner.authoring.examples import differences
from runner.authoring.with_model.endpoint import Call, Model, Reply
from runner.base.failure import Failure
from runner.base.result import Result, failed
from runner.base.words import clipped, did_you_mean, listed
from runner.call.decide.commands import SHELL, require_a_shell
from runner.call.decide.permission import permit_commands, permitted_params
from runner.call.request import Caller
from runner.catalog.search.routes import Route, Sample, read_routes
from runner.tools.builtin import SEARCH, WITH_A_SHELL
from runner.tools.calls import ToolCall, parsed
from runner.tools.formats import OPENAI_MAX_TOOLS, in_format
from runner.tools.menu import Offer, Tool
from runner.tools.shell import Command
from runner.tools.toolbox import Run, Toolbox

VERDICTS = (
    "passed",
    "not_offered",
    "no_pick",
    "unknown_tool",
    "wrong_skill",
    "wrong_action",
    "invalid_params",
    "wrong_params",
    "no_answer",
)
SHORTLIST = SEARCH.params["properties"]["limit"]["default"]
TURNS = 4
_ROLE = {"role": "system", "content": "Carry out the user's request with the tool that suits it best."}


class Pick(NamedTuple):
    tool: str
    skill: str | None = None
    action: str | None = None
    params: Any = None
    """As the skill would get them, unless they are refused."""
    refusal: Failure | None = None


class _UnrecordedToolbox(Toolbox):
    """`resolve` runs nothing, but it would record a refusal."""

    def _refused(self, call: ToolCall, caller: Caller, error: Exception) -> Result:
        if not isinstance(error, Failure):
            raise error
        return failed(error)


class Examiner:
    def __init__(self, runner: Runner, model: Model, caller: Caller, max_tools: int) -> None:
        self._search, self._model, self._caller = runner.search, model, caller
        self._toolbox = _UnrecordedToolbox(runner._using, runner.search, runner._audit)
        self._menu = self._toolbox.menu()
        self._offers = {offer.skill.source: offer for offer in self._menu.shown(caller)}
        self._can_call = False
        self._all_fit = sum(len(offer.tools) for offer in self._offers.values()) <= max_tools

    def outcomes(self, path: str) -> Iterator[dict[str, Any]]:
        """Raises Failure, before any question, for a route that no model could pass."""
        samples = read_routes(path, self._search)
        for sample, expected in zip(samples, [self._expected(each) for each in samples], strict=True):
            yield sample.route.model_dump(exclude={"top"}) | self._model.masked(self._outcome(sample, expected))

    def _expected(self, sample: Sample) -> list[str]:
        """By the names that the model knows."""
        route, offers = sample.route, [self._offers[each] for each in sample.sources if each in self._offers]
        if withheld := [offer.name for offer in offers if offer.skill.is_withheld]:
            error = f"{sample.place}{withheld[0]} is not approved, so no model is told what it does."
            raise Failure("not_approved", error, "Review it, with `runner approve`.")
        if not offers:
            error = f"{sample.place}this caller is not offered {listed(route.expect)}."
            raise Failure("not_permitted", error, "Name a caller who is, with --user and --role.")
        _require_possible(sample, offers)
        return [offer.name for offer in offers]

    def _outcome(self, sample: Sample, expected: list[str]) -> dict[str, Any]:
        offers = list(self._offers.values()) if self._all_fit else self._shortlist(sample)
        names = [offer.name for offer in offers]

        def outcome(verdict: str, problem: str = "", pick: Pick | None = None, **more: Any) -> dict[str, Any]:
            picked = pick and {key: getattr(pick, key) for key in ("tool", "skill", "action", "params")}
            shortlist = None if self._all_fit else names
            head = {"passed": verdict == "passed", "verdict": verdict, "problem": problem or None}
            return head | {"picked": picked, "shortlist": shortlist, **more}

        if set(expected).isdisjoint(names):
            return outcome("not_offered", f"Search found {listed(names) or 'nothing'}, so the model was not asked.")
        try:
            picks = self._picks(sample.route, offers)
        except Failure as failure:
            return outcome("no_answer", f"{failure.error} {failure.suggestion}", error=failure.to_dict())
        if isinstance(picks, str):
            return outcome("no_pick", picks)
        judged = [outcome(*_verdict(pick, sample.route, expected), pick) for pick in picks]
        return next((each for each in judged if not each["passed"]), judged[0])  # a host would run them all

    def _shortlist(self, sample: Sample) -> list[Offer]:
        hits = self._search(sample.route.request, limit=2**31)
        found = [self._offers[hit["source"]] for hit in hits if hit["source"] in self._offers]
        return found[: max(SHORTLIST, sample.top)]

    def _picks(self, route: Route, offers: list[Offer]) -> list[Pick] | str:
        """Or why there are none. As with a host, the model may read instructions first."""
        menu = copy(self._menu)
        menu.offers = {offer.name: offer for offer in offers}
        tools = in_format("openai", menu, self._caller, OPENAI_MAX_TOOLS)
        offered = {tool["function"]["name"] for tool in tools}
        messages: list[dict[str, Any]] = [_ROLE, {"role": "user", "content": route.request}]
        for _ in range(TURNS):
            if not (reply := self._ask(messages, tools)).calls:
                return f"The model called no skill, and said: {clipped(' '.join(reply.text.split()))}"
            steps = [self._step(call, offered, bool(route.action or route.params)) for call in reply.calls]
            if picks := [step for step in steps if isinstance(step, Pick)]:
                return picks
            messages.append(reply.message)
            messages += [
                {"role": "tool", "tool_call_id": call.id, "content": step.to_json()}
                for call, step in zip(reply.calls, steps, strict=True)
                if isinstance(step, Result)
            ]
        return f"The model only read, {TURNS} times over, and called no skill."

    def _ask(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> Reply:
        """An answer in words, also one that rambles on to its limit, is the model's choice only if it can call."""
        try:
            reply = self._model.ask(messages, tools=tools)
        except Failure as failure:
            if failure.code == "output_limit":
                self._require_tool_calls()
            raise
        if not reply.calls:
            self._require_tool_calls()
        self._can_call = True
        return reply

    def _require_tool_calls(self) -> None:
        if not self._can_call:
            self._model.require_tool_calls()
            self._can_call = True

    def _step(self, call: Call, offered: set[str], expects_more: bool) -> Pick | Result:
        """A Result is what the model has asked to read on its way. `expects_more` than the instructions."""
        if call.name not in offered:
            error = f"The model called '{clipped(call.name)}', which is not among its tools."
            return Pick(clipped(call.name), refusal=Failure("unknown_skill", error, ""))
        step = self._toolbox.resolve({"name": call.name, "arguments": call.arguments}, self._caller)
        given = given if isinstance(given := parsed(call.arguments), dict) else {}
        offer = self._menu.offer(call.name if call.name in self._menu.tools else str(given.get("skill")))
        pick = Pick(call.name, offer and offer.name, params=given)
        if isinstance(step, Result):
            if step.status == "error":
                return pick._replace(refusal=Failure(step.data["code"], step.data["error"], ""))
            is_on_its_way = not offer or offer.skill.main_actions or (expects_more and _can_act(offer))
            return step if is_on_its_way else pick._replace(params={})
        assert offer
        try:
            if isinstance(step, Command):
                pick = pick._replace(action=SHELL.name)
                require_a_shell(offer.skill)
                permit_commands(offer.skill, self._caller, self._menu.config)
                return pick
            assert isinstance(step, Run)
            pick = pick._replace(action=(action := offer.skill.action(step.action)).name)
            return pick._replace(
                params=permitted_params(offer.skill, action, step.params, self._caller, self._menu.config)
            )
        except Failure as failure:
            return pick._replace(refusal=failure)


def _require_possible(sample: Sample, offers: list[Offer]) -> None:
    """A slip in the file must not count against the model."""
    route = sample.route
    takes = [(tool.action.name, _names_taken_by(tool)) for offer in offers for tool in offer.tools if tool.action]
    if any(offer.has_shell for offer in offers):
        takes += [(SHELL.name, set(tool.params["properties"])) for tool in WITH_A_SHELL.values()]
    if route.action is not None and route.action not in (actions := dict(takes)):
        error = f"{sample.place}no action '{clipped(route.action)}' is offered.{did_you_mean(route.action, actions)}"
        raise Failure("invalid_params", error, "Correct it. An action that needs a role needs --role.")
    if None not in (possible := [names for action, names in takes if route.action in (None, action)]):
        known = {name for names in possible for name in names or ()}
        if unknown := [name for name in route.params or () if name not in known]:
            error = f"{sample.place}there is no parameter '{clipped(unknown[0])}'.{did_you_mean(unknown[0], known)}"
            raise Failure("invalid_params", error, "See the parameters with `runner show`.")


def _names_taken_by(tool: Tool) -> set[str] | None:
    """None if it may take any."""
    stated = tool.action.params if tool.action else {}
    if "properties" not in stated or stated.get("additionalProperties") or stated.get("patternProperties"):
        return None
    schema, renamed = tool.params
    return {*stated["properties"], *schema.get("properties", ()), *renamed.values()}


def _can_act(offer: Offer) -> bool:
    return bool(offer.skill.actions or offer.skill.policy.shell)


def _verdict(pick: Pick, route: Route, expected: list[str]) -> tuple[str, str]:
    if pick.refusal and not pick.skill:
        return "unknown_tool" if pick.refusal.code == "unknown_skill" else "invalid_params", pick.refusal.error
    if pick.skill not in expected:
        return "wrong_skill", f"The model picked {pick.skill}, not {' or '.join(expected)}."
    if route.action not in (None, pick.action) and (pick.action or not pick.refusal):
        return "wrong_action", f"The model picked {pick.action or 'the instructions'}, not {route.action}."
    if pick.refusal:
        return "invalid_params", pick.refusal.error
    if found := list(differences(route.params or {}, pick.params, "params")):
        return "wrong_params", " ".join(found)
    return "passed", ""


def summary_of(outcomes: list[dict[str, Any]]) -> dict[str, Any]:
    verdicts = Counter(each["verdict"] for each in outcomes)
    pairs = Counter(
        (each["expect"][0], each["picked"]["skill"]) for each in outcomes if each["verdict"] == "wrong_skill"
    )
    return {
        "passed": verdicts["passed"] == len(outcomes),
        "counts": {verdict: verdicts[verdict] for verdict in VERDICTS},
        "confused": [{"expected": pair[0], "picked": pair[1], "count": count} for pair, count in pairs.most_common()],
        "routes": outcomes,
    }
