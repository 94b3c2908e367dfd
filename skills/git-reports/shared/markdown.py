"""A report as Markdown. Whoever made a commit chose its words, so all of them pass through `text`."""

import re
from typing import Any

_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # these break a line, or turn it round
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_FIGURES = ("commits", "added", "removed")


def as_markdown(title: str, log: dict[str, Any], figures: dict[str, Any]) -> str:
    days = log["since"] if log["since"] == log["until"] else f"{log['since']} to {log['until']}"
    scope = f"The whole repository at {log['branch']}, on {days}, by author date in the time zone {log['timezone']}."
    parts = [f"# {title}", text(scope), *(f"**Note:** {text(warning)}" for warning in log["warnings"])]
    if not log["commits"]:
        return "\n\n".join([*parts, "No commits.\n"])

    totals = figures["totals"] | {"paths": log["paths_changed"]}
    parts += [table([totals], "commits", "merges", "authors", "paths", "added", "removed")]
    parts += ["Added and removed count lines. A merge counts as a commit, with no lines of its own."]
    parts += ["## Authors", table(figures["authors"], "author", "email", *_FIGURES)]
    if log["since"] != log["until"]:
        parts += ["## Days", table(figures["days"], "day", *_FIGURES)]
    if paths := log["most_changed"]:
        parts += [f"## Most changed paths: {len(paths)} of {log['paths_changed']}", table(paths, "path", *_FIGURES)]
    commits = [each | {"date": each["date"][:16].replace("T", " "), "id": each["id"][:12]} for each in log["commits"]]
    return "\n\n".join([*parts, "## Commits", table(commits, "date", "id", "author", "subject")]) + "\n"


def table(rows: list[dict[str, Any]], *keys: str) -> str:
    head = [[key.capitalize() for key in keys], ["--:" if isinstance(rows[0][key], int) else "---" for key in keys]]
    body = [[text(str(row[key])) for key in keys] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in head + body)


def text(words: str) -> str:
    """For the middle of a line, where `#` and `-` mean nothing."""
    return _MARKUP.sub(r"\\\g<0>", _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], words))
