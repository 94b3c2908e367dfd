"""Finds or downloads a model's files, and picks the library that runs them."""

import glob
import os
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from runner.base.forks import in_each_child
from runner.base.home import Home
from runner.base.store import keep, recall
from runner.catalog.index import changed_at
from runner.catalog.search.models.encoder import Encoder
from runner.catalog.search.models.recipe import MODULES, Recipe, settings_in
from runner.catalog.search.models.with_onnx import OnnxEncoder
from runner.catalog.search.models.with_torch import TorchEncoder
from runner.catalog.search.stamps import Stamps, are_current

_TORCH_FILES = ("*.safetensors", "*.model", "*.txt")  # no code, and no pickled weights
_TORCH_WEIGHTS = ("*.safetensors", "*.bin", "*/*.safetensors", "*/pytorch_model*.bin")
_ONNX_WEIGHTS = ("onnx/model.onnx", "model.onnx")


class Files(NamedTuple):
    folder: str
    recipe_folder: str
    onnx_weights: str | None = None
    """Without them, PyTorch runs it."""


class Source(NamedTuple):
    """All that a model's vectors depend on."""

    files: Files
    stamps: Stamps


class Shelf:
    """Keeps the last model for the whole process, since a daemon has a new runner for each command."""

    def __init__(self) -> None:
        self._start_afresh()
        in_each_child(self, Shelf._start_afresh)

    def _start_afresh(self) -> None:
        self.in_use = threading.Lock()
        """To be held while its encoder runs."""
        self._last: tuple[str, Encoder, Source] | None = None

    def take(self, model: str, home: Home) -> tuple[Encoder, Source]:
        with self.in_use:
            if not (self._last and self._last[0] == model and are_current(self._last[2].stamps)):
                self._last = (model, *_load(model, home))
            return self._last[1:]


SHELF = Shelf()


def _load(model: str, home: Home) -> tuple[Encoder, Source]:
    """`model` is a name on the Hugging Face Hub, or an absolute path: skills may write the current folder."""
    from huggingface_hub.constants import HF_HUB_CACHE

    has_torch = find_spec("sentence_transformers") is not None
    key = ("search model", model, has_torch, HF_HUB_CACHE)
    known: Source | None = None if os.path.isabs(model) else recall(home, key)
    files = known.files if known and are_current(known.stamps) else _files(model, has_torch)
    encoder: Encoder = (
        OnnxEncoder(Path(files.folder), files.onnx_weights, Recipe.read(Path(files.recipe_folder)))
        if files.onnx_weights
        else TorchEncoder(files.folder)
    )
    folders = map(glob.escape, (files.folder, files.recipe_folder))
    paths = sorted(path for folder in folders for path in glob.glob(f"{folder}/**", recursive=True))
    keep(home, key, source := Source(files, {path: changed_at(path) for path in paths}))  # the Hub is not asked again
    return encoder, source


def _files(model: str, has_torch: bool) -> Files:
    """PyTorch comes first, since it can run every kind of model."""
    if has_torch:
        folder = _folder(model, *_TORCH_FILES)
        if any(glob.glob(pattern, root_dir=folder) for pattern in _TORCH_WEIGHTS):
            return Files(folder, folder)
    for weights in _ONNX_WEIGHTS:
        folder = _folder(model, weights)
        if os.path.isfile(os.path.join(folder, weights)):
            return Files(folder, _recipe_folder(model, folder), weights)
    if has_torch:  # a bag of words has no weights
        return Files(folder, folder)
    raise ImportError(f"it has no {' or '.join(_ONNX_WEIGHTS)}, and sentence-transformers is not installed.")


def _recipe_folder(model: str, folder: str) -> str:
    """An export on the Hub may hold no recipe, and name the original that does."""
    if os.path.isabs(model) or os.path.exists(os.path.join(folder, MODULES)):
        return folder
    original = str(settings_in(Path(folder, "config.json")).get("_name_or_path", ""))
    # Under another name it may be the model that this one was trained from, with another recipe.
    is_namesake = original.split("/")[1:] == model.split("/")[-1:] and not os.path.isabs(original)
    return _folder(original) if is_namesake else folder


def _folder(model: str, *patterns: str) -> str:
    from huggingface_hub import snapshot_download

    if not os.path.isabs(model):
        return str(snapshot_download(model, allow_patterns=["*.json", *patterns]))
    if not os.path.isdir(model):
        raise ValueError("there is no such folder.")
    return model
