"""Versions of a skill that can never change, and which of them serve.

Each skill has a folder under `releases` in the runner's home, with a copy of each version and `index.json`:

    {"format": 1, "source": …, "versions": {VERSION: {"digest", "policy", "by", "at"}},
     "live": [VERSION, …], "canary": {"version", "percent"} or null, "rolled_back": [VERSION, …]}

A version that brings a plugin also has `"plugin": {"source", "inner"}`, and its copy is of the whole plugin.
The last of `live` serves, and those before it are what a rollback returns to. An older index has no `rolled_back`.
"""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.locks import locked
from runner.base.nofollow import replace_file
from runner.base.source_url import VERSION
from runner.base.store import key_of, made_once
from runner.base.words import clipped, listed
from runner.policy.stored import as_stored
from runner.skill.model import Skill

FORMAT = 1
WORKING = "dev"
"""`SKILL@dev` is the skill as it lies in its folder."""


class Releases:
    def __init__(self, source: str, home: Home) -> None:
        self.source, self._home = source, home
        self._folder = os.path.join(home.state, "releases", key_of(source))
        self._read()

    def _read(self) -> None:
        path = os.path.join(self._folder, "index.json")
        try:
            with open(path, "rb") as file:
                index = json.load(file)
            if index["format"] != FORMAT:
                raise ValueError("a newer runner wrote it")
            self.versions: dict[str, dict[str, Any]] = index["versions"]
            self.live: list[str] = index["live"]
            self.canary: dict[str, Any] | None = index["canary"]
            self.rolled_back: list[str] = index.get("rolled_back", [])
        except (FileNotFoundError, NotADirectoryError):
            self.versions, self.live, self.canary, self.rolled_back = {}, [], None, []
        except (OSError, ValueError, LookupError, TypeError) as error:
            problem = f"The releases of {self.source} cannot be read: {error}."
            raise Failure("not_permitted", problem, f"Ask the operator to restore {path}.") from None

    def copy_of(self, version: str) -> str:
        return os.path.realpath(os.path.join(self._folder, self.versions[version]["digest"]))

    def serving(self, conversation: str | None) -> str | None:
        """A conversation stays with one version, and with the canary when its share grows."""
        if self.canary and conversation is not None:
            draw = int(key_of(self.source, self.canary["version"], conversation)[:8], 16) / 16**8
            if draw * 100 < self.canary["percent"]:
                return str(self.canary["version"])
        return self.live[-1] if self.live else None

    def add(self, skill: Skill, by: str) -> None:
        """The first release serves at once. A later one waits for a canary or a promotion."""
        import shutil

        if not re.fullmatch(VERSION, version := skill.version or "") or version == WORKING:
            raise _refusal(
                f"{skill.name} has no version to release.", "Give it one in skill.yaml, as in `version: 1.0.0`."
            )
        with self._changing():
            frozen: dict[str, Any] = {"digest": skill.digest, "policy": as_stored(skill.own_policy)}
            known = self.versions.get(version, {})
            if known.get("policy") == frozen["policy"] and known["digest"] in (skill.digest, skill.alone.digest):
                return
            if version in self.versions:
                error = f"{skill.name}@{version} is released already, with other content, and can never change."
                raise Failure("conflict", error, "Raise `version` in skill.yaml.", retryable=False)
            made_once(
                Path(self._folder, skill.digest),
                lambda draft: shutil.copytree(skill.mounted[0], draft, symlinks=True, dirs_exist_ok=True),
            )
            if skill.plugin:
                frozen["plugin"] = {"source": skill.plugin.source, "inner": skill.plugin.inner}
            self.versions[version] = frozen | {"by": by, "at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
            self.live = self.live or [version]

    def try_out(self, version: str | None, percent: float) -> None:
        with self._changing():
            if [version := self._chosen(version)] == self.live[-1:]:
                raise _refusal(f"{version} serves every call already.", "Release a newer version first.")
            self.canary = {"version": version, "percent": percent} if percent else None

    def promote(self, version: str | None) -> None:
        with self._changing():
            version = self._chosen(version)
            self.live, self.canary = self.live + [version] * (self.live[-1:] != [version]), None

    def roll_back(self, version: str | None) -> None:
        """To `version`, if given. Else it ends the canary if there is one, or returns to what served before."""
        with self._changing():
            before, tried = self.live, [self.canary["version"]] if self.canary else []
            if version:
                kept = self.live[: self.live.index(version)] if self._chosen(version) in self.live else []
                self.live = [*kept, version]
            elif not self.canary:
                if len(self.live) < 2:
                    raise _refusal("There is no canary, and no version served before this one.", "Promote another.")
                self.live = self.live[:-1]
            undone = [each for each in before if each not in self.live] + before[-1:]
            self.canary, self.rolled_back = None, list(dict.fromkeys(self.rolled_back + undone + tried))

    def require_offered(self, version: str | None) -> None:
        """What was rolled back is out of service, also for a caller who asks for it by name."""
        if version in self.rolled_back:
            error = f"Version {version} of {os.path.basename(self.source)} was rolled back."
            advice = "Call the skill without a version. The operator can bring it back with `runner promote`."
            raise Failure("unknown_skill", error, advice)

    def _chosen(self, version: str | None) -> str:
        """By default the canary, or else the latest release."""
        if not (version := version or (self.canary and self.canary["version"]) or next(reversed(self.versions), None)):
            raise _refusal("The skill has no release.", "Make one with `runner release`.")
        if version not in self.versions:
            raise _refusal(
                f"There is no release {clipped(version)}.", f"There is {listed(list(self.versions)) or 'none'}."
            )
        return version

    @contextmanager
    def _changing(self) -> Iterator[None]:
        (folder := self._home.state_folder("releases") / key_of(self.source)).mkdir(exist_ok=True)
        with locked(folder / "lock"):
            self._read()
            yield
            serving = [*self.live[-1:], self.canary and self.canary["version"]]
            self.rolled_back = [each for each in self.rolled_back if each not in serving]
            index = {key: getattr(self, key) for key in ("versions", "live", "canary", "rolled_back")}
            replace_file(folder / "index.json", json.dumps({"format": FORMAT, "source": self.source, **index}).encode())


def _refusal(error: str, advice: str) -> Failure:
    return Failure("invalid_params", error, advice, fix_by="operator")
