"""Recognises a script that refused its command line, which the caller can put right."""

import posixpath
import re
from collections.abc import Sequence

from runner.base.words import clipped
from runner.call.run.cause import GAP, last_lines

_USAGE = re.compile(r"(?i)(?:\S+ line \d+: \w+: )?(usage:.*)")  # bash puts its place before that of `${1:?…}`
_AFTER_USAGE = re.compile(r"(?:\S+ ){0,4}(?:error|Error|ERROR): ")  # argparse, optparse, click, typer
_ON_ITS_OWN = re.compile(
    r"error: (unknown (option|command) '|missing required argument '|(required )?option '|too many arguments"
    r"|command-argument value ')"  # commander
    r"|(Missing required|Unknown) arguments?: |Not enough (non-option )?arguments|Invalid values:"  # yargs
    r"|ERROR: (The function received no value|Could not consume arg|Cannot find key)"  # fire
    r"|TypeError \[ERR_PARSE_ARGS_"  # Node's own
)
_UNKNOWN = re.compile(r"(?i)(?:unrecognized arguments|(?:unknown|no such) option):? ['`]?(-[\w-]+)")


def refused_arguments(script: str, arguments: Sequence[str], said: str, cause: str) -> str | None:
    """What to tell the caller, or None if the fault is another."""
    if (unknown := _UNKNOWN.search(cause)) and not _was_given(unknown[1], arguments):
        return None  # the script gave it to a program of its own
    lines = last_lines(said)[-200:]
    starts = [at for at, line in enumerate(lines) if _USAGE.match(line.lstrip())]
    usage = _usage_from(lines[starts[-1] :]) if starts else ""
    has_crashed = any("Traceback (most" in line or line.lstrip().startswith("at ") for line in lines)
    is_its_own = posixpath.splitext(posixpath.basename(script))[0] in re.findall(r"[\w-]+", usage)
    is_from_a_parser = bool(starts) and any(map(_AFTER_USAGE.match, lines[starts[-1] :][-3:]))
    if not (any(map(_ON_ITS_OWN.match, cause.split(GAP))) or ((is_its_own or is_from_a_parser) and not has_crashed)):
        return None
    return f"Correct the arguments and call again. {usage or 'The argument --help may list them.'}"


def _was_given(option: str, arguments: Sequence[str]) -> bool:
    """A short one may stand among others, as in -xvf."""
    options = [each for each in arguments if each.startswith("-")]
    return any(option in each if option.startswith("--") else option[1:] in each for each in options)


def _usage_from(lines: list[str]) -> str:
    kept = [_USAGE.sub(r"\1", lines[0].lstrip(), count=1)]
    for line in lines[1:]:
        if not line[:1].isspace():
            break
        kept.append(line.strip())
    return clipped(" ".join(kept), 1000)
