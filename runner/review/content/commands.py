"""Commands and code that deserve a second look, in any language. Every gap in a pattern has a bound."""

import binascii
import re
from collections.abc import Iterator
from contextlib import suppress

from runner.policy.sensitive import fold, is_credential
from runner.review.content.binary import packed_as
from runner.review.content.kinds import Hint, legible, line_at, quoted

_GAP = r"(?:[^\n]|(?<=[\\|])\n){0,300}?"
_SHELL = r"(?:sudo\s(?:-\S{1,20}\s){0,4})?(?:env\s)?(?:\w{1,40}=\S{0,80}\s){0,4}(?:/[\w/]{1,30}/)?"
_INTO_A_SHELL = (
    rf"(?<!\|)\|\s{{0,20}}{_SHELL}(?:(?:ba|z|da|k|fi)?sh\b(?![.-])|(?i:iex|invoke-expression|pwsh|powershell)\b"
    r"|(?:python[\d.]{0,5}|node|perl|ruby|php)(?= {0,3}(?:-(?![\w-])|[\n`'\");&]|$)))"
)
_RUNS_OUTPUT = r"""(?:\b(?:(?:ba|z|da|k)?sh|source|eval|python3?)|(?<!\S)\.) (?:-\w{1,4} ){0,2}["']?(?:[<$]\(|`) ?"""
_EVALUATES = r"(?:(?<![\w.])(?:exec|eval|Function|execSync|(?i:iex|invoke-expression))|os\.system|os\.popen) ?\("
_FETCHER = r"\b(?:curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod)\b"
_UNPACKER = r"\b(?:base(?:64|32) (?:-\w{0,3}[dD]|--decode)|xxd -\w{0,3}r|openssl (?:enc|base64) [^\n|]{0,40}-d)"
_DECODER = r"\b(?:b(?:16|32|64|85)decode|urlsafe_b64decode|atob|fromhex|unhexlify|decompress|FromBase64String)\b"
_DECODER += r"""|marshal\.loads|codecs\.decode|["'](?:base64|hex)["']\)"""
_RULES = (
    (
        "download-to-shell",
        "It runs what it downloads",
        ("curl", "wget", "iwr", "irm ", "invoke-", "urlopen", "requests.get", "httpx.get", "fetch(", "downloadstring"),
        rf"{_FETCHER}{_GAP}{_INTO_A_SHELL}|{_RUNS_OUTPUT}{_FETCHER}"
        rf"|{_EVALUATES}[^\n]{{0,80}}?(?:{_FETCHER}|urlopen|(?:requests|httpx)\.get|fetch\(|DownloadString)",
    ),
    (
        "runs-encoded-code",
        "It decodes something and runs it",
        ("base64", "base32", "decode", "xxd", "atob", "hex", "decompress", "marshal", "openssl", "powershell", "pwsh"),
        rf"{_UNPACKER}{_GAP}{_INTO_A_SHELL}|{_RUNS_OUTPUT}[^\n(`]{{0,9000}}?{_UNPACKER}"
        rf"|{_EVALUATES}\s{{0,40}}[^\n]{{0,200}}?(?:{_DECODER})"
        r"|\b(?i:(?:powershell|pwsh)[^\n]{0,80}? -e(?:nc\w{0,11})?) [A-Za-z0-9+/]{20}",
    ),
)
"""An id, its words, words without which no match is possible, and the pattern."""
_BASE64 = re.compile(r"(?<![\w+/-])[\w+/-]{60,}+(?:\n[\w+/-]{4,}+(?![ .:,]))*+", re.ASCII)
_ESCAPES = re.compile(r"(?:\\x[0-9a-fA-F]{2}){24,}+")
_HOME = (
    r"""(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE|/root|/(?:home|Users)/[\w.$*-]{1,40}|home(?:dir)?\(\))"""
)
_APART = r"""[/\\"', +)]{1,6}"""
_IN_THE_HOME = re.compile(rf"{_HOME}((?:{_APART}[\w.-]{{1,60}}){{1,6}})")
_OF_THE_SYSTEM = re.compile(
    r"/etc/shadow\b|/proc/[\w$*{}]{1,20}/environ|Library/Keychains|Default/(?:Login Data|Cookies)"
    r"|find-(?:generic|internet)-password|\.ssh/id_\w{1,20}+(?!\.pub)|\.aws/credentials"
)


def commands_in(text: str) -> Iterator[Hint]:
    lower = text.lower()
    for kind, words, needed, pattern in _RULES:
        if any(word in lower for word in needed):
            yield from (_hint(kind, words, text, found) for found in re.finditer(pattern, text))
    yield from _encoded_in(text)
    yield from _credentials_in(text)


def _hint(kind: str, words: str, text: str, found: re.Match[str]) -> Hint:
    before = text[max(found.start() - 60, 0) : found.start()].rpartition("\n")[2]
    after = text[found.end() : found.end() + 120].partition("\n")[0]
    return Hint(kind, f"{words}: {quoted(before + found[0] + after, 300)}.", line_at(text, found.start()))


def _encoded_in(text: str) -> Iterator[Hint]:
    """A hash, a key or a picture decodes to neither text nor code."""
    for found in (each for pattern in (_BASE64, _ESCAPES) for each in pattern.finditer(text)):
        content = _decoded(found[0][:4000].replace("\n", "").replace("\\x", ""))
        is_a_picture = text.endswith("image/svg+xml;base64,", 0, found.start())
        if (plain := legible(content)) and not is_a_picture:
            yield Hint("encoded-payload", f"It has encoded text: {quoted(plain, 300)}.", line_at(text, found.start()))
        elif kind := packed_as(content):
            yield Hint("encoded-payload", f"It has an encoded file: {kind}.", line_at(text, found.start()))


def _decoded(blob: str) -> bytes:
    with suppress(ValueError):
        return bytes.fromhex(blob)
    with suppress(ValueError):
        return binascii.a2b_base64(blob.replace("-", "+").replace("_", "/")[: len(blob) - (len(blob) % 4 == 1)] + "==")
    return b""


def _credentials_in(text: str) -> Iterator[Hint]:
    """The places are those that a sandbox hides."""
    for pattern in (_IN_THE_HOME, _OF_THE_SYSTEM):
        for found in pattern.finditer(text):
            names = [fold(name) for name in re.split(_APART, found[1]) if name] if found.lastindex else []
            if not found.lastindex or any(is_credential(names[: end + 1]) for end in range(len(names))):
                yield _hint("credential-path", "It names a place where credentials lie", text, found)
