"""The cache: values and folders kept under a key, each either whole or absent."""

import functools
import hashlib
import io
import os
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from runner.base.home import PACKAGE, Home, bundled
from runner.base.home_faults import NO_ROOM
from runner.base.locks import locked

T = TypeVar("T")


def key_of(*parts: object) -> str:
    """A name for plain values: strings, bytes, numbers and containers of them. See also `stored_as`."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def stored_as(name: str, fields: str) -> Callable[[T], T]:
    """Fixes how a named tuple is spelt in keys and files that outlive a release, whatever Python comes to call it.

    A field that is added later goes at the end, and counts only where it differs from its default.
    """

    def fix(kind: Any) -> Any:
        def spelt(value: Any) -> str:
            given = stated(value)
            shown = (pair for pair in zip(kind.stored_names, value, strict=True) if pair[0] in (*released, *given))
            return f"{name}({', '.join(f'{field}={each!r}' for field, each in shown)})"

        kind.stored_names, kind.__repr__ = (*released, *kind._fields[len(released) :]), spelt
        return kind

    released = fields.split()
    return fix


def stated(value: Any) -> dict[str, Any]:
    """The fields that differ from their defaults, by their stored names."""
    defaults, fields = value._field_defaults, zip(value.stored_names, value._fields, value, strict=True)
    return {name: each for name, field, each in fields if field not in defaults or each != defaults[field]}


@functools.cache
def code_version() -> str:
    """Changes with the runner's own code and presets, so that no version reads what another one worked out."""
    folders, sources = [str(PACKAGE), str(bundled("policies"))], []
    for folder in folders:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith((".py", ".yaml")):
                    sources.append((entry.path, entry.stat().st_mtime_ns))
                elif entry.name != "__pycache__" and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return key_of(sorted(sources))


class _PlainData(pickle.Unpickler):
    """Builds the runner's own named tuples, and calls nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name) if module.startswith("runner.") else None
        if not (isinstance(found, type) and issubclass(found, tuple)):
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
        return found


def _place(home: Home, key: object) -> str:
    return os.path.join(home.cache, "checked", key_of(code_version(), key))


def recall(home: Home, key: object) -> Any:
    """What was kept under `key`, or None if it is missing or damaged."""
    try:
        with open(_place(home, key), "rb", buffering=0) as file:
            stored = file.read()
    except OSError:
        return None
    checksum, content = stored[:32], stored[32:]
    return _PlainData(io.BytesIO(content)).load() if hashlib.sha256(content).digest() == checksum else None


def keep(home: Home, key: object, value: object) -> None:
    content = pickle.dumps(value)
    with suppress(OSError):  # a full or read-only cache only costs time
        place = home.cache_folder("checked") / os.path.basename(_place(home, key))
        draft = place.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        draft.write_bytes(hashlib.sha256(content).digest() + content)
        draft.replace(place)


def remembered(home: Home, key: object, work_out: Callable[[], T]) -> T:
    """Runs `work_out` once for `key`, which must hold everything that the outcome depends on."""
    if (value := recall(home, key)) is None:
        keep(home, key, value := work_out())
    return cast(T, value)


def made_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Returns `folder`, which `fill` makes if it is not there yet."""
    if not folder.is_dir():
        with locked(folder.with_name(folder.name + ".lock")):
            if not folder.is_dir():
                make_whole(folder, fill)
    return folder


def make_whole(folder: Path, fill: Callable[[Path], object]) -> None:
    """Under another name, and then in place of any folder that is there. The caller holds its lock."""
    import shutil

    draft = folder.with_name(folder.name + ".draft")
    shutil.rmtree(draft, ignore_errors=True)  # left by a runner that was killed
    if folder.is_dir():
        shutil.rmtree(folder.rename(draft))
    draft.mkdir()
    draft.chmod(0o755)  # a sandbox may run as another user
    try:
        fill(draft)
        draft.rename(folder)
    except OSError as error:
        if error.errno in NO_ROOM:  # a failed write names no file
            error.filename = error.filename or str(draft)
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
