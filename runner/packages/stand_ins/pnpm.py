"""Stands for pnpm and Yarn, by saying the same to the stand-in for npm. Theirs would reach no registry."""

import re
import sys
from pathlib import Path

from runner.packages.stand_ins import npm
from runner.packages.stand_ins.desk import Refusal
from runner.packages.stand_ins.node_modules import lacking_in, read_json

_VERSIONS = {"pnpm": "10.0.0", "yarn": "1.22.22"}
_LOCKS = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}
_AS_NPM_SAYS = {"--dev": "-D", "--exact": "-E", "--optional": "-O", "--prod": "--production", "--dir": "--prefix"}
_IDLE = re.compile(r"--((no-)?frozen-lockfile|immutable|non-interactive|shamefully-hoist|reporter=.*)")
_SERVED = "`install`, `add`, `create`, `dlx`, `exec`, `init`, `info`, `outdated`, `run` "
_SERVED += "and the names of the project's scripts and programs"


def main(name: str, words: list[str]) -> None:
    verb, *rest = words if words and not _IDLE.fullmatch(words[0]) else ["install", *words]
    if (verb, *rest[:1]) == ("global", "add"):
        verb, rest = "add", ["--global", *rest[1:]]
    project = npm.project_here()
    declared = read_json(project / "package.json")
    scripts = declared.get("scripts") or {}
    if verb in ("-v", "--version"):
        print(_VERSIONS[name])
    elif verb in ("install", "i", "add"):
        _install(name, project, [_AS_NPM_SAYS.get(word, word) for word in rest if not _IDLE.fullmatch(word)])
    elif verb in ("view", "info", "outdated") and verb not in scripts:
        npm.main("npm", words)
    elif verb == "init":
        npm.main("npm", ["init", "--yes"])
    elif verb == "create" and rest:
        npm.main("npx", [npm.initializer(rest[0]), *rest[1:]])
    elif verb == "dlx":
        npm.main("npx", rest)
    elif verb == "exec" and rest:
        npm.main("npx", ["--no-install", *rest])
    else:
        wanted, *rest = rest if verb == "run" and rest else words
        if wanted in scripts:
            npm.main("npm", ["run", wanted, "--", *rest[rest[:1] == ["--"] :]])
        elif (project / "node_modules/.bin" / wanted).is_file():
            npm.main("npx", ["--no-install", wanted, *rest])
        else:
            raise Refusal(f"`{name} {wanted}` is not available in the sandbox, which serves {_SERVED}.")


def _install(name: str, project: Path, words: list[str]) -> None:
    if not {"-g", "--global"} & set(words):
        _require_a_plain_project(project, adds=any(not word.startswith("-") for word in words))
        if (project / _LOCKS[name]).exists():
            print(f"{name}: warning: {_LOCKS[name]} is neither read nor updated here.", file=sys.stderr)
    npm.main("npm", ["install", *words])


def _require_a_plain_project(project: Path, adds: bool) -> None:
    settings, modules = project / "pnpm-workspace.yaml", project / "node_modules"
    if settings.is_file() and re.search(r"(?m)^packages:", settings.read_text("utf-8")):
        raise Refusal("The sandbox's installs do not serve workspaces. Run it in one of their folders.")
    if (modules / ".pnpm").is_dir() and (adds or lacking_in(modules, read_json(project / "package.json"))):
        raise Refusal("The real pnpm laid out this node_modules, and only it can add to that. Run it outside.")
