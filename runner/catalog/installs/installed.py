"""What is installed. It changes as a copy, which then takes its place in one step."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.locks import locked
from runner.base.nofollow import replace_file
from runner.base.paths import within
from runner.base.progress_monitor import Monitor
from runner.base.source_url import Login, SourceUrl
from runner.catalog.catalog import Catalog, Listed
from runner.catalog.installs.endpoints import endpoint_file, require_same_endpoint
from runner.catalog.installs.synced import synced_folder
from runner.catalog.plugins import copy_for
from runner.catalog.sources.git import Repository
from runner.catalog.sources.revision import Revision
from runner.config.model import Config
from runner.staging.moves import exchange

RECORD = ".installed.json"
FORMATS = {"commit": 1, "digest": 2}
"""By what pins the installs, so that a runner that knows no buckets still reads Git's, and refuses the others."""


class Install(NamedTuple):
    url: SourceUrl
    pin: str
    """Its commit, or its bundle's digest."""
    version: str | None = None
    """Of a bundle."""

    def to_dict(self) -> dict[str, Any]:
        return {"url": self.url.repository, **self.to_row()}

    def to_row(self) -> dict[str, Any]:
        row = {"path": self.url.path, "ref": self.url.ref, self.url.pinned_by: self.pin}
        return row | ({"version": self.version} if self.version else {})

    def at(self, digits: int | None = None) -> str:
        return f"{f'version {self.version}, ' if self.version else ''}{self.url.pinned_by} {self.pin[:digits]}"


