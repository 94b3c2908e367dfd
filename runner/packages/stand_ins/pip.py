"""Stands for `pip`, and for `uv pip`."""

import argparse
import json
import os
import re
import sys
from pathlib import Path
from typing import NoReturn

from runner.guest.stand_ins import PIP_VERSION
from runner.packages.stand_ins.desk import Refusal, ask
from runner.packages.stand_ins.environments import Environment, Package, canonical, of_python, of_session
from runner.packages.stand_ins.local import install_local, is_local

_SWITCHES = {
    "--upgrade": ("-U", "--upgrade"),
    "--reinstall": ("-I", "--ignore-installed", "--force-reinstall", "--reinstall"),
    "--no-deps": ("--no-deps",),
    "--pre": ("--pre",),
}
_IDLE = """
    -v --verbose -y --yes --user --break-system-packages --no-cache-dir --no-cache --disable-pip-version-check
    --no-warn-script-location --no-warn-conflicts --prefer-binary --no-input --no-color --no-progress --compile
    --no-compile --compile-bytecode --isolated --all --no-config --native-tls --use-pep517 --no-python-version-warning
"""
_IDLE_WITH_A_VALUE = (
    "--progress-bar --root-user-action --timeout --retries --cache-dir --only-binary --link-mode --color"
)
_OF_INDEXES = "-i --index-url --extra-index-url --index --default-index -f --find-links --trusted-host"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message}. This stands for pip in a sandbox; `pip --help` lists what it takes.")


def _parser() -> _Parser:
    parser = _Parser("pip", description="Installs from the operator's indexes, for as long as the sandbox lasts.")
    parser.add_argument("verb", nargs="?", choices=[*_VERBS])
    parser.add_argument("names", nargs="*")
    for flags in ("-r --requirement", "-c --constraint", "-e --editable"):
        parser.add_argument(*flags.split(), action="append", default=[])
    for switch, spellings in _SWITCHES.items():
        parser.add_argument(*spellings, action="append_const", const=switch, dest="switches", default=[])
    parser.add_argument("--prerelease", choices=["allow"])
    parser.add_argument("-t", "--target", type=Path)
    parser.add_argument("-p", "--python")
    parser.add_argument("--format", choices=["columns", "freeze", "json"], default="columns")
    for flags in ("-q --quiet", "-V --version", "--system", "-o --outdated"):
        parser.add_argument(*flags.split(), action="store_true")
    parser.add_argument(*_IDLE.split(), action="store_true", help=argparse.SUPPRESS)
    parser.add_argument(*_IDLE_WITH_A_VALUE.split(), help=argparse.SUPPRESS)
    parser.add_argument(*_OF_INDEXES.split(), dest="index", help=argparse.SUPPRESS)
    return parser


def main(name: str, words: list[str], usual: Environment | None = None) -> None:
    if words[:1] == ["download"]:
        raise Refusal(
            "`download` is not available in the sandbox. `pip install --target FOLDER` gets a package's files."
        )
    given = _parser().parse_intermixed_args(words)
    if given.index:
        refuse_an_index(given.index)
    where = of_python(given.python) if given.python else usual if usual and not given.system else of_session()
    if given.target:
        where = Environment(where.python, given.target.absolute(), given.target.absolute() / "bin")
    if given.version:
        print("pip {} from {} (python {}.{})".format(PIP_VERSION, where.site / "pip", *sys.version_info))
    elif given.verb:
        _VERBS[given.verb](given, where)
    else:
        _parser().print_help()


def refuse_an_index(choice: str) -> NoReturn:
    raise Refusal(
        f"A command cannot choose where packages come from ({choice}). "
        "Leave that out if the operator's indexes have the same packages."
    )


