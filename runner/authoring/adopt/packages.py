"""The packages that a skill's imports ask for, and that it does not declare."""

import ast
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from packaging.utils import canonicalize_name

from runner.authoring.adopt.sources import Sources, imported_by, last_name
from runner.packages.model import Needs
from runner.packages.requirements import declared
from runner.packages.well_known import package_for
from runner.skill.folder import Folder

_OTHER_VERSIONS = {"annotationlib", "compression", "distutils", "imp", "cgi", "imghdr", "telnetlib", "__main__"}
"""Standard in some supported version of Python. A package of such a name is not what the script means."""


class Package(NamedTuple):
    name: str | None
    """None unless it is well known. The module's own name is no guide, since a stranger may have registered it."""
    module: str
    is_optional: bool
    """The script carries on without it."""


def missing_packages(needs: Needs, folder: Folder, programs: list[Sources]) -> list[Package]:
    own = {step.removesuffix(".py") for name in folder.files if name.endswith(".py") for step in name.split("/")}
    standard = sys.stdlib_module_names | _OTHER_VERSIONS
    stated = {canonicalize_name(line.name) for line in declared(needs) if not line.constraint}
    found: dict[str, Package] = {}
    for module, is_optional in (
        each for sources in programs for tree in sources.modules.values() for each in _imports(tree)
    ):
        top = module.partition(".")[0]
        if not re.fullmatch(r"[A-Za-z]\w*(?<!_)", top, re.ASCII) or top in standard or top in own:
            continue
        known = package_for(module)
        name, sign, version = (known or top).partition("<")
        name = canonicalize_name(name)
        if not any(_provides(each, name, is_guessed=known is None) for each in stated):
            is_optional &= name not in found or found[name].is_optional
            found[name] = Package(known and name + sign + version, top, is_optional)
    return [found[name] for name in sorted(found)]


def _provides(stated: str, wanted: str, is_guessed: bool) -> bool:
    """Another build of a package does, and so does a name that holds a guessed one, as python-foo holds foo."""
    plain = [re.sub("-(headless|binary|contrib)", "", name) for name in (stated, wanted)]
    return plain[0] == plain[1] or (is_guessed and (f"-{wanted}-" in f"-{stated}-" or stated == f"py{wanted}"))


def _imports(module: ast.Module) -> Iterator[tuple[str, bool]]:
    """Each imported module, and whether the script can do without it."""
    pending: list[tuple[ast.AST, bool]] = [(module, False)]
    while pending:
        node, is_optional = pending.pop()
        yield from ((name, is_optional) for name in imported_by(node)[isinstance(node, ast.ImportFrom) :])
        if isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING":
            pending += [(child, is_optional) for child in node.orelse]
        else:
            is_optional |= isinstance(node, ast.Try) and any(map(_carries_on, node.handlers))
            pending += [(child, is_optional) for child in ast.iter_child_nodes(node)]


def _carries_on(handler: ast.ExceptHandler) -> bool:
    caught = {last_name(node) for node in ast.walk(handler.type)} if handler.type else set()
    gives_up = any(isinstance(node, ast.Raise) or last_name(node) == "exit" for node in ast.walk(handler))
    return bool(caught & {"ImportError", "ModuleNotFoundError"}) and not gives_up
