"""Asks Codex about its hooks. How it names and hashes them is its own business, and may change."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from runner import __version__
from runner.base.failure import Failure
from runner.base.words import clipped

_PATIENCE_SECONDS = 60
_OFFLINE = ("--config=features.plugins=false", "--config=analytics.enabled=false")


class Listed(NamedTuple):
    source: str
    key: str
    command: str
    digest: str
    is_trusted: bool
    is_enabled: bool


def hooks_in_force(folder: Path) -> list[Listed]:
    return _asked(folder, {})


def hooks_if_saved(content: bytes, path: Path) -> list[Listed]:
    """What Codex would list for this hooks.json. It is asked in a home of its own, so nothing has to be saved yet."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        (draft := Path(scratch, "hooks.json").resolve()).write_bytes(content)
        listed = _asked(draft.parent, {"CODEX_HOME": str(draft.parent)})
    return [
        each._replace(source=str(path), key=each.key.replace(each.source, str(path)))
        for each in listed
        if each.source == str(draft)
    ]


def _asked(folder: Path, variables: dict[str, str]) -> list[Listed]:
    if not (program := shutil.which("codex")):
        raise _failure("`codex` is not on PATH")
    with tempfile.TemporaryFile() as errors:
        try:
            with subprocess.Popen(
                [program, "app-server", *_OFFLINE],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=os.environ | variables,
                start_new_session=True,
            ) as server:
                (timer := threading.Timer(_PATIENCE_SECONDS, _end, [server])).start()
                try:
                    return _talk(server, folder)
                finally:
                    timer.cancel()
                    _end(server)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise _failure(f"{error}. Its last words: {clipped(said)}" if said else str(error)) from None


def _talk(server: "subprocess.Popen[bytes]", folder: Path) -> list[Listed]:
    assert server.stdin and server.stdout
    messages = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "skill-runner", "version": __version__}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(folder)]}},
    )
    server.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())
    server.stdin.flush()
    for answer in map(json.loads, server.stdout):
        if "error" in answer:
            raise ValueError(answer["error"]["message"])
        if answer.get("id") == 2:
            return [
                Listed(
                    hook["sourcePath"],
                    hook["key"],
                    hook.get("command") or "",
                    hook["currentHash"],
                    hook["trustStatus"] == "trusted",
                    hook["enabled"],
                )
                for hook in answer["result"]["data"][0]["hooks"]
            ]
    raise ValueError("it gave no answer")


def _end(server: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(server.pid, signal.SIGKILL)  # npm's `codex` is a parent of the real one


def _failure(why: str) -> Failure:
    error = f"Codex cannot be asked about its hooks, and it skips one that it does not trust: {why.rstrip('.')}."
    return Failure(
        "not_permitted", error, "Put a current `codex` on PATH, and see that it starts. Or name another agent."
    )
