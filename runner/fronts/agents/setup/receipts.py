"""What setup did to a file, kept beside a backup so that it can be undone.

{"format": 1, "path": …, "owner": …, "existed": true, "digest": …, "values": [[KEYS, VALUE]], "folders": […]}
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.home import Home
from runner.base.store import key_of
from runner.fronts.agents.setup.changes import Change, content_of
from runner.fronts.agents.setup.documents import Keys, left_alone

FORMAT = 1
_NAME = "receipt.json"


class Receipt(NamedTuple):
    path: Path
    owner: str
    """The file of hooks for whose sake it was changed. Codex's config is changed for several."""
    backup: bytes | None
    """The file as it would be without us."""
    digest: str
    """Of the file as we left it."""
    values: dict[Keys, Any]
    """Those that we set."""
    folders: list[Path]
    """Those that we made."""


def digest_of(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()


class Receipts:
    def __init__(self, home: Home) -> None:
        self._top = home.state / "setup"

    def backup_of(self, path: Path, owner: str) -> Path:
        return self._top / key_of(str(path), owner)[:12] / path.name

    def of(self, path: Path, owner: str) -> Receipt | None:
        return self._read(self.backup_of(path, owner).with_name(_NAME))

    def __iter__(self) -> Iterator[Receipt]:
        return filter(None, map(self._read, sorted(self._top.glob(f"*/{_NAME}"))))

    def keeping(self, receipt: Receipt) -> list[Change]:
        stored = {
            "format": FORMAT,
            "path": str(receipt.path),
            "owner": receipt.owner,
            "existed": receipt.backup is not None,
            "digest": receipt.digest,
            "values": list(receipt.values.items()),
            "folders": list(map(str, receipt.folders)),
        }
        return self._changes(receipt, receipt.backup, json.dumps(stored, indent=1).encode())

    def dropping(self, receipt: Receipt) -> list[Change]:
        return self._changes(receipt, None, None)[::-1]

    def _changes(self, receipt: Receipt, backup: bytes | None, stored: bytes | None) -> list[Change]:
        place = self.backup_of(receipt.path, receipt.owner)
        return [Change(at, content_of(at), new) for at, new in ((place, backup), (place.with_name(_NAME), stored))]

    def _read(self, file: Path) -> Receipt | None:
        if (content := content_of(file)) is None:
            return None
        try:
            if (stored := json.loads(content))["format"] != FORMAT:
                raise ValueError(f"it is not of format {FORMAT}, so perhaps a newer runner wrote it")
            path, values = Path(stored["path"]), {tuple(keys): value for keys, value in stored["values"]}
            backup, folders = content_of(file.with_name(path.name)), list(map(Path, stored["folders"]))
            is_lost = stored["existed"] and backup is None  # and must not pass for a file that we made
            digest = "lost" if is_lost else stored["digest"]
            return Receipt(path, stored["owner"], b"" if is_lost else backup, digest, values, folders)
        except (ValueError, LookupError, TypeError) as error:
            raise left_alone(file, f"cannot be read: {error}", "Delete it. Setup can do without.") from None
