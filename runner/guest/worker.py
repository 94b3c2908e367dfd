"""The process that runs the skill. Whatever it tells the runner counts as the skill's own word."""

from __future__ import annotations

import json
import os
import signal
import site
import sys

from . import layout
from .function import prepare_function
from .missing import missing_in
from .quick_exit import leave, note_the_worker
from .script import prepare_script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from .link import Link

_KEPT_BYTES = 32 * 1024


def main(runner: Link, start: dict[str, Any], before_each_call: Callable[[], None]) -> None:
    action, pid = start["action"], os.getpid()
    try:
        _settle_in(start["env"])
        if action["kind"] == "script":
            run_script = prepare_script(action, runner)
        else:
            call = prepare_function(action, runner)
        before_each_call()
        pid = os.getpid()
        runner.send("ready", unbuilt())
        request = json.loads(runner.receive()[1])
        if not start["reuse"]:
            note_the_worker()
        os.chdir(request["workspace"])
        os.environ["PWD"] = request["workspace"]
        if action["kind"] != "script":
            kind, body = call(request)
            if kind == "returned" and len(body) > start["output"]:
                kept = min(len(body) // 2, _KEPT_BYTES)
                _finish(runner, pid, "too_large", body[:kept] + body[-kept:], size=len(body))
            _finish(runner, pid, kind, body)
    except BaseException as error:
        _finish(runner, pid, "raised", _described(error))
    run_script(request["params"])


def _settle_in(env: dict[str, str]) -> None:
    """Does what Python's own start would have done, had the supervisor let it."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(layout.SKILL)
    os.environ.clear()
    os.environ.update(env)
    if "TZ" in env:
        import time

        time.tzset()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]  # so that a killed skill leaves its logs
    site.setquit()
    site.addsitedir(f"{layout.PACKAGES}/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages")
    site.addsitepackages(set(sys.path))
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(":"))


def unbuilt() -> bytes:
    try:
        with open(f"{layout.PACKAGES}/{layout.UNBUILT}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def _described(error: BaseException) -> bytes:
    import traceback

    def text(value: object, most: int) -> str | None:
        return str(value)[:most] if isinstance(value, str | int) else None

    is_exit = isinstance(error, SystemExit)
    fields = {
        "type": type(error).__name__[:100],
        "message": str(error)[:4000],
        "code": None if is_exit else text(getattr(error, "code", None), 100),
        "suggestion": text(getattr(error, "suggestion", None), 2000),
        **missing_in(error),
        "traceback": "".join(traceback.format_exception(error))[-16_000:],
    }
    return json.dumps(fields).encode()


def _finish(runner: Link, pid: int, kind: str, body: bytes, **fields: int) -> NoReturn:
    try:
        if os.getpid() == pid:  # not a fork that the skill let run on
            runner.send(kind, body, **fields)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        leave(0)
