"""Turns the way that a skill ended into data or a Failure. All that the skill said is untrusted."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.jsontext import parse_json, texts_in
from runner.base.paths import shown, within
from runner.base.words import clipped, listed, sentence
from runner.call.run.missing_dependency import failure_for, observed, printed, with_own_file
from runner.call.run.transcript import Transcript
from runner.policy.grant import Grant
from runner.skill.model import Action, Skill

_HONOURED = {
    "invalid_params": "Correct the parameters and call again.",
    "not_found": "Check the names in the parameters.",
    "service_unavailable": "Call again later.",
}
_ASK_OWNER = "If the message points at the parameters, change them. Otherwise tell the skill's owner."
_LINUX_SIGNALS = """HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP
    TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"""
"""From 1 up. A Mac or Windows numbers its own differently."""


class Reply(NamedTuple):
    data: Any
    summary: str | None = None


def reply_of(skill: Skill, action: Action, transcript: Transcript, exit_code: int) -> Reply:
    kind, body = transcript.reply or ("", b"")
    if kind == "raised":
        raise _raised(skill, action, _parsed(skill, body), during_imports=not transcript.is_ready)
    if action.kind == "script":
        return _of_script(skill, action, transcript, exit_code)
    if kind == "returned":
        return _unwrapped(skill, _parsed(skill, body))
    if kind == "not_json":
        raise _invalid(skill, body[:500].decode(errors="replace"))
    raise Failure("skill_error", f"{skill.name} {_ending(exit_code)} without a result.", _ASK_OWNER)


def traceback_in(transcript: Transcript) -> str | None:
    with suppress(ValueError):
        if transcript.reply and transcript.reply[0] == "raised":
            return _text(parse_json(transcript.reply[1]), "traceback", 20_000)
    return None


def _parsed(skill: Skill, body: bytes) -> Any:
    try:
        return parse_json(body)
    except ValueError as error:
        raise _invalid(skill, error) from None


def _invalid(skill: Skill, cause: object) -> Failure:
    error = f"{skill.name} returned something that is not JSON: {clipped(str(cause), 500)}."
    return Failure("invalid_output", error, "Ask the skill's owner to return only JSON values.")


def _text(fields: Any, name: str, most: int) -> str | None:
    value = fields.get(name) if isinstance(fields, dict) else None
    return clipped(str(value), most) if isinstance(value, str | int) and value != "" else None


def _ending(exit_code: int) -> str:
    if 0 < -exit_code <= len(names := _LINUX_SIGNALS.split()):
        return f"was ended by SIG{names[-exit_code - 1]}"
    return f"exited with code {exit_code}"


def _raised(skill: Skill, action: Action, fields: Any, during_imports: bool) -> Failure:
    message = _text(fields, "message", 2000)
    described = ": ".join(filter(None, [_text(fields, "type", 100), message]))
    if (lack := observed(fields)) and _text(fields, "code", 100) not in _HONOURED:
        failure = failure_for(skill, lack)
        if _text(fields, "type", 100) not in ("ModuleNotFoundError", "FileNotFoundError", "NoSuchProgram"):
            failure.error += f" It ended with {described}"
        return failure
    if during_imports:
        suggestion = "Tell the skill's owner. Imports run with no workspace and no network."
        return Failure("skill_error", f"{skill.name} failed while it was being loaded. {described}", suggestion)
    failure = _own_failure(fields, message or described, f"{skill.name} failed. {described}")
    return with_own_file(failure, skill, action, described) if failure.suggestion == _ASK_OWNER else failure


def _own_failure(fields: Any, message: str, unexplained: str) -> Failure:
    code, suggestion = _text(fields, "code", 100), _text(fields, "suggestion", 2000)
    if code in _HONOURED:
        return Failure(code, message, suggestion or _HONOURED[code])
    return Failure("skill_error", unexplained, suggestion or _ASK_OWNER, details={"skill_code": code} if code else {})


def _unwrapped(skill: Skill, value: Any) -> Reply:
    is_envelope = isinstance(value, dict) and value.keys() - {"summary"} == {"status", "data"}
    if not is_envelope or value["status"] not in ("success", "error"):
        return Reply(value)
    data, summary = value["data"], _text(value, "summary", 2000)
    if value["status"] == "success":
        return Reply(data, summary)
    message = _text(data, "error", 2000) or _text(data, "message", 2000) or _text(value, "data", 2000) or summary
    message = message or f"{skill.name} reported an error."
    failure = _own_failure(data, message, message)
    own = data.keys() - {*failure.to_dict(), "skill_code"} if isinstance(data, dict) else ()
    failure.details |= {key: data[key] for key in sorted(own)}
    raise failure


def _of_script(skill: Skill, action: Action, transcript: Transcript, exit_code: int) -> Reply:
    data = {"exit_code": exit_code, "stdout": transcript.stdout.text(), "stderr": transcript.stderr.text()}
    with suppress(ValueError):
        data["json"] = parse_json(str(data["stdout"]))
    told = _parsed(skill, transcript.reply[1]) if transcript.reply and transcript.reply[0] == "lacks" else None
    crashed_for_lack = observed(told) and _text(told, "caught", 5) != "True"  # its exit code is then no verdict
    if exit_code in action.exit_codes and not crashed_for_lack:
        return Reply(data)
    if lack := observed(told) or printed(str(data["stderr"])):
        failure = failure_for(skill, lack)
        failure.details = data
        raise failure
    last_line = (str(data["stderr"]).strip() or str(data["stdout"]).strip()).rpartition("\n")[2]
    has_words = any(map(str.isalnum, last_line))  # the end of JSON has none
    error = f"{skill.name} {_ending(exit_code)}" + (f": {clipped(last_line, 300)}" if has_words else ".")
    failure = Failure("skill_error", error, f"Read stdout and stderr. {_ASK_OWNER}", details=data)
    raise with_own_file(failure, skill, action, f"{data['stdout']}\n{data['stderr']}")


def with_dropped(failure: Failure, paths: list[str]) -> None:
    if paths:
        failure.error = f"{sentence(failure.error)} Its changes to {listed(paths)} were dropped."


def with_ungranted(failure: Failure, params: dict[str, Any], grant: Grant) -> None:
    """To the skill such a file was simply absent, so its own message would mislead."""
    if failure.code not in ("skill_error", "not_found", "invalid_params"):
        return
    workspace = grant.workspace
    named = (os.path.realpath(os.path.join(workspace, text)) for text in texts_in(params))
    present = (path for path in named if path != workspace and within(path, workspace) and os.path.exists(path))
    granted = [access.path for access in grant.accesses]
    unseen = [
        shown(path, workspace)
        for path in dict.fromkeys(present)
        if not (grant.can_read(path) or grant.sensitive.hides(path) or any(within(other, path) for other in granted))
    ]
    if unseen:
        readable = [shown(path, workspace) for path in granted]
        failure.suggestion = (
            f"{listed(unseen)} exists in the workspace but was not granted, so the skill could not see it. "
            + (f"It can read {listed(readable)}. " if readable else "")
            + f"If it needs that, its policy must grant it, or the operator can pass --read {unseen[0]}."
        )
