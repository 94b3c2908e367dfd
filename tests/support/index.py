"""A real package index on loopback, and tiny packages to put on it.

with Index(wheel("greet", "1.0"), sdist("shout", "2.0")) as index:
    index.use(monkeypatch)    # or give index.environment() to a subprocess
"""

import base64
import hashlib
import html
import io
import os
import re
import ssl
import tarfile
import threading
import zipfile
from collections.abc import Callable, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

import pytest


class Package(NamedTuple):
    name: str
    filename: str
    content: bytes
    python: str = ""
    """What the listing says that it requires."""

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def wheel(
    name: str,
    version: str = "1.0",
    files: Mapping[str, str] | None = None,
    *,
    requires: Sequence[str] = (),
    scripts: Mapping[str, str] | None = None,
    tag: str = "py3-none-any",
    python: str = "",
) -> Package:
    """Without `files`, it holds one module, named like the package, with `VERSION`."""
    module = re.sub(r"[-.]", "_", name)
    info = f"{module}-{version}.dist-info"
    members = dict(files or {f"{module}.py": f"VERSION = {version!r}\n"})
    members[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n" + "".join(
        f"Requires-Dist: {requirement}\n" for requirement in requires
    )
    members[f"{info}/METADATA"] += f"Requires-Python: {python}\n" * bool(python)
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: {tag}\n"
    if scripts:
        entries = "".join(f"{script} = {target}\n" for script, target in scripts.items())
        members[f"{info}/entry_points.txt"] = f"[console_scripts]\n{entries}"
    members[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*members, f"{info}/RECORD"])
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path, text in members.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return Package(name, f"{module}-{version}-{tag}.whl", content.getvalue())


def sdist(
    name: str,
    version: str = "1.0",
    files: Mapping[str, str] | None = None,
    *,
    requires: Sequence[str] = (),
    build_requires: Sequence[str] = (),
    on_build: str = "",
) -> Package:
    """Builds into `wheel(name, version, files)` with its own back end, which runs `on_build` when it is imported."""
    built = wheel(name, version, files, requires=requires)
    backend = (
        f"{on_build}\n"
        "def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):\n"
        f"    with open(wheel_directory + '/{built.filename}', 'wb') as file:\n"
        f"        file.write({built.content!r})\n"
        f"    return {built.filename!r}\n"
    )
    project = f"[build-system]\nrequires = {list(build_requires)}\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    return source_archive(name, version, {"pyproject.toml": project, "backend.py": backend})


def source_archive(name: str, version: str, members: Mapping[str, str]) -> Package:
    stem = f"{re.sub(r'[-.]', '_', name)}-{version}"
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for path, text in members.items():
            member = tarfile.TarInfo(f"{stem}/{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return Package(name, f"{stem}.tar.gz", content.getvalue())


class Index:
    def __init__(self, *packages: Package, login: str | None = None, tls: ssl.SSLContext | None = None) -> None:
        """With `login` (`user:password`), it answers nobody else."""
        self.packages: dict[str, Package] = {}
        self.requests: list[str] = []
        """Every path that was asked for."""
        self.intercept: Callable[[str], int | None] = lambda _path: None
        """Called with each path. It may wait, or return a status to answer with."""
        self.add(*packages)
        self._login = login
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.index = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = (
            f"{'https' if tls else 'http'}://{f'{login}@' if login else ''}127.0.0.1:{self._server.server_port}"
        )
        self.url = f"{self.origin}/simple/"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def add(self, *packages: Package) -> None:
        self.packages |= {package.filename: package for package in packages}

    def url_of(self, package: Package) -> str:
        return f"{self.origin}/files/{package.filename}"

    def environment(self) -> dict[str, str]:
        """The current environment, with this index as the only source of packages."""
        kept = {name: value for name, value in os.environ.items() if not re.match("(?i)pip_|uv_|.*_proxy$", name)}
        no_files = {"PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1"}
        return kept | no_files | {"PIP_INDEX_URL": self.url, "UV_HTTP_RETRIES": "0"}

    def use(self, monkeypatch: pytest.MonkeyPatch) -> None:
        environment = self.environment()
        for name in os.environ.keys() - environment.keys():
            monkeypatch.delenv(name)
        for name, value in environment.items() - os.environ.items():
            monkeypatch.setenv(name, value)

    def answer(self, path: str, authorization: str | None) -> tuple[int, bytes]:
        self.requests.append(path)
        if status := self.intercept(path):
            return status, b""
        if self._login and authorization != f"Basic {base64.b64encode(unquote(self._login).encode()).decode()}":
            return 401, b""
        kind, _, name = path.strip("/").partition("/")
        if kind == "files" and name in self.packages:
            return 200, self.packages[name].content
        links = [
            f'<a href="/files/{package.filename}#sha256={package.sha256}"'
            + f' data-requires-python="{html.escape(package.python)}"' * bool(package.python)
            + f">{package.filename}</a>"
            for package in list(self.packages.values())
            if kind == "simple" and re.sub(r"[-_.]+", "-", package.name).lower() == name
        ]
        return (200, "\n".join(links).encode()) if links else (404, b"")


class _Server(ThreadingHTTPServer):
    index: Index

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that is cancelled hangs up, which is no error."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        path = unquote(urlsplit(self.path).path)  # a whole URL when the index stands in for a proxy
        status, body = self.server.index.answer(path, self.headers["Authorization"])
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if path.startswith("/simple") else "application/octet-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """`Index.requests` is the log."""
