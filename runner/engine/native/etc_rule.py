"""Which of the host's settings a sandbox sees: what a package brought, and nothing that an administrator wrote."""

import fnmatch
import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from runner.base.paths import within
from runner.base.stamp import stamp_of
from runner.engine.native.shipped import DATABASES, Shipped, shipped_on
from runner.guest import layout
from runner.surroundings.credentials import is_named_like_a_credential

MOST_BYTES = 32 * 2**20
_OWN_FILES = {
    "/etc/hosts": b"127.0.0.1 localhost sandbox\n::1 localhost\n",
    "/etc/resolv.conf": b"nameserver 127.0.0.1\n",
    "/etc/nsswitch.conf": b"passwd: files\ngroup: files\nhosts: files dns\n",
}
_PERSONAL_FONTS = f"<fontconfig><dir>{layout.FONTS}</dir></fontconfig>\n".encode()
_OWN_LINKS = {path: layout.PREFIX + path for path in ("/etc/passwd", "/etc/group")}
_NOT_FOR_A_SANDBOX = ("/etc/profile", "/etc/gitconfig")
"""One would reset a login shell's PATH, and Git gets no settings from the host."""

_GENERATED = """
    ld.so.cache ld-musl-*.path localtime timezone papersize paperspecs os-release xml/catalog xml/*.xml sgml/*.cat
    ssl/cert.pem ssl/certs/*.pem ssl/certs/*.crt ssl/certs/*.[0-9] ssl/certs/java/cacerts ca-certificates/extracted/*
    pki/ca-trust/extracted/* pki/tls/cert.pem pki/tls/certs/*.crt pki/tls/certs/*.pem crypto-policies/*"""
_OFTEN_EDITED = """
    mime.types protocols services fonts/*.conf ssl/openssl.cnf pki/tls/openssl.cnf java*/java.security
    ImageMagick*/policy.xml texmf/web2c/*.cnf"""
"""No package has these as they are on the host, and their formats are not meant for credentials."""
_COMMENT = re.compile(rb"(?m)^[ \t]*#.*|<!--[\s\S]*?-->")
_LINE_WITH_A_CREDENTIAL = re.compile(rb"(?im)^.*(?:(?:passw|secret|token|api.?key|\bpin\b).*[=:]|://\S*@).*")
_PRISTINE_ENDINGS = (".dpkg-dist", ".dpkg-new", ".ucf-dist", ".rpmnew", ".pacnew", ".apk-new")
_LINKS_MAY_LEAD_TO = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/opt", "/var", "/proc")


def _matcher(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(f"/etc/{pattern}") for pattern in patterns.split()))


_generated, _often_edited = _matcher(_GENERATED), _matcher(_OFTEN_EDITED)


class Selection(NamedTuple):
    files: dict[str, bytes]
    programs: set[str]
    """Those of the files that may be run."""
    links: dict[str, str]
    folders: set[str]
    """Also the places in /var that programs link to, which stay empty."""
    withheld: list[str]
    """Files of packages that have been edited."""
    stamps: dict[str, object]
    """Of what it was made from, each taken before that was read."""


def select(root: str = "") -> Selection:
    chosen = Selection(dict(_OWN_FILES), set(), dict(_OWN_LINKS), {"/etc"}, [], {})

    def watch(*paths: str) -> None:
        """Not /etc itself, which changes with every new network."""
        chosen.stamps.update({root + path: stamp_of(root + path) for path in paths if path != "/etc"})

    watch(*DATABASES, "/etc/alternatives", "/etc/fonts/conf.d", "/etc/localtime")
    packages, links = list(shipped_on(root)), {}
    owned = {path for each in packages for path in each.paths}
    for path, mode in _open_to_all(root, "/etc"):
        if path in (*_OWN_FILES, *_OWN_LINKS, *_NOT_FOR_A_SANDBOX) or is_named_like_a_credential(path):
            continue
        if stat.S_ISLNK(mode):
            with suppress(OSError):
                links[path] = os.readlink(root + path)
        elif stat.S_ISDIR(mode) and path in owned:
            chosen.folders.add(path)
        elif stat.S_ISREG(mode):
            if (_generated.match(path) or _often_edited.match(path)) and "/conf.avail/" not in path:
                watch(path, os.path.dirname(path))
            content = _content_for(root, path, packages)
            if content or (content is not None and path in owned):
                chosen.files[path] = content
                chosen.programs.update([path] if mode & stat.S_IXOTH else [])
            elif path in owned:
                chosen.withheld.append(path)
    chosen.folders.update(folder for path in chosen.files for folder in _above(path))
    chosen.links.update({path: text for path, text in links.items() if _leads_to_shown(root, path, chosen)})
    chosen.folders.update(folder for path in chosen.links for folder in _above(path))
    if "/etc/fonts/conf.d" in chosen.folders:
        chosen.files["/etc/fonts/conf.d/00-personal.conf"] = _PERSONAL_FONTS
    chosen.folders.update(_linked_folders_in_var(root, owned))
    return chosen


def _open_to_all(root: str, folder: str) -> Iterator[tuple[str, int]]:
    with suppress(OSError):
        for name in sorted(os.listdir(root + folder)):
            with suppress(OSError):
                if (mode := os.lstat(root + (path := f"{folder}/{name}")).st_mode) & stat.S_IROTH:
                    yield path, mode
                    if stat.S_ISDIR(mode) and mode & stat.S_IXOTH:
                        yield from _open_to_all(root, path)


def _content_for(root: str, path: str, packages: list[Shipped]) -> bytes | None:
    """An edited file may hold a token, so the package's own version stands in for it, where the host has that."""

    def is_shipped(content: bytes) -> bool:
        digests = ((hashlib.new(each.algorithm, content, usedforsecurity=False), each) for each in packages)
        return any(digest.hexdigest().encode() in each.digests for digest, each in digests)

    if (content := _read(root + path)) is None or b"PRIVATE KEY-----" in content:
        return None
    is_other_xml = path.startswith("/etc/xml/") and b"<catalog" not in content
    if (_generated.match(path) and not is_other_xml) or is_shipped(content):
        return content
    if _often_edited.match(path):
        return _LINE_WITH_A_CREDENTIAL.sub(b"", _COMMENT.sub(b"", content))
    others = [*(path + ending for ending in _PRISTINE_ENDINGS), "/var/lib/ucf/cache/" + path.replace("/", ":")]
    return next((other for each in others if (other := _read(root + each)) and is_shipped(other)), None)


def _read(path: str) -> bytes | None:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if stat.S_ISREG((status := os.fstat(file.fileno())).st_mode) and status.st_size <= MOST_BYTES:
            return file.read()
    return None


def _above(path: str) -> Iterator[str]:
    while (path := os.path.dirname(path)) != "/":
        yield path


def _leads_to_shown(root: str, path: str, chosen: Selection) -> bool:
    for _ in range(10):
        if not within(path, "/etc"):
            return any(within(path, folder) for folder in _LINKS_MAY_LEAD_TO)
        if path in chosen.files or path in chosen.folders or not (target := _target(root, path)):
            break
        path = target
    return path in chosen.files or path in chosen.folders


def _target(root: str, link: str) -> str:
    try:
        return os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(root + link)))
    except OSError:
        return ""


def _linked_folders_in_var(root: str, owned: set[str]) -> set[str]:
    """A program that finds no folder at the end of its own link tries to make one, and gives up."""
    targets = {_target(root, path) for path in owned if path.startswith("/usr/")} & owned
    return {path for path in targets if path.startswith(("/var/lib/", "/var/spool/")) and os.path.isdir(root + path)}
