#!/usr/bin/env python3
"""Stands for `uv` and `uvx` in a sandbox, where the packages are installed already and nothing can be fetched.

It is copied among a skill's packages and runs there, so it uses only the standard library. The host reads a script's
calls of uv with `parse`, so that both take a command line in the same way.
"""

import json
import os
import re
import shlex
import shutil
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

FACTS = "uv/facts.json"
"""In the folder of packages: uv's `version`, and the requirements that were `installed`."""
REAL = "uv/bin"
"""There too: the uv that the skill's own packages brought, if any did."""

_SHORT = {"-w": "--with", "-p": "--python", "-m": "--module", "-s": "--script", "-V": "--version"}
_SHORT |= {"-i": "--index-url", "-f": "--find-links"}
_TAKES_A_VALUE = re.compile(
    r"-[CPbcr]|--(with(-editable|-requirements)?|from|project|directory|env-file|python(-platform|-preference)?|color"
    r"|(no-)?extra|(no-|only-|upgrade-)?group|([\w-]+-)?package|(default-)?index(-strategy)?|(extra-)?index-url"
    r"|find-links|(build-)?constraints|overrides|cache-dir|config-(file|settings?)|exclude-newer|fork-strategy"
    r"|keyring-provider|link-mode|prerelease|resolution|torch-backend|allow-insecure-host|output-format|optional|requirements|prompt)"
)
INDEX_CHOICE = re.compile(
    r"(?<![\w-])(--((default-)?index|(extra-)?index-url|find-links)|UV_((DEFAULT_)?INDEX|(EXTRA_)?INDEX_URL|FIND_LINKS))"
    r"(?![\w-])"
)
"""The operator's index may have a stranger's package under the name that is meant there."""
OTHER_PYTHON = (
    "A sandbox has one Python. On the native engine it is the runner's own, so ask the operator to install the runner "
    "on one that fits. On Docker it is that of `base_image` in the host config."
)


class Call(NamedTuple):
    verb: str
    """`run`, `tool run`, `sync` or another of uv's commands."""
    options: dict[str, list[str]]
    command: list[str]

    def values(self, *names: str) -> list[str]:
        return [value for name in names for value in self.options.get(name, ())]

    @property
    def requirements(self) -> list[str]:
        """Those on the command line."""
        wanted = [each for value in self.values("--with") for each in re.split(r",\s*(?=[A-Za-z])(?![^\[]*\])", value)]
        if self.verb == "tool run":
            wanted += self.values("--from") or self.command[:1]
        return [re.sub(r"@(?=\d)", "==", each.removesuffix("@latest")) for each in wanted]


def parse(program: str, words: list[str]) -> Call:
    verb, rest = "tool run" if program == "uvx" else "", list(words)
    options: dict[str, list[str]] = {}
    while rest:
        if not rest[0].startswith("-") or rest[0] == "-":
            if verb not in ("", "tool"):
                break
            verb = f"{verb} {rest.pop(0)}".strip()
        elif (word := rest.pop(0)) == "--":
            break
        else:
            name, has_value, value = word.partition("=")
            name = _SHORT.get(name, name)
            if not has_value and rest and _TAKES_A_VALUE.fullmatch(name):
                value = rest.pop(0)
            options.setdefault(name, []).append(value)
    return Call(verb, options, rest)


def header_of(text: str) -> str | None:
    """The TOML in a script's header (PEP 723)."""
    if not (start := re.search(r"(?m)^# /// script[ \t\r]*\n", text)):
        return None
    comments = []
    for line in map(str.rstrip, text[start.end() :].split("\n")):
        if line != "#" and not line.startswith("# "):
            break
        comments.append(line[2:])
    if "///" not in comments:
        return None  # the specification says to ignore a block that is not closed
    return "\n".join(comments[: len(comments) - 1 - comments[::-1].index("///")])


