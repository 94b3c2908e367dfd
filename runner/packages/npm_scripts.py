"""Which of a folder's packages for Node have install scripts. Calls come through here, so it imports little."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.home import Home
from runner.base.store import remembered
from runner.packages.folders import folder_for
from runner.packages.model import Needs, Target

_EVENTS = ("preinstall", "install", "postinstall")
_WORK_WITHOUT = ("bun", "deno", "esbuild", "puppeteer")
"""Their scripts only move a program that is found anyway, or download a browser."""


class Scripted(NamedTuple):
    place: str
    """Such as `node_modules/a/node_modules/b`."""
    is_optional: bool

    @property
    def name(self) -> str:
        return self.place.rpartition("node_modules/")[2]


def scripted_in(unbuilt: Path, needs: Needs, home: Home) -> list[Scripted]:
    if not (needs.has_npm and (lock := unbuilt / "node_modules/.package-lock.json").is_file()):
        return []
    return remembered(
        home, ("install scripts", str(lock), lock.stat().st_mtime_ns), lambda: _find(unbuilt, lock, needs)
    )


def built_folder(unbuilt: Path, target: Target, home: Home) -> Path:
    """An addon fits one version of Node, and takes a compiler. An image has its own, and this host's may change."""
    from shutil import which

    tools = () if target.system else filter(None, map(which, ("node", "g++", "make")))
    return folder_for(
        ("built", unbuilt.name, [(os.path.realpath(tool), os.stat(tool).st_mtime_ns) for tool in tools]), target, home
    )


def _find(root: Path, lock: Path, needs: Needs) -> list[Scripted]:
    declined = {*_WORK_WITHOUT, *_declined(needs)}
    places = sorted(_object(lock.read_bytes()).get("packages", {}).items())
    packages = (Scripted(place, bool(facts.get("optional"))) for place, facts in places)
    return [each for each in packages if each.name not in declined and _has_a_script(root / each.place)]


def _has_a_script(folder: Path) -> bool:
    """npm runs node-gyp for a binding.gyp."""
    package = _object(file.read_bytes()) if (file := folder / "package.json").is_file() else {}
    scripts = package["scripts"] if isinstance(package.get("scripts"), dict) else {}
    return any(map(scripts.get, _EVENTS)) or (
        (folder / "binding.gyp").is_file() and package.get("gypfile") is not False
    )


def _declined(needs: Needs) -> set[str]:
    """By npm's own field for that."""
    fields = (
        _object(content).get("allowScripts") for name, content in needs.npm_files if name.endswith("package.json")
    )
    return {name for field in fields if isinstance(field, dict) for name, may in field.items() if may is False}


def _object(content: bytes) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
