"""What `runner shell` prints: the command's bytes, and the runner's own lines."""

import codecs
import threading
from contextlib import suppress

from runner.base.result import Result
from runner.base.words import printable
from runner.fronts.cli.console import Console
from runner.fronts.notices import line_of, note, notices_of
from runner.fronts.streams import REFUSED

_DESCRIPTORS = {"stdout": 1, "stderr": 2}


class _AsText:
    """Spells out what a terminal would obey, wherever the pieces are cut."""

    def __init__(self, encoding: str) -> None:
        self._encoding, self._held = encoding, ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def __call__(self, piece: bytes, is_last: bool = False) -> bytes:
        text = self._held + self._decoder.decode(piece, is_last)
        self._held = "\r" if text.endswith("\r") and not is_last else ""  # it may be half of a line's end
        return printable(text.removesuffix(self._held)).encode(self._encoding, "backslashreplace")


class ShellOutput:
    def __init__(self, console: Console, wants_json: bool) -> None:
        self._console, self._wants_json = console, wants_json
        self._as_text = {descriptor: _AsText(encoding) for descriptor, encoding in console.terminals.items()}
        self._has_passed_any = self._is_within_a_line = False
        self._writing = threading.RLock()

    def pass_on(self, stream: str, piece: bytes) -> None:
        """Raises BrokenPipeError."""
        descriptor, self._has_passed_any = _DESCRIPTORS[stream], True
        as_text = self._as_text.get(descriptor)
        self._write(descriptor, as_text(piece) if as_text else piece)

    def progress(self, line: str) -> None:
        """A program that reads stderr expects the command's alone."""
        if self._wants_json or 2 in self._as_text:
            self._tell(line)

    def finish(self, result: Result) -> int:
        """Returns the exit code."""
        has_ended_by_itself = result.status == "success"
        if self._wants_json:
            with suppress(BrokenPipeError):
                self._write(1, f"{result.to_json()}\n".encode())
        else:
            notices = [*notices_of(result), *(self._the_rest(result) if has_ended_by_itself else ())]
            for descriptor, as_text in self._as_text.items():
                with suppress(BrokenPipeError):
                    self._write(descriptor, as_text(b"", is_last=True))
            for notice in notices:
                self._tell(line_of(notice))
        return int(result.data["exit_code"]) if has_ended_by_itself else REFUSED

    def _the_rest(self, result: Result) -> list[dict[str, str]]:
        """Prints the output of a result that was kept from before, with a note if that is not all of it."""
        notes = []
        if not self._has_passed_any:
            for stream in _DESCRIPTORS:
                with suppress(BrokenPipeError):
                    self.pass_on(stream, result.data[stream].encode(errors="replace"))
            if result.data["truncated"]:
                notes.append(note("Only the start and the end of the output were kept.", "Run it with a new key."))
        return notes

    def _tell(self, line: str) -> None:
        shown = printable(" ".join(line.strip().splitlines()))
        with self._writing, suppress(BrokenPipeError):
            start = "\n" if self._is_within_a_line else ""
            self._write(2, f"{start}{shown}\n".encode(self._console.terminals.get(2, "utf-8"), "backslashreplace"))

    def _write(self, descriptor: int, content: bytes) -> None:
        if content:
            if descriptor == 2 or self._console.is_merged:
                self._is_within_a_line = not content.endswith(b"\n")
            self._console.write(descriptor, content)
