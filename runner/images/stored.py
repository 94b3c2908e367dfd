"""Images that the daemon has."""

from contextlib import suppress
from typing import Any, NamedTuple

from docker.errors import NotFound
from docker.utils import parse_repository_tag

from runner.images.daemon import Daemon


class Stored(NamedTuple):
    name: str
    id: str
    platform: str
    labels: dict[str, str]


def inspected(daemon: Daemon, name: str) -> dict[str, Any] | None:
    with daemon.answering(), suppress(NotFound):
        return dict(daemon.api.inspect_image(name))  # type: ignore[no-untyped-call]
    return None


def stored(daemon: Daemon, name: str) -> Stored | None:
    if not (found := inspected(daemon, name)):
        return None
    labels = (found.get("Config") or {}).get("Labels") or {}
    return Stored(name, found["Id"], f"{found.get('Os')}/{found.get('Architecture')}", labels)


def add_name(daemon: Daemon, image: str, name: str) -> None:
    with daemon.answering():
        daemon.api.tag(image, *parse_repository_tag(name))


def daemon_platform(daemon: Daemon) -> str:
    with daemon.answering():
        return f"linux/{daemon.api.version()['Arch']}"
