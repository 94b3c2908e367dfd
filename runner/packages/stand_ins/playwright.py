"""Stands for `playwright install`, which could download nothing."""

import os
import subprocess
import sys
from pathlib import Path

from runner.guest.browsers import COMPLETE, builds_in, stand_in_for_downloads
from runner.packages.stand_ins.desk import Refusal

_BROWSERS = ("chromium", "firefox", "webkit")
_LISTS = ("playwright/driver/package/browsers.json", "playwright-core/browsers.json")
_FINDER = "import playwright; print(playwright.__path__[0])"


def main(name: str, words: list[str]) -> None:
    found = subprocess.run([words[0], "-Pc", _FINDER], capture_output=True, text=True, check=False).stdout.strip()
    if not found:
        raise Refusal("Playwright is not installed. Run `pip install playwright` first.")
    install_browsers(Path(found).parent, words[1:])


def provide_browsers(packages: Path) -> list[str]:
    """For a Playwright that is among these packages. Returns its lists of builds."""
    lists = [str(packages / name) for name in _LISTS if (packages / name).is_file()]
    stand_in_for_downloads(lists, os.environ.get("PATH", ""))
    return lists


def install_browsers(packages: Path, words: list[str]) -> None:
    builds = {build for each in provide_browsers(packages) for build in builds_in(each)}
    place = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or Path.home() / ".cache/ms-playwright")
    ready = {name for name, revision in builds if (place / f"{name}-{revision}" / COMPLETE).exists()}
    ready |= {"chromium"} if "chromium_headless_shell" in ready else set()
    named = [word.replace("-", "_") for word in words[1:] if not word.startswith("-")]
    for name in named or ["chromium"]:
        if name not in ready:
            raise Refusal(_remedy(name))
    print(f"Playwright can use {', '.join(named or sorted(ready & set(_BROWSERS)))}.")
    if not named and (lacking := [name for name in _BROWSERS if name not in ready]):
        print(f"playwright: warning: {_remedy(lacking[0])}", file=sys.stderr)


def _remedy(name: str) -> str:
    if not name.startswith(_BROWSERS):
        return f"A command cannot install {name}. Use `playwright install chromium`, and launch it with no channel."
    name = name.partition("_")[0]
    remedy = f"add `needs: {{packages: [playwright], browsers: [{name}]}}` to skill.yaml"
    if name == "chromium":
        remedy = f"install Chromium on the host (in an image: `needs: {{apt: [chromium]}}`), or to {remedy}"
    error = f"The sandbox has no {name} for this Playwright, and a command cannot download one."
    return f"{error} Ask the operator to {remedy}."
