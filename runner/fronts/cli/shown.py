"""What `exec`, `list` and `search` show to a person. It runs in the command's own process, wherever the call does."""

import json
import sys
from typing import Any

from runner.base.units import size_text
from runner.base.words import clipped, listed
from runner.fronts.cli.output import agrees, as_json, print_long_table, say, table, text
from runner.fronts.streams import Streams

_MOST_STYLED_ROWS = 200
"""Laying out a styled row takes about as long as parsing its skill."""
_NO_SKILLS = "No skills were found. Make one with `runner new NAME`, or name a folder of them with --skills."
_NO_MATCH = "No skill matches. Try other words or fewer filters, or see `runner list`."


def show(streams: Streams, message: str) -> bool | None:
    view, value = json.loads(message)
    try:
        answer: bool | None = _VIEWS[view](value)
        sys.stdout.flush()
    except OSError as error:
        streams.give_up(1, error)
        return None
    return answer


def _result(result: dict[str, Any]) -> None:
    data, meta, is_success = result["data"], result["meta"], result["status"] == "success"
    if isinstance(data, dict) and {"exit_code", "stdout", "stderr"} <= data.keys():
        for stream in filter(None, (data["stdout"], data["stderr"])):
            say(text(str(stream).removesuffix("\n")))
    elif is_success and data is not None:
        say(as_json(data))
    if is_success:
        say(text("success", "bold green"), text(result["summary"]))
    else:
        say(text(data["code"], "bold red"), text(data["error"]))
        say(text(data["suggestion"]))
    for file in result["files"]:
        say(text(f"  {file['change']}", "cyan"), text(file["path"]), text(size_text(file["bytes"]), "dim"))
    for refusal in result["denied"]:
        say(text(f"  denied {refusal['kind']}", "yellow"), text(refusal["target"]))
    say(text(f"{meta['duration_ms']} ms, {meta['engine'] or 'no'} engine; runner log {meta['trace_id']}", "dim"))


def _failure(failure: dict[str, Any]) -> None:
    say(text(failure["error"], "red"), to_stderr=True)
    say(text(failure["suggestion"]), to_stderr=True)


def _skills(skills: list[dict[str, Any]]) -> None:
    rows = [_row(skill, skill["version"] or "") for skill in skills if not skill["error"]]
    _print_rows(("Skill", "Version", "Actions", "Description"), rows, _NO_SKILLS)
    if bare := [skill for skill in skills if "default_policy" in skill]:
        names = listed([skill["name"] for skill in bare])
        say(text(f"default_policy: {bare[0]['default_policy']} holds for {names}.", "dim"))
    if held_back := [skill["name"] for skill in skills if "disable_model_invocation" in skill]:
        say(text(f"Not offered to models: {listed(held_back)}.", "dim"))
    for skill in skills:
        if skill["error"]:
            say(text("broken", "red"), text(skill["error"]), to_stderr=True)
        elif skill["shadowed_by"]:
            clash = f"'{skill['name']}' means {skill['shadowed_by']}. Call the other one as {skill['full_name']}."
            say(text("name clash", "yellow"), text(clash), to_stderr=True)


def _matches(skills: list[dict[str, Any]]) -> None:
    rows = [_row(skill, f"{skill['score']:.1f}", skill["risk"]) for skill in skills]
    _print_rows(("Skill", "Score", "Risk", "Actions", "Description"), rows, _NO_MATCH)


def _print_rows(headings: tuple[str, ...], rows: list[list[str]], if_none: str) -> None:
    if len(rows) > _MOST_STYLED_ROWS:
        return print_long_table(headings, lambda: rows)
    styled = ([text(name, "bold"), *map(text, rest)] for name, *rest in rows)
    return say(table(headings, styled) if rows else text(if_none))


def _row(skill: dict[str, Any], *middle: str) -> list[str]:
    ways = (clipped(", ".join(skill["actions"]), 60), "(shell)" * ("shell" in skill))
    actions = " ".join(filter(None, ways)) or "(instructions)" * ("not_approved" not in skill)
    description = clipped(" ".join(skill["description"].split()), 160)
    name = skill["full_name" if skill["shadowed_by"] else "name"]
    return [name, *middle, actions, description]


def ask_at_terminal(question: dict[str, Any]) -> bool | None:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    show_question(question, to_stderr=True)
    return agrees("This is destructive. Run it?")


def show_question(question: dict[str, Any], to_stderr: bool) -> None:
    whose = f" for {question['user']}" if question["user"] else ""
    where = f"from {question['source']}{whose}, in {question['workspace']}"
    say(text(f"{question['skill']} {question['action']}", "bold"), text(where, "dim"), to_stderr=to_stderr)
    say(text(clipped(" ".join(question["description"].split()), 300)), to_stderr=to_stderr)
    say(as_json(question["params"]), to_stderr=to_stderr)


_VIEWS: dict[str, Any] = {
    "result": _result,
    "failure": _failure,
    "skills": _skills,
    "matches": _matches,
    "question": ask_at_terminal,
}
