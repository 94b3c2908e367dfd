"""Runs a command-line program as if it had been started from a shell."""

from __future__ import annotations

import _ast
import gc
import json
import os
import signal
import sys
import types

from . import layout
from .link import write_all
from .linux import memfd_create
from .missing import NoSuchProgram, missing_in
from .preload import preload
from .quick_exit import leave_script
from .script_fixes import runnable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from .link import Link

_QUIET_RUNTIMES = {
    "tsx": {"GOMAXPROCS": "2"},  # its compiler would start a thread for each core
    "deno": {"NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"},
}


def prepare_script(action: dict[str, Any], runner: Link) -> Callable[[dict[str, Any]], None]:
    target, interpreter = action["target"], action["interpreter"]
    if interpreter and not any(os.access(f"{folder}/{interpreter[0]}", os.X_OK) for folder in os.get_exec_path()):
        raise NoSuchProgram(interpreter[0])
    python = _PythonScript(target, runner) if interpreter == ["python3"] else None

    def run(params: dict[str, Any]) -> None:
        arguments = [str(argument) for argument in params.pop("args", None) or ()]
        _set_stdin(params.pop("stdin", None) or (json.dumps(params) if params else ""))
        if python:
            python.run(arguments)
        else:
            program = "".join(interpreter[:1])
            _become([*interpreter, runnable(target, program), *arguments], _QUIET_RUNTIMES.get(program, {}))

    return run


def _set_stdin(text: object) -> None:
    if text:
        memory = memfd_create("stdin")
        write_all(memory, str(text).encode())
        os.lseek(memory, 0, os.SEEK_SET)
        os.dup2(memory, 0)
        os.close(memory)


def _become(command: list[str], defaults: dict[str, str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvpe(command[0], command, defaults | dict(os.environ))


class _PythonScript:
    """Runs in this interpreter, which is up already."""

    def __init__(self, target: str, runner: Link) -> None:
        skill = layout.skill_folder()
        self._target, self._path = target, os.path.join(skill, target)
        self._runner = runner
        self._environment = dict(os.environ)
        outermost = os.path.join(skill, *target.split("/")[:-1][:1])
        self._folders = list(dict.fromkeys([os.path.dirname(os.path.realpath(self._path)), outermost, skill]))
        self._package: str | None = None
        sys.modules["__main__"] = types.ModuleType("__main__")
        sys.modules["__main__"].__file__ = self._path
        sys.argv = [self._path]
        sys.path[:0] = self._folders
        with open(self._path, "rb") as file:
            source = file.read()
        try:
            tree: Any = compile(source, self._path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
            self._code = compile(tree, self._path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError):
            self._can_run_here: Callable[[], bool] = lambda: False
            return
        if any(isinstance(node, _ast.ImportFrom) and node.level for node in tree.body):  # meant for `python -m`
            self._package = os.path.dirname(target).replace("/", ".")
        self._can_run_here = preload(tree, self._folders)

    def run(self, arguments: list[str]) -> None:
        if not self._can_run_here():
            self._run_afresh(arguments)
        sys.argv += arguments
        self._link_is = os.getpid(), os.fstat(self._runner.outgoing).st_ino
        loaded_ahead = sys.modules.keys() - {"__main__"}
        gc.freeze()
        leave_script(self._exit_code(), loaded_ahead)

    def _exit_code(self) -> object:
        main = types.ModuleType("__main__")  # only now, since what is frozen is never collected
        vars(main).update(vars(sys.modules["__main__"]), __package__=self._package)
        sys.modules["__main__"] = main
        try:
            exec(self._code, vars(main))
        except SystemExit as leaving:
            if leaving.code:
                self._tell_what_is_missing(leaving, was_caught=True)
            return leaving.code
        except Exception as error:
            self._tell_what_is_missing(error, was_caught=False)
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # this frame is not the script's
            sys.excepthook(type(error), error, error.__traceback__)
            return 1
        return 0

    def _run_afresh(self, arguments: list[str]) -> NoReturn:
        environment = self._environment | {"PWD": os.environ["PWD"]}
        os.environ.clear()
        os.environ.update(environment)
        os.environ["PYTHONPATH"] = ":".join(filter(None, [*self._folders, os.environ.get("PYTHONPATH")]))
        module = self._target.removesuffix(".py").replace("/", ".")
        _become(["python3", *(["-Pm", module] if self._package else [self._path]), *arguments], {})

    def _tell_what_is_missing(self, error: BaseException, was_caught: bool) -> None:
        try:  # the script may have forked, or have closed the link and opened a file of its own under that number
            if (missing := missing_in(error)) and self._link_is == (
                os.getpid(),
                os.fstat(self._runner.outgoing).st_ino,
            ):
                self._runner.send("lacks", json.dumps({**missing, "caught": was_caught}).encode())
        except OSError:
            pass
