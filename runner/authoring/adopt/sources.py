"""A script's Python source, and that of the modules in the skill that it imports."""

import ast
import posixpath
from collections.abc import Iterator

from runner.base.yamlfile import BadFile
from runner.skill.folder import Folder
from runner.skill.signature import parse_module

MAX_MODULES = 200


class Sources:
    """`modules` holds the script first. Raises BadFile if that cannot be parsed."""

    def __init__(self, folder: Folder, script: str) -> None:
        self.script = script
        self.modules = {script: parse_module(script, folder.read(script) or b"")}
        self._folder = folder
        pending = [script]
        while pending and len(self.modules) < MAX_MODULES:
            importer = pending.pop()
            for node in ast.walk(self.modules[importer]):
                for name in imported_by(node):
                    if (path := self.find(name, importer)) and path not in self.modules:
                        try:
                            self.modules[path] = parse_module(path, folder.read(path) or b"")
                        except BadFile:
                            continue
                        pending.append(path)

    def find(self, name: str, importer: str) -> str | None:
        """The file that `import name` means in `importer`, if the skill has it."""
        bare = name.lstrip(".")
        tops = [posixpath.dirname(self.script), "", posixpath.dirname(importer)]
        if dots := len(name) - len(bare):
            tops = [posixpath.join(importer, *[".."] * dots)]
        stems = (posixpath.join(top, *bare.split(".")) for top in tops)
        paths = (posixpath.normpath(stem + end) for stem in stems for end in (".py", "/__init__.py"))
        return next(filter(self._folder.file, paths), None)

    def nodes(self) -> Iterator[ast.AST]:
        return (node for module in self.modules.values() for node in ast.walk(module))


def imported_by(node: ast.AST) -> list[str]:
    """The modules that a statement may load. A relative one starts with dots."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        return [module, *(f"{module}{'.' if node.module else ''}{alias.name}" for alias in node.names)]
    return []


def last_name(node: ast.AST) -> str:
    """`c`, for `a.b.c` or `c`."""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
