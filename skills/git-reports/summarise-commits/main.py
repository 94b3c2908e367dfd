"""Adds up commits. It touches nothing, so it has no policy."""

from collections import defaultdict
from typing import Any

Commit = dict[str, Any]


def summarise(commits: list[Commit]) -> dict[str, Any]:
    by_author, by_day = defaultdict(list), defaultdict(list)
    for commit in commits:
        by_author[commit["author"], commit.get("email", "")].append(commit)
        by_day[commit["date"][:10]].append(commit)

    authors = [{"author": name, "email": email, **figures(own)} for (name, email), own in sorted(by_author.items())]
    data = {
        "totals": (totals := figures(commits) | {"authors": len(authors)}),
        "authors": sorted(authors, key=lambda author: -author["commits"]),
        "days": [{"day": day, **figures(own)} for day, own in sorted(by_day.items())],
    }
    summary = "Commits: {commits}. Authors: {authors}. Lines: {added} added, {removed} removed.".format_map(totals)
    return {"status": "success", "data": data, "summary": summary}


def figures(commits: list[Commit]) -> dict[str, int]:
    return {
        "commits": len(commits),
        "merges": sum(commit.get("merge", False) for commit in commits),
        "added": sum(commit["added"] for commit in commits),
        "removed": sum(commit["removed"] for commit in commits),
    }
