"""Finds and reads the host config."""

import os
from functools import lru_cache
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.store import remembered
from runner.config.grants import read_grants
from runner.config.model import Config, DefaultPolicy


def load_config(home: Home, named: str | None = None) -> Config:
    """The file `named`, or else the one in the runner's home, which need not exist."""
    path = Path(named) if named else home.config / "config.yaml"
    try:
        content = path.read_bytes() if named or os.path.lexists(path) else b""
        config = _checked(home, path, content, os.path.expanduser("~"))
    except (OSError, ValueError) as error:
        remedy = f"Ask the operator to correct {path}."
        raise Failure("not_permitted", f"Nothing runs until the host config can be read. {error}", remedy) from None
    if default := config.default_policy:
        config = config._replace(default_policy=_read(default, path, home))
    config = config._replace(grants=read_grants(home), is_always_restricted=config.restricted)
    switched_on = os.environ.get("RUNNER_RESTRICTED", "").strip().lower() not in ("", "0", "false", "no", "off")
    return config._replace(restricted=config.restricted or switched_on)


@lru_cache(8)
def _checked(home: Home, path: Path, content: bytes, persons_home: str) -> Config:
    key = ("config", str(path), content, persons_home, str(home.installed))
    return remembered(home, key, lambda: _parse(path, content))


def _parse(path: Path, content: bytes) -> Config:
    from runner.config.file import parse_config

    return parse_config(str(path), content)


def _read(default: DefaultPolicy, config: Path, home: Home) -> DefaultPolicy:
    from runner.policy.named import named_policy

    try:
        return default._replace(policy=named_policy(default.name, home))
    except Failure as failure:
        error = f"Nothing runs until `default_policy` in {config} can be read. {failure.error}"
        raise Failure("not_permitted", error, failure.suggestion) from None


def restricted(what: str) -> Failure:
    error = f"The runner is in restricted mode, which does not allow {what}."
    return Failure("not_permitted", error, "Call without it, or ask the operator to change the host config.")
