"""The files in which package managers and other tools keep their tokens."""

import os

_NAMES = {
    *("npmrc", "yarnrc", "yarnrc.yml", "bunfig.toml", "pip.conf", "pip.ini", "pypirc", "uv.toml", "gemrc", "netrc"),
    *("condarc", "condarc.d", "mambarc", "credentials.toml", "git-credentials", "auth.conf", "auth.conf.d"),
}


def is_named_like_a_credential(path: str) -> bool:
    return os.path.basename(path).removeprefix(".") in _NAMES
