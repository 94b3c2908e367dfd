"""The sandbox's end of an order: one line of JSON goes out, and files and an answer come back."""

import json
import os
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any, BinaryIO

from runner.guest import layout

_PIECE = 2**20


class Refusal(Exception):
    """Says why, and what to do."""


def order(kind: str, into: Path | None = None, **fields: object) -> dict[str, Any]:
    facts = {"python": "{}.{}.{}".format(*sys.version_info), "processor": os.uname().machine, "glibc": _glibc()}
    with socket.socket(socket.AF_UNIX) as desk, open(desk.fileno(), "rb", _PIECE, closefd=False) as answers:
        desk.connect(layout.DESK)
        desk.sendall(json.dumps({"kind": kind, **facts, **fields}).encode() + b"\n")
        while (line := answers.readline()).endswith(b"\n"):
            answer: dict[str, Any] = json.loads(line)
            if answer["kind"] == "refused":
                raise Refusal(answer["why"])
            if answer["kind"] == "done":
                return answer
            _unpack(answer, answers, f"{into}/{answer['path']}")
    raise Refusal("The runner broke off, so nothing was installed.")


def ask(kind: str, **fields: object) -> bytes:
    """The host's answer to a question about the operator's indexes."""
    with tempfile.TemporaryDirectory() as folder:
        order(kind, Path(folder), **fields)
        return Path(folder, "answer").read_bytes()


def _glibc() -> str:
    try:
        return ".".join((os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc ").split(".")[:2])
    except (OSError, ValueError):  # musl
        return ""


def _unpack(entry: dict[str, Any], answers: BinaryIO, path: str) -> None:
    if not os.path.isdir(folder := os.path.dirname(path)):
        os.makedirs(folder)
    if entry["kind"] == "link":
        os.symlink(entry["target"], path)
        return
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o777 if entry["runs"] else 0o666), "wb") as file:
        for left in range(entry["size"], 0, -_PIECE):
            content = answers.read(min(left, _PIECE))
            if left == entry["size"] and path.endswith(".pyc") and content[4:5] == b"\1":
                content = content[:4] + b"\3" + content[5:]  # this copy's source can be edited, so have that checked
            file.write(content)
