"""What is installed. A repository's folder holds its files and their record, and is only ever replaced whole."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.giturl import GitUrl
from runner.base.home import Home
from runner.base.locks import locked
from runner.base.paths import within
from runner.base.progress_monitor import Monitor
from runner.catalog.catalog import Catalog, Listed
from runner.catalog.plugins import copy_for
from runner.config.model import Config

RECORD = ".installed.json"
FORMAT = 1


class Install(NamedTuple):
    url: GitUrl
    commit: str

    def to_dict(self) -> dict[str, Any]:
        return {"url": self.url.repository, "path": self.url.path, "ref": self.url.ref, "commit": self.commit}


class InstalledSkills:
    def __init__(self, config: Config, home: Home) -> None:
        self.root = home.installed
        self._home = home
        # What is shown is the stranger's word.
        self._config = config._replace(overrides=None, python_action=(), default_policy=None)
        self._listings: dict[Path, list[Listed]] = {}
        self._work = home.state_folder("installing")  # beside the root, since all below that is searched
        self._aside = self._work / "aside"

    def installs(self) -> list[Install]:
        return [install for record in sorted(self.root.glob(f"*/{RECORD}")) for install in self._read(record)]

    def installs_from(self, url: GitUrl) -> list[Install]:
        """All from its repository."""
        record = url.repository_folder(self.root) / RECORD
        return self._read(record) if record.exists() else []

    def skills(self, url: GitUrl, draft: Path | None = None) -> dict[str, Listed]:
        """Those that the search path finds, installed or in `draft`, by their path in the repository."""
        if (root := (draft or self.root).resolve()) not in self._listings:
            self._listings[root] = Catalog([str(root)], self._config, self._home).listing()
        folder, top = str(url.folder(root)), url._replace(path="").folder(root)
        inside = (each for each in self._listings[root] if within(each.folder, folder))
        return {"/".join(Path(each.folder).relative_to(top).parts): each for each in inside}

    def new_folder(self) -> Path:
        """It lasts until `open_installed` ends."""
        return Path(tempfile.mkdtemp(dir=self._work))

    def replace(self, url: GitUrl, draft: Path, kept: list[Install], added: list[Install]) -> None:
        """Makes these the installs from `url`'s repository. `draft` is a root that has the files of `added`."""
        self._listings.clear()
        for install in kept:
            for files in (install.url.folder(self.root), copy_for(url.repository_folder(self.root), install.url.path)):
                if files.is_dir():
                    shutil.copytree(files, draft / files.relative_to(self.root), symlinks=True)
        new, folder = url.repository_folder(draft), url.repository_folder(self.root)
        new.mkdir(exist_ok=True)
        rows = [{"path": each.url.path, "ref": each.url.ref, "commit": each.commit} for each in (*kept, *added)]
        (new / RECORD).write_text(json.dumps({"format": FORMAT, "url": url.repository, "installs": rows}, indent=2))
        for needed in (self.root, self._aside):
            needed.mkdir(exist_ok=True)
        if folder.exists():
            folder.rename(self._aside / folder.name)
        if rows:
            new.rename(folder)
        if (self._aside / folder.name).exists():
            (self._aside / folder.name).rename(self.new_folder() / "old")

    def tidy(self) -> None:
        """Undoes a replacement that stopped half way, and throws away all drafts."""
        for old in self._aside.glob("*"):
            if not (self.root / old.name).exists():
                old.rename(self.root / old.name)
            else:
                old.rename(self.new_folder() / "old")  # so that no half-deleted folder is ever brought back
        for leftover in self._work.iterdir():
            shutil.rmtree(leftover, ignore_errors=True)  # a killed runner's Git may still be writing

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


@contextmanager
def open_installed(config: Config, home: Home, monitor: Monitor) -> Iterator[InstalledSkills]:
    """One at a time, so that what was shown is still what changes when the answer comes."""
    say_once = cache(lambda: monitor.progress("Waiting for another install, update or remove to end."))
    try:
        installed = InstalledSkills(config, home)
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
