"""Queries and bodies, bounded and checked."""

import asyncio
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, ValidationError
from starlette.requests import Request

from runner.base.failure import Failure
from runner.base.jsontext import parse_json
from runner.base.units import size_text
from runner.base.words import clipped, did_you_mean
from runner.fronts.http.responses import Refusal

Model = TypeVar("Model", bound=BaseModel)
UPLOAD_SECONDS = 120
_ADVICE = "See /v1/openapi.json."


def query_of(request: Request, model: type[Model]) -> Model:
    """Raises Failure."""
    given: dict[str, Any] = {}
    for name in request.query_params:
        values = request.query_params.getlist(name)
        if name not in model.model_fields:
            raise Failure("invalid_params", f"There is no parameter '{clipped(name)}'.", _ADVICE)
        given[name] = (
            values if len(values) > 1 or get_origin(model.model_fields[name].annotation) is list else values[0]
        )
    return _checked(given, model)


async def content_of(request: Request, most: int) -> bytearray:
    """Raises Refusal."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal(415, "invalid_params", "The body should be JSON.", "Send Content-Type: application/json.")
    too_large = Refusal(413, "invalid_params", f"The body is over {size_text(most)}.", "Send less, or smaller files.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    content = bytearray()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.stream():
                content += chunk
                if len(content) > most:
                    raise too_large
    except TimeoutError:
        raise Refusal(408, "invalid_params", f"The body took over {UPLOAD_SECONDS} s.", "Send it again.") from None
    return content


def body_of(content: bytearray, model: type[Model]) -> Model:
    """Raises Failure."""
    try:
        given = parse_json(content.decode("utf-8-sig"))
    except ValueError as error:
        raise Failure("invalid_params", f"The body is not valid JSON: {clipped(str(error), 200)}.", _ADVICE) from None
    return _checked(given, model)


def _checked(given: object, model: type[Model]) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = clipped(".".join(map(str, first["loc"]))) or "The body"
        said = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        hint = did_you_mean(place, model.model_fields) if first["type"] == "extra_forbidden" else ""
        raise Failure("invalid_params", f"{place}: {said}.{hint}", _ADVICE) from None
