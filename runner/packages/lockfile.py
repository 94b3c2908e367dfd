"""The format of requirements.lock. It comes with the skill, so it is trusted no more than the skill's requirements."""

import re
from collections.abc import Sequence

from runner.base.store import key_of
from runner.packages.failures import bad_line
from runner.packages.model import Needs
from runner.packages.requirements import Line, as_text, declared, decode, read_files

NAME = "requirements.lock"
FORMAT = 1


def written(needs: Needs, pins: Sequence[Line]) -> str:
    header = f"# Written by `runner lock`. Do not edit.\n# format: {FORMAT}\n# inputs: {_digest(needs)}\n"
    return header + as_text(pins)


def is_current(needs: Needs) -> bool:
    header = dict(re.findall(r"(?m)^# (format|inputs): (\w{1,64})\s*?$", decode(NAME, needs.lock or b"")[:1000]))
    if header.get("format", str(FORMAT)) != str(FORMAT):
        problem = f"it has format {header['format']}, and this runner reads format {FORMAT}."
        raise bad_line(NAME, problem, "Upgrade the runner, or delete the lock and run `runner lock`.")
    return "format" in header and header.get("inputs") == _digest(needs)


def locked_lines(needs: Needs) -> list[Line] | None:
    """None if there is no lock, or it is stale."""
    if needs.lock is None or not is_current(needs):
        return None
    lines = read_files(((NAME, needs.lock),), needs.allow_urls)
    for line in lines:
        if not line.hashes:
            raise bad_line(line.where, f"{line.name} has no hash.", "Ask the skill's owner to run `runner lock` again.")
    return lines


def _digest(needs: Needs) -> str:
    """Of what the requirements mean, so that comments, order and line ends do not count."""
    return key_of(sorted({(line.bare, line.hashes, line.constraint) for line in declared(needs)}))
