"""Reads a skill's package.json and its lock. npm never sees the skill's own text, only what is written anew."""

import json
import posixpath
import re
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.words import clipped
from runner.packages.failures import bad_line
from runner.packages.model import Needs
from runner.packages.requirements import MAX_LINE, MAX_REQUIREMENTS, decode, permit_url

_NAME = r"(?:@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*"
_RANGE = r"(?!\s*\.)[\w .^~<>=|*+-]*(?<!\.tgz)(?<!\.tar)(?<!\.tar\.gz)"
"""Or a tag. npm takes anything else for a path, a URL or a repository."""
_FLAGS = re.ASCII | re.IGNORECASE
_FROM_REGISTRY = re.compile(rf"(?:npm:{_NAME}(?:@|$))?{_RANGE}", _FLAGS)
_ELSEWHERE = re.compile(r"(https?|git|git\+\w+)://\S+|(github|gitlab|bitbucket):\S+|(file:)?/\S+")
_PLACE = re.compile(rf"node_modules/{_NAME}(?:/node_modules/{_NAME})*", _FLAGS)
_LISTS = ("peerDependencies", "devDependencies", "dependencies", "optionalDependencies")
_LOCK_FACTS = ("integrity", "optional", "peer", "inBundle", "bin", "os", "cpu", "libc", "peerDependenciesMeta")


class NpmProject(NamedTuple):
    where: str
    package: dict[str, Any]
    lock: dict[str, Any] | None
    allow_urls: bool

    @property
    def names(self) -> list[str]:
        return [*self.package["dependencies"], *self.package["optionalDependencies"]]


def project_of(needs: Needs) -> NpmProject | None:
    """All of the skill's lists as one. Where they differ, the innermost wins, and `--with` over that."""
    package: dict[str, Any] = {"dependencies": {}, "optionalDependencies": {}, "overrides": {}}
    package["dependencies"] |= _specs("a script's #! line", dict(map(_split, needs.npm_tools)), False)
    places, lock = [], None
    for name, content in needs.npm_files:
        document = _parsed(name, content)
        if posixpath.basename(name) == "package-lock.json":
            lock = _lock(name, document, needs.allow_urls) or lock
            continue
        places.append(name)
        for key in _LISTS:
            package[key if key in package else "dependencies"] |= _specs(name, document.get(key), needs.allow_urls)
        package["overrides"] |= _overrides(name, document.get("overrides"), needs.allow_urls)
    package["dependencies"] |= _specs("--with", dict(map(_split, needs.npm_extra)), needs.allow_urls)
    where = " or ".join([*places, *(["--with"] if needs.npm_extra else [])]) or "a script's #! line"
    project = NpmProject(where, package, lock, needs.allow_urls)
    return project if project.names else None


def with_dependencies(package_json: bytes, more: list[str]) -> bytes:
    """Each is `NAME[@VERSIONS]`, in the registry."""
    package = _parsed("package.json", package_json)
    specs = _object("package.json", package.get("dependencies")) | _specs("packages", dict(map(_split, more)), False)
    return json.dumps(package | {"dependencies": specs}, indent=2).encode() + b"\n"


def in_the_registry(name: str, versions: str) -> str:
    """As one word of a command line, which npm cannot take for an option, a path, a URL or a repository."""
    is_a_name = re.fullmatch(_NAME, name, _FLAGS) and re.fullmatch(
        r"[@\w].*(?<!\.tgz)(?<!\.tar)(?<!\.tar\.gz)", name, _FLAGS
    )
    if not (is_a_name and re.fullmatch(_RANGE, versions := versions.strip(), _FLAGS)):
        error = f"'{clipped(f'{name}@{versions}')}' is not a package in the operator's registry."
        raise Failure("invalid_params", error, "Give a name, with a version, a range or a tag.")
    return f"{name}@{versions or 'latest'}"


def _split(text: str) -> tuple[str, str]:
    name, _, versions = text[1:].partition("@")
    return text[:1] + name, versions or "*"


