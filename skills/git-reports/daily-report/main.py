"""One day's commits, as a page."""

import os
import sys
from typing import Any

sys.path.append(os.environ["CLAUDE_PLUGIN_ROOT"])

from shared.days import day_of
from shared.report import write_report


def report(ctx: Any, date: str = "today", branch: str = "HEAD", output: str = "daily-report.html") -> dict[str, Any]:
    day = day_of(date)
    return write_report(ctx, f"Daily report for {day:%A}, {day}", day, day, branch, output)
