"""What both reports do: three calls, each with what the one before it gave."""

from datetime import date
from pathlib import Path
from typing import Any

from shared.markdown import as_markdown


def write_report(ctx: Any, title: str, first: date, last: date, branch: str, output: str) -> dict[str, Any]:
    """A callee's failure is a result, not an exception. Returned as it is, it becomes the report's own."""
    log = ctx.call("git-reports/git-log", {"since": str(first), "until": str(last), "branch": branch})
    if log.status == "error":
        return {"status": "error", "data": log.data}

    figures = ctx.call("git-reports/summarise-commits", {"commits": log.data["commits"]})
    if figures.status == "error":
        return {"status": "error", "data": figures.data}

    markdown = as_markdown(title, log.data, figures.data)
    if output.lower().endswith(".md"):
        Path(output).parent.mkdir(parents=True, exist_ok=True)
        Path(output).write_text(markdown, encoding="utf-8")
    else:
        page = ctx.call("git-reports/render-markdown", {"markdown": markdown, "title": title, "output": output})
        if page.status == "error":
            return {"status": "error", "data": page.data}

    facts = {key: log.data[key] for key in ("since", "until", "timezone", "branch", "paths_changed", "warnings")}
    summary = " ".join([f"{title}, in {output}.", figures.summary, *log.data["warnings"]])
    return {"status": "success", "data": facts | figures.data | {"output": output}, "summary": summary}
