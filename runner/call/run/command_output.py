"""A command's output. All of it is passed on as it comes, and its start and end are kept for the result."""

from collections.abc import Callable, Iterable
from typing import Any

from runner.call.run.transcript import Stream, Transcript
from runner.gateway.access import BoundSecret
from runner.gateway.masking import Scrubber, spellings


class CommandOutput(Transcript):
    def __init__(self, limit: int) -> None:
        super().__init__(limit, is_script=False)
        self.stdout, self.stderr = Stream(limit // 2), Stream(limit // 2)
        self._listener: Callable[[str, bytes], object] | None = None
        self._hang_up: Callable[[str], object] = lambda _stream: None
        self._scrubbers: dict[str, Scrubber] = {}
        self._unheard: set[str] = set()

    def pass_on(
        self, listener: Callable[[str, bytes], object], secrets: Iterable[BoundSecret], hang_up: Callable[[str], object]
    ) -> None:
        self._listener, self._hang_up = listener, hang_up
        swaps = {
            form.encode(errors="surrogateescape"): f"[secret {secret.name}]".encode()
            for secret in secrets
            for form in (spellings(secret.value) if secret.is_exposed else ())
        }
        self._scrubbers = {stream: Scrubber(swaps) for stream in ("stdout", "stderr") if swaps}

    def add(self, stream: str, data: bytes) -> None:
        super().add(stream, data)
        if stream != "worker":
            self._tell(stream, self._scrubbers[stream].feed(data) if self._scrubbers else data)

    def finish(self) -> None:
        for stream, scrubber in self._scrubbers.items():
            self._tell(stream, scrubber.rest())

    def _tell(self, stream: str, data: bytes) -> None:
        if self._listener and data and stream not in self._unheard:
            try:
                self._listener(stream, data)
            except BrokenPipeError:
                self._unheard.add(stream)
                self._hang_up(stream)

    def data(self, exit_code: int) -> dict[str, Any]:
        """A signal's code is as a shell gives it."""
        return {
            "exit_code": exit_code if exit_code >= 0 else 128 - exit_code,
            "stdout": self.stdout.text(),
            "stderr": self.stderr.text(),
            "truncated": self.stdout.is_cut or self.stderr.is_cut,
        }
