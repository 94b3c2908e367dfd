"""Loads a script's third-party imports ahead of the call, and notices when that could change what the script does."""

from __future__ import annotations

import _ast
import os
import sys

from . import layout
from .linux import memfd_create

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Import = tuple[str, list[str]]

_NEVER_CHANGE = (layout.PACKAGES, layout.SKILL, layout.PLUGIN, "/usr/", "/proc/", "/sys/", "/etc/")


def preload(tree: _ast.Module, own_folders: list[str]) -> Callable[[], bool]:
    """Returns what says, once the call has come, whether a plain run would have got to the same point."""
    if not (imports := list(_third_party(tree.body, own_folders))):
        return lambda: True
    with _Watch() as watch:
        try:
            for module, names in imports:
                __import__(module, fromlist=names)
        except BaseException:
            watch.is_spoilt = True
    return watch.still_holds


def _third_party(body: list[_ast.stmt], own_folders: list[str]) -> Iterator[Import]:
    """Those that come before any of the skill's own code, which could set what they depend on."""
    own = {name.partition(".")[0] for folder in own_folders for name in os.listdir(folder)}
    for module, names in _leading(body):
        top = module.partition(".")[0]
        if not top or top in own:
            return
        if top not in sys.stdlib_module_names:
            if not any(finder.find_spec(top, None) for finder in sys.meta_path):
                return
            yield module, names


def _leading(body: list[_ast.stmt]) -> Iterator[Import]:
    """An empty name stands for anything that is not an import."""
    for node in body:
        if isinstance(node, _ast.Import):
            yield from ((alias.name, []) for alias in node.names)
        elif isinstance(node, _ast.ImportFrom) and not node.level:
            yield node.module or "", [alias.name for alias in node.names]
        elif isinstance(node, _ast.Try):
            yield from _leading(node.body + node.orelse + node.finalbody)
        elif not (
            isinstance(node, _ast.Expr | _ast.Assign)
            and isinstance(node.value, _ast.Constant)
            and all(isinstance(target, _ast.Name) for target in getattr(node, "targets", ()))
        ):
            yield "", []


class _Watch:
    """Sees whether imports print, or ask for what only the call brings: arguments, the workspace, the network."""

    def __init__(self) -> None:
        self.is_spoilt = False
        self._is_on = False
        self._paths: set[str] = set()

    def __enter__(self) -> _Watch:
        self._output, self._streams = memfd_create("output"), [os.dup(1), os.dup(2)]
        for stream in (1, 2):
            os.dup2(self._output, stream)
        self._stat, self._getcwd = os.stat, os.getcwd
        sys.argv = self._watched_list(sys.argv)
        os.stat, os.getcwd = self._watched_stat, self._watched_getcwd
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            functions.add(os.stat)
        sys.addaudithook(self._hear)
        self._is_on = True
        return self

    def __exit__(self, *_: object) -> None:
        self._is_on = False
        os.stat, os.getcwd = self._stat, self._getcwd
        sys.stdout.flush()
        sys.stderr.flush()
        self.is_spoilt |= os.fstat(self._output).st_size > 0
        for stream, saved in enumerate(self._streams, 1):
            os.dup2(saved, stream)
            os.close(saved)
        os.close(self._output)
        self._paths = {path for path in self._paths if not (os.path.isabs(path) and os.path.lexists(path))}

    def still_holds(self) -> bool:
        """Not if a file has appeared that the imports looked for, such as `matplotlibrc` in the workspace."""
        return not self.is_spoilt and not any(map(os.path.lexists, self._paths))

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._is_on:
            if event in ("open", "os.listdir", "os.scandir"):
                self._note(arguments[0])
            elif event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "os.chdir"):
                self.is_spoilt = True

    def _note(self, path: object) -> None:
        is_path = isinstance(path, str | bytes | os.PathLike)
        if self._is_on and is_path and not (name := os.fsdecode(path)).startswith(_NEVER_CHANGE):  # type: ignore[arg-type]
            self._paths.add(name)

    def _watched_stat(self, path: Any, **options: Any) -> os.stat_result:
        self._note(path)
        return self._stat(path, **options)

    def _watched_getcwd(self) -> str:
        # multiprocessing asks as it is imported, but only to complete the script's path, which is absolute here.
        self.is_spoilt |= self._is_on and sys._getframe(1).f_globals.get("__name__") != "multiprocessing.process"
        return self._getcwd()

    def _watched_list(self, items: list[str]) -> list[str]:
        def watched(name: str) -> Callable[..., Any]:
            def method(argv: list[str], *arguments: Any) -> Any:
                self.is_spoilt |= self._is_on and (name, arguments) != ("__getitem__", (0,))
                return getattr(list, name)(argv, *arguments)

            return method

        methods = ("__getitem__", "__iter__", "__len__", "__contains__", "copy")
        return type("list", (list,), {name: watched(name) for name in methods})(items)  # type: ignore[no-any-return]
