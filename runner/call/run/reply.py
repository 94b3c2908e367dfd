"""Turns the way that a skill ended into data or a Failure. All that the skill said is untrusted."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.jsontext import parse_json
from runner.base.words import clipped, listed, sentence
from runner.call.run import missing_dependency as missing
from runner.call.run.missing_dependency import Diagnosed, failure_for, observed, with_own_file
from runner.call.run.transcript import Transcript
from runner.call.run.unseen_files import SAYS_ABSENT
from runner.policy.hostnames import loopback_warning
from runner.policy.model import DomainRule
from runner.skill.model import Action, Skill

_HONOURED = {
    "invalid_params": "Correct the parameters and call again.",
    "not_found": "Check the names in the parameters.",
    "service_unavailable": "Call again later.",
}
_ASK_OWNER = "If the message points at the parameters, change them. Otherwise tell the skill's owner."
_SUPPLY = "It lacks a package or a program. Tell the skill's owner, who must declare it."
_NO_CONNECTION = r"(?i)connect|localhost|fetch failed|refused|URLError"
_LINUX_SIGNALS = """HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP
    TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"""
"""From 1 up. A Mac or Windows numbers its own differently."""


class Reply(NamedTuple):
    data: Any
    summary: str | None = None


def reply_of(
    skill: Skill, action: Action, transcript: Transcript, exit_code: int, arguments: Sequence[str] = ()
) -> Reply:
    kind, body = transcript.reply or ("", b"")
    if kind == "raised":
        raise _raised(skill, action, _parsed(skill, body), during_imports=not transcript.is_ready)
    if action.kind == "script":
        return _of_script(skill, action, arguments, transcript, exit_code)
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
    if failure.suggestion != _ASK_OWNER:
        return failure
    if missing.speaks_of_a_lack(described):
        return Diagnosed(failure.code, failure.error, _SUPPLY, details=failure.details)
    return with_own_file(failure, skill, action, described)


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


def _of_script(skill: Skill, action: Action, arguments: Sequence[str], transcript: Transcript, exit_code: int) -> Reply:
    data = {"exit_code": exit_code, "stdout": transcript.stdout.text(), "stderr": transcript.stderr.text()}
    with suppress(ValueError):
        data["json"] = parse_json(str(data["stdout"]))
    told = _parsed(skill, transcript.reply[1]) if transcript.reply and transcript.reply[0] == "lacks" else None
    crashed_for_lack = observed(told) and _text(told, "caught", 5) != "True"  # its exit code is then no verdict
    if exit_code in action.exit_codes and not crashed_for_lack:
        return Reply(data)
    raise _script_failure(skill, action, arguments, data, observed(told))


def _script_failure(
    skill: Skill, action: Action, arguments: Sequence[str], data: dict[str, Any], lack: missing.Lack | None
) -> Failure:
    from runner.call.run.cause import GAP, cause_in, last_lines
    from runner.call.run.usage import refused_arguments

    stdout, stderr = data["stdout"], data["stderr"]
    cause = cause_in(stderr, stdout)
    last_words = "\n".join([cause.rpartition(GAP)[2], *last_lines(stderr or stdout)[-1:]])
    if lack := lack or missing.printed(stderr, last_words):
        failure = failure_for(skill, lack)
        failure.details = data
        return failure
    error = f"{skill.name} {_ending(data['exit_code'])}" + (f": {cause}" if cause else ".")
    if data["exit_code"] > 0 and (advice := refused_arguments(action.target, arguments, stderr or stdout, cause)):
        kind = Failure if re.search(SAYS_ABSENT, cause) else Diagnosed
        return kind("skill_error", error, advice, fix_by="caller", details=data)
    if missing.speaks_of_a_lack(last_words):
        return Diagnosed("skill_error", error, _SUPPLY, details=data)
    failure = Failure("skill_error", error, f"Read stdout and stderr. {_ASK_OWNER}", details=data)
    return with_own_file(failure, skill, action, f"{stdout}\n{stderr}")


def with_dropped(failure: Failure, paths: list[str]) -> None:
    if paths:
        failure.error = f"{sentence(failure.error)} Its changes to {listed(paths)} were dropped."


def with_loopback(failure: Failure, domains: tuple[DomainRule, ...]) -> None:
    """The gateway never hears of such a connection, so it cannot explain it."""
    if failure.code not in ("skill_error", "service_unavailable") or isinstance(failure, Diagnosed):
        return
    said = failure.error + str(failure.details.get("stderr"))[-5000:]
    if (note := loopback_note(domains)) and re.search(_NO_CONNECTION, said):
        failure.suggestion = note[0]


def loopback_note(domains: tuple[DomainRule, ...]) -> list[str]:
    """For a success too, which may have taken the host's server for being down."""
    warning = loopback_warning(rule.host for rule in domains)
    return [warning] if warning else []


def left_running_note(names: Sequence[str], advice: str) -> list[str]:
    if not names:
        return []
    ended = "they were" if names[1:] else "it was"
    return [f"It left {listed(names, 5)} running, and {ended} ended with the call. {advice}"]
