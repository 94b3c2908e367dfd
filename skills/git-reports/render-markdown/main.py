"""Markdown as one HTML page, which runs nothing."""

import html
import os
import re
import sys
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

sys.path.append(os.environ["CLAUDE_PLUGIN_ROOT"])

from shared.problem import Problem

PAGE = """<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }}
table, pre {{ display: block; overflow-x: auto; border-collapse: collapse }}
th, td {{ border-bottom: 1px solid #8886; padding: .25rem .75rem; text-align: left; vertical-align: top }}
img {{ max-width: 100% }}
</style>
{body}"""


class Renderer(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """A link that is refused stays in the page as text."""
        return bool(re.match(r"(https?|mailto):|[^:/?#]*([/?#]|$)", url, re.IGNORECASE))


def render(markdown: str = "", file: str = "", title: str = "", output: str = "page.html") -> dict[str, Any]:
    try:
        source = Path(file).read_text(encoding="utf-8-sig") if file else markdown
    except UnicodeDecodeError:
        raise Problem(f"{file} is not UTF-8 text.", "Save it as UTF-8.") from None
    body = Renderer("js-default", {"html": False}).render(source)
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    Path(output).write_text(PAGE.format(title=html.escape(title or Path(output).stem), body=body), encoding="utf-8")
    return {"status": "success", "data": {"output": output}, "summary": f"Wrote {output}."}
