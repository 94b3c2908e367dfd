"""Stands for `npm install`, `npm create` and `npx`. All else goes to the real npm."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from runner.guest import layout
from runner.packages.stand_ins.desk import Refusal, order
from runner.packages.stand_ins.node_modules import (
    GLOBAL,
    LISTS,
    SKILLS,
    fill,
    lacking_in,
    let_the_skill_import,
    make_global,
    programs_of,
    read_json,
    set_for,
    version_in,
)
from runner.packages.stand_ins.playwright import install_browsers, provide_browsers
from runner.packages.uv_stand_in import become

_SHORT = {"-g": "--global", "-D": "--save-dev", "-O": "--save-optional", "-E": "--save-exact", "-C": "--prefix"}
_SHORT |= {"-p": "--package", "-s": "--silent", "-q": "--quiet", "-y": "--yes", "-S": "--save", "-w": "--workspace"}
_TAKES_A_VALUE = re.compile(
    r"--(prefix|package|omit|include|only|loglevel|registry|location|cache|workspace|pack-destination)"
)
_FOR_INSTALL = re.compile(
    r"--(global|prefix|omit|include|only|production|location|loglevel|cache|silent|quiet|verbose|yes|force|-?f"
    r"|save(-dev|-prod|-optional|-exact)?|legacy-peer-deps|prefer-(offline|online)|ignore-scripts|unsafe-perm"
    r"|(no-)?(audit|fund|progress|color)|no-(save|package-lock|update-notifier))|-f"
)
_ELSEWHERE = re.compile(r"[./~]|[^@]*[:/]|$")
_FOR_REAL_NPM = {"prefix": layout.USER_BASE, "update_notifier": "false", "fetch_retries": "0", "audit": "false"}


class _Line(NamedTuple):
    options: dict[str, list[str]]
    words: list[str]

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)


def _parse(words: list[str], ends_at_a_word: bool = False) -> _Line:
    line, rest = _Line({}, []), list(words)
    while rest and rest[0] != "--" and not (ends_at_a_word and line.words):
        if not (word := rest.pop(0)).startswith("-"):
            line.words.append(word)
            continue
        name, has_value, value = word.partition("=")
        if _TAKES_A_VALUE.fullmatch(name := _SHORT.get(name, name)) and rest and not has_value:
            value = rest.pop(0)
        line.options.setdefault(name, []).append(value)
    line.words.extend(rest[1:] if rest[:1] == ["--"] and not (ends_at_a_word and line.words) else rest)
    return line


def main(name: str, words: list[str]) -> None:
    if not shutil.which("node"):
        raise Refusal(
            "The sandbox has no Node. Ask the skill's owner to add `needs: {programs: [node]}` to skill.yaml, "
            "or, on the native engine, the operator to install Node."
        )
    line = _parse(words, ends_at_a_word=name == "npx")
    provide_browsers(_project(line) / "node_modules")
    verb = "exec" if name == "npx" else line.words.pop(0) if line.words else ""
    if verb in ("install", "i", "add", "ci", "exec", "x") and any(
        re.search("registry$", each) for each in line.options
    ):
        raise Refusal("A command cannot choose where packages come from (--registry). Leave that out.")
    if verb in ("install", "i", "add", "ci"):
        _install(line, is_clean=verb == "ci")
    elif verb in ("exec", "x") and line.words:
        _execute(line)
    elif verb in ("create", "init") and line.words:
        _execute(_Line({}, [initializer(line.words[0]), *line.words[1:]]))
    elif verb == "root" and line.has("--global"):
        print(GLOBAL)
    elif (specs := _asked_about(verb, line)) is not None and _host_answers():
        from runner.packages.stand_ins.npm_registry import run_with_a_registry

        sys.exit(run_with_a_registry([_real(name), *words], dict(map(_split, specs))))
    else:
        become([_real(name), *words])


def _asked_about(verb: str, line: _Line) -> list[str] | None:
    """The packages that it names, if it only reads the usual registry."""
    specs = [word for word in line.words if not _ELSEWHERE.match(word)]
    if any(option.endswith("registry") for option in line.options):
        return None
    if verb in ("view", "v", "info", "show"):
        return [word for word in line.words[:1] if word in specs]
    return [] if verb == "outdated" else specs if verb == "pack" and specs else None


def _host_answers() -> bool:
    """If not, npm may still reach a registry that the policy has under `domains`."""
    try:
        order("leave")
    except Refusal as refusal:
        print(f"npm warn {refusal}", file=sys.stderr)
        return False
    return True


def _split(spec: str) -> tuple[str, str]:
    if _ELSEWHERE.match(spec):
        raise Refusal(f"{spec} is a URL, a repository or a path. Name a package in the operator's registry instead.")
    name, _, versions = spec[1:].partition("@")
    return spec[0] + name, versions or "*"


def initializer(spec: str) -> str:
    """The package that `npm create` runs."""
    if not spec.startswith("@"):
        return f"create-{spec}"
    return spec.replace("/", "/create-", 1) if "/" in spec else re.sub(r"^@[^@]*", r"\g<0>/create", spec)


def _project(line: _Line) -> Path:
    return Path(line.options["--prefix"][-1]).absolute() if line.has("--prefix") else project_here()


def project_here() -> Path:
    folders = (Path.cwd(), *Path.cwd().parents)
    own = (each for each in folders if each != Path(layout.PREFIX))
    return next(
        (each for each in own if (each / "package.json").is_file() or (each / "node_modules").is_dir()), folders[0]
    )


def _install(line: _Line, is_clean: bool) -> None:
    if unknown := [name for name in line.options if not _FOR_INSTALL.fullmatch(name)]:
        raise Refusal(f"The sandbox's `npm install` does not take {unknown[0]}.")
    added = dict(map(_split, filter(None, line.words)))
    if line.has("--global") or "global" in line.options.get("--location", ()):
        if not added:
            raise Refusal("Name the packages to install.")
        package = {"dependencies": {name: spec for name, spec in added.items() if name != "npm"}}
        said = _install_for_the_session(package) if lacking_in(GLOBAL, package) else "up to date"
    else:
        said = _install_in(_project(line), added, line, is_clean)
    if not line.has("--silent", "--quiet"):
        print(said)


def _install_for_the_session(package: dict[str, Any], lock: Path | None = None) -> str:
    names = [name for key in LISTS for name in package.get(key) or ()]
    make_global(modules := set_for(package, lock), names)
    return (
        "up to date"
        if modules == SKILLS
        else f"added {', '.join(f'{name}@{version_in(modules, name)}' for name in names)}"
    )


def _install_in(project: Path, added: dict[str, str], line: _Line, is_clean: bool) -> str:
    file, modules = project / "package.json", project / "node_modules"
    if not (added or file.is_file()):
        raise Refusal(f"There is no package.json in {project}.")
    declared = read_json(file)
    if declared.get("workspaces"):
        raise Refusal("The sandbox's `npm install` does not serve workspaces. Run it in one of their folders.")
    known = {name: spec for key in LISTS for name, spec in (declared.get(key) or {}).items()}
    added = {name: known.get(name, spec) if spec == "*" else spec for name, spec in added.items()}
    package = declared | {key: {n: s for n, s in (declared.get(key) or {}).items() if n not in added} for key in LISTS}
    package["dependencies"] |= added
    if line.has("--production") or "dev" in line.options.get("--omit", ()):
        del package["devDependencies"]
    lock = next(filter(Path.is_file, [project / "package-lock.json", modules / ".package-lock.json"]), None)
    if project.exists() and not os.access(project, os.W_OK):  # such as the skill's own folder
        if not lacking_in(modules, package):
            return "up to date"
        if lacking_in(SKILLS, package):
            let_the_skill_import()
        return _install_for_the_session(package, lock)
    said = "up to date"
    if is_clean or lacking_in(modules, package, lock) or (package["optionalDependencies"] and not modules.is_dir()):
        said = f"added {fill(modules, package, lock)} packages"
    if added and not line.has("--no-save"):
        _save(file, declared, added, line)
    if not (added or line.has("--ignore-scripts")):
        _run_own_scripts(project, declared)
    return said


def _save(file: Path, declared: dict[str, Any], added: dict[str, str], line: _Line) -> None:
    before = json.dumps(declared)
    chosen = (
        "devDependencies" if line.has("--save-dev") else "optionalDependencies" if line.has("--save-optional") else ""
    )
    for name, spec in added.items():
        old = next((key for key in LISTS[1:] if name in (declared.get(key) or ())), "")
        stays = old and declared[old].pop(name) == spec and not line.has("--save-exact")
        if not stays and not spec.startswith(("npm:", "~")):
            spec = "^" * (not line.has("--save-exact")) + version_in(file.with_name("node_modules"), name)
        key = chosen or old or "dependencies"
        declared[key] = dict(sorted(((declared.get(key) or {}) | {name: spec}).items()))
    if json.dumps(declared) == before:
        return
    indent = re.search(r'(?m)^([ \t]+)"', file.read_text("utf-8-sig")) if file.exists() else None
    file.write_text(json.dumps(declared, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n", "utf-8")
    if file.with_name("package-lock.json").exists():
        print("npm warn package-lock.json is not updated here. Run `npm install` outside for that.", file=sys.stderr)


def _run_own_scripts(project: Path, declared: dict[str, Any]) -> None:
    environment = os.environ | {"PATH": f"{project}/node_modules/.bin:{os.environ['PATH']}"}
    for event in ("preinstall", "install", "postinstall", "prepare"):
        script = (declared.get("scripts") or {}).get(event)
        if script and subprocess.run(["sh", "-c", script], cwd=project, env=environment, check=False).returncode:
            raise Refusal(f"The project's {event} script failed.")


def _execute(line: _Line) -> NoReturn:
    first, *rest = line.words
    wanted = dict(map(_split, line.options.get("--package") or [first]))
    package, name = {"dependencies": wanted}, next(iter(wanted))
    places = [*(folder / "node_modules" for folder in (_project(line), *_project(line).parents)), GLOBAL, SKILLS]
    program = first if line.has("--package") or first == os.path.basename(name) else ""
    has_program = (each for each in places if first == name == program and (each / ".bin" / program).exists())
    modules = next(has_program, None) or next((each for each in places if not lacking_in(each, package)), None)
    if not modules and first == name and (found := shutil.which(first, path=f"{layout.USER_BASE}/bin")):
        modules = next((each for each in Path(found).resolve().parents if each.name == "node_modules"), None)
    if not modules and line.has("--no-install", "--no"):
        raise Refusal(f"{first} is not installed.")
    modules = modules or set_for(package)
    if modules == GLOBAL:
        modules = Path(os.readlink(GLOBAL / name).removesuffix(name))
    if not (program and (line.has("--package") or (modules / ".bin" / program).exists())):
        program = _program_of(modules / name)
    if program == "playwright" and rest[:1] in (["install"], ["install-deps"]):
        install_browsers(modules, rest)
        sys.exit(0)
    os.environ["PATH"] = f"{modules}/.bin:{os.environ['PATH']}"
    become([program, *rest])


def _program_of(folder: Path) -> str:
    programs = programs_of(folder)
    if folder.name in programs:
        return folder.name
    if len(set(programs.values())) != 1:
        raise Refusal(f"Say which program of {folder.name} to run, as in `npx --package {folder.name} PROGRAM`.")
    return next(iter(programs))


def _real(name: str) -> str:
    """Also sets its variables. An image has Node without npm."""
    others = ":".join(folder for folder in os.get_exec_path() if folder != layout.STAND_INS)
    real = shutil.which(name, path=others) or str(set_for({"dependencies": {"npm": "10"}}) / ".bin" / name)
    for key, value in _FOR_REAL_NPM.items():
        os.environ.setdefault(f"npm_config_{key}", value)
    GLOBAL.mkdir(parents=True, exist_ok=True)
    return real
