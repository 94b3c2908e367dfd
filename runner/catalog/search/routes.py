"""A file of sample requests, each with the skill that a search should find for it."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from runner.base.failure import Failure
from runner.base.words import clipped, did_you_mean
from runner.base.yamlfile import MAX_BYTES, BadFile, Section, Several, Versioned, decode, read_yaml
from runner.skill.manifest import Text

RANKED = 100
Top = Annotated[int, Field(ge=1, le=RANKED)]


class Route(Section):
    request: Annotated[Text, Field(pattern=r"\S")]
    expect: Several[Text] = Field(min_length=1)
    top: Top | None = None


class Routes(Versioned):
    top: Top = 1
    routes: list[Route] = Field(min_length=1)


def try_routes(path: str, search: Callable[..., list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """`search` is `Runner.search`. Raises Failure."""
    file = _read(path, {name for skill in search("", limit=2**31) for name in _names(skill)})
    outcomes = []
    for route in file.routes:
        hits, top = search(route.request, limit=RANKED), route.top or file.top
        rank = next((rank for rank, hit in enumerate(hits, 1) if _names(hit) & set(route.expect)), None)
        found = [hit["full_name" if hit["shadowed_by"] else "name"] for hit in hits[: max(top, 5)]]
        outcome = {"top": top, "rank": rank, "found": found, "passed": rank is not None and rank <= top}
        outcomes.append(route.model_dump() | outcome)
    return outcomes


def _names(skill: dict[str, Any]) -> set[str]:
    """Those that would call it."""
    return {skill["full_name"]} if skill["shadowed_by"] else {skill["full_name"], skill["name"]}


def _read(path: str, skills: set[str]) -> Routes:
    try:
        with open(path, "rb") as stream:
            document = read_yaml(path, decode(path, stream.read(MAX_BYTES + 1)))
        file = document.check(Routes)
    except OSError as error:
        raise Failure("not_found", f"{clipped(path)} cannot be read: {error.strerror}.", "Name a file.") from None
    except BadFile as error:
        raise Failure("invalid_params", str(error), "Give `routes`, each with `request` and `expect`.") from None
    for number, route in enumerate(file.routes):
        for name in set(route.expect) - skills:
            error_text = f"there is no skill '{clipped(name)}' that loads.{did_you_mean(name, skills)}"
            problem = document.problem(("routes", number, "expect"), error_text)
            raise Failure("unknown_skill", problem, "See `runner list`, or name a folder of skills with --skills.")
    return file
