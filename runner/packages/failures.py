"""How a build fails, in words that hold no credential."""

import re

from runner.base.failure import Failure
from runner.base.words import clipped, printable
from runner.packages.uv_stand_in import OTHER_PYTHON

CORRECT_IT = "Ask the skill's owner to correct its requirements."


def safe(text: str) -> str:
    """Cuts each URL down to its host, since indexes keep tokens in the user, the path and the query alike."""
    url = r"://(?:[^\s/:]*:\S*@|[^\s/]*@)?([^\s/?#)`'\"]*)[^\s)`'\"]*"
    return clipped(printable(re.sub(url, r"://\1", text[:20_000])), 3000)


def bad_line(where: str, problem: str, suggestion: str = CORRECT_IT) -> Failure:
    error = f"The skill's packages cannot be installed. {where}: {problem}"
    if where == "--with":
        own = "Correct the value of --with." if suggestion == CORRECT_IT else suggestion
        return Failure("build_failed", safe(error), own, fix_by="operator")
    return Failure("build_failed", safe(error), suggestion)


def outage(cause: str) -> Failure:
    return Failure(
        "service_unavailable",
        safe(f"The skill's packages cannot be fetched just now. {cause}"),
        "Try again later. If it lasts, ask the operator to check the network and the index and proxy settings.",
    )


def host_problem(cause: str, settings: str = "pip's and uv's") -> Failure:
    return Failure(
        "build_failed",
        safe(f"This host cannot install the skill's packages. {cause}"),
        f"Ask the operator to check the disk, and {settings} settings for indexes, credentials and certificates.",
        fix_by="operator",
    )


def for_a_command(failure: Failure) -> str:
    """There it is not the skill that named the packages."""
    error = re.sub(r"(?i)(t)he skill's packages", r"\1he packages", failure.error)
    error = re.sub(r"the command, line \d+(, | and )?", "", error).replace(". : ", ": ")
    advice = "Check the names and versions." if failure.suggestion == CORRECT_IT else failure.suggestion
    if re.search(r"(does not satisfy|requires) Python ?[>=~]", error):
        advice = OTHER_PYTHON
    advice = re.sub(r", or ask the operator .*allow_urls.*", ".", advice)
    return f"{error} {re.sub('Ask the skill.s owner (to remove it|for a)', _reworded, advice)}"


def _reworded(found: re.Match[str]) -> str:
    return "Choose a" if found[1] == "for a" else "Remove it"