def _install(given: argparse.Namespace, where: Environment) -> None:
    for variable in filter(os.environ.get, ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS")):
        refuse_an_index(variable)
    local = [(name, False) for name in given.names if is_local(name)]
    local += [(name, True) for name in given.editable if is_local(name)]
    lines = [name for name in given.names if not is_local(name)]
    lines += (f"-e {name}" for name in given.editable if not is_local(name))
    lines += (f"-r {name}" for name in given.requirement)
    if not (lines or local):
        raise Refusal("You must give at least one requirement to install.")
    limits, switches = (
        [f"-c {name}" for name in given.constraint],
        [*given.switches, *["--pre"] * bool(given.prerelease)],
    )
    new = where.install([*lines, *limits], switches) if lines else []
    for name, is_editable in local:
        new += install_local(name, is_editable, where, limits, switches)
    if given.quiet:
        return
    now, changed = where.packages(), {canonical(each.name) for each in new}
    for line in lines:
        if (package := now.get(name := canonical(re.split(r"[^\w.-]", line)[0]))) and name not in changed:
            print(f"Requirement already satisfied: {line} in {package.info.parent} ({package.version})")
        elif not new:
            print(f"Requirement already satisfied: {line}")
    if new:
        print("Successfully installed", *(f"{each.name}-{each.version}" for each in new))


def _uninstall(given: argparse.Namespace, where: Environment) -> None:
    if given.requirement or not given.names:
        raise Refusal("Name each package to uninstall.")
    for name in given.names:
        if not (package := where.packages().get(canonical(name))):
            print(f"WARNING: Skipping {name} as it is not installed.", file=sys.stderr)
        elif package.info.parent != where.site:
            raise Refusal(f"{name} lies in {package.info.parent}, which is read-only. A new venv starts without it.")
        else:
            where.remove(package)
            print(f"Successfully uninstalled {package.name}-{package.version}")


def _list(given: argparse.Namespace, where: Environment) -> None:
    packages, columns = where.packages(), {"name": "Package", "version": "Version"}
    rows = [[each.name, each.version] for each in packages.values()]
    if given.outdated:
        columns["latest_version"] = "Latest"
        newer = _versions({name: each.version for name, each in packages.items()}, given)
        rows = [[each.name, each.version, newer[name][0]] for name, each in packages.items() if newer.get(name)]
    if given.verb == "freeze" or given.format == "freeze":
        sys.stdout.writelines(f"{name}=={version}\n" for name, version, *_ in rows)
    elif given.format == "json":
        print(json.dumps([dict(zip(columns, row, strict=True)) for row in rows]))
    elif rows:
        widths = [max(map(len, column)) for column in zip(columns.values(), *rows, strict=True)]
        for row in [[*columns.values()], ["-" * width for width in widths], *rows]:
            print(" ".join(map(str.ljust, row, widths)).rstrip())


def _index(given: argparse.Namespace, where: Environment) -> None:
    if len(given.names) != 2 or given.names[0] != "versions":
        raise Refusal("Write `pip index versions NAME`.")
    name = canonical(given.names[1])
    if not (versions := _versions({name: ""}, given)[name]):
        raise Refusal(f"No matching distribution found for {name}, on Python {sys.version.split()[0]}.")
    print(f"{name} ({versions[0]})\nAvailable versions: {', '.join(versions)}")
    if package := where.packages().get(name):
        print(f"  INSTALLED: {package.version}\n  LATEST:    {versions[0]}")


def _versions(after: dict[str, str], given: argparse.Namespace) -> dict[str, list[str]]:
    answer = ask("python versions", after=after, with_prereleases="--pre" in given.switches or bool(given.prerelease))
    return dict(json.loads(answer))


def _show(given: argparse.Namespace, where: Environment) -> None:
    packages = where.packages()
    if unknown := [name for name in given.names if canonical(name) not in packages]:
        print(f"WARNING: Package(s) not found: {', '.join(unknown)}", file=sys.stderr)
    if not (names := [canonical(name) for name in given.names if name not in unknown]):
        sys.exit(1)
    if not given.quiet:
        print("\n---\n".join(_described(name, packages) for name in names))


def _described(name: str, packages: dict[str, Package]) -> str:
    facts = packages[name].facts.metadata
    keys = ("Name", "Version", "Summary", "Home-page", "Author", "Author-email", "License")
    rows = {key: facts[key].partition("\n")[0] if key in facts else "" for key in keys}
    rows["Location"] = str(packages[name].info.parent)
    rows["Requires"] = ", ".join(_required(packages[name], packages))
    rows["Required-by"] = ", ".join(each.name for each in packages.values() if name in _required(each, packages))
    return "\n".join(f"{key}: {value}" for key, value in rows.items())


def _required(package: Package, packages: dict[str, Package]) -> list[str]:
    """One with a marker is taken to count if it is there."""
    lines = (line for line in package.facts.requires or () if not re.search(r";.*\bextra\b", line))
    named = ((canonical(re.split(r"[^\w.-]", line)[0]), line) for line in lines)
    return sorted({name for name, line in named if ";" not in line or name in packages})


_VERBS = {"install": _install, "uninstall": _uninstall, "list": _list, "freeze": _list, "show": _show, "index": _index}
