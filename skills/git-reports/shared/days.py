"""Days and weeks as a caller names them. The sandbox has the caller's time zone."""

import re
from contextlib import suppress
from datetime import date, timedelta

from shared.problem import Problem


def day_of(text: str) -> date:
    if text in ("today", "yesterday"):
        return date.today() - timedelta(days=text == "yesterday")
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):  # Python would also take a week, for its Monday
        with suppress(ValueError):
            return date.fromisoformat(text)
    raise Problem(f"There is no day {text!r}.", "Give YYYY-MM-DD, today or yesterday.")


def week_of(text: str) -> tuple[date, date]:
    """Its Monday and its Sunday."""
    try:
        day = date.today() - timedelta(weeks=text == "last") if text in ("this", "last") else date.fromisoformat(text)
        monday = day - timedelta(days=day.weekday())
        return monday, monday + timedelta(days=6)
    except (ValueError, OverflowError):
        advice = "Give an ISO week such as 2026-W01, a day in it as YYYY-MM-DD, this or last."
        raise Problem(f"There is no week {text!r}.", advice) from None
