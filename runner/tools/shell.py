"""The tools that need a skill's shell. Each is one command, so it reaches exactly what the skill's policy grants."""

import base64
import codecs
import posixpath
import re
from collections.abc import Callable
from shlex import quote
from typing import Any

from runner.base.failure import Failure
from runner.base.result import Result, failed
from runner.base.units import size_text
from runner.base.words import clipped
from runner.call.request import Caller
from runner.tools.builtin import READ_FILE, SHELL, WRITE_FILE
from runner.tools.pages import PAGE_CHARACTERS

USUAL_SESSION = "main"
PAGE_BYTES = PAGE_CHARACTERS
MAX_IMAGE_BYTES = 3_750_000
"""5 MB in base64."""
_IMAGES = {
    "image/png": "89504e470d0a1a0a*",
    "image/jpeg": "ffd8ff*",
    "image/gif": "474946383[79]61*",
    "image/webp": "52494646????????57454250",
}
"""Patterns for their first 12 bytes, in hex."""
_MISSING, _NO_FILE = 66, 65

NameSession = Callable[[str | None, Caller], str | None]
"""From what the model asks for to the session that it gets. Raises Failure."""


def in_conversation(asked: str | None, caller: Caller) -> str | None:
    """Without a conversation, unrelated calls would share the usual session."""
    return USUAL_SESSION if asked is None and caller.conversation else asked or None


class Picture(Result):
    """`image` is no part of the JSON, where a model would get it as megabytes of text."""

    __slots__ = ("image",)
    image: bytes


class Command:
    """One use of a tool: `Runner.shell` is called with `arguments` and `options`, and `answer` gets its result."""

    def __init__(self, folder: str, asked: dict[str, Any], session: str | None) -> None:
        self._asked = asked
        self.arguments = (folder, self._text(), self._stdin(), session, asked.get("cwd") or None)

    def _text(self) -> str:
        return str(self._asked["command"])

    def _stdin(self) -> str | bytes | None:
        return self._asked.get("stdin")

    def options(self, given: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in given.items() if key != "confirm"}

    def answer(self, result: Result) -> Result:
        if result.status == "error":
            return result
        try:
            return self._of_success(result)
        except Failure as failure:
            return _like(result, failed(failure))

    def _of_success(self, result: Result) -> Result:
        if not self.arguments[3] and "session" not in self._asked:
            result.summary += " Name a `session` to keep /tmp, installed packages and background processes."
        return result

    def _cannot(self, verb: str, result: Result) -> Failure:
        why = clipped(result.data["stderr"].strip().rpartition(": ")[2], 200)
        error = f"{clipped(self._asked['path'])} could not be {verb}: {why}."
        return Failure("path_denied", error, "Choose a path that the skill may use, such as one in the workspace.")


class Writing(Command):
    def _text(self) -> str:
        folder = posixpath.dirname(path := self._asked["path"])
        return f"mkdir -p -- {_word(folder)} && " * bool(folder) + f"cat > {_word(path)}"

    def _stdin(self) -> bytes:
        content = self._asked["content"]
        try:
            return base64.b64decode(content, validate=True) if self._asked["base64"] else bytes(content.encode())
        except ValueError as error:
            raise Failure("invalid_params", f"The content cannot be decoded: {error}.", "Send it again.") from None

    def _of_success(self, result: Result) -> Result:
        if result.data["exit_code"]:
            raise self._cannot("written", result)
        path, (_, _, content, session, _) = self._asked["path"], self.arguments
        dropped = (each["target"] for each in result.denied if each["kind"] == "path")
        if any(f"/{posixpath.normpath(path)}".endswith(f"/{name.lstrip('/')}") for name in dropped):
            error = f"{clipped(path)} was dropped: it is outside what {result.meta['skill']} may write."
            raise Failure("path_denied", error, "Choose a path that the skill may write.")
        if not result.files and not session:
            error = f"{clipped(path)} lies in the sandbox's own folders, and without a session those are not kept."
            raise Failure("path_denied", error, "Write it in the workspace, or name a session.")
        result.data = {"path": path, "bytes": len(content or "")}
        if not result.files:
            result.summary += f" No file of the workspace changed, so {clipped(path)} is only in this session."
        return result


