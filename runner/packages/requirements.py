"""Reads a skill's requirements. uv never sees the skill's own text, only what is written anew from these values."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from runner.base.failure import Failure
from runner.base.words import clipped
from runner.packages.failures import bad_line
from runner.packages.model import NPM, Needs

MAX_BYTES = 16 * 2**20
MAX_LINE = 2000
"""Without its hashes."""
MAX_REQUIREMENTS = 5000

_ARCHIVE = r"\.(whl|zip|tar|tgz|tbz|txz|tar\.\w+)"
_LOCATION = re.compile(rf"(?i)[.~/\\]|[^\s@;]*[/\\]|[^\s@;]+{_ARCHIVE}(?![\w.-])")
_HASH = re.compile(r"\s--hash[=\s]\s*(sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})(?!\S)")
_OPTION = re.compile(r"(--[\w-]*|-.?)[=\s]*(.*)", re.DOTALL)
_INDEX_OPTION = re.compile(r"-i|-f|--.*index.*|--find-links|--trusted-host")


class Line(NamedTuple):
    where: str
    name: str
    extras: tuple[str, ...] = ()
    versions: str = ""
    url: str | None = None
    marker: str | None = None
    hashes: tuple[str, ...] = ()
    constraint: bool = False
    """It limits the version of a package, but does not ask for it."""

    @property
    def pinned(self) -> str | None:
        """The version, if it allows only one."""
        exact = (each.version for each in SpecifierSet(self.versions) if each.operator in ("==", "==="))
        return next((version for version in exact if "*" not in version), None)

    @property
    def bare(self) -> str:
        """Without hashes."""
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        wanted = f" @ {self.url}" if self.url else self.versions
        return f"{self.name}{extras}{wanted}" + (f" ; {self.marker}" if self.marker else "")

    def __str__(self) -> str:
        return " \\\n    ".join([self.bare, *(f"--hash={digest}" for digest in self.hashes)])


def declared(needs: Needs) -> list[Line]:
    """What the skill itself asks for."""
    if needs.faults:
        raise bad_line(*needs.faults[0])
    lines = read_files(needs.files, needs.allow_urls, needs.main_files)
    lines += (parse_line(where, text, needs.allow_urls) for where, text in needs.listed)
    lines += (
        parse_line(f"skill.yaml, item {number} of needs.packages", text, needs.allow_urls)
        for number, text in enumerate(needs.packages, 1)
    )
    if len(lines) > MAX_REQUIREMENTS:
        raise _too_many(lines[MAX_REQUIREMENTS].where)
    return lines


def for_uv(needs: Needs) -> list[Line]:
    """What the skill's calls of uv ask for."""
    return (
        declared(Needs(listed=needs.uv.listed, faults=needs.uv.faults, allow_urls=needs.allow_urls)) if needs.uv else []
    )


def added(needs: Needs) -> list[Line]:
    """What the operator asks for on top."""
    return [parse_line("--with", text, needs.allow_urls) for text in needs.extra if not text.startswith(NPM)]


def read_files(files: tuple[tuple[str, bytes], ...], allow_urls: bool, main_files: int = 1) -> list[Line]:
    """The first `main_files`, and those of the others that they include."""
    contents = dict(files)
    lines: list[Line] = []
    queue = [(name, False) for name, _ in files[:main_files]]
    for name, constraint in queue:
        for where, text in _logical_lines(name, contents[name]):
            option, value = found.groups() if (found := _OPTION.fullmatch(text)) else (None, text)
            if option in ("-r", "--requirement", "-c", "--constraint"):
                other = posixpath.join(posixpath.dirname(name), value.strip("'\"").replace("\\", "/"))
                if (other := posixpath.normpath(other)) not in contents:
                    raise bad_line(where, f"'{text}' names no .txt or .in file in the skill's folder.")
                if (entry := (other, constraint or option in ("-c", "--constraint"))) not in queue:
                    queue.append(entry)
            elif option != "--prefer-binary":  # which is how we work anyway
                lines.append(parse_line(where, text, allow_urls)._replace(constraint=constraint))
            if len(lines) > MAX_REQUIREMENTS:
                raise _too_many(where)
    return lines


def _too_many(where: str) -> Failure:
    return bad_line(where, f"a skill may have at most {MAX_REQUIREMENTS:,} requirements.")


