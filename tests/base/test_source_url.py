"""The URLs of skills in Git repositories."""

from pathlib import Path

import pytest

from runner.base.source_url import Login, SourceUrl, parse_source

SITE = "https://git.example.test/team/skills"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SITE, (SITE, "", None)),
        ("HTTPS://Git.Example.Test/team/skills/", (SITE, "", None)),
        (f"{SITE}#/a/./b/", (SITE, "a/b", None)),
        (f"{SITE}@release/1.0", (SITE, "", "release/1.0")),
        (f"{SITE}#a/b@v1", (SITE, "a/b", "v1")),
        (f"{SITE}@v1#a/b", (SITE, "a/b", "v1")),
        (f"{SITE}#packages/@scope/a@pdf@1.0", (SITE, "packages/@scope/a", "pdf@1.0")),
        (f"{SITE}#a%40b", (SITE, "a@b", None)),
        ("git@example.test:team/skills.git", ("git@example.test:team/skills.git", "", None)),
        ("git@example.test:skills.git@v1", ("git@example.test:skills.git", "", "v1")),
        ("alias:skills#a@v1", ("alias:skills", "a", "v1")),
        ("git@[::1]:skills@v1", ("git@[::1]:skills", "", "v1")),
        ("ssh://git@example.test:2222/skills#a@v1", ("ssh://git@example.test:2222/skills", "a", "v1")),
        ("ssh://git:hunter2@example.test/skills", ("ssh://git@example.test/skills", "", None)),
        ("file:///srv/my skills@main", ("file:///srv/my skills", "", "main")),
    ],
)
def test_a_url_is_cut_into_repository_path_and_ref(text, expected):
    assert parse_source(text) == (SourceUrl(*expected), None)


def test_credentials_are_kept_apart():
    text = "https://me@work:p%2Fw@git.example.test/team/skills@v1"
    assert parse_source(text) == (SourceUrl(SITE, "", "v1"), Login("me@work", "p/w"))


@pytest.mark.parametrize(
    "text",
    [
        *("", "./hunter2", "C:\\hunter2", "--upload-pack=hunter2", "ext::hunter2", "fd::3", "hunter2://example.test/a"),
        *("-oHunter2:a", "-o@example.test:a", "ssh://-ohunter2/a", "ssh://-o@example.test/a", "example.test:-hunter2"),
        *(
            "ssh://%2do@example.test/a",
            "file://example.test/a",
            "https://example.test",
            "https://me:hunter2/x@a.test/a",
        ),
        *("https://me:hunter2%0a@example.test/a", f"{SITE}?token=hunter2", f"{SITE}\n", SITE + "a" * 2000),
        *(f"{SITE}@{ref}" for ref in ("", "--upload-pack=x", "+a", "a:b", "a*", "^a", "a..b", "a b", "a#b@c")),
        *(f"{SITE}#{path}" for path in ("..", "a/../..", "%2e%2e/a", "a\\b", "C:/a", ".. /a", "a%00")),
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(text):
    with pytest.raises(ValueError) as refused:
        parse_source(text)
    assert "hunter2" not in str(refused.value).lower()


def test_a_folder_depends_on_the_url_and_the_path_alone():
    def folder(text):
        return parse_source(text)[0].folder(Path("/installed"))

    # Stored folders and overrides depend on this very value.
    assert folder(f"{SITE}#a/b@v1") == Path("/installed/team-skills-1334587867cb3dfccc715ad9711d550f/skills/a/b")
    assert folder("https://me:hunter2@git.example.test/team/skills#a/b@v2") == folder(f"{SITE}#a/b")
    alike = [
        SITE,
        f"{SITE}.git",
        SITE.replace("https", "http"),
        SITE.replace("team/", "team-"),
        SITE.replace("team", "Team"),
    ]
    assert len({folder(text).parts[2].lower() for text in alike}) == len(alike)
    assert ".." not in folder("https://example.test/../..").parts
