"""Where a bucket has what.

bundles/DIGEST.tar
releases/NAME/VERSION.json    {"format": 1, "name": …, "version": …, "digest": …}
"""

import io
import re
from contextlib import suppress

from packaging.version import Version

from runner.base.failure import Failure
from runner.base.source_url import DIGEST, SourceUrl, is_version
from runner.base.words import clipped, listed
from runner.catalog.sources.revision import unfit
from runner.catalog.sources.s3.archive import MAX_JSON_BYTES, as_json, from_json
from runner.catalog.sources.s3.bucket import Bucket


def bundle_key(digest: str) -> str:
    return f"bundles/{digest}.tar"


class Published:
    """The releases of the skill that `url` names."""

    def __init__(self, bucket: Bucket, url: SourceUrl) -> None:
        self._bucket, self._url = bucket, url
        self.name = url.release

    def digest_of(self, version: str) -> str | None:
        key, content = self._key(version), io.BytesIO()
        if not self._bucket.download(key, content, MAX_JSON_BYTES):
            return None
        try:
            name, stated, digest = from_json(content.getvalue(), ("name", "version", "digest"))
            if (name, stated) != (self.name, version):
                raise ValueError(f"it is that of {clipped(f'{name}@{stated}')!a}")
            if not re.fullmatch(DIGEST, digest):
                raise ValueError("its `digest` is not 64 hexadecimal digits")
        except ValueError as error:
            raise unfit(self._url, f"{self._bucket.address_of(key)} is refused, because {error}.") from None
        return digest

    def add(self, version: str, digest: str) -> None:
        """Unless another publisher was first."""
        entry = as_json({"name": self.name, "version": version, "digest": digest})
        self._bucket.put_unless_there(self._key(version), entry)

    def find(self, version: str | None) -> tuple[str, str]:
        """The version, by default the latest, and its digest."""
        version = version or (latest(self._versions()) if self.name else None)
        if version and (digest := self.digest_of(version)):
            return version, digest
        raise self._lacking(version)

    def _versions(self) -> list[str]:
        names = self._bucket.names_in(f"releases/{self.name}")
        return list(filter(is_version, (name.removesuffix(".json") for name in names if name.endswith(".json"))))

    def _lacking(self, version: str | None) -> Failure:
        place = self._url.repository
        if self.name and (versions := self._versions()):
            what = f"version '{version}'" if version else "version that can be told to be the latest"
            known = listed(sorted(versions, key=lambda each: _number(each) or Version("0"), reverse=True))
            advice = f"After @, give one of {known}, or all 64 digits of a digest."
            return Failure("not_found", f"{place} has no {what} of {self.name}.", advice)
        names = [name[:-1] for name in self._bucket.names_in("releases") if name.endswith("/")]
        advice = "Nothing is published under that prefix. The name follows a #, as in s3://BUCKET/PREFIX#NAME."
        if names:
            advice = f"After #, give one of {listed([clipped(name) for name in names], 30)}."
        if not self.name:
            return Failure("invalid_params", f"{place} names no skill.", advice)
        return Failure("not_found", f"{place} has no release of '{self.name}'.", advice)

    def _key(self, version: str) -> str:
        return f"releases/{self.name}/{version}.json"


def latest(versions: list[str]) -> str | None:
    """A pre-release only if there is no other."""
    ranked = [(not number.is_prerelease, number, each) for each in versions if (number := _number(each))]
    return max(ranked)[2] if ranked else None


def _number(version: str) -> Version | None:
    if not re.match(r"v?[\d.]+-\d", version):  # 1.0.0-1 is before 1.0.0 in SemVer, and after it in PEP 440
        with suppress(ValueError):
            return Version(version)
    return None
