"""Lists releases and downloads source packages, from where uv would look. Nothing here runs or unpacks them."""

import hashlib
import shutil
import ssl
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx2
from unearth import Link, Package, PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.errors import HashMismatchError, UnpackError, URLError
from unearth.fetchers import PyPIClient

from runner.base.progress_monitor import Monitor
from runner.packages.failures import bad_line, host_problem, outage
from runner.packages.settings import Settings

MAX_SOURCE_BYTES = 2**30
TIMEOUT_SECONDS = 30


def source_releases(name: str, settings: Settings) -> list[Package]:
    return [package for package in releases(name, settings) if not package.link.is_wheel and not package.link.is_vcs]


def releases(name: str, settings: Settings) -> list[Package]:
    with _client(settings) as client:

        def files(**place: Any) -> list[Package]:
            finder = PackageFinder(client, ignore_compatibility=True, **place)
            return list(finder.find_all_packages(name, allow_yanked=True))

        found = files(find_links=settings.find_links) if settings.find_links else []
        for index in [] if settings.no_index else [*settings.indexes, settings.default_index]:
            found += (here := files(index_urls=[index] if index else []))
            if here and settings.first_index_only:
                break
    return found


def download(
    where: str, link: Link, hashes: Sequence[str], folder: Path, settings: Settings, monitor: Monitor
) -> str | None:
    """Leaves the source as `folder/source`. Returns its hash, which a folder or a checkout does not have."""

    def watch(link: Link, completed: int, total: int | None) -> None:
        monitor.check()
        if completed > MAX_SOURCE_BYTES:
            raise bad_line(where, f"{link.filename} is larger than the limit of 1 GB.")

    with _client(settings) as client:
        finder = PackageFinder(client)
        try:
            if link.is_vcs:
                finder.download_and_unpack(link, fetched := folder / "checkout")
            else:
                fetched = finder.download(link, folder / "download", download_reporter=watch)
        except HashMismatchError:
            raise bad_line(where, f"{link.filename} does not have the hash that its link gives.") from None
        except (UnpackError, URLError, FileNotFoundError) as error:
            raise bad_line(where, f"its source cannot be fetched. {error}") from None
    if fetched.is_dir():
        Path(shutil.make_archive(str(folder / "source"), "tar", fetched.parent, fetched.name)).rename(folder / "source")
        digest = None
    else:
        digest = digest_of(shutil.copyfile(fetched, folder / "source"))
    algorithms = {given.partition(":")[0] for given in hashes}
    if hashes and not any(digest_of(folder / "source", algorithm) in hashes for algorithm in algorithms):
        raise bad_line(where, f"Hash mismatch for {link.filename}, whose hash is {digest}.")
    return digest


def digest_of(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"


@contextmanager
def _client(settings: Settings) -> Iterator[Any]:
    given = settings.environment
    places = [*settings.indexes, *filter(None, [settings.default_index]), *settings.find_links]
    try:
        tls = ssl.create_default_context(cafile=given.get("SSL_CERT_FILE"))
        if certificate := given.get("SSL_CLIENT_CERT"):
            tls.load_cert_chain(certificate)
    except OSError as error:
        raise host_problem(f"A certificate file cannot be read: {error}") from None

    login = MultiDomainBasicAuth(prompting=False, index_urls=places)
    transport = _Transport(settings, tls)
    with _Client(transport=transport, auth=login, follow_redirects=True, timeout=TIMEOUT_SECONDS) as client:
        try:
            yield client
        except httpx2.HTTPError as error:
            cause = f"{type(error).__name__}: {error}"
            raise (host_problem(cause) if "CERTIFICATE" in str(error) else outage(cause)) from None


class _Client(PyPIClient):
    def iter_secure_origins(self) -> Iterator[tuple[str, str, str]]:
        yield "*", "*", "*"  # uv takes a plain HTTP index too, if the operator names one


class _Transport(httpx2.BaseTransport):
    """Takes the route that uv would. httpx2 knows only the proxies in the runner's own environment."""

    def __init__(self, settings: Settings, tls: ssl.SSLContext) -> None:
        variables = {name.lower(): value for name, value in sorted(settings.environment.items())}
        self._proxies = {name[:-6]: value for name, value in variables.items() if name.endswith("_proxy") and value}
        self._trusted = {host.rpartition("://")[2] for host in settings.trusted_hosts}
        self._offline = settings.offline
        self._tls = tls
        self._open = ExitStack()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._offline:
            raise outage("uv is set to work offline, and the index has to be asked.")
        url, host = request.url, request.url.netloc.decode()
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy or urllib.request.proxy_bypass_environment(host, self._proxies):  # type: ignore[attr-defined]
            proxy = None
        elif "://" not in proxy:
            proxy = f"http://{proxy}"
        verify = self._trusted.isdisjoint({host, url.host}) and self._tls
        response = self._open.enter_context(httpx2.HTTPTransport(verify=verify, proxy=proxy)).handle_request(request)
        if response.status_code >= 500 or response.status_code in (408, 429):  # to unearth, an index with no packages
            raise outage(f"{url} answered {response.status_code}.")
        return response

    def close(self) -> None:
        self._open.close()
