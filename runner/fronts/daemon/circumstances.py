"""What a call takes from its process, and a client therefore has to have in common with a server."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from shutil import which

from runner.base.failure import Failure
from runner.call.services import Services
from runner.config.model import Config

_READ_BY_CALLS = re.compile(
    r"RUNNER_(RESTRICTED|SEARCH_MODEL)|SKILL_PATH|HOME|TMPDIR|XDG_(CONFIG|CACHE|STATE)_\w+|\w+_PROXY|SSL_\w+|NETRC"
    r"|REQUESTS_CA_BUNDLE|(PIP|UV|NPM_CONFIG|DOCKER|GIT_CONFIG)_.+|KUBECONFIG|NODE_EXTRA_CA_CERTS"
    r"|PLAYWRIGHT_DOWNLOAD_HOST|SANDBOX_RUNTIME|CODEX_SANDBOX\w*|SSLKEYLOGFILE|PYTHON(PATH|HOME|USERBASE)"
    r"|LD_(PRELOAD|LIBRARY_PATH)|NODE_(OPTIONS|PATH|TLS_\w+)|GIT_(DIR|WORK_TREE|COMMON_DIR|EXEC_PATH|\w+_PATHSPECS)",
    re.IGNORECASE,
)
_READ_BY_CLUSTER_LOGINS = re.compile(r"(KUBERNETES|AWS|AZURE|GOOGLE|CLOUDSDK)_\w+")
_READ_BY_MODEL_DOWNLOADS = re.compile(r"(HF|HUGGINGFACE|HUGGING_FACE|TRANSFORMERS)_\w+")
_READ_BY_CLONES = re.compile(r"SSH_(AUTH_SOCK|ASKPASS)|GIT_(SSH\w*|ASKPASS|SSL_\w+)")


def other_variables(environment: Mapping[str, str], config: Config, engine: str | None) -> list[str]:
    """The names of those that matter, and in which a client differs from this process."""
    if not (differing := {name for name, _ in environment.items() ^ _own_variables().items()}):
        return []
    patterns = [_READ_BY_CALLS, *([_READ_BY_CLUSTER_LOGINS] if (engine or config.engine) == "kubernetes" else [])]
    patterns += [_READ_BY_CLONES] if config.allow_urls else []
    patterns += [_READ_BY_MODEL_DOWNLOADS] if environment.get("RUNNER_SEARCH_MODEL") else []
    named = {*(secret.env for _, secret in config.every_secret), config.redis and config.redis.env, *_named_by_npm()}
    if "PATH" in differing and _finds_other_programs(environment.get("PATH", "")):
        named.add("PATH")
    return sorted(name for name in differing if name in named or any(each.fullmatch(name) for each in patterns))


def has_other_limits(pid: int, services: Services, config: Config) -> bool:
    """Native sandboxes lie below their runner's cgroup, so its limits, and whether it can be divided, are theirs."""
    if sys.platform != "linux":
        return False
    from runner.engine.native.delegation import is_in_our_cgroups, limiting_cgroups

    if is_in_our_cgroups(pid):
        return False
    try:
        enforcement = services.engines(config.engine, config).named("native").enforcement()
    except Failure:
        return False
    return "watched" in enforcement.values() or limiting_cgroups(pid) != limiting_cgroups(os.getpid())


def differ_by_process(paths: Iterable[str | None]) -> bool:
    return any(path and path != os.devnull and path.startswith(("/dev/", "/proc/")) for path in paths)


@cache
def _own_variables() -> dict[str, str]:
    """Reading `os.environ` decodes each value anew."""
    return dict(os.environ)


def _named_by_npm() -> list[str]:
    """Its settings usually take a registry's token from a variable."""
    names = []
    for key, usual in (("NPM_CONFIG_USERCONFIG", ["~/.npmrc"]), ("NPM_CONFIG_GLOBALCONFIG", _global_npmrcs())):
        for file in [named] if (named := os.environ.get(key) or os.environ.get(key.lower())) else usual:
            with suppress(OSError), open(os.path.expanduser(file), "rb", buffering=0) as settings:
                names += re.findall(r"\$\{(\w+)", settings.read().decode("latin-1"))
    return names


@cache
def _global_npmrcs() -> list[str]:
    node = which("node")
    return ["/etc/npmrc", *([str(Path(node).resolve().parent.parent / "etc/npmrc")] if node else [])]


def _finds_other_programs(path: str) -> bool:
    """Shells differ in PATH for many reasons, and the runner looks at this process's only for these."""
    return any(which(name, path=path) != which(name) for name in ("git", "node", "npm"))
