"""Finds the files in which package managers and other tools keep their tokens."""

import os
import stat
import time
from contextlib import suppress

from runner.base.home import Home
from runner.base.stamp import are_current, stamp_of
from runner.base.store import keep, key_of, recall
from runner.policy.sensitive import ENV_TEMPLATES, HIDDEN

_NAMES = {
    *("npmrc", "yarnrc", "yarnrc.yml", "bunfig.toml", "pip.conf", "pip.ini", "pypirc", "uv.toml", "gemrc", "netrc"),
    *("condarc", "condarc.d", "mambarc", "credentials.toml", "git-credentials", "auth.conf", "auth.conf.d"),
    *("Renviron.site", "gradle.properties", "distutils.cfg", "go.env"),
}
_NAMES_AMONG_CODE = (".git", "settings.xml", "jmxremote.password", "auth.json", "credentials.json", "direct_url.json")
_KEYS = (".key", "key.pem", ".p12", ".pfx", ".keystore")
WATCHED_FOLDERS, TRUSTED_SECONDS = 200, 3600
"""A change to one of the topmost folders is seen at once, and one further down after that long."""


def is_named_like_a_credential(path: str) -> bool:
    return os.path.basename(path).removeprefix(".") in _NAMES


def may_hold_a_credential(path: str) -> bool:
    names = path.lower().split("/")
    is_env = names[-1].startswith(".env.") and not names[-1].endswith(ENV_TEMPLATES)
    is_among_code = names[-1] in _NAMES_AMONG_CODE or names[-1].endswith(_KEYS)
    return is_env or is_among_code or is_named_like_a_credential(path) or HIDDEN.end_with(names)


def credentials_in(parts: tuple[str, ...], is_public: bool, home: Home) -> tuple[tuple[str, ...], str]:
    """What to hide in a program's files, and a version of them. Around a public program, a closed file counts too."""
    key = ("credentials", parts, is_public)
    found, stamps, until = recall(home, key) or ((), {}, 0)
    if time.time() > until or not are_current(stamps):
        found, stamps = _search(parts, is_public)
        keep(home, key, (found, stamps, time.time() + TRUSTED_SECONDS))
    return found, key_of(stamps)


def _search(parts: tuple[str, ...], is_public: bool) -> tuple[tuple[str, ...], dict[str, object]]:
    of_npm = (f"{part}/node_modules/npm" for part in parts if part.endswith("/lib"))
    stamps: dict[str, object] = {path: stamp_of(path) for path in (*parts, *of_npm)}
    found, folders = [], [part for part in parts if os.path.isdir(part)]
    for count, folder in enumerate(folders):
        if count < WATCHED_FOLDERS:
            stamps[folder] = stamp_of(folder)
        try:
            names = os.listdir(folder)
        except OSError:
            found.append(folder)
            continue
        for path in (f"{folder}/{name}" for name in names):
            with suppress(FileNotFoundError, PermissionError):
                if stat.S_ISLNK(mode := os.lstat(path).st_mode):
                    continue
                is_special = not (stat.S_ISDIR(mode) or stat.S_ISREG(mode))  # a socket works through a read-only mount
                is_closed = is_public and not mode & stat.S_IROTH
                if is_special or is_closed or may_hold_a_credential(path):
                    found.append(path)
                elif stat.S_ISDIR(mode):
                    folders.append(path)
    return tuple(sorted(found)), stamps
