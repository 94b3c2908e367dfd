"""The hook's files, which are JSON. No sandbox sees the folder that they are in."""

import _json
import os

from runner.base.early_home import state_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1
_KEEP_DAYS = {"tickets": 7, "conversations": 180}
_DAY = 86400


class _AsJsonDoes:
    """What the scanner behind `json.loads` asks of its decoder."""

    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


def parsed(content: bytes) -> "dict[str, Any]":
    """Raises ValueError."""
    try:
        value, _ = _json.make_scanner(_AsJsonDoes)(content.decode("utf-8", "surrogateescape").lstrip(), 0)  # type: ignore[arg-type]
    except Exception:  # its own errors need `json` to have been imported
        value = None
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value


def as_json(value: object) -> str:
    if isinstance(value, str):
        return _json.encode_basestring_ascii(value)
    if isinstance(value, dict):
        return f"{{{', '.join(f'{as_json(key)}: {as_json(each)}' for key, each in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_json, value))}]"
    return "null" if value is None else str(value).lower()


def name_for(*parts: object) -> str:
    from _blake2 import blake2s

    return blake2s(as_json(parts).encode(), digest_size=10).hexdigest()


def place(*names: str) -> str:
    return os.path.join(state_folder(), "agents", str(FORMAT), *names)


def read(path: str) -> "dict[str, Any]":
    """Empty if there is none. Raises OSError, and ValueError with the path."""
    try:
        with open(path, "rb", buffering=0) as file:
            return parsed(file.read())
    except FileNotFoundError:
        return {}
    except ValueError:
        raise ValueError(f"{path} is damaged, and can be removed") from None


def write(path: str, value: object) -> None:
    make_folder_for(path)
    with open(draft := f"{path}.{os.urandom(4).hex()}", "wb") as file:
        file.write(as_json(value).encode())
    os.replace(draft, path)


def make_folder_for(path: str) -> None:
    for folder in (state_folder(), place(), os.path.dirname(path)):
        os.makedirs(folder, 0o700, exist_ok=True)


def remove_the_old() -> None:
    """Looks once a day."""
    from time import time

    if os.path.exists(mark := place("tidied")) and time() - os.stat(mark).st_mtime < _DAY:
        return
    write(mark, {})
    for kind, days in _KEEP_DAYS.items():
        for name in os.listdir(place(kind)) if os.path.isdir(place(kind)) else ():
            try:
                if time() - os.stat(path := place(kind, name)).st_mtime > days * _DAY:
                    os.unlink(path)
            except FileNotFoundError:  # another hook was first
                continue