class InstalledSkills:
    def __init__(self, config: Config, home: Home, draft: Path | None = None) -> None:
        self.root, self.home = draft or home.installed.resolve(), home
        self._config = config._replace(python_action=(), default_policy=None)
        self._listing: list[Listed] | None = None
        self._fetched: dict[SourceUrl, Revision] = {}
        self._work = home.state / "installing"  # beside the root, since all below that is searched

    def installs(self) -> list[Install]:
        return [install for record in sorted(self.root.glob(f"*/{RECORD}")) for install in self._read(record)]

    def installs_from(self, url: SourceUrl) -> list[Install]:
        """All from its repository."""
        record = url.repository_folder(self.root) / RECORD
        return self._read(record) if record.exists() else []

    def catalog(self, with_overrides: bool = True) -> Catalog:
        return _AsIfInstalled(
            self.root, self._config if with_overrides else self._config._replace(overrides=None), self.home
        )

    def skills(self, url: SourceUrl) -> dict[str, Listed]:
        """Those that the search path finds, by their path in the repository."""
        if self._listing is None:
            self._listing = self.catalog().listing()
        folder, top = str(url.folder(self.root)), url._replace(path="").folder(self.root)
        inside = (each for each in self._listing if within(each.folder, folder))
        return {"/".join(Path(each.folder).relative_to(top).parts): each for each in inside}

    def revision(self, url: SourceUrl, login: Login | None) -> Revision:
        """Each is fetched once for a ref, and for a pin. A commit has all paths, and a bundle one skill."""
        whole = url._replace(path=url.release if url.is_bucket else "")
        if not (found := self._fetched.get(whole)):
            place = self._new_folder() / "fetched"
            found = self._bundle(place, url) if url.is_bucket else Repository(place, url, login)
            self._fetched |= {whole._replace(ref=ref): found for ref in (url.ref, found.pin)}
        return found

    def empty_draft(self) -> "InstalledSkills":
        """It lasts until `open_installed` ends."""
        return InstalledSkills(self._config, self.home, self._new_folder())

    def draft(self) -> "InstalledSkills":
        """A copy that shares its files with this, so they may be replaced there and never written to."""
        draft = self.empty_draft()
        if self.root.is_dir():
            shutil.copytree(self.root, draft.root, symlinks=True, copy_function=_share, dirs_exist_ok=True)
        return draft

    def add(self, install: Install, files: "InstalledSkills") -> None:
        """On a draft. It takes the files out of another."""
        for old, new in zip(files._places(install.url), self._places(install.url), strict=True):
            if old.is_dir():
                new.parent.mkdir(parents=True, exist_ok=True)
                old.rename(new)
        if install.url.is_bucket:
            endpoint_file(install.url, files.root).replace(endpoint_file(install.url, self.root))
        self._record(install.url, [*self.installs_from(install.url), install])

    def drop(self, install: Install) -> None:
        """On a draft."""
        for place in filter(Path.is_dir, self._places(install.url)):
            shutil.rmtree(place)
            with suppress(OSError):  # it stops at the first that has more, which the repository's folder does
                os.removedirs(place.parent)
        self._record(install.url, [each for each in self.installs_from(install.url) if each != install])

    def become(self, draft: "InstalledSkills") -> None:
        self._listing = None
        if self.root.exists():
            exchange(str(draft.root.rename(self._work.resolve() / "spare")), str(self.root))
            (self._work / "spare").rename(self._new_folder() / "old")
        else:
            draft.root.rename(self.root)

    def tidy(self) -> None:
        """Undoes a change that stopped half way, and throws away all drafts."""
        if (self._work / "spare.new").exists() and not self.root.exists():  # where an exchange takes several steps
            (self._work / "spare").rename(self.root)
        for old in self._work.glob("aside/*"):  # as earlier releases left it
            place = self.root / old.name
            old.rename(self._new_folder() / "old" if place.exists() else place)
        for leftover in self._work.glob("*"):
            shutil.rmtree(leftover, ignore_errors=True)  # a killed runner's Git may still be writing

    def _bundle(self, place: Path, url: SourceUrl) -> Revision:
        from runner.catalog.sources.s3.bucket import Bucket
        from runner.catalog.sources.s3.bundle import Bundle

        bucket = Bucket(url)
        require_same_endpoint(url, self.root, bucket.endpoint)
        return Bundle(place, url, bucket)

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.home.state_folder(self._work.name))).resolve()

    def _places(self, url: SourceUrl) -> tuple[Path, ...]:
        return (
            url.folder(self.root),
            copy_for(url.repository_folder(self.root), url.path),
            synced_folder(url, self.root),
        )

    def _record(self, url: SourceUrl, installs: list[Install]) -> None:
        self._listing, folder = None, url.repository_folder(self.root)
        rows = [each.to_row() for each in installs]
        if rows:
            stored = json.dumps({"format": FORMATS[url.pinned_by], "url": url.repository, "installs": rows}, indent=2)
            replace_file(folder / RECORD, stored.encode())
        else:
            shutil.rmtree(folder)

    def _read(self, record: Path) -> list[Install]:
        try:
            stored = json.loads(record.read_bytes())
            if stored["format"] not in FORMATS.values():
                error = f"{record} has format {stored['format']}, and this runner reads formats 1 and 2."
                raise Failure("not_permitted", error, "Use the newer runner that wrote it.")
            if (url := SourceUrl(stored["url"])).repository_folder(self.root) != record.parent:
                raise ValueError("it is for another URL")
            return [
                Install(url._replace(path=row["path"], ref=row["ref"]), row[url.pinned_by], row.get("version"))
                for row in stored["installs"]
            ]
        except (ValueError, KeyError, TypeError) as cause:
            advice = f"Delete {record.parent}, and install it again."
            raise Failure("not_permitted", f"{record} is damaged: {cause}.", advice) from None


class _AsIfInstalled(Catalog):
    """The skills in a draft have the plugins and the overrides that they will have once it is in place."""

    def __init__(self, root: Path, config: Config, home: Home) -> None:
        super().__init__([str(root)], config, home)
        self._final, self._installed = self._installed, root

    def overrides_of(self, source: str) -> str | None:
        return super().overrides_of(source.replace(str(self._installed), str(self._final), 1))


def _share(file: str, copy: str) -> None:
    try:
        os.link(file, copy)
    except OSError:
        shutil.copy2(file, copy)


@contextmanager
def open_installed(config: Config, home: Home, monitor: Monitor) -> Iterator[InstalledSkills]:
    """One at a time, so that what was shown is still what changes when the answer comes."""
    say_once = cache(lambda: monitor.progress("Waiting for another install, update, remove or sync to end."))
    try:
        installed = InstalledSkills(config, home)
        home.state_folder("installing")
        with locked(home.state / "installing.lock", while_waiting=say_once):
            installed.tidy()
            try:
                yield installed
            finally:
                installed.tidy()
    except BrokenPipeError:
        raise
    except OSError as error:
        advice = f"Check the space and the permissions in {home.state}, or set RUNNER_HOME to another folder."
        raise Failure("internal_error", f"The installed skills cannot be changed. {error}", advice) from None