class Reading(Command):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._output = bytearray()

    def _text(self) -> str:
        path, offset = _word(self._asked["path"]), int(self._asked["offset"])
        checks = f"test -e {path} || exit {_MISSING}; test -f {path} || exit {_NO_FILE}"
        images = "".join(f"{start}) kind={kind} from=1 most={MAX_IMAGE_BYTES};; " for kind, start in _IMAGES.items())
        return (
            f"{checks}; kind=text from={offset + 1} most={PAGE_BYTES}; "
            f"case $(od -An -v -N12 -tx1 < {path} | tr -d ' \\n') in {images}esac; "
            f"echo $kind $(wc -c < {path}) && tail -c +$from < {path} | head -c $most"
        )

    def options(self, given: dict[str, Any]) -> dict[str, Any]:
        """A replayed result would come without the output."""
        return super().options(given) | {"output": self._hear, "idempotency_key": None}

    def _hear(self, stream: str, piece: bytes) -> None:
        if stream == "stdout" and len(self._output) < 2 * MAX_IMAGE_BYTES:
            self._output += piece

    def _of_success(self, result: Result) -> Result:
        path, offset, code = self._asked["path"], int(self._asked["offset"]), result.data["exit_code"]
        if code == _MISSING:
            error = f"{clipped(path)} does not exist, or {result.meta['skill']} may not see it."
            raise Failure(
                "not_found", error, f"Look with `ls` in {SHELL.name}. A relative path starts at the workspace."
            )
        if code == _NO_FILE:
            raise Failure("invalid_params", f"{clipped(path)} is not a file.", f"List it with `ls` in {SHELL.name}.")
        heading = re.match(rb"(text|image/[a-z]{3,4}) (\d{1,19})\n", self._output)
        if code or result.data["stderr"] or not heading:
            raise self._cannot("read", result)
        kind, size, content = heading[1].decode(), int(heading[2]), bytes(self._output[heading.end() :])
        if kind in _IMAGES:
            return _like(result, _picture(path, kind, content, size))
        end = offset + PAGE_BYTES
        text, count = _text_of(content, path, is_last=end >= size)
        following = end - (len(content) - count) if end < size else None  # a masked secret has another length
        data = {"path": path, "bytes": size, "text": text, "next_offset": following}
        return _like(
            result, Result("success", data, f"Read {'a part of ' * bool(offset or following)}{clipped(path)}.")
        )


COMMANDS: dict[str, type[Command]] = {SHELL.name: Command, READ_FILE.name: Reading, WRITE_FILE.name: Writing}


def _word(path: str) -> str:
    """For bash, which is to expand nothing but the home folder."""
    return f"~/{quote(path[2:] or '.')}" if path == "~" or path.startswith("~/") else quote(path)


def _like(original: Result, answer: Result) -> Result:
    answer.files, answer.denied, answer.meta = original.files, original.denied, original.meta
    return answer


def _picture(path: str, kind: str, content: bytes, size: int) -> Picture:
    if size > MAX_IMAGE_BYTES:
        error = f"{clipped(path)} has {size_text(size)}, and an image may have {size_text(MAX_IMAGE_BYTES)}."
        raise Failure("output_limit", error, f"Make a smaller copy with {SHELL.name}, and read that.")
    picture = Picture("success", {"path": path, "bytes": size, "media_type": kind}, f"{clipped(path)} is an image.")
    picture.image = content
    return picture


def _text_of(content: bytes, path: str, is_last: bool) -> tuple[str, int]:
    """With the count of its bytes, since a page may end within a character."""
    try:
        if b"\0" not in content:
            return codecs.utf_8_decode(content, "strict", is_last)
    except UnicodeDecodeError:
        pass
    error = f"{clipped(path)} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image."
    raise Failure("invalid_params", error, f"Convert it to one of those with {SHELL.name}, and read that.")