def _parsed(name: str, content: bytes) -> dict[str, Any]:
    try:
        return _object(name, json.loads(decode(name, content)))
    except (ValueError, RecursionError) as error:
        raise bad_line(name, f"it is not JSON. {error}.") from None


def _object(where: str, value: object) -> dict[str, Any]:
    if not isinstance(value := value or {}, dict) or len(value) > MAX_REQUIREMENTS:
        problem = f"{clipped(json.dumps(value), 60)} should be an object of at most {MAX_REQUIREMENTS:,} entries."
        raise bad_line(where, problem)
    return value


def _specs(where: str, given: object, allow_urls: bool) -> dict[str, str]:
    specs = _object(where, given)
    for name, spec in specs.items():
        if not (re.fullmatch(_NAME, name, _FLAGS) and isinstance(spec, str) and len(name + spec) < 2000):
            raise bad_line(where, f"'{clipped(name)}' should be a package's name, with its versions as a string.")
        if not _FROM_REGISTRY.fullmatch(spec.strip()):
            _check_location(where if where == "--with" else f"{where}, {name}", spec, allow_urls)
    return specs


def _check_location(where: str, location: str, allow_urls: bool) -> None:
    permit_url(where, allow_urls)
    if not _ELSEWHERE.fullmatch(location):
        raise bad_line(where, f"'{clipped(location)}' is neither a whole URL nor an absolute path.")


def _overrides(where: str, given: object, allow_urls: bool, depth: int = 0) -> dict[str, Any]:
    overrides = _object(where, given)
    for key, value in overrides.items():
        name, versions = ("self", "*") if key == "." else _split(key)
        _specs(where, {name: versions}, False)
        if isinstance(value, dict) and depth < 20:
            _overrides(where, value, allow_urls, depth + 1)
        elif not (isinstance(value, str) and re.fullmatch(rf"\${_NAME}", value)):
            _specs(where, {name: value}, allow_urls)
    return overrides


def _lock(name: str, document: dict[str, Any], allow_urls: bool) -> dict[str, Any] | None:
    """Versions and hashes are kept. Addresses are not, so that each package comes from the operator's registry."""
    if document and "packages" not in document:
        raise bad_line(name, "it has the format of npm 6.", "Ask the skill's owner to write it again with a later npm.")
    packages = {}
    for place, given in _object(name, document.get("packages")).items():
        if place:
            packages[place] = _locked(f"{name}, {clipped(place)}", place, _object(name, given), allow_urls)
    return {"lockfileVersion": 3, "packages": {"": {}, **packages}} if packages else None


def _locked(where: str, place: str, given: dict[str, Any], allow_urls: bool) -> dict[str, Any]:
    if given.get("link") or not _PLACE.fullmatch(place):
        raise bad_line(where, "a lock may not link to a folder.")
    name, version = str(given.get("name") or place.rpartition("node_modules/")[2]), str(given.get("version"))
    if not (re.fullmatch(_NAME, name, _FLAGS) and re.fullmatch(r"\d+\.\d+\.\d+([-+][\w.+-]+)?", version)):
        raise bad_line(where, "it needs a package's name and one exact version.")
    _specs(where, {name: version}, False)
    entry = {"name": name, "version": version} | {key: given[key] for key in _LOCK_FACTS if key in given}
    entry |= {key: _specs(where, given[key], allow_urls) for key in _LISTS if key in given}
    address = str(given.get("resolved") or "")
    if len(address) > MAX_LINE:  # the time to match it grows with the square, and stops every thread
        raise bad_line(where, f"an address may have at most {MAX_LINE:,} characters.")
    tarball = re.escape(f"{posixpath.basename(name)}-{version}.tgz")
    if address and not re.fullmatch(rf"https?://\S+/-/(@[^/]+/)?{tarball}([?#]\S*)?", address):
        _check_location(where, address, allow_urls)
        entry["resolved"] = address
    return entry
