"""What needs no server: a bundle's bytes, and the order of versions."""

import hashlib
import sys
from types import SimpleNamespace

import pytest

from runner import Failure
from runner.base.source_url import SourceUrl, parse_source
from runner.catalog.sources.revision import FILE, LINK, PROGRAM
from runner.catalog.sources.s3.archive import Archive, Label, Member, write_archive
from runner.catalog.sources.s3.bucket import Bucket, _endpoint
from runner.catalog.sources.s3.layout import latest

URL = SourceUrl("s3://skills", "kit")


def test_the_same_files_give_the_same_digest_in_every_release(tmp_path):
    members = [
        Member("skill/SKILL.md", FILE, b"text"),
        Member(f"skill/{'é' * 100}", PROGRAM, b"#!/bin/sh"),
        Member("skill/link", LINK, ("é" * 100).encode()),
    ]
    write_archive(file := tmp_path / "a.tar", label := Label("kit", "1.0", "skill"), members)
    archive = Archive(file, URL)
    read = zip(archive.entries, archive.contents(archive.entries), strict=True)
    assert [(entry.path, entry.mode, content) for entry, content in read][1:] == members and archive.label == label
    assert (
        hashlib.sha256(file.read_bytes()).hexdigest()
        == "4546c7edd17d74adca6e25f9fe9e3a20d71ddad133d9bc79666e115c41da2f7b"
    )


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        ("1.9 1.10 1.2", "1.10"),
        ("1.0.0 2.0.0-rc.1 2.0.0b1", "1.0.0"),
        ("2.0.0-rc.9 2.0.0-rc.10 2.0.0-beta.11", "2.0.0-rc.10"),
        ("v2 1.5 nightly", "v2"),
        ("1.0.0 1.0.0-1", "1.0.0"),
        ("nightly", None),
    ],
)
def test_the_latest_version(versions, expected):
    assert latest(versions.split()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s3://skills#kit", ("s3://skills", "kit", None)),
        ("S3://skills/a/b//#kit@1.0+x", ("s3://skills/a/b", "kit", "1.0+x")),
        ("s3://skills#pack/@scope/kit@1", ("s3://skills", "pack/@scope/kit", "1")),
        ("s3://skills/Ünï a@b%20?#my kit@1", ("s3://skills/Ünï a@b%20?", "my kit", "1")),
    ],
)
def test_a_source_in_a_bucket(text, expected):
    url, _ = parse_source(text)
    assert url == expected and parse_source(url.spelt)[0] == url


@pytest.mark.parametrize(
    "text",
    [
        *("s3://", "s3://key:hunter2@skills#kit", "s3://key:hunter2/x@skills#kit", "s3://host:9000/skills#kit"),
        *("s3://skills/../a#kit", "s3://skills//a#kit", "s3://skills#../kit", "s3://skills#.bundle", "@s3://skills"),
        *("s3://skills#kit@", "s3://skills#kit@a/b", "s3://skills#@1.0"),
    ],
)
def test_what_is_no_source_in_a_bucket(text):
    with pytest.raises(ValueError) as refusal:
        parse_source(text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("used", "expected"),
    [
        ("https://s3.eu-west-1.example.test", "Amazon S3 (aws)"),
        ("https://user:hunter2@Store.example.test:9000/", "https://store.example.test:9000"),
    ],
)
def test_what_an_endpoint_is_known_by(used, expected):
    standard = SimpleNamespace(endpoint_url="https://s3.eu-west-1.example.test")
    assert _endpoint(SimpleNamespace(endpoint_url=used, partition="aws"), standard) == expected


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(Failure) as refusal:
        Bucket(URL)
    assert "sandboxed-skill-runner[s3]" in refusal.value.suggestion
