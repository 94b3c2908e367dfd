"""Gets a skill's image into the registry, if there is a Docker daemon to build it with."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.locks import locked
from runner.base.progress_monitor import Monitor
from runner.base.store import key_of
from runner.config.model import DockerSettings
from runner.images import naming
from runner.packages.model import Target, Workshop
from runner.skill.model import RunOwnSkill, Skill

if TYPE_CHECKING:
    from runner.images.daemon import Daemon
    from runner.images.layers import Layers
    from runner.images.stored import Stored


class Supply:
    """Safe to use from many threads."""

    def __init__(self, registry: str, platform: str, settings: DockerSettings, home: Home) -> None:
        self._registry = registry
        self._platform = platform
        self._settings = settings
        self._home = home
        self._seen_to: set[str] = set()
        self._daemon: Daemon | None = None
        self._lock = threading.Lock()

    def image_of(self, skill: Skill, monitor: Monitor, run_own: RunOwnSkill) -> str:
        """Without a daemon it is taken to be there, and a pod that cannot pull it says what to do."""
        if skill.part and not self._daemon_at_hand():
            skill = skill.whole  # which is what `runner build` pushes
        name = naming.reference(self._registry, skill, naming.tag_of(skill, self._settings, self._platform, self._home))
        if name not in self._seen_to and (daemon := self._daemon_at_hand()) and not _is_pushed(daemon, name):
            from runner.base.presence import announce
            from runner.images.skill_images import Images

            announce(self._home, monitor.check)
            images = Images(daemon, self._settings, self._home)
            image = images.built(skill, self._platform) or images.build(skill, self._platform, monitor, run_own)
            self._push(daemon, image, name, monitor)
        self._seen_to.add(name)
        return name

    def workshop(self, skill: Skill, said: Target, monitor: Monitor, run_own: RunOwnSkill) -> Workshop:
        from runner.images.skill_images import Images, workshop_for

        def layers() -> "Layers":
            if not (daemon := self._daemon_at_hand()):
                error = "A package has to be built, and the runner has no Docker daemon to make an image for that."
                raise Failure("engine_unavailable", error, "Choose a version that needs no build.")
            return Images(daemon, self._settings, self._home).layers(self._platform, monitor)

        return workshop_for(skill, said, self._settings, run_own, layers)

    def pullable(self, image: str) -> str:
        """The image that builds source packages comes as its ID on the daemon."""
        if not image.startswith("sha256:") or not (daemon := self._daemon_at_hand()):
            return image
        from runner.images.stored import stored

        name = f"{self._registry}/{naming.LAYERS}:{image.removeprefix('sha256:')}"
        if builder := stored(daemon, image):
            self._push(daemon, builder, name, Monitor())
        return name

    def _push(self, daemon: "Daemon", image: "Stored", name: str, monitor: Monitor) -> None:
        """One at a time for each repository, since a registry can refuse two that bring the same layer at once."""
        from runner.images.registry import publish

        turn = self._home.cache_folder("building") / key_of("push", name.rpartition(":")[0])
        with locked(turn, while_waiting=monitor.check):
            if not _is_pushed(daemon, name):
                publish(daemon, image, name, monitor)

    def _daemon_at_hand(self) -> "Daemon | None":
        from runner.images.daemon import Daemon

        with self._lock, suppress(Failure):
            self._daemon = self._daemon or Daemon()
        return self._daemon

    def forget(self, name: str) -> None:
        """After a pod has failed to start, since the registry may have lost the image."""
        self._seen_to.discard(name)

    def close(self) -> None:
        if self._daemon:
            self._daemon.close()


def _is_pushed(daemon: "Daemon", name: str) -> bool:
    from docker.errors import APIError

    with daemon.answering():
        try:
            daemon.api.inspect_distribution(name)  # type: ignore[no-untyped-call]
        except APIError:  # registries differ in how they say no; if it is something else, the push will say
            return False
    return True
