"""The Docker daemon: found as the `docker` command finds it, and never waited for without a deadline."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from importlib.util import find_spec
from typing import Any

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from docker.utils import kwargs_from_env, version_lt
from urllib3.exceptions import HTTPError

from runner.base.failure import Failure
from runner.base.outer_sandbox import LEAVE_IT, is_in_sandbox
from runner.base.words import clipped

OLDEST_API = "1.41"
"""Docker 20.10."""
PING_SECONDS = 10
ANSWER_SECONDS = 60
LABEL = "skill-runner"
"""Everything that the runner makes on a daemon has this label. Its value says what the thing is."""

_START_IT = (
    "Start Docker, or point DOCKER_HOST or `docker context use` at a daemon that runs. "
    "Under an MCP client, DOCKER_HOST goes under `env` in the client's entry for the runner."
)

try:
    from pywintypes import error as _windows_error  # type: ignore[import-untyped, unused-ignore]

    PIPE_ERRORS: tuple[type[Exception], ...] = (_windows_error, RuntimeError)
    """What the SDK's named pipe raises in place of an OSError: when it fails, and once it is closed."""
except ImportError:
    PIPE_ERRORS = ()
_OUT_OF_REACH: tuple[type[Exception], ...] = (DockerException, HTTPError, OSError, *PIPE_ERRORS)


class Daemon:
    """Safe to use from many threads. Raises `engine_unavailable`."""

    def __init__(self) -> None:
        self.address = "its usual address"
        with self.answering():
            where = _located()
            self.address = where.get("base_url") or self.address
            if self.address.startswith("ssh://") and not find_spec("paramiko"):
                error = f"The Docker daemon at {self.address} is reached with paramiko, which is not installed."
                raise Failure("engine_unavailable", error, "Run `pip install paramiko` where the runner is installed.")
            self.api = docker.APIClient(**where, version=OLDEST_API, use_ssh_client=True)
            headers = self.ping()
            self.api.close()
            self._require_fit(headers)
            # The daemon's own version, since current releases refuse old ones.
            version = headers["Api-Version"]
            self.api = docker.APIClient(**where, version=version, timeout=ANSWER_SECONDS, use_ssh_client=True)

    def _require_fit(self, headers: Any) -> None:
        if "Libpod-Api-Version" in headers:  # its API takes neither a seccomp profile nor a tmpfs's owner
            error = f"The daemon at {self.address} is Podman, which cannot make the runner's containers."
            raise Failure("engine_unavailable", error, "Use a Docker daemon, or on Linux --engine native.")
        if version_lt(version := headers.get("Api-Version", "0"), OLDEST_API):
            error = f"The Docker daemon at {self.address} is too old: it speaks API {version}."
            raise Failure("engine_unavailable", error, f"Upgrade to Docker 20.10 (API {OLDEST_API}) or later.")
        if headers.get("OSType", "linux") != "linux":
            error = f"The Docker daemon at {self.address} does not run Linux containers."
            raise Failure("engine_unavailable", error, "Switch Docker Desktop to Linux containers.")

    def clock(self) -> int:
        """The daemon's own time, in seconds. A virtual machine's can be far from ours."""
        return int(parsedate_to_datetime(self.ping()["Date"]).timestamp())

    def ping(self) -> Any:
        """The answer's headers."""
        with self.answering():
            answer = self.api.get(f"{self.api.base_url}/_ping", timeout=PING_SECONDS)
            answer.raise_for_status()
            return answer.headers

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Goes around every use of `api`. Catch inside it the errors that mean something else, such as NotFound."""
        try:
            yield
        except APIError as error:
            said = clipped(str(error.explanation or error), 500).rstrip(".")
            remedy = "Tell the operator, who finds more with `runner doctor --engine docker`."
            raise Failure("engine_unavailable", f"The Docker daemon refused: {said}.", remedy) from None
        except _OUT_OF_REACH as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: BaseException) -> Failure:
        while cause := error.__cause__ or error.__context__:
            error = cause
        if isinstance(error, TimeoutError):
            problem = f"The Docker daemon at {self.address} does not answer in time."
            return Failure("engine_unavailable", problem, "Call again, or restart Docker.", retryable=True)
        why = clipped(getattr(error, "strerror", None) or str(error), 300).rstrip(".")
        is_passing = isinstance(error, ConnectionError)
        problem = f"No Docker daemon can be reached at {self.address} ({why})."
        return Failure("engine_unavailable", problem, _remedy(error), retryable=is_passing)

    def close(self) -> None:
        self.api.close()


def _remedy(error: BaseException) -> str:
    if not isinstance(error, PermissionError):
        return _START_IT
    is_filtered = error.errno == errno.EPERM  # a socket's own permissions give EACCES
    return LEAVE_IT if is_filtered and is_in_sandbox() else "Join the group `docker`, or use rootless Docker."


def _located() -> dict[str, Any]:
    """DOCKER_HOST, then DOCKER_CONTEXT, then the current context."""
    where: dict[str, Any] = dict(kwargs_from_env())
    if "base_url" in where:
        return where
    try:
        found = ContextAPI.kwargs_from_context()
    except Exception as error:  # the SDK raises a bare one for a damaged context
        raise DockerException(str(error)) from None
    if not found:  # the SDK would fall back to the default daemon, which is not the one that was asked for
        name = os.environ.get("DOCKER_CONTEXT") or "that is current"
        error_text = f"The Docker context {clipped(name)} does not exist."
        raise Failure("engine_unavailable", error_text, "Choose one that `docker context ls` shows.")
    return {**found, **where}
