"""The manual points only at what is there."""

import re

import pytest

from tests.manual.pages import PAGES, README, prose
from tests.support.lab import REPOSITORY


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    ends = [(page.parent / file if file else page, anchor) for file, anchor in links]
    assert [
        (end.name, anchor) for end, anchor in ends if not end.exists() or (anchor and anchor not in anchors(end))
    ] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(REPOSITORY)})" not in README.read_text()] == []


def test_each_promise_names_tests_that_exist():
    written = {
        name
        for file in (REPOSITORY / "tests").rglob("*.py")
        for name in re.findall(r"def (test_\w+)", file.read_text())
    }
    named = set(re.findall(r"`(test_\w+)`", (REPOSITORY / "docs/security.md").read_text()))
    assert len(named) > 50 and named - written == set()
