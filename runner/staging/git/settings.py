"""The lines of a repository's config, as git-config(1) describes them. One that is not plain counts as harmful."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

_SECTION = re.compile(rb'[ \t]*\[([A-Za-z0-9-]{1,99})( "[^"\\\0]{0,4096}")?\][ \t\r]*')
_SETTING = re.compile(rb'[ \t]*([A-Za-z][A-Za-z0-9-]*)[ \t]*=[ \t]*+([^"\\\0]*|"[^"\\\0]*"[ \t\r]*)')

HARMLESS = re.compile(
    rb"(user\.(name|email)|branch\.\*\.(merge|rebase|description)|core\.(autocrlf|eol|filemode|quotepath)"
    rb"|pull\.(rebase|ff)|push\.(default|autosetupremote)|init\.defaultbranch|gc\.auto|(advice|color)\.\w+)=.*"
    rb"|branch\.\*\.remote=[\w.-]+"
)
HARMLESS_WHEN_NEW = re.compile(
    HARMLESS.pattern + rb"|(core\.(repositoryformatversion|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)"
    rb"|extensions\.(objectformat|refstorage)|remote\.\*\.(fetch|mirror|tagopt))=.*|(commit|tag)\.gpgsign=false"
    rb'|remote\.\*\.url="?((https?|ssh|git|file)://)?(?!.*:[:/])[\w./~].*'  # any other scheme names a program
)
"""In the person's own repository, a remote could lead their next push astray."""

_LOGIN = re.compile(rb"(?i)\b((?:https?|ftps?|socks\w{0,2})://)[^/\s\"]*@")
_OF_CREDENTIALS = re.compile(rb"(?i)\[*(http|credential|sendemail|imap)\b")
_CREDENTIALS = (b"token", b"password", b"secret", b"key")


class Line(NamedTuple):
    text: bytes
    section: bytes
    """The line that began it."""
    setting: bytes | None
    """`section.key=value`, with `*` for a subsection. Empty where it sets nothing, and None where that is not known."""


def lines_of(config: bytes) -> Iterator[Line]:
    section, prefix, is_continued = b"", None, False
    for text in config.split(b"\n"):
        setting = None
        if is_continued:
            prefix = None
        elif header := _SECTION.fullmatch(text):
            section, prefix, setting = text.strip(), header[1].lower() + b".*" * bool(header[2]), b""
        elif not text.strip(b" \t\r"):
            setting = b""
        elif (plain := _SETTING.fullmatch(text)) and prefix:
            setting = b"%s.%s=%s" % (prefix, plain[1].lower(), plain[2].strip())
        elif b"[" in text and not re.match(rb"[ \t]*[A-Za-z#;]", text):
            section, prefix = text.strip()[:4200], None
        is_continued = text.rstrip(b"\r").endswith(b"\\")
        yield Line(text, section, setting)


def is_harmless(line: Line, allowed: re.Pattern[bytes]) -> bool:
    return line.setting is not None and (not line.setting or bool(allowed.fullmatch(line.setting)))


def hash_name_in(lines: list[Line]) -> str | None:
    """Of a new repository. None unless it is stated as Git states it, so that both read the index alike."""
    keys = (b"core.repositoryformatversion=", b"extensions.objectformat=")
    stated = sorted(line.setting for line in lines if line.setting and line.setting.startswith(keys))
    if stated == [keys[0] + b"1", keys[1] + b"sha256"]:
        return "sha256"
    return "sha1" if all(each.startswith(keys[0]) or each == keys[1] + b"sha1" for each in stated) else None


def without_credentials(config: bytes) -> bytes:
    """Line for line."""
    return b"\n".join(_without_credentials(line) for line in lines_of(config))


def _without_credentials(line: Line) -> bytes:
    key = line.text.partition(b"=")[0].strip()
    is_credential = key.lower().endswith(_CREDENTIALS) or any(map(_OF_CREDENTIALS.match, (line.section[:12], key)))
    if line.setting != b"" and key and is_credential:
        return b"\t# hidden"
    return _LOGIN.sub(rb"\1", line.text)


def first_harmful(old: bytes, new: bytes) -> bytes | None:
    """The first line that was added, removed or moved, and is not harmless."""
    before, after = ([each[:2] for each in lines_of(text) if not is_harmless(each, HARMLESS)] for text in (old, new))
    differing = (
        (is_there if len(after) >= len(before) else was)
        for was, is_there in zip_longest(before, after)
        if was != is_there
    )
    return next((line[0] for line in differing), None)


def with_credentials(original: bytes, shown: bytes, changed: bytes) -> bytes:
    """For a change that is harmless."""
    pairs = list(zip(lines_of(shown), original.split(b"\n"), strict=True))
    fixed = (text for line, text in pairs if not is_harmless(line, HARMLESS))
    hidden = {line.text: text for line, text in pairs if line.text != text}
    lines = lines_of(changed)
    return b"\n".join(
        hidden.get(each.text, each.text) if is_harmless(each, HARMLESS) else next(fixed) for each in lines
    )
