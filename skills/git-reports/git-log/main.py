"""The commits of some days."""

import os
import sys
import time
from collections import Counter, defaultdict
from datetime import date, datetime
from typing import Any

sys.path.append(os.environ["CLAUDE_PLUGIN_ROOT"])

import history
from shared.days import day_of
from shared.problem import Problem

MOST_PATHS = 20


def log(since: str = "", until: str = "today", branch: str = "HEAD") -> dict[str, Any]:
    first, last = day_of(since or until), day_of(until)
    if first > last:
        raise Problem(f"since, {first}, is after until, {last}.", "Give the earlier day as since.")
    name, tip = history.tip_of(branch)
    # `git log --since` goes by the committer's date, and stops at the first commit that is too old.
    days = {commit: local_day(seconds) for commit, seconds in history.author_times(tip)} if tip else {}
    commits = history.read([commit for commit, day in days.items() if day and first <= day <= last])
    commits.sort(key=lambda commit: commit.seconds)

    paths: dict[str, Counter[str]] = defaultdict(Counter)
    for change in (change for commit in commits for change in commit.changes):
        paths[change.path].update(commits=1, added=change.added, removed=change.removed)
    ranked = sorted(paths, key=lambda path: (-paths[path]["added"] - paths[path]["removed"], path))

    unknown, undated = sum(commit.is_cut_off for commit in commits), list(days.values()).count(None)
    doubts = {
        f"The branch {name} has no commits yet.": not tip,
        "This clone is shallow, so commits may be missing. `git fetch --unshallow` gets them.": history.is_shallow(),
        f"Commits whose paths and lines are not counted, since the clone lacks their parents: {unknown}.": unknown,
        f"Commits that are left out, since their date cannot be read: {undated}.": undated,
        f"{last} is not over yet.": last >= date.today(),
    }
    data = {
        "since": first,
        "until": last,
        "timezone": os.environ.get("TZ") or time.tzname[0],
        "branch": name,
        "warnings": (warnings := [warning for warning, holds in doubts.items() if holds]),
        "paths_changed": len(paths),
        "most_changed": [{"path": path, **paths[path]} for path in ranked[:MOST_PATHS]],
        "commits": list(map(described, commits)),
    }
    summary = " ".join([f"Commits on {name} from {first} to {last}: {len(commits)}.", *warnings])
    return {"status": "success", "data": data, "summary": summary}


def local_day(seconds: str) -> date | None:
    """By the zone's rules at that moment, so a day may have 23 or 25 hours."""
    try:
        return date.fromtimestamp(int(seconds))
    except (ValueError, OverflowError, OSError):
        return None


def described(commit: history.Commit) -> dict[str, Any]:
    return {
        "id": commit.id,
        "date": datetime.fromtimestamp(commit.seconds).astimezone().isoformat(),
        "author": commit.author,
        "email": commit.email,
        "subject": commit.subject,
        "merge": commit.parents > 1,
        "added": sum(change.added for change in commit.changes),
        "removed": sum(change.removed for change in commit.changes),
    }
