"""Version managers: where each keeps its installations, and which of them a shim stands for."""

import glob
import os
import re
import shutil
from contextlib import suppress
from typing import NamedTuple

from runner.base.home import Home
from runner.base.paths import within
from runner.base.programs import output_of
from runner.base.stamp import stamp_of
from runner.base.store import keep, recall
from runner.surroundings.model import Environment, home_of, path_of


class Manager(NamedTuple):
    name: str
    """Its folder has this name, with or without a dot."""
    variable: str
    """Or this names its folder."""
    installations: str
    """A pattern below its folder."""

    def folder_pattern(self, environment: Environment) -> str:
        moved = [re.escape(os.path.realpath(path)) for path in [environment.get(self.variable)] if path]
        return "(?:{})".format("|".join([*moved, rf".*?/\.?{self.name}"]))


_MANAGERS = (
    *(Manager(name, f"{name.upper()}_ROOT", "versions/*") for name in ("pyenv", "rbenv", "nodenv", "goenv")),
    Manager("nvm", "NVM_DIR", "versions/node/*"),
    Manager("fnm", "FNM_DIR", "node-versions/*/installation"),
    Manager("mise", "MISE_DATA_DIR", "installs/*/*"),
    Manager("asdf", "ASDF_DATA_DIR", "installs/*/*"),
    Manager("volta", "VOLTA_HOME", "tools/image/*/*"),
    Manager("rustup", "RUSTUP_HOME", "toolchains/*"),
    Manager("sdkman", "SDKMAN_DIR", "candidates/*/*"),
    Manager("uv", "UV_PYTHON_INSTALL_DIR", "python/*"),
    # These hold programs that need no other file.
    Manager("cargo", "CARGO_HOME", "bin/*"),
    Manager("go", "GOPATH", "bin/*"),
)
_CHOICES = (".tool-versions", ".config/mise/config.toml", ".rustup/settings.toml")
_CHOICES_IN_ITS_FOLDER = ("version", "versions", "installs", "tools/user/platform.json")
_OF_THE_SYSTEM = ("/bin", "/usr/bin", "/usr/lib", "/usr/libexec", "/usr/local/bin", "/nix/store", "/home/linuxbrew")


def managed_installation(path: str, environment: Environment) -> str | None:
    for manager in _MANAGERS:
        if manager.name in path or manager.variable in environment:
            below = manager.installations.replace("*", "[^/]+")
            if found := re.match(rf"{manager.folder_pattern(environment)}/{below}(?=/|$)", path):
                return found[0]
    return None


def behind_shim(path: str, environment: Environment, home: Home) -> str | None:
    """The program that `path` starts: itself if it is no shim, and None if its manager knows of none."""
    folder, name = os.path.split(path)
    if name != "rustup" and _is_same(path, f"{folder}/rustup") and (rustup := to_ask("rustup", [folder], environment)):
        return _ask(rustup, name, environment.get("RUSTUP_HOME", folder), environment, home)
    if not folder.endswith("/shims") and not _is_same(path, f"{folder}/volta-shim"):
        return path
    for manager in _MANAGERS:
        if re.fullmatch(manager.folder_pattern(environment), top := os.path.realpath(f"{folder}/..")):
            places = [os.path.dirname(os.path.realpath(path)), f"{top}/bin", f"{top}/libexec", *path_of(environment)]
            if asked := to_ask(manager.name, places, environment):
                return _ask(asked, name, top, environment, home)
            return _only_choice(top, manager, name)
    return path


def to_ask(name: str, folders: list[str], environment: Environment) -> str | None:
    """A tool that may run outside a sandbox. Being on the PATH is not enough, since a plugin's `bin` may be too."""
    own = home_of(environment)
    places = [*_OF_THE_SYSTEM, f"{own}/.local/bin", f"{own}/go/bin", environment.get("HOMEBREW_CELLAR", "")]
    for each in (*(manager.name for manager in _MANAGERS), "linuxbrew", "homebrew"):
        places += [f"{own}/.{each}", f"{own}/.local/share/{each}", f"/opt/{each}", f"/usr/local/{each}"]
    places += [environment.get(manager.variable, "") for manager in _MANAGERS if manager.name != "go"]
    places = [os.path.realpath(place) for place in places if os.path.isabs(place)]
    found = filter(None, (shutil.which(name, path=folder) for folder in folders))
    return next((path for path in found if any(within(os.path.realpath(path), place) for place in places)), None)


def _is_same(path: str, other: str) -> bool:
    return os.path.exists(other) and os.path.samefile(path, other)


def _ask(manager: str, name: str, top: str, environment: Environment, home: Home) -> str | None:
    """From the root folder, since a workspace's files must not steer a program that runs outside a sandbox."""
    prefixes = tuple(f"{each.name.upper()}_" for each in _MANAGERS)
    variables = sorted(pair for pair in environment.items() if pair[0].startswith(prefixes) or pair[0] == "PATH")
    files = [f"{environment.get('HOME')}/{each}" for each in _CHOICES]
    files += [f"{top}/{each}" for each in (*_CHOICES_IN_ITS_FOLDER, "settings.toml")]
    key = ("shim", manager, name, variables, [stamp_of(path) for path in files])
    if (answer := recall(home, key)) is None or not os.path.isfile(answer):
        answer, quiet = "", {"PWD": "/", "RUSTUP_AUTO_INSTALL": "0"}
        with suppress(OSError):
            answer = os.fsdecode(output_of([manager, "which", name], 30, cwd="/", env={**environment, **quiet})).strip()
        keep(home, key, answer)
    return answer if answer.startswith("/") and os.path.isfile(answer) else None


def _only_choice(top: str, manager: Manager, name: str) -> str | None:
    """For a manager whose own program is not at hand."""
    found = list(filter(shutil.which, glob.glob(f"{glob.escape(top)}/{manager.installations}/bin/{name}")))
    with suppress(OSError), open(f"{top}/version") as chosen:
        wanted = [f"{top}/versions/{version}/bin/{name}" for version in chosen.read().split()]
        found = [path for path in wanted if path in found][:1]
    return found[0] if len(set(map(os.path.realpath, found))) == 1 else None
