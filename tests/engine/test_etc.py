"""What a native sandbox sees of the host's settings."""

import base64
import gzip
import hashlib
import os
from pathlib import Path

import pytest

from runner.base.home import Home
from runner.engine.native import engine
from runner.engine.native.etc import current_etc
from tests.support.lab import ok, tree, write

SHIPPED = {
    "etc/tool/plain.conf": b"plain\n",
    "etc/tool/edited.conf": b"edited\n",
    "etc/tool/upgraded.conf": b"upgraded\n",
    "etc/tool/closed.conf": b"closed\n",
    "etc/pip.conf": b"index-url = https://a:TOKEN@index.test\n",
    "etc/java-17/security/java.security": b"a=1\n",
    "usr/share/tool/template": b"template\n",
}


def dpkg(root):
    sums = {path: hashlib.md5(content).hexdigest() for path, content in SHIPPED.items()}
    conffiles = "".join(f" /{path} {digest}\n" for path, digest in sums.items() if path.startswith("etc"))
    write(root / "var/lib/dpkg/status", f"Package: tool\nConffiles:\n{conffiles}".encode())
    write(root / "var/lib/dpkg/info/tool.md5sums", f"{sums['usr/share/tool/template']}  usr/share/tool/template\n")
    paths = [".", *SHIPPED, "usr/share/tool/cache", "var/lib/tool/cache"]
    write(root / "var/lib/dpkg/info/tool.list", "".join(f"/{path}\n" for path in paths))


def pacman(root):
    lines = (f"./{path} size=1 sha256digest={hashlib.sha256(each).hexdigest()}\n" for path, each in SHIPPED.items())
    write(root / "var/lib/pacman/local/tool-1-1/mtree", gzip.compress(("#mtree\n" + "".join(lines)).encode()))


def apk(root):
    sums = {Path(path): base64.b64encode(hashlib.sha1(content).digest()).decode() for path, content in SHIPPED.items()}
    write(root / "lib/apk/db/installed", "".join(f"F:{p.parent}\nR:{p.name}\nZ:Q1{sums[p]}\n" for p in sums))


@pytest.fixture
def root(tmp_path):
    root, before = tmp_path / "root", os.umask(0o022)
    added = {
        "etc/tool/edited.conf": b"edited\nTOKEN\n",
        "etc/tool/upgraded.conf": b"TOKEN\n",
        "etc/tool/upgraded.conf.dpkg-dist": b"upgraded\n",
        "etc/tool/copied.conf": b"template\n",
        "etc/tool/added.conf": b"TOKEN\n",
        "etc/java-17/security/java.security": b"a=2\n# TOKEN\nproxyPassword=TOKEN\n",
        "etc/ssl/certs/ca-certificates.crt": b"certificates\n",
        "etc/ssl/certs/server.pem": b"-----BEGIN PRIVATE KEY-----\nTOKEN\n",
        "etc/xml/docbook.xml": b"<catalog/>\n",
        "etc/xml/app/accounts.xml": b"<a>TOKEN</a>\n",
        "etc/fonts/notes.txt": b"TOKEN\n",
        "var/lib/tool/cache/data": b"TOKEN\n",
    }
    for path, content in (SHIPPED | added).items():
        write(root / path, content)
    (root / "etc/tool/closed.conf").chmod(0o640)
    (root / "etc/tool/enabled").symlink_to("plain.conf")
    (root / "etc/tool/to-added").symlink_to("added.conf")
    (root / "etc/tool/to-home").symlink_to("/home/a/TOKEN")
    (root / "usr/share/tool/cache").symlink_to("/var/lib/tool/cache")
    yield root
    os.umask(before)


def made_from(root):
    return current_etc(Home(root.parent, root.parent / "cache", root.parent / "state"), root=str(root))


@pytest.mark.parametrize("install", [dpkg, pacman, apk])
def test_what_a_package_brought_is_shown_and_nothing_that_an_administrator_wrote(root, install):
    install(root)
    etc = made_from(root)
    shown = tree(etc.folder)
    assert "TOKEN" not in str(shown)
    assert {name.removeprefix("tool/"): content for name, content in shown.items() if name.startswith("tool/")} == {
        "plain.conf": b"plain\n",
        "enabled": "-> plain.conf",
        "copied.conf": b"template\n",
        "upgraded.conf": b"upgraded\n",
        "upgraded.conf.dpkg-dist": b"upgraded\n",
    }
    assert shown["java-17/security/java.security"].split() == [b"a=2"]
    assert etc.withheld == ("/etc/tool/edited.conf",)


def test_with_no_package_manager_only_what_is_public_by_nature_is_shown(root):
    own = {"hosts", "resolv.conf", "nsswitch.conf", "passwd", "group"}
    assert set(tree(made_from(root).folder)) == {
        *own,
        "java-17/security/java.security",
        "ssl/certs/ca-certificates.crt",
        "xml/docbook.xml",
    }


def test_the_copy_follows_the_host_and_is_mended(root):
    first = made_from(root)
    assert made_from(root) == first
    dpkg(root)
    assert "tool/plain.conf" in tree(made_from(root).folder)
    write(root / "etc/ssl/certs/ca-certificates.crt", "more certificates")
    whole = tree(folder := made_from(root).folder)
    assert whole["ssl/certs/ca-certificates.crt"] == b"more certificates"
    os.unlink(f"{folder}/hosts")
    assert tree(made_from(root).folder) == whole


def test_a_sandbox_has_that_copy_also_around_a_grant_in_etc(root, desk, monkeypatch):
    dpkg(root)
    monkeypatch.setattr(engine, "current_etc", lambda *_: made_from(root))
    body = """
        import pwd
        seen = Path('/etc/tool/enabled').read_text(), pwd.getpwuid(os.getuid()).pw_name, os.listdir('/var/lib/tool/cache')
        return [*seen, fails(open, '/etc/tool/added.conf'), fails(open, '/etc/tool/plain.conf', 'w')]
    """
    expected = ["plain\n", "skill", [], "ENOENT", "EROFS"]
    assert ok(desk.run(body)) == expected
    desk.configure("ceiling: {read: [/etc/not-there/]}")
    assert ok(desk.run(body, "read: [/etc/not-there/]")) == expected