def decode(name: str, content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise bad_line(name, "it is larger than the limit of 16 MB.")
    # A stray byte in a comment does no harm, and in a requirement it is refused with its line.
    return content.decode(json.detect_encoding(content), "replace")


def _logical_lines(name: str, content: bytes) -> Iterator[tuple[str, str]]:
    parts: list[str] = []
    for number, physical in enumerate([*re.split(r"\r\n|\r|\n", decode(name, content)), ""], 1):
        text = re.sub(r"(^|\s)#.*", "", physical).rstrip()
        parts.append(text.removesuffix("\\"))
        if not text.endswith("\\"):
            if whole := "".join(parts).strip():
                yield f"{name}, line {number + 1 - len(parts)}", whole
            parts = []


def parse_line(where: str, text: str, allow_urls: bool) -> Line:
    hashes = tuple(sorted(set(_HASH.findall(text))))
    text = _HASH.sub("", text).strip()
    if len(text) > MAX_LINE:
        raise bad_line(where, f"a requirement may have at most {MAX_LINE:,} characters.")
    if found := _OPTION.fullmatch(text):
        text = _editable(where, found[1], found[2], allow_urls)
    if _LOCATION.match(text):
        permit_url(where, allow_urls)
        text = _named(where, text)
    try:
        wanted = Requirement(text)
    except (InvalidRequirement, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise bad_line(where, f"'{text}' is not a requirement. {cause}.") from None
    line = Line(
        where,
        canonicalize_name(wanted.name),
        tuple(sorted(wanted.extras)),
        str(wanted.specifier),
        wanted.url,
        str(wanted.marker) if wanted.marker else None,
        hashes,
    )
    if line.url:
        permit_url(where, allow_urls)
        line = line._replace(url=_absolute(where, line.url))
    # Each of these means something in a requirements file, where uv even fills in ${VARIABLES} from the host.
    if not (line.bare.isascii() and line.bare.isprintable()) or re.search(r"\$\{|\\|\s[-#]", line.bare):
        raise bad_line(where, f"'{text}' holds characters that a requirement may not have.")
    if hashes and not (line.url or line.pinned):  # uv would ignore them
        raise bad_line(where, f"'{text}' has a hash, so it needs one exact version, as in {line.name}==1.0.")
    return line


def _editable(where: str, option: str, value: str, allow_urls: bool) -> str:
    """Nothing can be edited in a sandbox, so `-e X` is a plain X. No other option may stand for a requirement."""
    if _INDEX_OPTION.fullmatch(option):
        suggestion = "Ask the skill's owner to remove it. The index is set in the operator's pip or uv settings."
        raise bad_line(where, f"a skill cannot choose where packages come from ({clipped(option)}).", suggestion)
    if option not in ("-e", "--editable"):
        raise bad_line(where, f"the option {clipped(option)} cannot be used here.")
    permit_url(where, allow_urls)
    return value


def permit_url(where: str, allow_urls: bool) -> None:
    if not allow_urls:
        raise bad_line(
            where,
            "a requirement may not be a URL or a path.",
            "Name a package on the index instead, or ask the operator to list this skill's folder under "
            "`dependencies.allow_urls` in the host config. That never allows a relative path.",
        )


def _named(where: str, text: str) -> str:
    """A bare URL or path as `name @ URL`."""
    location, _, marker = text.partition("; ")
    url = _absolute(where, location.strip())
    parts = urlsplit(url)
    from_file = re.fullmatch(rf"(.+?)-\d.*{_ARCHIVE}", posixpath.basename(unquote(parts.path)))
    if not (names := parse_qs(parts.fragment).get("egg") or (from_file and from_file.groups())):
        raise bad_line(where, "say which package this is, as in `name @ URL`.")
    return f"{names[0]} @ {url}" + (f" ; {marker}" if marker else "")


def _absolute(where: str, location: str) -> str:
    if Path(location).is_absolute():
        return Path(location).as_uri()
    try:
        parts = urlsplit(location)
        if parts.scheme and (parts.hostname or parts.path.startswith("/")) and parts.port != 0:
            return location
    except ValueError:
        pass
    raise bad_line(where, f"'{location}' is neither a whole URL nor an absolute path.")


def sandbox_markers(python_version: str) -> dict[str, str]:
    """A sandbox is always Linux."""
    versions = {"python_version": ".".join(python_version.split(".")[:2]), "python_full_version": python_version}
    return {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"} | versions


def applies(line: Line, python_version: str) -> bool:
    """Whether its marker holds in a sandbox."""
    try:
        return not line.marker or Marker(line.marker).evaluate(sandbox_markers(python_version))
    except (ValueError, KeyError) as error:
        raise bad_line(line.where, f"its marker cannot be worked out. {error}") from None


def as_text(lines: Iterable[Line]) -> str:
    return "".join(f"{line}\n" for line in lines)
