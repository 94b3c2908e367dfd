"""runner policy diff"""

import re
from argparse import ArgumentParser, Namespace
from typing import Any

from runner.base.failure import Failure
from runner.base.words import printable
from runner.fronts.cli.arguments import add_ceiling, add_where
from runner.fronts.cli.diffs import show_changes
from runner.fronts.cli.output import print_json, print_line, say, show_failure, text
from runner.fronts.cli.selection import opened_host
from runner.review.diff_inputs import compare_sides
from runner.review.text_diff import as_markdown

_STYLES = {"wider": "red", "narrower": "green", "changed": "yellow"}
_IN_FILES = "Instructions and code"
MOST_IN_A_COMMENT = 200


def define_diff(parser: ArgumentParser) -> None:
    for name in ("old", "new"):
        parser.add_argument(
            name, metavar=name.upper(), help="a policy file, a folder, a Git revision, or REVISION:PATH"
        )
    parser.add_argument("--format", choices=("text", "json", "markdown"), default="text")
    add_where(parser)
    add_ceiling(parser)


def run_diff(arguments: Namespace) -> int:
    """Exits with 1 when anything widens, and with 2 when it could not compare."""
    wants_json = arguments.json or arguments.format == "json"
    try:
        with opened_host(arguments) as host:
            found, files = compare_sides(arguments.old, arguments.new, host.catalog, host.config, host.home)
    except Failure as failure:
        show_failure(failure, wants_json)
        return 2
    changes = [{"skill": name, "direction": each.direction, "text": f"{name} {each.text}."} for name, each in found]
    changes.sort(key=lambda change: list(_STYLES).index(change["direction"]))
    verdict = changes[0]["direction"] if changes else "same"
    if wants_json:
        print_json({"verdict": verdict, "changes": changes, "files": [each._asdict() for each in files]})
    elif arguments.format == "markdown":
        print(_as_markdown(changes, verdict == "wider"))
        if files:
            print_line(f"\n#### {_IN_FILES}\n\n{as_markdown(files)}")
    else:
        if files:  # first, so that the verdict is what stays in sight
            show_changes(f"{_IN_FILES}:", files, to_stderr=False)
        for change in changes:
            say(text(f"{change['direction']:8}", _STYLES[change["direction"]]), text(" ".join(change["text"].split())))
        if verdict != "wider":
            say(text("Nothing widens."))
    return int(verdict == "wider")


def _as_markdown(changes: list[dict[str, Any]], is_wider: bool) -> str:
    lines = [f"### Skill policies: {'wider than before' if is_wider else 'nothing widens'}", ""]
    lines += [f"- **{change['direction']}**: {_inert(change['text'])}" for change in changes[:MOST_IN_A_COMMENT]]
    return "\n".join(lines + [f"- and {len(changes) - MOST_IN_A_COMMENT} more"] * (len(changes) > MOST_IN_A_COMMENT))


def _inert(sentence: str) -> str:
    """Each word that could be markup, a link or a mention becomes code."""

    def word(given: str) -> str:
        core, ending = re.fullmatch(r"(.*?)([.,]?)", given.replace("`", "")).groups()  # type: ignore[union-attr]
        return (core if re.fullmatch(r"[A-Za-z0-9'-]*", core) else f"`{core}`") + ending

    return " ".join(map(word, printable(sentence).split()))
