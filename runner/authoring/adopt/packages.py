"""The packages that a skill's imports and instructions ask for, and that it does not declare."""

import ast
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from packaging.utils import canonicalize_name

from runner.authoring.adopt.instructions import Install, Instructions
from runner.authoring.adopt.sources import Sources, imported_by, last_name
from runner.packages.model import Needs
from runner.packages.requirements import declared
from runner.packages.well_known import package_for
from runner.skill.folder import Folder

MOST_DOCUMENTED = 8
"""Instructions that name more packages survey a field, and no task needs them all."""
_OTHER_VERSIONS = {"annotationlib", "compression", "distutils", "imp", "cgi", "imghdr", "telnetlib", "__main__"}
"""Standard in some supported version of Python. A package of such a name is not what the script means."""


class Package(NamedTuple):
    name: str | None
    """None unless it is well known or in an install line. A stranger may have registered the module's own name."""
    module: str
    """Empty if nothing is seen to import it."""
    is_optional: bool
    """The script carries on without it."""


def missing_packages(needs: Needs, folder: Folder, programs: list[Sources], told: Instructions) -> list[Package]:
    """What its scripts import is needed. What only its instructions name is too, unless that is in doubt."""
    stated = {line.name for line in declared(needs) if not line.constraint}
    trees = [(tree, False) for sources in programs for tree in sources.modules.values()]
    installs = [each for command in told.installs for each in command]
    installs.sort(key=lambda each: each.is_aside)
    of_scripts, of_examples = (_imported(each, folder, stated, installs) for each in (trees, told.imports))
    of_lines: dict[str, Package] = {}
    for line, is_aside in installs:
        if not any(_provides(each, line.name, is_guessed=False) for each in (*stated, *of_lines)):
            of_lines[line.name] = Package(line.bare, "", is_aside)
    documented = of_examples | {name: _either(each, of_examples.get(name)) for name, each in of_lines.items()}
    is_a_survey = sum(bool(each.name) and not each.is_optional for each in documented.values()) > MOST_DOCUMENTED
    if stated or is_a_survey:
        first = () if stated else next(filter(None, told.installs), ())
        sure = {each.line.name for each in first if not each.is_aside}
        documented = {name: each._replace(is_optional=name not in sure) for name, each in documented.items()}
    found = documented | {name: _either(each, documented.get(name)) for name, each in of_scripts.items()}
    return [found[name] for name in sorted(found)]


def _either(package: Package, other: Package | None) -> Package:
    if not other:
        return package
    return Package(package.name, package.module or other.module, package.is_optional and other.is_optional)


def _imported(
    trees: list[tuple[ast.Module, bool]], folder: Folder, stated: set[str], installs: list[Install]
) -> dict[str, Package]:
    own = {step.removesuffix(".py") for name in folder.files if name.endswith(".py") for step in name.split("/")}
    standard = sys.stdlib_module_names | _OTHER_VERSIONS
    found: dict[str, Package] = {}
    for module, is_optional in dict.fromkeys(each for pair in trees for each in _imports(*pair)):
        top = module.partition(".")[0]
        if not re.fullmatch(r"[A-Za-z]\w*(?<!_)", top, re.ASCII) or top in standard or top in own:
            continue
        known = package_for(module)
        plain, sign, version = (known or top).partition("<")
        name: str = canonicalize_name(plain)
        if any(_provides(each, name, is_guessed=known is None) for each in stated):
            continue
        lines = [each.line for each in installs if _provides(each.line.name, name, is_guessed=known is None)]
        if line := min(lines, key=lambda each: each.name != name, default=None):
            name, requirement = line.name, line.bare
        else:
            requirement = name + sign + version if known else ""
        found[name] = _either(Package(requirement or None, top, is_optional), found.get(name))
    return found


def _provides(stated: str, wanted: str, is_guessed: bool) -> bool:
    """Another build of a package does, and so does a name that holds a guessed one, as python-foo holds foo."""
    plain = [re.sub("-(headless|binary|contrib)", "", name) for name in (stated, wanted)]
    return plain[0] == plain[1] or (is_guessed and (f"-{wanted}-" in f"-{stated}-" or stated == f"py{wanted}"))


def _imports(module: ast.Module, is_optional: bool) -> Iterator[tuple[str, bool]]:
    """Each imported module, and whether the script can do without it."""
    pending: list[tuple[ast.AST, bool]] = [(module, is_optional)]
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
