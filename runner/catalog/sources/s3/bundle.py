"""One release in a bucket, as the files that an install takes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from runner.base.failure import Failure
from runner.base.source_url import SourceUrl
from runner.base.words import clipped
from runner.catalog.sources.revision import MAX_DOWNLOAD, Entry, Revision, unfit
from runner.catalog.sources.s3.archive import Archive
from runner.catalog.sources.s3.bucket import Bucket
from runner.catalog.sources.s3.layout import Published, bundle_key
from runner.catalog.sources.tree import is_below

_WHOLE = ".bundle"
"""No skill can have this name."""


class Bundle(Revision):
    """It has the release under its name, and beside that the whole bundle. It is downloaded to `file` on first use."""

    def __init__(self, file: Path, url: SourceUrl, bucket: Bucket) -> None:
        self._file, self._url, self._bucket = file, url, bucket
        self.endpoint, published = bucket.endpoint, Published(bucket, url)
        self._name = published.name
        self._version: str | None
        self._version, self.pin = (None, url.pin) if url.pin else published.find(url.ref)

    @cached_property
    def entries(self) -> list[Entry]:
        whole, skill = self._archive.entries, self._archive.label.skill
        own = (each for each in whole if is_below(each.path, skill))
        return [
            *(each._replace(path=self._name + each.path.removeprefix(skill)) for each in own),
            *(each._replace(path=f"{_WHOLE}/{each.path}") for each in whole),
        ]

    def contents(self, entries: Sequence[Entry]) -> Iterator[bytes]:
        return self._archive.contents(entries)

    @property
    def version(self) -> str:
        return self._archive.label.version

    def home_of(self, path: str) -> str:
        return f"{_WHOLE}/{self._archive.label.skill}{path.removeprefix(self._name)}"

    @cached_property
    def _archive(self) -> Archive:
        with self._file.open("wb") as file:
            digest = self._bucket.download(bundle_key(self.pin), file, MAX_DOWNLOAD)
        address = self._bucket.address_of(bundle_key(self.pin))
        if not digest:
            advice = "Check the digest, or ask its owner to publish that version again."
            raise Failure("not_found", f"The bundle of {self._name} is missing: there is no {address}.", advice)
        if digest != self.pin:
            raise unfit(self._url, f"{address} does not match its digest: it was altered, or only partly uploaded.")
        archive = Archive(self._file, self._url)
        name, version, _ = archive.label
        if name != self._name or self._version not in (None, version):
            raise unfit(self._url, f"Its bundle is that of {clipped(f'{name}@{version}')!a}.")
        return archive
