"""Whether a version is in one of npm's ranges. For what it cannot read, the answer is no."""

import re

_TERM = re.compile(r"(\^|~|[<>]?=?)v?((?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2})")


def is_in(version: str, wanted: str) -> bool:
    if wanted in (version, "", "*"):
        return True
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        return False
    numbers = [int(part) for part in version.split(".")]
    spelt_out = re.sub(r"([<>=~^]) +", r"\1", re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", wanted))
    return any(all(_meets(numbers, term) for term in choice.split()) for choice in spelt_out.split("||"))


def _meets(version: list[int], term: str) -> bool:
    if not (found := _TERM.fullmatch(term)):
        return False
    sign, bound = found[1], [int(part) for part in re.findall(r"\d+", re.split("[xX*]", found[2])[0])]
    start = version[: len(bound)]
    if sign in ("^", "~"):
        fixed = 2 if sign == "~" else next((place for place, part in enumerate(bound, 1) if part), len(bound))
        return start >= bound and start[:fixed] == bound[:fixed]
    return {"<": start < bound, "<=": start <= bound, ">": start > bound, ">=": start >= bound}.get(
        sign, start == bound
    )
