"""The objects below one prefix, through boto3. It alone finds the credentials, the region and the endpoint."""

import hashlib
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar
from urllib.parse import urlsplit

from runner.base.failure import Failure
from runner.base.source_url import SourceUrl
from runner.base.units import MB, duration_text, size_text
from runner.base.words import clipped
from runner.catalog.sources.revision import MAX_SECONDS, unfit

T = TypeVar("T")

MAX_LISTED = 50_000
MAX_PAGES = 500
CONNECT_SECONDS, SILENT_SECONDS = 5, 20

_WRONG_KEYS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
_SETTINGS = "Check AWS_PROFILE, AWS_DEFAULT_REGION, AWS_ENDPOINT_URL and the files in ~/.aws."


class Bucket:
    """Keys start at the prefix."""

    def __init__(self, url: SourceUrl) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            advice = "Run `pip install 'sandboxed-skill-runner[s3]'`."
            raise Failure("not_permitted", "A bucket needs boto3, which is not installed.", advice) from None

        def clients() -> tuple[Any, Any]:
            session = boto3.Session()
            ours = Config(connect_timeout=CONNECT_SECONDS, read_timeout=SILENT_SECONDS, retries={"mode": "standard"})
            amazons = Config(ignore_configured_endpoint_urls=True)
            return session.client("s3", config=ours), session.client("s3", config=amazons)

        self._url, self.endpoint = url, "S3"
        self._name, _, self._prefix = f"{url.repository}/".removeprefix("s3://").partition("/")
        self._client, of_amazon = self._asking(clients)
        self.endpoint = _endpoint(self._client.meta, of_amazon.meta)

    def address_of(self, key: str) -> str:
        return f"{self._url.repository}/{key}"

    def names_in(self, folder: str) -> list[str]:
        """Of the objects in it, and with a final slash of the folders."""
        prefix = f"{self._prefix}{folder}/"

        def of_all_pages() -> list[str]:
            keys: list[str] = []
            pages = self._client.get_paginator("list_objects_v2")
            for number, page in enumerate(pages.paginate(Bucket=self._name, Prefix=prefix, Delimiter="/"), 1):
                keys += (each.get("Key", "") for each in page.get("Contents", ()))
                keys += (each.get("Prefix", "") for each in page.get("CommonPrefixes", ()))
                if len(keys) > MAX_LISTED or number > MAX_PAGES:
                    most = f"{MAX_LISTED:,} names or {MAX_PAGES:,} pages"
                    raise unfit(self._url, f"The listing of {self.address_of(folder)} has over {most}.")
            if page.get("IsTruncated"):
                raise unfit(self._url, f"The server breaks off the listing of {self.address_of(folder)}.")
            return [key.removeprefix(prefix) for key in keys if key.startswith(prefix)]

        return self._asking(of_all_pages)

    def download(self, key: str, file: BinaryIO, most: int) -> str | None:
        """Returns the SHA-256 of what was written, or None if there is no such object."""

        def copy() -> str | None:
            try:
                answer = self._client.get_object(Bucket=self._name, Key=self._prefix + key)
            except self._client.exceptions.NoSuchKey:
                return None
            digest, size = hashlib.sha256(), 0
            while max(size, answer.get("ContentLength", 0)) <= most:
                if not (chunk := answer["Body"].read(MB)):
                    return digest.hexdigest()
                digest.update(chunk)
                size += file.write(chunk)
            answer["Body"].close()
            raise unfit(self._url, f"{self.address_of(key)} is larger than the limit of {size_text(most)}.")

        return self._asking(copy)

    def put(self, key: str, content: BinaryIO | bytes) -> None:
        self._asking(lambda: self._client.put_object(Bucket=self._name, Key=self._prefix + key, Body=content))

    def put_unless_there(self, key: str, content: bytes) -> None:
        """A server that has no conditional writes puts it in any case."""

        def conditionally() -> None:
            where = {"Bucket": self._name, "Key": self._prefix + key}
            try:
                self._client.put_object(**where, Body=content, IfNoneMatch="*")
            except self._client.exceptions.ClientError as error:
                if _status(error) == 501:
                    self._client.put_object(**where, Body=content)
                elif _status(error) not in (409, 412):
                    raise

        self._asking(conditionally)

    def _asking(self, ask: Callable[[], T]) -> T:
        """In bounded time. No message of the client or the server is passed on, since some quote a credential."""
        from botocore import exceptions as of_boto
        from botocore.parsers import ResponseParserError
        from func_timeout import FunctionTimedOut, func_timeout
        from urllib3.exceptions import HTTPError

        place = self._url.repository
        try:
            answer: T = func_timeout(MAX_SECONDS, ask)
        except FunctionTimedOut:
            error = f"{self.endpoint} took more than {duration_text(MAX_SECONDS)} over {place}."
            raise Failure("timeout", error, "Try again, on a faster connection if there is one.") from None
        except (of_boto.NoCredentialsError, of_boto.PartialCredentialsError):
            advice = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, as for the `aws` command."
            raise Failure("not_permitted", f"No AWS credentials were found for {place}.", advice) from None
        except of_boto.ProfileNotFound as cause:
            raise Failure("not_permitted", f"There is no AWS profile {cause.kwargs['profile']!r}.", _SETTINGS) from None
        except of_boto.ClientError as cause:
            raise self._refusal(cause) from None
        except of_boto.FlexibleChecksumError:
            raise unfit(self._url, "What arrived does not match the server's own checksum.") from None
        except (of_boto.ConnectionError, of_boto.HTTPClientError, of_boto.IncompleteReadError, HTTPError) as cause:
            error = f"{self.endpoint} cannot be reached for {place}, or broke off ({type(cause).__name__})."
            raise Failure("service_unavailable", error, f"Try again. {_SETTINGS}") from None
        except (of_boto.BotoCoreError, ResponseParserError, ValueError, LookupError, RuntimeError) as cause:
            error = f"The AWS client cannot use its settings for {place}, or the answer ({type(cause).__name__})."
            raise Failure("not_permitted", error, f"{_SETTINGS} `aws s3 ls` says more.") from None
        return answer

    def _refusal(self, cause: Any) -> Failure:
        code, place = str(cause.response.get("Error", {}).get("Code")), self._url.repository
        if code == "NoSuchBucket":
            return Failure(
                "not_found", f"{self.endpoint} has no bucket '{self._name}'.", f"Check its name. {_SETTINGS}"
            )
        if code in _WRONG_KEYS:
            error = f"{self.endpoint} does not accept the AWS credentials ({code})."
            return Failure("not_permitted", error, f"Renew them. {_SETTINGS}")
        if _status(cause) == 403:
            advice = "Installing needs s3:GetObject and s3:ListBucket there, and publishing s3:PutObject too."
            return Failure("not_permitted", f"Access to {place} is denied.", advice)
        error = f"{self.endpoint} answers {clipped(code, 60)} for {place}."
        return Failure("service_unavailable", error, f"Try again. {_SETTINGS}")


def _status(error: Any) -> int | None:
    status: int | None = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return status


def _endpoint(used: Any, of_amazon: Any) -> str:
    """At Amazon, a bucket's name means the same in all regions of a partition."""
    if used.endpoint_url == of_amazon.endpoint_url:
        return f"Amazon S3 ({used.partition})"
    parts = urlsplit(used.endpoint_url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{parts.path.rstrip('/')}"
