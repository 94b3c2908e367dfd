"""`GIT_URL[#PATH][@REF]` or `s3://BUCKET[/PREFIX]#NAME[@REF]`, and the folder that it is installed in."""

import functools
import hashlib
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

SCHEMES = ("https", "ssh", "http", "git", "file")
MAX_LENGTH = 2000
COMMIT, DIGEST = "[0-9a-f]{40}", "[0-9a-f]{64}"
VERSION = r"\w[\w.+-]{0,63}"

_BEFORE_A_REF = "(?<!/)@"  # an @ that starts a name, as in packages/@scope, is part of that name
_HOST = r"[a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:.]+\]"
_WITH_SCHEME = r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?:(?P<user>[^/#]*)@)?(?P<host>[^/#@]*)(?P<rest>.*)"
_SCP_STYLE = r"(?:(?P<user>[^/\\#:]*)@)?(?P<host>\[[^/\]]*\]|[^/\\#:@]{2,}):(?P<rest>.*)"  # one letter is a drive
_ON_GITHUB = r"[A-Za-z0-9][A-Za-z0-9-]*/(?!\.+(?:[#@/]|$))[A-Za-z0-9_.-]+/?(?:[#@].*)?"
_GITHUB_PAGE = (
    r"/(?P<name>[^/#@?]+/[^/#@?]+)/(?P<kind>tree|blob)/(?:refs/(?:heads|tags)/)?(?P<ref>[^/#?]+)(?P<path>[^#?]*).*"
)


class SourceUrl(NamedTuple):
    repository: str
    """A Git repository, or a bucket with its prefix. Without credentials."""
    path: str = ""
    ref: str | None = None

    def __str__(self) -> str:
        return self.repository + (f"#{self.path}" if self.path else "") + (f"@{self.ref}" if self.ref else "")

    @property
    def is_bucket(self) -> bool:
        return self.repository.startswith("s3://")

    @property
    def release(self) -> str:
        """In a bucket, the name that its skill or plugin was published under."""
        return self.path.partition("/")[0]

    @property
    def pinned_by(self) -> str:
        return "digest" if self.is_bucket else "commit"

    @property
    def pin(self) -> str | None:
        """Its ref, if that is a whole commit or digest."""
        ref = (self.ref or "").lower()
        return ref if re.fullmatch(DIGEST if self.is_bucket else COMMIT, ref) else None

    @property
    def spelt(self) -> str:
        """So that it is read back as it is."""
        return str(self._replace(path=re.sub("(?<=[^/])@|^@", "%40", self.path.replace("%", "%25"))))

    def repository_folder(self, installed: Path) -> Path:
        """What the operator binds to a folder is bound to this URL, so the hash is too long to aim at."""
        return installed / _folder_names(self.repository)[0]

    def folder(self, installed: Path) -> Path:
        """It mirrors the repository, so a skill has one folder whichever PATH brought it."""
        return installed.joinpath(*_folder_names(self.repository), self.path)


@functools.lru_cache(256)
def _folder_names(repository: str) -> tuple[str, str]:
    parts = (part.removesuffix(".git") for part in re.split("[/:@]", repository))
    names = [name for part in parts if (name := "-".join(re.findall("[A-Za-z0-9]+", part))[:64])] or ["repository"]
    return f"{'-'.join(names[-2:])}-{hashlib.sha256(repository.encode()).hexdigest()[:32]}", names[-1]


class Login(NamedTuple):
    user: str
    password: str


def is_url(text: str) -> bool:
    """As Git tells a URL from a folder: by a colon before the first slash."""
    return _split(text) is not None


def is_short_for_github(text: str) -> bool:
    """`OWNER/REPO[#PATH][@REF]`, which is also how a folder may be spelt."""
    return not is_url(text) and re.fullmatch(_ON_GITHUB, text) is not None


def is_github_page(text: str) -> bool:
    return bool((found := _split(text)) and _page(found))


def is_version(text: str) -> bool:
    return re.fullmatch(VERSION, text) is not None and not re.fullmatch(DIGEST, text.lower())


def parse_source(text: str) -> tuple[SourceUrl, Login | None]:
    """Raises ValueError, which never quotes `text`, since that may hold a password."""
    if len(text) > MAX_LENGTH or not (text.isprintable() and unquote(text).isprintable()):
        raise ValueError(f"it holds a control character, or more than {MAX_LENGTH:,} characters")
    if text.lower().startswith("s3://"):
        return _in_a_bucket(text[len("s3://") :]), None
    url, login = _in_git(text)
    if url.is_bucket:  # as @s3://x would be, in the style of scp
        raise ValueError("it is not a Git URL")
    return url, login


def _in_a_bucket(text: str) -> SourceUrl:
    """The prefix is taken letter for letter, as the `aws` command takes it."""
    location, _, skill = text.partition("#")
    bucket, *prefix = location.rstrip("/").split("/")
    if "@" in bucket or ":" in bucket:
        raise ValueError("s3:// is followed by a bucket's name, with no credentials or port")
    if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9._-]{2,254}", bucket):
        raise ValueError("its bucket's name is not valid")
    if {"", ".", ".."} & {*prefix}:
        raise ValueError("its prefix has an empty step, '.' or '..'")
    name, *refs = re.split(_BEFORE_A_REF, skill, maxsplit=1)
    if refs and not re.fullmatch(VERSION, refs[0]):
        raise ValueError("what follows @ is not a version or a digest")
    if skill and not re.match(r"\w", name := _path(name)):
        raise ValueError("what follows # is not a skill's name")
    return SourceUrl("/".join(["s3:/", bucket, *prefix]), name, *refs)


def _in_git(text: str) -> tuple[SourceUrl, Login | None]:
    if not (found := _split(f"https://github.com/{text}" if is_short_for_github(text) else text)):
        raise ValueError("it is not a Git URL")
    scheme = found.groupdict().get("scheme", "").lower()
    if scheme not in ("", *SCHEMES) or found["rest"].startswith(":"):
        raise ValueError(f"its transport is not one of {', '.join(SCHEMES)}, s3")
    host = found["host"].lower()
    if not re.fullmatch("" if scheme == "file" else rf"({_HOST})(:[0-9]{{1,5}})?", host):
        raise ValueError("a file URL starts with file:///" if scheme == "file" else "its host or port is not valid")

    rest = found["rest"]
    if page := _page(found):
        host, rest = "github.com", _spelt_for_git(page)
    location, _, path = rest.partition("#")
    (location, early_ref), (path, late_ref) = _cut_ref(location), _cut_ref(path)
    if early_ref and late_ref:
        raise ValueError("it names two refs")
    if not (location := location.rstrip("/")) or location.startswith("-") or "?" in location:
        raise ValueError("the repository's path is missing, starts with '-' or has a query")

    user, _, password = (found["user"] or "").partition(":")
    login = Login(unquote(user), unquote(password)) if scheme in ("http", "https") and found["user"] else None
    if user and scheme in ("", "ssh"):  # an account, whose home may be where the path starts
        if not re.fullmatch(r"\w[\w.@+-]*", user):
            raise ValueError("its user name is not valid")
        host = f"{user}@{host}"
    repository = f"{scheme}://{host}{location}" if scheme else f"{host}:{location}"
    return SourceUrl(repository, _path(path), early_ref or late_ref), login


def _split(text: str) -> re.Match[str] | None:
    return re.fullmatch(_WITH_SCHEME, text, re.IGNORECASE) or re.fullmatch(_SCP_STYLE, text)


def _page(url: re.Match[str]) -> re.Match[str] | None:
    is_on_the_web = url.groupdict().get("scheme", "").lower() in ("http", "https")
    is_github = is_on_the_web and url["host"].lower() in ("github.com", "www.github.com")
    return re.fullmatch(_GITHUB_PAGE, url["rest"]) if is_github else None


def _spelt_for_git(page: re.Match[str]) -> str:
    if page["kind"] == "blob" and not page["path"].endswith("/SKILL.md"):
        raise ValueError("it is the page of a file, and not of a folder or a SKILL.md")
    return f"/{page['name']}@{unquote(page['ref'])}#{page['path'].removesuffix('/SKILL.md').replace('@', '%40')}"


def _cut_ref(text: str) -> tuple[str, str | None]:
    before, *after = re.split(_BEFORE_A_REF, text, maxsplit=1)
    if after and (not re.fullmatch(r"[\w@][\w./@+=,-]*", after[0]) or ".." in after[0]):
        raise ValueError("what follows @ is not a branch, a tag or a commit")
    return before, after[0] if after else None


def _path(text: str) -> str:
    names = [name for name in unquote(text).split("/") if name not in ("", ".")]
    if any(not name.strip(". ") or "\\" in name or ":" in name for name in names):
        raise ValueError("what follows # is not a folder inside the repository")
    return "/".join(names)
