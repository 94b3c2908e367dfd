"""What of a skill goes into its bundle: its snapshot, with its plugin, and without what looks like a credential."""

import json
import os
import posixpath
import re
from collections.abc import Iterator

from runner.catalog.plugin_root import MANIFESTS
from runner.catalog.sources.revision import FILE, LINK, PROGRAM
from runner.catalog.sources.s3.archive import Member
from runner.policy.sensitive import fold, is_credential
from runner.skill.folder import MAX_BYTES, MAX_FILES, Folder
from runner.skill.model import Skill

_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY")
_ONLY_A_KEY = re.compile(rb"(\xef\xbb\xbf)?\s*" + _PRIVATE_KEY.pattern)
_SERVICE_ACCOUNT = re.compile(rb'(\A|"private_key"\s*:\s*")' + _PRIVATE_KEY.pattern)
_MOST = (2 * MAX_FILES, 2 * MAX_BYTES)
"""Loading has bounded the skill and its plugin already."""


class Packing:
    def __init__(self, skill: Skill) -> None:
        self._skill, self.top = skill, "plugin" if skill.plugin else "skill"
        snapshot, inner = skill.mounted
        self._folder = Folder(snapshot, most=_MOST)
        self._credentials = {name for name in self._folder.files if self._is_credential(name)}
        self.skill_folder = f"{self.top}/{inner}".rstrip("/")

    def members(self) -> Iterator[Member]:
        folder = self._folder
        if self._skill.plugin and not folder.file(f"{MANIFESTS}/plugin.json"):
            # A marketplace made it a plugin. That one may name much else, so this says the same of it alone.
            plugins = [{"source": f"./{self.top}", "skills": [f"./{self._skill.plugin.inner}"]}]
            yield Member(f"{MANIFESTS}/marketplace.json", FILE, json.dumps({"plugins": plugins}).encode())
        for name in sorted(folder.files.keys() - self._credentials):
            with folder.open(name) as file:
                yield Member(f"{self.top}/{name}", PROGRAM if folder.files[name].executable else FILE, file.read())
        for name, end in sorted(folder.links.items()):
            target = posixpath.relpath(f"/{end}", f"/{posixpath.dirname(name)}")
            yield Member(f"{self.top}/{name}", LINK, os.fsencode(target))

    def left_out(self) -> list[str]:
        """By their paths in the skill, or in its plugin."""
        names, skill = set(self._credentials), self._skill
        source = skill.plugin.source if skill.plugin else skill.source

        def is_not_in_the_snapshot(path: str) -> bool:
            name = os.path.relpath(path, source)
            if is_absent := not os.path.lexists(os.path.join(self._folder.path, name)):
                names.add(name)
            return is_absent

        if not skill.is_release:  # whose folder has moved on
            names.update(Folder(source, leaves_out=is_not_in_the_snapshot, most=_MOST).left_out)
        return sorted(names)

    def _is_credential(self, name: str) -> bool:
        names = [fold(each) for each in name.split("/")]
        if any(is_credential(names[:end]) for end in range(1, len(names) + 1)) or names[-1].endswith((".p12", ".pfx")):
            return True
        find = _ONLY_A_KEY.match
        if names[-1].endswith((".pem", ".key")):
            find = _PRIVATE_KEY.search
        elif names[-1].endswith(".json"):
            find = _SERVICE_ACCOUNT.search
        return find(self._folder.read(name, 2**16) or b"") is not None
