"""Scores skills by how near they are in meaning to a request, with an embedding model that the operator has named."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.store import key_of, remembered
from runner.base.words import clipped, printable


class Meaning:
    """Not safe to use from several threads."""

    def __init__(self, model: str, home: Home) -> None:
        from runner.catalog.search.models.loading import SHELF

        self._model, self._home, self._shelf = model, home, SHELF
        with self._blaming_the_model("loaded"):
            self._encoder, source = SHELF.take(model, home)
        self._identity = key_of(source)
        self._texts: Sequence[str] = ()
        self._vectors: Any = None

    def similarities(self, request: str, texts: Sequence[str]) -> list[float]:
        """Cosines."""
        import numpy

        asked = self._unit_vector(request, self._encoder.prompts.request)
        if texts != self._texts:
            self._vectors = numpy.frombuffer(b"".join(map(self._kept, texts)), "float32").reshape(len(texts), -1)
            self._texts = texts
        return list((self._vectors @ asked).tolist())

    def _kept(self, text: str) -> bytes:
        def packed() -> bytes:
            return bytes(self._unit_vector(printable(text), self._encoder.prompts.passage).tobytes())

        return remembered(self._home, ("vector", self._identity, text), packed)

    def _unit_vector(self, text: str, prompt: str) -> Any:
        import numpy

        with self._blaming_the_model("run"), self._shelf.in_use:
            vector = numpy.asarray(self._encoder.encode(text, prompt), "float32")
            if not numpy.isfinite(vector).all():
                raise ValueError("it gives values that are not numbers.")
            return vector / (numpy.linalg.norm(vector) or 1)

    @contextmanager
    def _blaming_the_model(self, verb: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each of the libraries has errors of its own
            problem = f"The search model {clipped(self._model)} cannot be {verb}: {' '.join(str(error).split())}"
            advice = (
                "Install sandboxed-skill-runner[onnx] for ONNX weights or [embeddings] for PyTorch's, or unset "
                "RUNNER_SEARCH_MODEL."
                if isinstance(error, ImportError)
                else "Set RUNNER_SEARCH_MODEL to an embedding model's name or absolute path, such as "
                "Xenova/all-MiniLM-L6-v2."
            )
            raise Failure(
                "service_unavailable", clipped(problem, 600), advice, fix_by="operator", retryable=False
            ) from None
