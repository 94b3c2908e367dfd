"""How a model makes one vector of a text, as the files of sentence-transformers say. ONNX weights do not say it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from runner.catalog.search.models.encoder import Prompts

MODULES = "modules.json"
_POOLINGS = {"cls": "cls", "cls_token": "cls", "mean": "mean", "mean_tokens": "mean", "max": "max", "max_tokens": "max"}
_PLAIN_TRANSFORMER = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}


class Recipe(NamedTuple):
    pooling: str
    prompts: Prompts
    most_tokens: int
    lower_case: bool
    dimensions: int | None

    @classmethod
    def read(cls, folder: Path) -> "Recipe":
        """Refuses what it could not follow, since a wrong vector looks like a right one."""
        if not (modules := settings_in(folder / MODULES, list)):
            raise ValueError(f"it has no {MODULES} to say how its vectors are pooled.")
        kinds = [each["type"] for each in modules]
        steps = [kind.rpartition(".")[2] if kind.startswith("sentence_transformers.") else kind for kind in kinds]
        if steps not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]) or modules[0]["path"]:
            raise _needs_torch(f"the modules {', '.join(steps)}")
        general = settings_in(folder / "config_sentence_transformers.json")
        prompts = Prompts.among(general.get("prompts") or {}, general.get("default_prompt_name"))
        transformer = settings_in(folder / "sentence_bert_config.json")
        most_tokens = transformer.pop("max_seq_length", None) or _most_tokens(folder)
        lower_case = bool(transformer.pop("do_lower_case", False))
        for key, value in transformer.items():
            if value and value != _PLAIN_TRANSFORMER.get(key):
                raise _needs_torch(f"the setting {key}")
        pooling = _pooling(folder / modules[1]["path"] / "config.json", prompts)
        return cls(pooling, prompts, most_tokens, lower_case, general.get("truncate_dim"))


def settings_in(file: Path, kind: type = dict) -> Any:
    """Empty if there is no such file."""
    try:
        settings = json.loads(file.read_bytes())
    except FileNotFoundError:
        return kind()
    except ValueError as error:
        raise ValueError(f"{file.name} is not JSON: {error}") from None
    if not isinstance(settings, kind):
        raise ValueError(f"{file.name} holds no {'list' if kind is list else 'object'}.")
    return settings


def _most_tokens(folder: Path) -> int:
    limits = [
        settings_in(folder / "tokenizer_config.json").get("model_max_length"),
        settings_in(folder / "config.json").get("max_position_embeddings"),
    ]
    if not (stated := [int(each) for each in limits if each and 0 < each < 2**31]):  # larger stands for "unknown"
        raise ValueError("it does not say how many tokens it reads.")
    return min(stated)


def _pooling(file: Path, prompts: Prompts) -> str:
    settings = settings_in(file)
    flagged = [key.removeprefix("pooling_mode_") for key, on in settings.items() if on and "pooling_mode_" in key]
    stated = settings.get("pooling_mode") or flagged
    if not (modes := [stated] if isinstance(stated, str) else stated):
        raise ValueError(f"{file.parent.name}/{file.name} does not say how its vectors are pooled.")
    if len(modes) > 1 or modes[0] not in _POOLINGS:
        raise _needs_torch(f"pooling by {' and '.join(modes)}")
    if any(prompts) and not settings.get("include_prompt", True):
        raise _needs_torch("pooling that leaves out the prompt")
    return _POOLINGS[modes[0]]


def _needs_torch(what: str) -> ValueError:
    return ValueError(f"it uses {what}, which takes PyTorch weights and sandboxed-skill-runner[embeddings].")
