"""The manual's pages, and the code in them."""

import re

from tests.support.lab import REPOSITORY

README, TUTORIAL = REPOSITORY / "README.md", REPOSITORY / "docs/tutorial.md"
PAGES = [README, REPOSITORY / "CONTRIBUTING.md", REPOSITORY / "SECURITY.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]


def shows(shown, printed):
    """`…` stands for any text, and the width of a gap between columns does not count."""
    shown, printed = (re.sub(r"(?m) +$|(?<=\S )( +)", "", text) for text in (shown, printed))
    return re.fullmatch(".*".join(map(re.escape, shown.replace("…\n", "…").split("…"))), printed, re.DOTALL)
