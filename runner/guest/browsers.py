"""Puts the browsers that a sandbox has where Playwright and Puppeteer look for their own downloads."""

import os
import sys

from . import layout

CHROMIUMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
COMPLETE = "INSTALLATION_COMPLETE"

_PLACE = "/dev/shm/.runner-browsers"
_CHROMIUM = f"{_PLACE}/system-chromium"
_USUAL_PLACE = f"{layout.HOME}/.cache/ms-playwright"
_LISTS = (
    f"{layout.PACKAGES}/lib/python3.{sys.version_info[1]}/site-packages/playwright/driver/package/browsers.json",
    f"{layout.PACKAGES}/node_modules/playwright-core/browsers.json",
)
_PUPPETEER = f"{layout.PACKAGES}/node_modules/puppeteer"
_PROGRAMS = {  # by version and processor
    "chromium": ("chrome-linux/chrome", "chrome-linux64/chrome", "chrome-linux-arm64/chrome"),
    "chromium_headless_shell": (
        "chrome-linux/headless_shell",
        "chrome-headless-shell-linux64/chrome-headless-shell",
        "chrome-headless-shell-linux-arm64/chrome-headless-shell",
    ),
    "ffmpeg": ("ffmpeg-linux",),
}
# A skill cannot make namespaces, and Chromium no longer has the mode that some versions of Playwright ask for.
_STARTER = """#!/bin/sh
for word; do shift; [ "$word" = --headless=old ] && word=--headless; set -- "$@" "$word"; done
exec '{}' --no-sandbox "$@"
"""


def place_browsers(env: dict[str, str], kept_folders: list[str], may_get_more: bool = False) -> None:
    """A skill that says where its browsers are, or keeps them among its state, is left to itself."""
    lent = env.pop(layout.LENT_BROWSERS, None)
    lists, has_puppeteer = list(filter(os.path.exists, _LISTS)), os.path.exists(_PUPPETEER)
    if not (lists or has_puppeteer or may_get_more):
        return
    os.mkdir(_PLACE)
    if (chromium := _chromium_starter(env["PATH"])) and (has_puppeteer or may_get_more):
        env.setdefault("PUPPETEER_EXECUTABLE_PATH", chromium)
    keeps_its_own = any(f"{_USUAL_PLACE}/".startswith(f"{folder}/") for folder in kept_folders)
    if not (lists or may_get_more) or keeps_its_own or "PLAYWRIGHT_BROWSERS_PATH" in env:
        return
    env["PLAYWRIGHT_BROWSERS_PATH"] = _PLACE
    for source in filter(None, [layout.BROWSERS, lent]):
        for name in os.listdir(source) if os.path.isdir(source) else ():
            if os.path.exists(f"{source}/{name}/{COMPLETE}") and not os.path.exists(f"{_PLACE}/{name}"):
                os.symlink(f"{source}/{name}", f"{_PLACE}/{name}")
    stand_in_for_downloads(lists, env["PATH"])


def _chromium_starter(path: str) -> str | None:
    for program in filter(None, (_which(name, path) for name in CHROMIUMS)):
        with open(program, "rb") as file:
            if b"/snap/bin/" in file.read(4096):  # Ubuntu's, which only starts a snap
                continue
        with open(_CHROMIUM, "w") as script:
            script.write(_STARTER.format(program.replace("'", "'\\''")))
        os.chmod(_CHROMIUM, 0o755)
        return _CHROMIUM
    return None


def _which(name: str, path: str) -> str | None:
    """Importing shutil would slow the start of every shell."""
    files = (f"{folder}/{name}" for folder in path.split(":"))
    return next((file for file in files if os.access(file, os.X_OK) and os.path.isfile(file)), None)


def stand_in_for_downloads(lists: list[str], path: str) -> None:
    """Marked as complete, so that a script's own `playwright install chromium` has nothing to download."""
    if not os.path.exists(_CHROMIUM):
        return
    builds = {build for each in lists for build in builds_in(each)}
    unlisted = {("chromium_headless_shell", revision) for name, revision in builds if name == "chromium"}
    for name, revision in builds | unlisted:
        if name not in _PROGRAMS or os.path.exists(folder := f"{_PLACE}/{name}-{revision}"):
            continue
        os.mkdir(folder)
        for marker in (COMPLETE, "DEPENDENCIES_VALIDATED"):
            open(f"{folder}/{marker}", "x").close()
        if program := _which(name, path) if name == "ffmpeg" else _CHROMIUM:
            for place in _PROGRAMS[name]:
                os.makedirs(os.path.dirname(f"{folder}/{place}"), exist_ok=True)
                os.symlink(program, f"{folder}/{place}")


def builds_in(path: str) -> list[tuple[str, int]]:
    import json

    try:
        with open(path, "rb") as file:
            return [(each["name"].replace("-", "_"), int(each["revision"])) for each in json.load(file)["browsers"]]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):  # some other package of that name
        return []
