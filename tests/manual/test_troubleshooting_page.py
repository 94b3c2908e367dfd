"""docs/troubleshooting.md quotes messages that the runner has."""

import re

from tests.support.lab import REPOSITORY


def test_each_quoted_message_is_in_the_source():
    source = "".join(file.read_text() for file in (REPOSITORY / "runner").rglob("*.py"))
    source = re.sub(r'"\n +f?"', "", source)  # a text that goes on in the next line
    quoted = re.findall(r'(?m)^\| "([^"]+)"', (REPOSITORY / "docs/troubleshooting.md").read_text())
    missing = [text for text in quoted if not re.search(".*".join(map(re.escape, text.strip("…").split("…"))), source)]
    assert len(quoted) > 25 and missing == []
