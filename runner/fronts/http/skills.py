"""The catalog, as a remote caller may see it."""

import os
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from runner.base.failure import Failure
from runner.base.words import clipped
from runner.call.decide.permission import may_call, may_run_commands
from runner.call.host import Host
from runner.call.request import Caller
from runner.catalog.describe import in_brief, in_full
from runner.catalog.releases import WORKING, Releases
from runner.fronts.http.hidden_paths import without_paths
from runner.fronts.http.inputs import query_of
from runner.fronts.http.responses import as_json
from runner.fronts.http.service import Service
from runner.skill.model import Skill


class Search(BaseModel):
    q: str = Field(max_length=2000, description="What is to be done, in words.")
    tag: list[str] = Field([], description="Each skill has all of these.")
    effect: Literal["read", "write", "destructive"] | None = Field(None, description="The most that is wanted.")
    risk: Literal["low", "medium", "high"] | None = Field(None, description="The most that is wanted.")
    limit: int = Field(5, ge=1, le=100)


def in_catalog(reference: str, host: Host) -> str:
    """What to give the library for `NAME[@VERSION]`: never a folder, or code that a release stands in for.

    Raises Failure.
    """
    name, at, version = reference.partition("@")
    found = ""
    if name.isprintable() and all(part[:1] not in ("", ".", "~") and "\\" not in part for part in name.split("/")):
        with suppress(Failure, OSError):
            found = host.catalog.locate(name)
    if not os.path.isabs(found):  # a folder below the current one comes back as it was given
        raise unknown(reference)
    source = os.path.realpath(found)
    if at and (
        version == WORKING
        or (version not in Releases(source, host.home).versions and version != host.catalog.serving(source).version)
    ):
        raise unknown(reference)
    return source + at + version


def as_asked(request: Request, reference: str, host: Host) -> str:
    """As `in_catalog`. Only an operator is told of a broken skill, since the error quotes its files."""
    found = in_catalog(reference, host)
    if not request.state.sees_all:
        try:
            host.catalog.serving(found)
        except Failure:
            raise unknown(reference) from None
    return found


def unknown(reference: str) -> Failure:
    return Failure("unknown_skill", f"There is no skill '{clipped(reference)}'.", "Choose one from /v1/skills.")


def routes(service: Service) -> list[Route]:
    def listing(request: Request) -> Response:
        return as_json({"skills": list(_visible(request, service.host()).values())})

    def search(request: Request) -> Response:
        asked, visible = query_of(request, Search), _visible(request, service.host())
        ranked = service.runner.search(asked.q, tags=asked.tag, effect=asked.effect, risk=asked.risk, limit=2**31)
        found = [
            shown | {"score": each["score"], "risk": each["risk"]}
            for each in ranked
            if (shown := visible.get(each["source"]))
        ]
        return as_json({"skills": found[: asked.limit]})

    def describe(request: Request) -> Response:
        host, name = service.host(), request.path_params["name"]
        skill = host.catalog.serving(as_asked(request, name, host))
        if (actions := _actions(skill, request.state.caller, host)) is None:
            raise unknown(name)
        described = in_full(host.approvals.require_for_reading(skill))
        described["actions"] = {action: described["actions"][action] for action in actions}
        return as_json(_for(request, described, host))

    return [Route("/v1/skills", listing), Route("/v1/search", search), Route("/v1/skills/{name:path}", describe)]


def _visible(request: Request, host: Host) -> dict[str, dict[str, Any]]:
    """By source, and fit to be put before a model. Only an operator sees the broken ones."""
    shown = {}
    for each in host.listing_for_models():
        if isinstance(each.skill, Failure):
            actions: list[str] | None = [] if request.state.sees_all else None
        else:
            actions = _actions(each.skill, request.state.caller, host) if each.skill.is_for_models else None
        if actions is not None:
            shown[each.folder] = _for(request, in_brief(each) | {"actions": actions}, host)
    return shown


def _actions(skill: Skill, caller: Caller, host: Host) -> list[str] | None:
    """None if the skill is not for this caller at all."""
    allowed = [name for name in skill.actions or [""] if may_call(skill, name, caller, host.config)]
    return list(filter(None, allowed)) if allowed or may_run_commands(skill, caller, host.config) else None


def _for(request: Request, skill: dict[str, Any], host: Host) -> dict[str, Any]:
    return skill if request.state.sees_all else dict(without_paths(skill, host, skill.pop("source")))
