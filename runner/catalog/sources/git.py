"""One commit of a stranger's repository, read as objects. Nothing is checked out, so nothing of theirs is obeyed."""

import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil

from runner.base.failure import Failure
from runner.base.programs import Program
from runner.base.source_url import SCHEMES, Login, SourceUrl
from runner.base.units import MB, duration_text, size_text
from runner.base.words import clipped
from runner.catalog.sources.revision import MAX_DOWNLOAD, MAX_SECONDS, Entry, Revision, unfit

MAX_LISTING = 32 * MB
MAX_MESSAGES = 1 * MB
POLL_SECONDS = 0.05

# The operator's own Git settings stay in force, for proxies, certificates and credentials. These go on top.
_SETTINGS = (f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1")
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": ":".join(SCHEMES),
    "GIT_ALLOC_LIMIT": str(MAX_DOWNLOAD),  # a small pack can unfold into a huge object
    "GIT_NO_LAZY_FETCH": "1",  # or a file:// repository's config could name a command that fetches for it
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
# Git sets these for its hooks, and they would turn our commands on the repository that the hook runs in.
_OF_ANOTHER_REPOSITORY = r"GIT_(\w*DIR|\w*OBJECT_DIRECTOR\w+|\w*WORK_TREE|\w+_FILE|NAMESPACE|QUARANTINE_PATH)"
_ANSWER_LOGIN = r'!f() { printf "username=%s\npassword=%s\n" "$RUNNER_GIT_USER" "$RUNNER_GIT_PASSWORD"; }; f'


class Repository(Revision):
    """A bare repository in `folder`, which the caller throws away."""

    def __init__(self, folder: Path, url: SourceUrl, login: Login | None) -> None:
        self._folder, self._url, self._login = folder, url, login
        folder.mkdir()
        self._git("init", "--quiet", "--bare", "--template=")
        shallow = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
        self._git("fetch", *shallow, "--", url.repository, url.ref or "HEAD")
        self.pin = self._git("rev-parse", "--verify", "FETCH_HEAD^{commit}").read_text().strip()

    @cached_property
    def entries(self) -> list[Entry]:
        listing = self._git("ls-tree", "-r", "-l", "-z", self.pin, most=MAX_LISTING).read_bytes()
        rows = (row.decode(errors="surrogateescape").partition("\t") for row in listing.split(b"\0")[:-1])
        fields = ((path, *facts.split()) for facts, _, path in rows)
        return [Entry(path, mode, name, int(size) if size.isdigit() else 0) for path, mode, _, name, size in fields]

    def contents(self, entries: Sequence[Entry]) -> Iterator[bytes]:
        """As they are stored, with no filter or attribute applied."""
        names = "".join(f"{entry.object}\n" for entry in entries)
        room = sum(entry.size + 128 for entry in entries)
        with self._git("cat-file", "--batch", given=names, most=room).open("rb") as batch:
            for entry in entries:
                if batch.readline() != f"{entry.object} blob {entry.size}\n".encode():
                    raise unfit(self._url, f"{clipped(entry.path)} is damaged.")
                yield batch.read(entry.size + 1)[:-1]

    def _git(self, *words: str, given: str = "", most: int = MAX_MESSAGES) -> Path:
        """Returns the file that has the output, which is stopped at `most` bytes."""
        source, output, messages = (self._folder / f"{words[0]}.{ending}" for ending in ("in", "out", "err"))
        source.write_bytes(given.encode())
        settings = [*_SETTINGS]
        environment = {key: value for key, value in os.environ.items() if not re.fullmatch(_OF_ANOTHER_REPOSITORY, key)}
        environment |= _ENVIRONMENT | {"GIT_DIR": str(self._folder)}
        if self._login:  # for this site alone, in no command line, and not passed to a helper that would store it
            site = "/".join(self._url.repository.split("/")[:3])
            settings += ["credential.helper=", f"credential.{site}.helper={_ANSWER_LOGIN}"]
            environment |= {"RUNNER_GIT_USER": self._login.user, "RUNNER_GIT_PASSWORD": self._login.password}
        command = ["git", *(word for setting in settings for word in ("-c", setting)), *words]
        with source.open("rb") as stdin, output.open("wb") as stdout, messages.open("wb") as stderr:
            try:
                process = Program(command, cwd=self._folder, env=environment, stdin=stdin, stdout=stdout, stderr=stderr)
            except FileNotFoundError:
                raise Failure("not_permitted", "Installing needs Git, which was not found.", "Install git.") from None
        with process:
            try:
                self._watch(process, {output: most, messages: MAX_MESSAGES, self._folder / "objects": MAX_DOWNLOAD})
            finally:
                _end(process)
            if process.exit_code():
                raise self._failure(messages.read_text("utf-8", "replace"))
        return output

    def _watch(self, process: Program, limits: dict[Path, int]) -> None:
        deadline = time.monotonic() + MAX_SECONDS
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
            for place, most in limits.items():
                if _size(place) > most:
                    what = "Its download" if place.is_dir() else "What Git says about it"
                    raise unfit(self._url, f"{what} is larger than the limit of {size_text(most)}.")
            if time.monotonic() > deadline:
                error = f"Git took more than {duration_text(MAX_SECONDS)} over {self._url.repository}."
                raise Failure("timeout", error, "Try again, on a faster connection if there is one.")

    def _failure(self, messages: str) -> Failure:
        if self._login:
            messages = messages.replace(self._login.password or self._login.user or "\0", "***")
        said = clipped(" ".join(messages.split()), 500)
        if "couldn't find remote ref" in said or "not our ref" in said:
            error = f"{self._url.repository} has no branch, tag or commit '{self._url.ref or 'HEAD'}'."
            return Failure("not_found", error, "After @, give a branch, a tag, or all 40 digits of a commit.")
        advice = "Check the URL. A private repository needs an SSH key or one of Git's credential helpers."
        if page := re.fullmatch(r"(https?://.+?)(?:/-)?/(?:tree|blob)/([^/]+)/?(.*)", self._url.repository):
            advice = f"That looks like a web page. Try {SourceUrl(page[1], page[3].removesuffix('/SKILL.md'), page[2])}"
        elif self._url.repository.startswith("s3:"):  # which Git takes for a host
            advice = "A bucket's URL starts with s3:// and has both slashes."
        return Failure("service_unavailable", f"{self._url.repository} cannot be fetched. Git says: {said}", advice)


def _size(place: Path) -> int:
    total = 0
    for path in (place, *(Path(top, name) for top, _, names in os.walk(place) for name in names)):
        with suppress(FileNotFoundError):  # Git renames files as it works
            total += path.stat().st_size
    return total


def _end(process: Program) -> None:
    if process.poll() is None:
        with suppress(psutil.NoSuchProcess):  # it has just ended, and the host program has reaped it
            top = psutil.Process(process.pid)
            for each in (*top.children(recursive=True), top):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()
