"""Stands for `uv` and `uvx`. What one run wants gets an environment of its own, on top of what is there."""

import hashlib
import os
import re
import sys
from pathlib import Path

from runner.guest import layout
from runner.guest.stand_ins import furnish
from runner.packages import uv_stand_in
from runner.packages.stand_ins import pip
from runner.packages.stand_ins.desk import Refusal
from runner.packages.stand_ins.environments import (
    Environment,
    canonical,
    is_a_program,
    is_made_here,
    of_session,
    of_venv,
)
from runner.packages.stand_ins.local import install_local, is_local
from runner.packages.stand_ins.venvs import make_venv, place_venv
from runner.packages.uv_stand_in import Call, Work

_SERVED = "`uvx` and uv's `run`, `sync`, `pip`, `venv`, `tool install`, `init`, `add`, `remove` and `version`"
_WITHOUT_AN_INDEX = {"UV_OFFLINE": "1", "UV_FROZEN": "1", "UV_PYTHON_DOWNLOADS": "never"}


def main(name: str, words: list[str]) -> None:
    if name == "pipx":
        name, words = "uv", ["tool", *("--from" if word == "--spec" else word for word in words)]
    call = uv_stand_in.parse(name, words)
    if choice := uv_stand_in.INDEX_CHOICE.search(" ".join([*call.options, *os.environ])):
        pip.refuse_an_index(choice[0])
    if call.verb == "pip":
        words.remove("pip")
        pip.main(name, words, _venv_in_use())
    elif "--version" in call.options:
        print("uv 0.9.0 (the sandbox's stand-in)")
    elif call.verb == "venv":
        _make_venv(call)
    elif call.verb == "tool install" and call.command:
        _install_tool(call)
    elif call.verb == "sync" or (call.verb in ("run", "tool run") and call.command):
        _run(call)
    elif call.verb in ("init", "add", "remove", "version"):
        _edit_the_project(call, words)
    elif call.verb == "python":
        raise Refusal(f"`uv python` is not available in the sandbox. {uv_stand_in.OTHER_PYTHON}")
    else:
        raise Refusal(f"`{' '.join([name, *words[:2]])}` is not available in the sandbox, which serves {_SERVED}.")


def _venv_in_use() -> Environment | None:
    folders = [*map(Path, filter(None, [os.environ.get("VIRTUAL_ENV")]))]
    folders += (folder / ".venv" for folder in (Path.cwd(), *Path.cwd().parents))
    return next(map(of_venv, filter(is_made_here, folders)), None)


def _with_later_options(call: Call) -> Call:
    options, words, rest = dict(call.options), [], call.command
    while rest:
        words.append(rest[0])
        _, more, rest = uv_stand_in.parse("uvx", rest[1:])
        options |= more
    return call._replace(options=options, command=words)


def _make_venv(call: Call) -> None:
    uv_stand_in.note_other_python(call := _with_later_options(call), {})
    folder = Path(*call.command or [".venv"])
    place_venv(folder, "--system-site-packages" in call.options, "--clear" in call.options)
    print(f"Activate with: source {folder}/bin/activate", file=sys.stderr)


def _edit_the_project(call: Call, words: list[str]) -> None:
    """The real uv can do that with no index. What is added is installed first, so a wrong name changes no file."""
    real = Environment(sys.executable, Path(layout.HOME, ".cache/uv/itself"), Path(layout.HOME, ".cache/uv/bin"))
    real.install(["uv"], ["--itself"])
    if call.verb == "add":
        call = _with_later_options(call)
        files = (f"-r {name}" for name in call.values("-r", "--requirements"))
        if wanted := [*(each for each in call.command if not is_local(each)), *files]:
            venv.install(wanted) if (venv := _venv_in_use()) else _environment_for(wanted, [], None)
    if call.verb in ("add", "remove") and Path("uv.lock").exists():
        print("uv: warning: uv.lock is not updated here. Run `uv lock` outside for that.", file=sys.stderr)
    os.environ.update(_WITHOUT_AN_INDEX)
    uv_stand_in.become([str(real.programs / "uv"), *words])


def _install_tool(call: Call) -> None:
    call = _with_later_options(call)._replace(verb="tool run")
    uv_stand_in.note_other_python(call, {})
    where = _environment_for(call.requirements, [], None)
    name = canonical(re.split(r"[^\w.-]", call.command[0])[0])
    package, programs = where.packages().get(name), of_session().programs
    names = {path.name for path in where.programs.iterdir() if not re.match(r"(?i)python|pip|activate", path.name)}
    if package:
        names = {os.path.basename(file) for file in package.files if is_a_program(file)}
    if not names:
        raise Refusal(f"{name} has no program. To import it, use `uv run --with {name}` or `pip install {name}`.")
    programs.mkdir(exist_ok=True)
    for each in sorted(names):
        (programs / each).unlink(missing_ok=True)
        (programs / each).symlink_to(where.programs / each)
        print(f"Installed {each}", file=sys.stderr)


def _run(call: Call) -> None:
    work = uv_stand_in.work_of(call, in_any_project=True)
    settings = work.declared.get("tool", {}).get("uv", {})
    if chosen := [
        key for key in ("index", "sources", "index-url", "extra-index-url", "find-links") if settings.get(key)
    ]:
        pip.refuse_an_index(f"`{chosen[0]}` under [tool.uv]")
    where = None if call.verb == "tool run" else _venv_in_use()
    optional = _dev_group(call, work)
    if call.verb == "sync" and where:
        where.install(work.wanted, optional=optional)
    elif work.wanted or optional:
        where = _environment_for(work.wanted, optional, where)
    if where:
        os.environ["PATH"] = f"{where.programs}:{os.environ['PATH']}"
        os.environ["VIRTUAL_ENV"] = str(where.programs.parent)
    uv_stand_in.start(call, work)


def _dev_group(call: Call, work: Work) -> list[str]:
    if not work.project or call.options.keys() & {"--no-dev", "--no-default-groups", "--only-group"}:
        return []
    older = work.declared.get("tool", {}).get("uv", {}).get("dev-dependencies", [])
    return [*uv_stand_in.optional_in(work.declared, Call("sync", {"--group": ["dev"]}, [])), *older]


def _environment_for(wanted: list[str], optional: list[str], venv: Environment | None) -> Environment:
    key = hashlib.sha256(ascii((sorted(wanted), optional, venv)).encode()).hexdigest()[:16]
    folder = Path(layout.HOME, ".cache/uv", key)
    with Environment("", folder.parent, folder).incoming():  # two runs may want the same at once
        where = of_venv(folder) if folder.is_dir() else make_venv(folder, sees_all=True)
        if venv:
            furnish(str(where.site), [str(venv.site)])
            where = where._replace(beneath=(venv.site, *where.beneath))
    local = {line: path for line in wanted if is_local(path := line.removeprefix("-e "))}
    where.install([line for line in wanted if line not in local], optional=optional)
    for line, path in local.items():
        install_local(path, line != path, where, [], [])
    return where
