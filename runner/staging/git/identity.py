"""The Git settings of a sandbox's home folder. Of the person's own, they have the name and the address alone."""

import os
import time
from collections.abc import Mapping
from pathlib import PurePath

from runner.base.paths import within
from runner.base.stamp import are_current, stamp_of

Identity = tuple[tuple[str, str], ...]
_KEYS = [f"{role}.{part}" for role in ("user", "author", "committer") for part in ("name", "email")]
_OF_THE_SANDBOX = (
    ("safe.directory", "*"),  # mounted files keep their owners
    ("gc.auto", "0"),  # it would go on in the background, and be ended halfway
    ("maintenance.auto", "false"),
    ("gc.worktreePruneExpire", "never"),  # other worktrees only seem to be gone
)
_STEERING = ("HOME", "XDG_CONFIG_HOME", "PATH")
SETTLE_NS = 2 * 10**9
"""A file that changed this lately could change again and look the same."""
MOST_ANSWERS = 64
_answers: dict[object, tuple[dict[str, str], dict[str, object]]] = {}


def host_git(workspace: str, environment: Mapping[str, str]) -> str | None:
    """Never one that a skill could have put in the workspace."""
    import shutil

    folders = filter(os.path.isabs, environment.get("PATH", os.defpath).split(os.pathsep))
    outside = (folder for folder in folders if not within(os.path.realpath(folder), workspace))
    return shutil.which("git", path=os.pathsep.join(outside))


def identity_in(workspace: str, environment: Mapping[str, str]) -> Identity:
    found = {"user.email": environment.get("EMAIL", "")} | _configured(workspace, environment)
    found |= {key: environment[name] for key in _KEYS[2:] if (name := _variable(key)) in environment}
    return tuple((key, found[key]) for key in _KEYS if found.get(key))


def _configured(workspace: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Git is asked, since settings can include others, and depend on the folder. Its answer lasts as its files do."""
    from runner.base.programs import output_of

    steering = {name: environment[name] for name in environment if name.startswith("GIT_") or name in _STEERING}
    if (known := _answers.get(key := (workspace, *steering.items()))) and are_current(known[1]):
        return known[0]
    if not (git := host_git(workspace, environment)):
        return {}
    long_ago, asking = time.time_ns() - SETTLE_NS, [git, "config", "--null", "--list", "--show-origin"]
    try:
        said = os.fsdecode(output_of(asking, 10, cwd=workspace, env=environment)).split("\0")
    except OSError:
        return {}
    settings = [(origin, *line.partition("\n")[::2]) for origin, line in zip(said[::2], said[1::2], strict=False)]
    found = {name: value for _, name, value in settings if name in _KEYS}
    if paths := _files_behind(settings, git, workspace, steering):
        stamps = {path: stamp_of(path) for path in paths}
        if all(stamp[1] < long_ago for stamp in stamps.values() if stamp):
            if len(_answers) >= MOST_ANSWERS:
                _answers.clear()
            _answers[key] = found, {**stamps}
    return found


def _files_behind(settings: list[tuple[str, str, str]], git: str, workspace: str, steering: dict[str, str]) -> set[str]:
    """All that Git read, or would have if they were there. None at all where that is not certain."""
    if not (home := steering.get("HOME")) or not steering.keys().isdisjoint(("GIT_DIR", "GIT_COMMON_DIR")):
        return set()
    paths = {git, "/etc/gitconfig", f"{os.path.dirname(git)}/../etc/gitconfig", f"{home}/.gitconfig", ".git/config"}
    paths.add(f"{steering.get('XDG_CONFIG_HOME') or f'{home}/.config'}/git/config")
    paths.update(filter(None, map(steering.get, ("GIT_CONFIG", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"))))
    for origin, name, value in settings:
        paths.add(file := origin.partition(":")[2] or git)
        if name.startswith(("includeif.onbranch:", "extensions.worktreeconfig")):
            return set()
        if name.startswith(("include.", "includeif.")):
            if (value := home + value[1:] if value.startswith("~/") else value).startswith(("~", "%")):
                return set()
            paths.add(os.path.join(os.path.dirname(file), value))
    tops = [workspace, *map(str, PurePath(workspace).parents)]  # a relative path starts at the repository's
    pointers = (path for top in tops if not os.path.isdir(path := os.path.join(top, ".git")))
    return {*pointers, *(os.path.join(top, path) for top in tops for path in paths)}


def _variable(key: str) -> str:
    return f"GIT_{key.replace('.', '_').upper()}"


def settings_with(identity: Identity) -> bytes:
    lines = ("[{}]\n\t{} = {}\n".format(*key.split("."), _quoted(value)) for key, value in identity + _OF_THE_SANDBOX)
    return os.fsencode("".join(lines))


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