def optional_in(pyproject: dict[str, Any], call: Call) -> list[Any]:
    """The items of the extras and the groups that the call names."""
    extras, groups = (
        pyproject.get("project", {}).get("optional-dependencies", {}),
        pyproject.get("dependency-groups", {}),
    )
    chosen = extras if "--all-extras" in call.options else dict.fromkeys(call.values("--extra"))
    lists = [extras.get(name, []) for name in chosen]
    names = list(groups) if "--all-groups" in call.options else call.values("--group", "--only-group")
    names, seen = list(dict.fromkeys(names)), set(names)
    for name in names:
        included = dict.fromkeys(item.get("include-group") for item in groups.get(name, []) if isinstance(item, dict))
        names += [each for each in included if each not in seen]
        seen.update(included)
        lists.append([item for item in groups.get(name, []) if not isinstance(item, dict)])
    return [item for each in lists for item in each]


def main() -> NoReturn:
    facts = json.loads(_packages().joinpath(FACTS).read_bytes())
    call, started_in = parse(Path(sys.argv[0]).name, sys.argv[1:]), os.getcwd()
    if "--version" in call.options:
        print(f"uv {facts['version']}")
        sys.exit(0)
    if call.verb not in ("run", "tool run", "sync") or (call.verb != "sync" and not call.command):
        _leave_to_uv(f"`uv {call.verb}` is not available in the sandbox, which serves `uv run`, `uv sync` and `uvx`.")
    work = work_of(call)
    if lacking := [each for each in work.wanted if not _is_installed(each, facts["installed"])]:
        os.chdir(started_in)
        remedy = "Add that line to the skill's requirements.txt."
        if choice := INDEX_CHOICE.search(" ".join([*call.options, *os.environ])):
            remedy = f"A skill cannot choose where packages come from ({choice[0]})."
        _leave_to_uv(f"{lacking[0]} was not installed ahead of the call. {remedy}")
    start(call, work)


class Work(NamedTuple):
    """What a call of `uv run`, `uv sync` or `uvx` is about."""

    script: Path | None
    project: Path | None
    declared: dict[str, Any]
    """The script's header, or else the project's pyproject.toml."""
    wanted: list[str]


def work_of(call: Call, in_any_project: bool = False) -> Work:
    """Changes to the folder that the call names."""
    for folder in call.values("--directory"):
        os.chdir(folder)
    script = _script(call)
    header = header_of(script.read_text("utf-8-sig", "replace")) if script else None
    project = _project(call, in_any_project) if header is None else None
    declared = tomllib.loads(project.read_text("utf-8-sig") if project else header or "")
    wanted = [*call.requirements, *_in_files(call)]
    if project:
        wanted += [*declared.get("project", {}).get("dependencies", []), *optional_in(declared, call)]
    else:
        wanted += declared.get("dependencies", [])
    return Work(script, project, declared, wanted)


