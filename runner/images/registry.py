"""Pulls and pushes. The daemon does both, with the logins of `docker login`."""

import json
import re
from typing import Any

from docker import auth
from docker.errors import APIError, DockerException
from docker.types import CancellableStream
from docker.utils import parse_repository_tag

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.words import clipped, printable
from runner.images.daemon import Daemon
from runner.images.stored import Stored, add_name
from runner.images.streams import follow, slow_request


class RegistryError(Exception):
    """The registry cannot be reached, lacks the image, or refuses."""


def pull(daemon: Daemon, name: str, platform: str, monitor: Monitor) -> None:
    monitor.progress(f"Pulling {name}")
    repository, tag = parse_repository_tag(name)
    query = {"fromImage": repository, "tag": tag or "latest", "platform": platform}
    _transfer(daemon, repository, "/images/create", query, monitor)


def publish(daemon: Daemon, image: Stored, name: str, monitor: Monitor) -> str:
    """The digest of the manifest."""
    add_name(daemon, image.id, name)
    try:
        return _push(daemon, name, monitor)
    except RegistryError as error:
        remedy = f"Check the registry's address, and that `docker login {name.partition('/')[0]}` has been run."
        raise Failure("service_unavailable", f"{name} cannot be pushed: {error}.", remedy) from None


def _push(daemon: Daemon, name: str, monitor: Monitor) -> str:
    monitor.progress(f"Pushing {name}")
    repository, tag = parse_repository_tag(name)
    said = _transfer(daemon, repository, f"/images/{repository}/push", {"tag": tag}, monitor)
    if not (digests := re.findall(r"digest: (sha256:[0-9a-f]{64})", said)):
        raise RegistryError("the push ended before the registry confirmed it")
    return str(digests[-1])


def _transfer(daemon: Daemon, repository: str, path: str, query: dict[str, Any], monitor: Monitor) -> str:
    """What the daemon said about the image as a whole."""
    said: list[str] = []

    def hear(line: bytes) -> None:
        event = json.loads(line or "{}")
        if problem := event.get("errorDetail", {}).get("message") or event.get("error"):
            raise _error(problem)
        if "id" not in event:
            said.append(event.get("status", ""))
        elif event.get("status") in ("Pull complete", "Pushed"):
            monitor.progress(f"Layer {event['id']}: {event['status'].lower()}")

    try:
        login = auth.get_config_header(daemon.api, auth.resolve_repository_name(repository)[0])
    except DockerException as error:  # a credential helper's
        raise _error(error) from None
    with daemon.answering():
        try:
            headers = {"X-Registry-Auth": login or auth.encode_header({})}  # a push must have one
            response = slow_request(daemon, "POST", path, params=query, headers=headers, stream=True)
        except APIError as error:
            raise _error(error.explanation) from None
        with response:
            follow(CancellableStream(response.iter_lines(), response), hear, monitor)
    return "\n".join(said)


def _error(said: object) -> RegistryError:
    return RegistryError(clipped(printable(str(said)), 500).rstrip("."))
