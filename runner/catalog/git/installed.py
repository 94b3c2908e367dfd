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
from runner.base.giturl import GitUrl, Login
from runner.base.home import Home
from runner.base.locks import locked
from runner.base.nofollow import replace_file
from runner.base.paths import within
from runner.base.progress_monitor import Monitor
from runner.catalog.catalog import Catalog, Listed
from runner.catalog.git.repository import Repository
from runner.catalog.git.synced import synced_folder
from runner.catalog.plugins import copy_for
from runner.config.model import Config
from runner.staging.moves import exchange

RECORD = ".installed.json"
FORMAT = 1


class Install(NamedTuple):
    url: GitUrl
    commit: str

    def to_dict(self) -> dict[str, Any]:
        return {"url": self.url.repository, "path": self.url.path, "ref": self.url.ref, "commit": self.commit}


class InstalledSkills:
    def __init__(self, config: Config, home: Home, draft: Path | None = None) -> None:
        self.root, self.home = draft or home.installed.resolve(), home
        self._config = config._replace(python_action=(), default_policy=None)
        self._listing: list[Listed] | None = None
        self._fetched: dict[tuple[str, str | None], Repository] = {}
        self._work = home.state / "installing"  # beside the root, since all below that is searched

    def installs(self) -> list[Install]:
        return [install for record in sorted(self.root.glob(f"*/{RECORD}")) for install in self._read(record)]

    def installs_from(self, url: GitUrl) -> list[Install]:
        """All from its repository."""
        record = url.repository_folder(self.root) / RECORD
        return self._read(record) if record.exists() else []

    def catalog(self, with_overrides: bool = True) -> Catalog:
        return _AsIfInstalled(
            self.root, self._config if with_overrides else self._config._replace(overrides=None), self.home
        )

    def skills(self, url: GitUrl) -> dict[str, Listed]:
        """Those that the search path finds, by their path in the repository."""
        if self._listing is None:
            self._listing = self.catalog().listing()
        folder, top = str(url.folder(self.root)), url._replace(path="").folder(self.root)
        inside = (each for each in self._listing if within(each.folder, folder))
        return {"/".join(Path(each.folder).relative_to(top).parts): each for each in inside}

    def repository(self, url: GitUrl, login: Login | None) -> Repository:
        """Each is fetched once for a ref, and for a commit."""
        if not (found := self._fetched.get((url.repository, url.ref))):
            found = Repository(self._new_folder() / "git", url, login)
            self._fetched |= {(url.repository, ref): found for ref in (url.ref, found.commit)}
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

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.home.state_folder(self._work.name))).resolve()

    def _places(self, url: GitUrl) -> tuple[Path, ...]:
        return (
            url.folder(self.root),
            copy_for(url.repository_folder(self.root), url.path),
            synced_folder(url, self.root),
        )

    def _record(self, url: GitUrl, installs: list[Install]) -> None:
        self._listing, folder = None, url.repository_folder(self.root)
        rows = [{"path": each.url.path, "ref": each.url.ref, "commit": each.commit} for each in installs]
        if rows:
            stored = json.dumps({"format": FORMAT, "url": url.repository, "installs": rows}, indent=2)
            replace_file(folder / RECORD, stored.encode())
        else:
            shutil.rmtree(folder)

    def _read(self, record: Path) -> list[Install]:
        try:
            stored = json.loads(record.read_bytes())
            if stored["format"] != FORMAT:
                error = f"{record} has format {stored['format']}, and this runner reads format {FORMAT}."
                raise Failure("not_permitted", error, "Use the newer runner that wrote it.")
            if GitUrl(stored["url"]).repository_folder(self.root) != record.parent:
                raise ValueError("it is for another URL")
            return [
                Install(GitUrl(stored["url"], row["path"], row["ref"]), row["commit"]) for row in stored["installs"]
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
