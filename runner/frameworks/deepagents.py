"""A sandbox backend for deepagents."""

import posixpath
from collections.abc import Callable
from functools import cached_property, partial
from typing import TypeVar

from runner.base.result import Result
from runner.frameworks._files import Files, NotDone
from runner.frameworks._session import Ending, InSession, missing

try:
    from deepagents.backends.protocol import (
        DeleteResult,
        EditResult,
        ExecuteResponse,
        FileDownloadResponse,
        FileInfo,
        FileUploadResponse,
        GlobResult,
        GrepResult,
        LsResult,
        ReadResult,
        SandboxBackendProtocol,
        WriteResult,
    )
    from deepagents.backends.sandbox import BaseSandbox
    from deepagents.backends.utils import compile_grep_include_glob
except ImportError as error:
    raise missing("deepagents", "deepagents") from error

__all__ = ["SkillSandbox"]

_Answer = TypeVar("_Answer")


class SkillSandbox(InSession, SandboxBackendProtocol):
    """For `create_deep_agent(backend=…)`. Commands and file tools run in a session of the skill, under its policy."""

    @property
    def id(self) -> str:
        return self.session

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return _response(self._shell(command, merged=True, timeout=timeout or None))

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return _response(await self._ashell(command, merged=True, timeout=timeout or None))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def write(self, file_path: str, content: str) -> WriteResult:
        """It replaces no file, as LangChain's standard tests require."""
        return _or_error(WriteResult, lambda: self._write(file_path, content))

    def ls(self, path: str) -> LsResult:
        return _or_error(LsResult, lambda: self._scripts.ls(path))

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> ReadResult:
        return _or_error(ReadResult, lambda: self._scripts.read(file_path, offset, limit))

    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        return _or_error(EditResult, lambda: self._scripts.edit(file_path, old_string, new_string, replace_all))

    def delete(self, file_path: str) -> DeleteResult:
        return _or_error(DeleteResult, lambda: self._scripts.delete(file_path))

    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        """Folders match too, and paths are relative to a given `path`, as LangChain's standard tests require."""
        return _or_error(GlobResult, lambda: self._glob(pattern, path))

    def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> GrepResult:
        search = partial(self._scripts.grep, pattern, glob=glob, max_count=max_count)
        return _or_error(GrepResult, lambda: search(path or self._files.working_folder()))

    @cached_property
    def _files(self) -> Files:
        return Files(self._shell)

    @cached_property
    def _scripts(self) -> "_Scripts":
        return _Scripts(self)

    def _write(self, path: str, content: str) -> WriteResult:
        self._files.put(path, content.encode(), may_replace=False)
        return WriteResult(path=path)

    def _glob(self, pattern: str, path: str | None) -> GlobResult:
        root = posixpath.join("/", path or self._files.working_folder())
        found = self._scripts.glob(pattern, root)
        if found.matches is None:
            return found
        folders, is_all = self._files.folders_below(root)
        names = [(posixpath.relpath(each["path"], root), False) for each in found.matches]
        names += [(name, True) for name in filter(compile_grep_include_glob(pattern), folders)]
        start = "" if path and path != "/" else root
        found.matches = [FileInfo(path=posixpath.join(start, name), is_dir=is_dir) for name, is_dir in sorted(names)]
        found.truncated |= not is_all
        return found

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        try:
            self._files.put(path, content, may_replace=True)
        except NotDone as why:
            return FileUploadResponse(path, why.kind or str(why))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        try:
            return FileDownloadResponse(path, self._files.get(path))
        except NotDone as why:
            return FileDownloadResponse(path, error=why.kind or str(why))


class _Scripts(BaseSandbox):
    """deepagents' own file tools. They parse what a command prints, and would take a refusal for an empty folder."""

    def __init__(self, sandbox: SkillSandbox) -> None:
        self._sandbox = sandbox

    @property
    def id(self) -> str:
        return self._sandbox.id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        # Or `python3 -c` would import a json.py of the workspace.
        stdout, ending = self._sandbox._files.run(f"export PYTHONSAFEPATH=1\n{command}")
        return ExecuteResponse(stdout.decode(errors="replace") + ending.stderr, ending.exit_code)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return self._sandbox.upload_files(files)

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return self._sandbox.download_files(paths)


def _response(result: Result) -> ExecuteResponse:
    ending = Ending.of(result)
    return ExecuteResponse(ending.stderr_and_lines, ending.exit_code, bool(result.data.get("truncated")))


def _or_error(kind: Callable[..., _Answer], step: Callable[[], _Answer]) -> _Answer:
    try:
        return step()
    except (NotDone, ValueError) as why:  # a pattern that is refused, or half of a surrogate pair
        return kind(error=f"Error: {why}")
