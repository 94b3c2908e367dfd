"""Scores skills by how near they are in meaning to a request, with an embedding model that the operator has named."""

import os
from collections.abc import Sequence
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.store import keep, recall
from runner.base.words import clipped

_FILES = ["*.json", "*.safetensors", "*.model", "*.txt"]  # no code, and no pickled weights


class Meaning:
    """Not safe to use from several threads."""

    def __init__(self, model: str, home: Home) -> None:
        """`model` is a name on the Hugging Face Hub, or an absolute path: skills may write the current folder."""
        try:
            from huggingface_hub import snapshot_download
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            advice = "Install sandboxed-skill-runner[embeddings], or unset RUNNER_SEARCH_MODEL."
            raise _unusable(model, error, advice) from None
        try:
            self._folder = model if os.path.isabs(model) else snapshot_download(model, allow_patterns=_FILES)
            self._model = SentenceTransformer(self._folder, device="cpu", local_files_only=True)
        except Exception as error:  # each of the libraries below has errors of its own
            advice = "Set RUNNER_SEARCH_MODEL to a sentence-transformers model's name, or its absolute path."
            raise _unusable(model, error, advice) from None
        self._home = home
        self._texts: Sequence[str] = ()
        self._vectors: Any = None

    def similarities(self, request: str, texts: Sequence[str]) -> list[float]:
        """Cosines."""
        if texts != self._texts:
            self._vectors, self._texts = self._kept_vectors(texts), texts
        return list((self._vectors @ self._encode([request])[0]).tolist())

    def _kept_vectors(self, texts: Sequence[str]) -> Any:
        import numpy

        def key(text: str) -> object:
            return "vector", self._folder, text

        packed = {text: recall(self._home, key(text)) for text in texts}
        new = [text for text, vector in packed.items() if vector is None]
        for text, vector in zip(new, self._encode(new), strict=True):
            packed[text] = vector.astype("float32").tobytes()
            keep(self._home, key(text), packed[text])
        return numpy.frombuffer(b"".join(packed[text] for text in texts), "float32").reshape(len(texts), -1)

    def _encode(self, texts: list[str]) -> Any:
        return self._model.encode(texts, normalize_embeddings=True, show_progress_bar=False)


def _unusable(model: str, error: Exception, advice: str) -> Failure:
    problem = f"The search model {clipped(model)} cannot be loaded: {clipped(' '.join(str(error).split()), 300)}"
    return Failure("service_unavailable", problem, advice, fix_by="operator", retryable=False)
