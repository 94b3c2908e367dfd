"""Runs a model with sentence-transformers."""

from typing import Any

from runner.catalog.search.models.encoder import Prompts


class TorchEncoder:
    def __init__(self, folder: str) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(folder, device="cpu", local_files_only=True)
        self.prompts = Prompts.among(self._model.prompts, self._model.default_prompt_name)
        self._model.default_prompt_name = None  # so that no prompt means none

    def encode(self, text: str, prompt: str) -> Any:
        return self._model.encode(text, prompt=prompt or None, show_progress_bar=False)
