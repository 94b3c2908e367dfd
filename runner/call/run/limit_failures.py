"""What a caller is told when a limit ends a call."""

import re

from runner.base.failure import Failure
from runner.policy.model import Limits, limit_text

_WORDS = {
    "timeout": ("timeout", "ran for more than its {}", "Try a smaller task"),
    "cpu_time": ("cpu_limit", "needed more than its {} of CPU time", "Try a smaller task"),
    "memory": ("memory_limit", "needed more than its {} of memory", "Try a smaller input"),
    "processes": ("process_limit", "needed more than its {} processes and threads", "Try a smaller task"),
    "disk": ("disk_limit", "wrote more than its {} of disk space", "Ask for a smaller result"),
    "output": ("output_limit", "gave more than its {} of output", "Ask for less, or for a file"),
}
_NO_ADDRESS_SPACE = r"Cannot allocate memory|ReserveShadowMemoryRange failed|Could not reserve enough space"


def past_limit(skill: str, key: str, limits: Limits) -> Failure:
    code, what, advice = _WORDS[key]
    error = f"{skill} {what.format(limit_text(key, getattr(limits, key)))} (limits.{key}) and was stopped."
    line = f"limits: {{{key}: {limit_text(key, 4 * getattr(limits, key)).replace(' ', '')}}}"
    return Failure(
        code,
        error,
        f"{advice}, or ask the skill's owner to raise limits.{key}, as in `{line}`.",
        wants=[("limit", key)],
    )


def past_asked_timeout(seconds: float, limits: Limits) -> Failure:
    asked, most = (limit_text("timeout", each) for each in (seconds, limits.timeout))
    error = f"The command ran for more than the {asked} that this call gave it, and was stopped."
    return Failure("timeout", error, f"Try a smaller task, or a longer timeout, up to {most}.")


def slow_start(skill: str, key: str, seconds: float) -> Failure:
    error = f"{skill} did not finish its imports within {limit_text(key, seconds)} and was stopped."
    suggestion = f"Ask the skill's owner to do less at import, or to raise limits.{key}."
    return Failure(_WORDS[key][0], error, suggestion, fix_by="author")


def with_backstop_advice(failure: Failure) -> None:
    """Where memory is only watched, a bound on address space stops a program that reserves far more than it uses."""
    said = f"{failure.error} {str(failure.details.get('stderr'))[-5000:]}"
    if failure.code == "skill_error" and re.search(_NO_ADDRESS_SPACE, said):
        failure.suggestion = (
            "Without a cgroup, a process may reserve only a few times limits.memory. Raise that, or ask the operator "
            "for enforced limits, which count only memory in use: `runner doctor` says how."
        )
