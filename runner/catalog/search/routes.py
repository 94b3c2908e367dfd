"""A file of sample requests, each with the skill that a search should find for it."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from runner.base.failure import Failure
from runner.base.words import clipped, did_you_mean
from runner.base.yamlfile import MAX_BYTES, BadFile, Section, Several, Versioned, decode, read_yaml
from runner.skill.manifest import Text

RANKED = 100
Top = Annotated[int, Field(ge=1, le=RANKED)]
Search = Callable[..., list[dict[str, Any]]]
"""`Runner.search`."""


class Route(Section):
    request: Annotated[Text, Field(pattern=r"\S")]
    expect: Several[Text] = Field(min_length=1)
    top: Top | None = None
    action: Text | None = None
    params: dict[str, Any] | None = None
    """These two are for a model's pick. Search has no say in them."""


class Routes(Versioned):
    top: Top = 1
    routes: list[Route] = Field(min_length=1)


class Sample(NamedTuple):
    route: Route
    top: int
    sources: list[str]
    """The folders of the expected skills."""
    place: str
    """Its file and line, as the start of a message."""


def try_routes(path: str, search: Search) -> list[dict[str, Any]]:
    """Raises Failure."""
    outcomes = []
    for route, top, sources, _ in read_routes(path, search):
        hits = search(route.request, limit=RANKED)
        rank = next((rank for rank, hit in enumerate(hits, 1) if hit["source"] in sources), None)
        found = [hit["full_name" if hit["shadowed_by"] else "name"] for hit in hits[: max(top, 5)]]
        outcome = {"top": top, "rank": rank, "found": found, "passed": rank is not None and rank <= top}
        outcomes.append(route.model_dump(include={"request", "expect"}) | outcome)
    return outcomes


def _names(skill: dict[str, Any]) -> set[str]:
    """Those that would call it."""
    return {skill["full_name"]} if skill["shadowed_by"] else {skill["full_name"], skill["name"]}


def read_routes(path: str, search: Search) -> list[Sample]:
    """Raises Failure."""
    skills = {name: skill["source"] for skill in search("", limit=2**31) for name in _names(skill)}
    try:
        with open(path, "rb") as stream:
            document = read_yaml(path, decode(path, stream.read(MAX_BYTES + 1)))
        file = document.check(Routes)
    except OSError as error:
        raise Failure("not_found", f"{clipped(path)} cannot be read: {error.strerror}.", "Name a file.") from None
    except BadFile as error:
        raise Failure("invalid_params", str(error), "Give `routes`, each with `request` and `expect`.") from None
    for number, route in enumerate(file.routes):
        for name in set(route.expect) - skills.keys():
            error_text = f"there is no skill '{clipped(name)}' that loads.{did_you_mean(name, skills)}"
            problem = document.problem(("routes", number, "expect"), error_text)
            raise Failure("unknown_skill", problem, "See `runner list`, or name a folder of skills with --skills.")
    return [
        Sample(
            route, route.top or file.top, [skills[name] for name in route.expect], document.problem(("routes", at), "")
        )
        for at, route in enumerate(file.routes)
    ]
