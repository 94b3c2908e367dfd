"""Files in a session, for a program to act on: each step is a command, and either holds in full or raises."""

import hashlib
import posixpath
from collections.abc import Callable
from shlex import quote

from runner.base.result import Result
from runner.base.units import GB, MB, size_text
from runner.base.words import clipped
from runner.frameworks._session import Ending

MOST_ANSWER_BYTES, MOST_DOWNLOAD_BYTES = 16 * MB, 1 * GB
_SEARCH_SECONDS = 3
_NO_FILE = "Not a regular file"
_KINDS = {
    "No such file or directory": "file_not_found",
    "Is a directory": "is_directory",
    **dict.fromkeys(["Permission denied", "Operation not permitted", "Read-only file system"], "permission_denied"),
    **dict.fromkeys(["Not a directory", "File name too long", "File exists", _NO_FILE], "invalid_path"),
}
_HAS_IT = 73


class NotDone(Exception):
    """In words for a model. `kind` is for a program, where there is one that fits."""

    def __init__(self, words: str, kind: str | None = None) -> None:
        super().__init__(words)
        self.kind = kind


class Files:
    def __init__(self, shell: Callable[..., Result]) -> None:
        self._shell = shell

    def run(self, command: str, stdin: bytes = b"", most: int = MOST_ANSWER_BYTES) -> tuple[bytes, Ending]:
        """With all of its stdout, of which a result has only the start and the end."""
        stdout = bytearray()

        def hear(stream: str, piece: bytes) -> None:
            if stream == "stdout":
                stdout.extend(piece)
                if len(stdout) > most:
                    raise BrokenPipeError

        result = self._shell(command, stdin, output=hear)
        ending = Ending.of(result)
        is_denied = ending.stopped_by == "path_denied" or any(each["kind"] == "path" for each in result.denied)
        if is_denied or ending.stopped_by or (result.meta.get("dry_run") and result.files):
            raise NotDone(ending.lines.strip(), "permission_denied" if is_denied else None)
        if len(stdout) > most:
            raise NotDone(f"The answer is larger than {size_text(most)}. Ask for a part of it.")
        return bytes(stdout), ending

    def working_folder(self) -> str:
        return self.run("pwd")[0].decode(errors="replace").removesuffix("\n")

    def folders_below(self, root: str) -> tuple[list[str], bool]:
        """Relative to it, and whether those are all."""
        listing = r"\( -path /proc -o -path /sys -o -path /dev \) -prune -o -type d -printf '%P\0'"
        names, ending = self.run(f"timeout {_SEARCH_SECONDS} find -H {quote(root)} -mindepth 1 {listing}")
        return names.decode(errors="replace").split("\0")[:-1], not ending.exit_code

    def get(self, path: str) -> bytes:
        command = f"{_only_a_file(path)}; cat {quote(path)} && sha256sum < {quote(path)} >&2"
        content, ending = self.run(command, most=MOST_DOWNLOAD_BYTES)
        if ending.exit_code:
            raise _cannot("read", path, ending)
        if not ending.stderr.startswith(hashlib.sha256(content).hexdigest()):
            raise NotDone(f"{clipped(path)} holds a secret, or was changed while it was read.")
        return content

    def put(self, path: str, content: bytes, may_replace: bool) -> None:
        steps = [_only_a_file(path), f"mkdir -p {quote(posixpath.dirname(path))} && cat > {quote(path)}"]
        if not may_replace:
            steps.insert(1, f"[ ! -f {quote(path)} ] || exit {_HAS_IT}")
        _, ending = self.run("; ".join(steps), content)
        if ending.exit_code == _HAS_IT:
            raise NotDone(f"{clipped(path)} already exists. Edit it, or delete it and then write it.")
        if ending.exit_code:
            raise _cannot("written", path, ending, " Choose a path in the workspace, which `pwd` shows, or in /tmp.")


def _only_a_file(path: str) -> str:
    """A command that fails for a pipe or a device, which might never end, and has errors worded in English."""
    if not path.startswith("/") or "\0" in path:
        raise NotDone(f"{clipped(path)!r} is not an absolute path. `pwd` shows the workspace's.", "invalid_path")
    word = quote(path)
    return f"export LC_ALL=C; [ -f {word} ] || [ -d {word} ] || [ ! -e {word} ] || {{ echo {_NO_FILE} >&2; exit 1; }}"


def _cannot(verb: str, path: str, ending: Ending, advice: str = "") -> NotDone:
    why = clipped(ending.stderr.strip().rpartition(": ")[2])
    return NotDone(f"{clipped(path)} could not be {verb}: {why}.{advice}", _KINDS.get(why))