def start(call: Call, work: Work) -> NoReturn:
    """Once all that it wants is there."""
    if call.verb == "sync":
        sys.exit(0)
    note_other_python(call, work.declared)
    _load_env_files(call)
    project, pyproject = work.project, work.declared
    if project and ("build-system" in pyproject or pyproject.get("tool", {}).get("uv", {}).get("package")):
        places = [str(project.parent / "src"), str(project.parent), os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = ":".join(filter(None, places))
    command = _command(call, work.script, pyproject.get("project", {}).get("scripts", {}))
    if not shutil.which(command[0]):
        _fail(f"{command[0]}: command not found")
    become(command)


def _packages() -> Path:
    return Path(__file__).parents[1]


def _script(call: Call) -> Path | None:
    if call.verb != "run" or "--module" in call.options or not (path := Path(call.command[0])).is_file():
        return None
    if "--script" in call.options or path.suffix in (".py", ".pyw"):
        return path
    with path.open("rb") as file:  # starting it would only lead back here
        return path if "/" in call.command[0] and re.match(rb"#!.*\buv run\b", file.readline(256)) else None


def _project(call: Call, may_be_any: bool) -> Path | None:
    """Unless it is named, only one of the skill's own counts. The workspace's was never installed."""
    if call.verb == "tool run" or "--no-project" in call.options:
        return None
    here = Path(*call.values("--project")[-1:]).resolve()
    files = (folder / "pyproject.toml" for folder in (here, *here.parents))
    is_meant = may_be_any or "--project" in call.options or call.verb == "sync" or _packages().parent.name in here.parts
    return next(filter(Path.is_file, files), None) if is_meant else None


def lines_in(requirements: str) -> list[str]:
    """Without comments and hashes."""
    lines = (re.sub(r"(^|\s)(#|--hash\b).*", "", line) for line in re.sub(r"\\\r?\n", " ", requirements).splitlines())
    return [line.strip() for line in lines if line.strip()]


def _in_files(call: Call) -> Iterator[str]:
    for name in call.values("--with-requirements"):
        yield from lines_in(Path(name).read_text("utf-8-sig"))
    yield from (f"-e {name}" for name in call.values("--with-editable"))


def _is_installed(requirement: str, installed: list[str]) -> bool:
    """Either it was asked for in just these words, or any version of it will do."""

    def plain(text: str) -> str:
        return re.sub(r"[\s'\"]", "", text).lower().replace("_", "-")

    if plain(requirement) in map(plain, installed):
        return True
    from importlib.metadata import distributions

    return bool(re.fullmatch(r"[\w.-]+", requirement) and next(iter(distributions(name=requirement)), None))


def note_other_python(call: Call, declared: dict[str, Any]) -> None:
    """Only a warning, since much that asks for a later Python runs on this one."""
    own = sys.version_info.minor
    required = str(declared.get("project", declared).get("requires-python", ""))
    unmet = [required] if any(int(minor) > own for minor in re.findall(r"(?:[>~=]=|>)\s*3\.(\d+)", required)) else []
    for asked in call.values("--python"):
        if (version := re.fullmatch(r"[a-z@=]*3\.(\d+)[.\d]*", asked)) and int(version[1]) != own:
            unmet.append(asked)
    if unmet:
        lack = f"Python {unmet[-1]} was asked for, and the sandbox has 3.{own}."
        print(f"uv: warning: {lack} {OTHER_PYTHON}", file=sys.stderr)


def _load_env_files(call: Call) -> None:
    lines = (line for name in call.values("--env-file") for line in Path(name).read_text("utf-8").splitlines())
    pairs = (word.partition("=") for line in lines for word in shlex.split(line, comments=True) if "=" in word)
    os.environ.update({name: value for name, _, value in pairs} | dict(os.environ))


def _command(call: Call, script: Path | None, entry_points: dict[str, str]) -> list[str]:
    first, *rest = call.command
    if call.verb == "tool run" and "--from" not in call.options:
        first = re.split(r"[^\w.-]", first)[0]
    if "--module" in call.options:
        return ["python3", "-m", first, *rest]
    is_python = script or "--script" in call.options or first == "-" or first.endswith(".py")
    if is_python or os.path.isfile(os.path.join(first, "__main__.py")):
        return ["python3", first, *rest]
    if first in entry_points:
        code = (
            f"import pkgutil, sys; sys.argv[0] = {first!r}; sys.exit(pkgutil.resolve_name({entry_points[first]!r})())"
        )
        return ["python3", "-Pc", code, *rest]
    return ["python3" if re.fullmatch(r"python[\d.]*", first) else first, *rest]


def _leave_to_uv(problem: str) -> NoReturn:
    """A real one may get further, if the policy gives it a network."""
    own = str(_packages() / "bin")
    places = [str(_packages() / REAL), *(folder for folder in os.get_exec_path() if folder != own)]
    if real := shutil.which(Path(sys.argv[0]).name, path=":".join(places)):
        become([real, *sys.argv[1:]])
    _fail(problem)


def become(command: list[str]) -> NoReturn:
    import signal

    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(command[0], command)


def _fail(problem: object) -> NoReturn:
    print(f"uv: error: {problem}", file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        _fail(error)
