"""Calls a source package's build back end (PEP 517). This runs only in a sandbox, and a fresh one for each step."""

import functools
import importlib
import os
import sys
import tarfile
import tempfile
import tomllib
import traceback
import zipfile
from pathlib import Path
from typing import Any

LEGACY = {"requires": ["setuptools>=40.8.0"], "build-backend": "setuptools.build_meta:__legacy__"}
TAIL_BYTES = 1500


def run(step: str, subdirectory: str = "") -> list[str]:
    """Take one step of a build.

    Args:
        step: `declared` and `asked` return the build requirements in pyproject.toml and those that the back end
            adds. `build` makes the wheel.
        subdirectory: Where the project is in the archive.
    """
    output = os.path.abspath("wheel")
    os.chdir(_unpack(Path("source")) / subdirectory)
    project = Path("pyproject.toml")
    system = LEGACY | (tomllib.loads(project.read_text("utf-8")) if project.is_file() else {}).get("build-system", {})
    if step == "declared":
        return list(system["requires"])
    with tempfile.TemporaryFile("a+b") as log:
        for descriptor in (1, 2):  # compilers write here, and their last words are the explanation
            os.dup2(log.fileno(), descriptor)
        try:
            backend = _backend(system)
            if step == "asked":
                return list(getattr(backend, "get_requires_for_build_wheel", list)())
            backend.build_wheel(output)
            return []
        except (Exception, SystemExit) as error:
            sys.stdout.flush()
            log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
            cause = traceback.format_exception_only(error)[-1]
            raise RuntimeError(f"{cause}{log.read().decode(errors='replace')}".strip()) from error


def _unpack(source: Path) -> Path:
    folder = Path(tempfile.mkdtemp())
    if tarfile.is_tarfile(source):
        with tarfile.open(source) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)  # new in 3.11.4
            tar.extractall(folder)
    else:
        with zipfile.ZipFile(source) as archive:
            archive.extractall(folder)
    inside = list(folder.iterdir())
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def _backend(system: dict[str, Any]) -> Any:
    sys.path[:0] = map(os.path.abspath, system.get("backend-path", []))
    module, _, attributes = system["build-backend"].partition(":")
    return functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
