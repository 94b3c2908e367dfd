"""Puts a release into a bucket: the bundle first, and last the entry that names it."""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from runner.base.failure import Failure
from runner.base.source_url import SourceUrl
from runner.base.units import size_text
from runner.catalog.sources.revision import MAX_DOWNLOAD, unfit
from runner.catalog.sources.s3.archive import Archive, Label, Member, write_archive
from runner.catalog.sources.s3.bucket import Bucket
from runner.catalog.sources.s3.layout import Published, bundle_key


def publish(url: SourceUrl, label: Label, members: Iterable[Member]) -> tuple[str, bool]:
    """Returns the digest, and whether the bucket lacked any of it."""
    with tempfile.TemporaryDirectory() as folder:
        write_archive(file := Path(folder, "bundle.tar"), label, members)
        _require_installable(file, url)
        with file.open("rb") as content:
            digest, bucket = hashlib.file_digest(content, "sha256").hexdigest(), Bucket(url)
            published = Published(bucket, url)
            if (known := published.digest_of(label.version)) not in (None, digest):
                raise _taken(url)
            if lacks_bundle := not _has(bucket, digest):
                content.seek(0)
                bucket.put(bundle_key(digest), content)
    if not known:
        published.add(label.version, digest)
        if not (winner := published.digest_of(label.version)):
            raise Failure("conflict", f"{url} is being published by somebody else.", "Try again.")
        if winner != digest:
            raise _taken(url)
    return digest, lacks_bundle or not known


def _require_installable(file: Path, url: SourceUrl) -> None:
    try:
        if file.stat().st_size > MAX_DOWNLOAD:
            raise unfit(url, f"Its bundle is larger than the limit of {size_text(MAX_DOWNLOAD)}.")
        Archive(file, url)
    except Failure as failure:
        failure.suggestion = "Nothing was published. Correct the skill, and try again."
        raise


def _has(bucket: Bucket, digest: str) -> bool:
    """Whole and unaltered, so that publishing again mends one that is not."""
    try:
        with open(os.devnull, "wb") as nowhere:
            return bucket.download(bundle_key(digest), nowhere, MAX_DOWNLOAD) == digest
    except Failure as failure:
        if failure.code != "invalid_skill":
            raise
        return False


def _taken(url: SourceUrl) -> Failure:
    error = f"{url} is published already, with other content, and can never change."
    return Failure(
        "conflict", error, "Raise `version` in skill.yaml, or in a whole plugin's plugin.json.", retryable=False
    )
