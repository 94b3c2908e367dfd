"""The OpenAPI document. What is sent is described by the models that check it."""

from typing import Any

from pydantic import BaseModel

from runner import __version__
from runner.base.failure import CODES
from runner.fronts.http.access import HEALTH
from runner.fronts.http.calls import Call, Command, Whose
from runner.fronts.http.progress import EVENT_STREAM
from runner.fronts.http.records import Wanted
from runner.fronts.http.responses import SKILL_FAILED, STATUSES
from runner.fronts.http.skills import Search

Schema = dict[str, Any]
_TEXT, _WHOLE, _OBJECT = {"type": "string"}, {"type": "integer"}, {"type": "object"}
_TEXT_OR_NULL = {"type": ["string", "null"]}
_BYTES = {"type": "string", "format": "binary"}
_ERRORS = {status: ", ".join(codes) for status, codes in STATUSES.items()} | {
    401: "The token is missing or unknown.",
    408: "The body came too slowly.",
    413: "The body is too large.",
    415: "The body is not JSON.",
    421: "The server does not go by the name in Host.",
    SKILL_FAILED: "The skill failed, is broken or passed a limit.",
}


def document() -> Schema:
    call, command = (each.model_json_schema(ref_template="#/components/schemas/{model}") for each in (Call, Command))
    skills = _json(_object(skills=_list(_named("Skill"))))
    health = _json(_object({"problems": _OBJECT}, status={"enum": ["ok", "draining"]}))
    trace = {"name": "traceparent", "in": "header", "schema": _TEXT, "description": "W3C trace context."}
    run = _operation("run", "Run a skill. Hanging up cancels it.", _json(_named("Result")), [trace], *_ERRORS)
    cancel = _operation("cancel", "Cancel one's own open call.", {}, _path("request_id"), 404)
    cancel["responses"]["204"] = cancel["responses"].pop("200")
    answers = {"content": _json(_named("Result"))["content"] | _text(EVENT_STREAM)["content"]}
    how = f"Run a command in a skill's sandbox. With `Accept: {EVENT_STREAM}`, `progress` events precede the `result`."
    shell = _operation("shell", how, answers, [trace], *_ERRORS)
    end = _operation(
        "end_session", "End a session, and drop its files.", {}, _path("name") + _query(Whose), 400, 404, 409
    )
    end["responses"]["204"] = end["responses"].pop("200")
    sessions = _json(_object(sessions=_list(_object(name=_TEXT, skill=_TEXT, conversation=_TEXT_OR_NULL))))
    records = _json(_object(calls=_list(_named("Record"))))
    content = {"content": {"application/octet-stream": {"schema": _BYTES}}}
    check = _operation("health", "Whether calls are taken. An operator also gets the broken edits.", health, [])
    check["responses"]["503"] = {"description": "The server is shutting down.", **health}
    reading = {
        HEALTH: check | {"security": []},
        "/v1/skills": _operation("list", "The skills that the caller may use.", skills, []),
        "/v1/search": _operation("search", "Skills that suit a request, the best first.", skills, _query(Search), 400),
        "/v1/skills/{name}": _operation(
            "describe", "Instructions, actions and policy.", _json(_named("Description")), _path("name"), 404, 422
        ),
        "/v1/calls": _operation("records", "The latest calls, the oldest first.", records, _query(Wanted), 400),
        "/v1/calls/{trace_id}": _operation(
            "record", "One call, with those that it made.", _json(_named("Record")), _path("trace_id"), 404
        ),
        "/v1/calls/{trace_id}/files/{path}": _operation(
            "file", "A file that one's own call wrote.", content, _path("trace_id", "path"), 404
        ),
        "/v1/sessions": _operation("sessions", "The caller's live sessions.", sessions, []),
        "/v1/events": _operation("events", "Calls as they start and finish.", _text(EVENT_STREAM), []),
        "/metrics": _operation("metrics", "For Prometheus, with an operator's token.", _text("text/plain"), []),
    }
    paths = {path: {"get": each} for path, each in reading.items()} | {"/v1/requests/{request_id}": {"delete": cancel}}
    paths["/v1/calls"]["post"] = run | {"requestBody": {"required": True, **_json(_named("Call"))}}
    paths["/v1/shell"] = {"post": shell | {"requestBody": {"required": True, **_json(_named("Command"))}}}
    paths["/v1/sessions/{name}"] = {"delete": end}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Skill Runner", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {**call.pop("$defs"), **command.pop("$defs"), "Call": call, "Command": command, **_answers()},
        },
    }


def _answers() -> dict[str, Schema]:
    file = _object({"url": _TEXT}, path=_TEXT, change={"enum": ["created", "modified", "deleted"]}, bytes=_WHOLE)
    effects = {"summary": _TEXT, "files": _list(file), "denied": _list(_object(kind=_TEXT, target=_TEXT))}
    failure = _object(
        {"retry_after": _WHOLE},
        error=_TEXT,
        code={"enum": list(CODES)},
        suggestion=_TEXT,
        retryable={"type": "boolean"},
        fix_by={"enum": ["caller", "author", "operator"]},
    )
    skill = {"name": _TEXT, "description": _TEXT, "version": _TEXT_OR_NULL, "tags": _list(_TEXT)}
    action = _object(description=_TEXT, effect=_TEXT, params=_OBJECT)
    return {
        "Result": _object(status={"const": "success"}, data={}, meta=_object(trace_id=_TEXT), **effects),
        "Error": _object(status={"const": "error"}, data=failure, meta=_OBJECT, **effects),
        "Skill": _object({"score": {"type": "number"}}, full_name=_TEXT, actions=_list(_TEXT), **skill),
        "Description": _object(
            instructions=_TEXT, policy=_OBJECT, actions=_OBJECT | {"additionalProperties": action}, **skill
        ),
        "Record": _object(
            {"number": _WHOLE, "children": _list(_named("Record"))},
            trace_id=_TEXT,
            skill=_TEXT,
            started={"type": "number"},
            duration_ms=_WHOLE,
            caller=_object(user=_TEXT_OR_NULL, roles=_list(_TEXT), conversation=_TEXT_OR_NULL),
            status={"enum": ["success", "error"]},
            code=_TEXT_OR_NULL,
            **effects,
        ),
    }


def _operation(name: str, summary: str, answer: Schema, parameters: list[Schema], *errors: int) -> Schema:
    responses = {"200": {"description": "Done.", **answer}}
    for status in sorted({*errors, 401, 403, 421}):
        wait = {"headers": {"Retry-After": {"schema": _WHOLE}}} if status in (429, 503) else {}
        responses[str(status)] = {"description": _ERRORS[status], **_json(_named("Error")), **wait}
    return {"operationId": name, "summary": summary, "parameters": parameters, "responses": responses}


def _query(model: type[BaseModel]) -> list[Schema]:
    """A query has no null: what may be None is left out."""
    whole = model.model_json_schema()
    return [
        {"name": name, "in": "query", "required": name in whole.get("required", ())}
        | {"schema": schema.get("anyOf", [schema])[0], "description": schema.get("description", "")}
        for name, schema in whole["properties"].items()
    ]


def _path(*names: str) -> list[Schema]:
    return [{"name": name, "in": "path", "required": True, "schema": _TEXT} for name in names]


def _object(optional: Schema | None = None, /, **required: Any) -> Schema:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _text(media_type: str) -> Schema:
    return {"content": {media_type: {"schema": _TEXT}}}


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
