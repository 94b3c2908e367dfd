"""Runs a model with ONNX Runtime."""

import json
import os
from pathlib import Path
from typing import Any

from runner.catalog.search.models.recipe import Recipe, settings_in

_OUTPUTS = ("last_hidden_state", "token_embeddings")


class OnnxEncoder:
    def __init__(self, folder: Path, weights: str, recipe: Recipe) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reports to its maker, unless told before it starts
        import onnxruntime

        self._recipe, self.prompts = recipe, recipe.prompts
        self._tokenizer = _tokenizer(folder, recipe.most_tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the texts are short, and skills need the cores too
        options.log_severity_level = 4  # what matters is raised
        self._session = onnxruntime.InferenceSession(str(folder / weights), options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._outputs = [each.name for each in self._session.get_outputs() if each.name in _OUTPUTS]
        if not self._outputs:
            raise ValueError(f"{weights} gives no {' or '.join(_OUTPUTS)}, as an embedding model would.")

    def encode(self, text: str, prompt: str) -> Any:
        import numpy

        text = prompt + text
        tokens = self._tokenizer.encode(text.lower() if self._recipe.lower_case else text)
        given = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        inputs = {name: numpy.array([each], "int64") for name, each in given.items() if name in self._inputs}
        [[states]] = self._session.run(self._outputs[:1], inputs)
        pooled = {"cls": states[0], "mean": states.mean(axis=0), "max": states.max(axis=0)}[self._recipe.pooling]
        return pooled[: self._recipe.dimensions]


def _tokenizer(folder: Path, most_tokens: int) -> Any:
    """The length and the padding in tokenizer.json are only what its last user left there."""
    from tokenizers import Tokenizer

    if not (described := settings_in(folder / "tokenizer.json")):
        raise ValueError("it has no tokenizer.json.")
    side = settings_in(folder / "tokenizer_config.json").get("truncation_side", "right")
    truncation = {"max_length": most_tokens, "direction": side.title(), "strategy": "LongestFirst", "stride": 0}
    tokenizer = Tokenizer.from_str(json.dumps(described | {"truncation": truncation, "padding": None}))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from tokenizers 1.0
