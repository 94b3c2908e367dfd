"""What the runner made on a daemon and no longer needs."""

from collections.abc import Collection
from typing import Any, NamedTuple

from docker.errors import APIError, NotFound

from runner.base.home import Home
from runner.images import naming
from runner.images.build_container import SIGNATURE, name_prefix
from runner.images.daemon import LABEL, Daemon
from runner.images.stored import inspected


class UnusedImage(NamedTuple):
    id: str
    names: list[str]
    bytes: int
    """Without those of its parents."""


def build_containers(daemon: Daemon, home: Home) -> dict[str, str]:
    """The names, by ID, of those that runners with this home made."""
    with daemon.answering():
        found = daemon.api.containers(all=True, filters={"label": f"{LABEL}=build"})
    names = {container["Id"]: container["Names"][0].lstrip("/") for container in found if container["Names"]}
    return {container: name for container, name in names.items() if name.startswith(name_prefix(home))}


def unused_images(daemon: Daemon, current_tags: Collection[str], doomed: Collection[str]) -> list[UnusedImage]:
    """Children come before their parents. The containers `doomed` do not count as users."""
    with daemon.answering():
        in_use = {each["ImageID"] for each in daemon.api.containers(all=True) if each["Id"] not in doomed}
        listed = daemon.api.images(all=True, quiet=True, filters={"label": LABEL})
        images = sorted(filter(None, (inspected(daemon, each) for each in listed)), key=lambda i: -len(_layers(i)))
    kept = [each for each in images if each["Id"] in in_use or _is_wanted(each, current_tags)]
    needed = {_layers(each)[:depth] for each in kept for depth in range(1, len(_layers(each)) + 1)}
    sizes = {_layers(each): each["Size"] for each in images}
    return [
        UnusedImage(each["Id"], each["RepoTags"] or [], max(0, each["Size"] - sizes.get(_layers(each)[:-1], 0)))
        for each in images
        if _layers(each) not in needed
    ]


def remove_image(daemon: Daemon, image: UnusedImage) -> bool:
    """False if the daemon knows of a user. Its parents stay, since one of them is the operator's base."""
    with daemon.answering():
        for name in [*image.names, image.id]:
            try:
                daemon.api.remove_image(name, noprune=True)
            except NotFound:
                pass
            except APIError as error:
                if error.status_code != 409:
                    raise
                return False
    return True


def _layers(image: dict[str, Any]) -> tuple[str, ...]:
    return tuple(image["RootFS"]["Layers"])


def _is_wanted(image: dict[str, Any], current_tags: Collection[str]) -> bool:
    """Somebody else's, named by somebody else, the local base, or a current skill's."""
    tag = image["Config"]["Labels"].get(naming.TAG_LABEL)
    return image.get("Comment") != SIGNATURE or any(
        tag in current_tags if name.endswith(f":{tag}") else not name.startswith(f"{naming.LAYERS}:")
        for name in image["RepoTags"] or []
    )
