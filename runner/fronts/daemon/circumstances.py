"""What a call takes from its process, and a client therefore has to have in common with a server."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from shutil import which

from runner.config.model import Config

_READ_BY_CALLS = re.compile(
    r"RUNNER_RESTRICTED|SKILL_PATH|HOME|XDG_(CONFIG|CACHE|STATE)_\w+|\w+_PROXY|SSL_\w+|REQUESTS_CA_BUNDLE|NETRC"
    r"|(PIP|UV|NPM_CONFIG|DOCKER|GIT_CONFIG)_.+|KUBECONFIG|NODE_EXTRA_CA_CERTS|PLAYWRIGHT_DOWNLOAD_HOST",
    re.IGNORECASE,
)
_READ_BY_CLUSTER_LOGINS = re.compile(r"(KUBERNETES|AWS|AZURE|GOOGLE|CLOUDSDK)_\w+")


def has_other_variables(environment: Mapping[str, str], config: Config, engine: str | None) -> bool:
    differing = {name for name in (*environment, *os.environ) if environment.get(name) != os.environ.get(name)}
    patterns = [_READ_BY_CALLS, *([_READ_BY_CLUSTER_LOGINS] if (engine or config.engine) == "kubernetes" else [])]
    return (
        any(pattern.fullmatch(name) for pattern in patterns for name in differing)
        or not differing.isdisjoint([*(secret.env for secret in config.secrets.values()), *_named_by_npm()])
        or ("PATH" in differing and _finds_another_node(environment.get("PATH", "")))
    )


def differ_by_process(paths: Iterable[str | None]) -> bool:
    return any(path and path != os.devnull and path.startswith(("/dev/", "/proc/")) for path in paths)


def _named_by_npm() -> list[str]:
    """Its settings usually take a registry's token from a variable."""
    file = os.environ.get("NPM_CONFIG_USERCONFIG") or os.environ.get("npm_config_userconfig") or "~/.npmrc"  # noqa: SIM112
    with suppress(OSError):
        return re.findall(r"\$\{(\w+)", Path(os.path.expanduser(file)).read_text("latin-1"))
    return []


def _finds_another_node(path: str) -> bool:
    """Shells differ in PATH for many reasons, and only an install looks at this process's, for these."""
    return any(which(name, path=path) != which(name) for name in ("node", "npm"))
