"""Installs a wheel or a project that lies in the sandbox. It is built right here, and the host never hears its path."""

import os
import re
import shutil
import subprocess
import tempfile
import tomllib
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

from runner.packages.stand_ins.desk import Refusal
from runner.packages.stand_ins.environments import Environment, Package
from runner.packages.stand_ins.venvs import make_venv

_LEGACY = {"requires": ["setuptools>=40.8"], "build-backend": "setuptools.build_meta:__legacy__"}
_HOOK = """import pkgutil, sys
backend, paths, hook, answer, *arguments = sys.argv[1:]
sys.path[:0] = filter(None, paths.split(":"))
said = getattr(pkgutil.resolve_name(backend), hook, list)(*arguments)
open(answer, "w").write(said if isinstance(said, str) else "\\n".join(said))
"""
_SCRIPT = "#!/usr/bin/env python3\nimport pkgutil, sys\nsys.exit(pkgutil.resolve_name({!r})())\n"


def is_local(requirement: str) -> bool:
    path = requirement.partition("[")[0]
    return (path.startswith(".") or "/" in path or path.endswith(".whl")) and os.path.exists(path)


def install_local(
    requirement: str, is_editable: bool, where: Environment, limits: list[str], switches: list[str]
) -> list[Package]:
    path, _, extras = requirement.removesuffix("]").partition("[")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        wheel = Path(path) if path.endswith(".whl") else _build(Path(path).absolute(), is_editable, scratch)
        facts = _unpack(wheel, scratch / "site", scratch / "bin")
        lines = [_for_extras(text, extras.split(",")) for text in facts.requires or ()]
        new = where.install([*lines, *limits], switches) if lines and "--no-deps" not in switches else []
        with where.incoming():
            return [*new, *where.take(scratch / "site", scratch / "bin")]


def _for_extras(requirement: str, extras: list[str]) -> str:
    """With each test for an extra turned into one that always holds, or never."""

    def decided(test: re.Match[str]) -> str:
        return f"os_name {'==' if test[1] in map(str.strip, extras) else '!='} 'posix'"

    return re.sub(r"""\bextra *== *['"]([^'"]+)['"]""", decided, requirement)


def _build(source: Path, is_editable: bool, scratch: Path) -> Path:
    if not ((pyproject := source / "pyproject.toml").is_file() or (source / "setup.py").is_file()):
        raise Refusal(f"{source} is neither a wheel nor a folder with pyproject.toml or setup.py.")
    declared = tomllib.loads(pyproject.read_text("utf-8-sig")) if pyproject.is_file() else {}
    system = _LEGACY | declared.get("build-system", {})
    if not os.access(source, os.W_OK):  # a build writes beside its source, and nobody can edit this one anyway
        source, is_editable = Path(shutil.copytree(source, scratch / "source", copy_function=shutil.copy)), False
        subprocess.run(["chmod", "-R", "u+w", source], check=False)
    tools, kind = make_venv(scratch / "tools"), "editable" if is_editable else "wheel"

    def call(hook: str, *arguments: Path) -> str:
        backend = (system["build-backend"], ":".join(system.get("backend-path", ())))
        command = [tools.python, "-Pc", _HOOK, *backend, hook, scratch / "answer", *arguments]
        done = subprocess.run(command, cwd=source, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        if done.returncode:
            raise Refusal(f"{source} cannot be built.\n{done.stdout[-4000:].decode(errors='replace')}")
        return (scratch / "answer").read_text()

    tools.install(system["requires"])
    tools.install(call(f"get_requires_for_build_{kind}").splitlines())
    return scratch / call(f"build_{kind}", scratch)


def _unpack(wheel: Path, site: Path, programs: Path) -> PathDistribution:
    try:
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.infolist():
                os.chmod(
                    archive.extract(member, site),
                    0o755 if member.external_attr >> 16 & 0o100 or member.is_dir() else 0o644,
                )
        [info] = site.glob("*.dist-info")
    except (zipfile.BadZipFile, ValueError):
        raise Refusal(f"{wheel} is not a wheel.") from None
    programs.mkdir()
    for data in list(site.glob("*.data")):
        for part in data.iterdir():
            shutil.copytree(part, programs if part.name == "scripts" else site, dirs_exist_ok=True)
        shutil.rmtree(data)
    for script in programs.iterdir():
        script.write_bytes(re.sub(rb"^#!python\w*", b"#!/usr/bin/env python3", script.read_bytes()))
    for entry in PathDistribution(info).entry_points:
        if entry.group in ("console_scripts", "gui_scripts"):
            (programs / entry.name).write_text(_SCRIPT.format(f"{entry.module}:{entry.attr}"))
    with (info / "RECORD").open("a") as record:
        for script in programs.iterdir():
            script.chmod(0o755)
            record.write(f"\nbin/{script.name},,")
    return PathDistribution(info)
