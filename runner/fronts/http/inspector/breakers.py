"""Whom an open breaker refuses, and the failures that opened it."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from runner.base.failure import CODES, Failure
from runner.call.admit.breaker import Breakers, is_the_skills_fault
from runner.call.admit.loops import MOST_REPEATS
from runner.call.host import Host
from runner.call.request import Caller
from runner.catalog.releases import WORKING, Releases
from runner.fronts.http.inspector.query import MOST_CALLS
from runner.records.log import CallLog, Filter
from runner.skill.model import Skill

Call = dict[str, Any]
_COUNTED = tuple(code for code in CODES if is_the_skills_fault(Failure(code, "", "")))
_AS_0_1_SAID_IT = re.compile(r" has failed (\d+) times in a row, lately with \w+\.$")
"""Records of that release have the count only in these words."""


def open_breakers(breakers: Breakers, host: Host) -> Iterator[dict[str, Any]]:
    for (source, digest), trouble in breakers.refusing():
        wait, whom = trouble.closed_at - time.monotonic(), trouble.only_for
        if skill := _served(host, source, digest):
            yield {
                "skill": trouble.name,
                "version": skill.version,
                "digest": digest,
                "failures": trouble.failures,
                "code": trouble.latest_code,
                "only_for": whom._asdict() if isinstance(whom, Caller) else whom and {"user": whom},
                "until": round(time.time() + wait),
            }


def _served(host: Host, source: str, digest: str) -> Skill | None:
    """The breaker of content that an edit has replaced refuses nobody."""
    with suppress(Failure):
        for version in (*reversed(Releases(source, host.home).versions), WORKING):
            with suppress(Failure):  # as when it was rolled back
                if (skill := host.catalog.serving(f"{source}@{version}")).digest == digest:
                    return skill
    return None


def failures_of(log: CallLog, skill: str, digest: str, count: int, numbers: range) -> list[Call]:
    """The latest that a breaker counts, the latest first."""
    failed = log.records(Filter(skill=skill, any_code_of=_COUNTED), numbers[::-1])
    return list(islice((each for each in failed if each["digest"] == digest and _counts(each)), min(count, MOST_CALLS)))


def _counts(call: Call) -> bool:
    details = call["data"]
    if not isinstance(details, dict):  # too long to be kept whole
        ended = re.search(r'"exit_code": (-?\d+)', str(details))
        details = {"exit_code": int(ended[1]), **(call["logs"] or {})} if ended else {}
    is_an_action_that_ran = call["action"] != "shell" and "first_trace_id" not in call
    return is_an_action_that_ran and is_the_skills_fault(Failure(call["code"], "", "", details=details))


def failures_in_a_row(call: Call) -> int:
    """How many it was refused for, or 0. A call that passes on a child's refusal has another code."""
    if call.get("code") != "circuit_open":
        return 0
    if call["fix_by"] == "caller":  # the guard against loops
        return MOST_REPEATS
    if isinstance(call["data"], dict) and "failures" in call["data"]:
        return int(call["data"]["failures"])
    said = _AS_0_1_SAID_IT.search(call["summary"])
    return int(said[1]) if said else 0


def failures_behind(log: CallLog, refused: Call) -> list[Call]:
    earlier = range(log.numbers().start, refused["number"])
    if refused["fix_by"] != "caller":
        return failures_of(log, refused["skill"], refused["digest"], failures_in_a_row(refused), earlier)
    # The guard against loops gives this code too.
    wanted = Filter(skill=refused["skill"], conversation=refused["caller"]["conversation"], status="error")
    same = ("digest", "action", "caller", "params")
    repeats = (each for each in log.records(wanted, earlier[::-1]) if all(each[key] == refused[key] for key in same))
    return list(islice((each for each in repeats if each["fingerprint"]), MOST_REPEATS))
