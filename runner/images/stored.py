"""Images that the daemon has."""

from typing import NamedTuple

from docker.errors import NotFound
from docker.utils import parse_repository_tag

from runner.images.daemon import Daemon


class Stored(NamedTuple):
    name: str
    id: str
    platform: str
    labels: dict[str, str]


def stored(daemon: Daemon, name: str) -> Stored | None:
    with daemon.answering():
        try:
            found = daemon.api.inspect_image(name)  # type: ignore[no-untyped-call]
        except NotFound:
            return None
    labels = (found.get("Config") or {}).get("Labels") or {}
    return Stored(name, found["Id"], f"{found.get('Os')}/{found.get('Architecture')}", labels)


def add_name(daemon: Daemon, image: str, name: str) -> None:
    with daemon.answering():
        daemon.api.tag(image, *parse_repository_tag(name))


def daemon_platform(daemon: Daemon) -> str:
    with daemon.answering():
        return f"linux/{daemon.api.version()['Arch']}"
