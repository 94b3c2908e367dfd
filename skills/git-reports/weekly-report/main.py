"""One week's commits, as a page."""

import os
import sys
from typing import Any

sys.path.append(os.environ["CLAUDE_PLUGIN_ROOT"])

from shared.days import week_of
from shared.report import write_report


def report(ctx: Any, week: str = "this", branch: str = "HEAD", output: str = "weekly-report.html") -> dict[str, Any]:
    monday, sunday = week_of(week)
    return write_report(ctx, f"Weekly report for {monday:%G-W%V}", monday, sunday, branch, output)
