"""A skill's image: at hand, pulled or built. Every call comes through here, so it imports little."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.presence import announce
from runner.base.progress_monitor import Monitor
from runner.config.model import DockerSettings
from runner.images import naming
from runner.images.bases import base_at_hand, no_base, pulled_base
from runner.images.daemon import Daemon
from runner.images.stored import Stored, daemon_platform, stored
from runner.packages.model import Target, Workshop
from runner.skill.model import RunOwnSkill, Skill

if TYPE_CHECKING:
    from runner.images.layers import Layers


class Images:
    """Safe to use from many threads. Raises Failure."""

    def __init__(self, daemon: Daemon, settings: DockerSettings, home: Home) -> None:
        self._daemon = daemon
        self._settings = settings
        self._home = home
        self._platform: str | None = None

    def platform(self) -> str:
        """The daemon's own."""
        self._platform = self._platform or daemon_platform(self._daemon)
        if self._platform not in naming.PLATFORMS:
            error = f"The Docker daemon runs on {self._platform}, for which no image can be built."
            raise Failure("engine_unavailable", error, f"Use a daemon on {' or '.join(naming.PLATFORMS)}.")
        return self._platform

    def ready(self, skill: Skill, monitor: Monitor, run_own: RunOwnSkill) -> str:
        """The image's ID."""
        announce(self._home, monitor.check)
        guess = self._platform or naming.host_platform()  # the daemon is slow to say, and it is nearly always this
        image = self._at_hand(skill, guess)
        if not image and self.platform() != guess:
            image = self._at_hand(skill, self.platform())
        image = image or self._pull(skill.whole, monitor)
        return (image or self.build(skill, self.platform(), monitor, run_own)).id

    def built(self, skill: Skill, platform: str) -> Stored | None:
        """The image that was built here, unless its base has moved since or it lacks what is installed today."""
        if image := stored(self._daemon, naming.reference(naming.LOCAL, skill, self._tag(skill, platform))):
            base = stored(self._daemon, image.labels.get(naming.BASE_NAME_LABEL) or naming.LOCAL_BASE)
            if base and base.platform == platform and base.id != image.labels.get(naming.BASE_ID_LABEL):
                return None
            if naming.may_lack_packages(image.labels, skill):
                return None
        return image

    def build(self, skill: Skill, platform: str, monitor: Monitor, run_own: RunOwnSkill) -> Stored:
        return self.layers(platform, monitor).build(skill, self._tag(skill, platform), run_own)

    def layers(self, platform: str, monitor: Monitor) -> "Layers":
        from runner.images.layers import Layers

        daemon, settings = self._daemon, self._settings
        base = base_at_hand(daemon, settings, platform) or pulled_base(daemon, settings, platform, monitor)
        return Layers(daemon, self._home, base, platform, settings.build_limits, monitor)

    def base_in_words(self) -> str:
        if not (base := base_at_hand(self._daemon, self._settings, self.platform())):
            raise no_base(self._daemon, self._settings, self.platform(), "is not on this daemon")
        return f"{base.name} ({base.id.removeprefix('sha256:')[:12]}, {base.platform})"

    def _tag(self, skill: Skill, platform: str) -> str:
        return naming.tag_of(skill, self._settings, platform, self._home)

    def _at_hand(self, skill: Skill, platform: str) -> Stored | None:
        """The whole skill's image serves each of its actions."""
        image = self._pulled(whole := skill.whole, platform) or self.built(whole, platform)
        return image or (self.built(skill, platform) if skill.part else None)

    def _pulled(self, skill: Skill, platform: str) -> Stored | None:
        if not self._settings.registry:
            return None
        tag = self._tag(skill, platform)
        image = stored(self._daemon, naming.reference(self._settings.registry, skill, tag))
        if image and image.labels.get(naming.TAG_LABEL) != tag:
            error = f"{image.name} was not built from this version of {skill.name}."
            remedy = f"Push the skill again with `runner build --push`, and run `docker rmi {image.name}` here."
            raise Failure("build_failed", error, remedy, fix_by="operator")
        return image

    def _pull(self, skill: Skill, monitor: Monitor) -> Stored | None:
        if not self._settings.registry or skill.needs.extra:
            return None
        from runner.images.registry import RegistryError, pull

        name = naming.reference(self._settings.registry, skill, self._tag(skill, self.platform()))
        try:
            pull(self._daemon, name, self.platform(), monitor)
        except RegistryError as error:
            monitor.progress(f"It cannot be pulled ({error}), so it is built here")
        return self._pulled(skill, self.platform())


def workshop_for(
    skill: Skill, said: Target, settings: DockerSettings, run_own: RunOwnSkill, layers: Callable[[], "Layers"]
) -> Workshop:
    """Only a build needs layers, so wheels can be added to an image that was made elsewhere."""

    def run_in_sandbox(folder: Path, workspace: Path, tools: Path | None, params: dict[str, Any]) -> Any:
        made = layers()
        return made.sandbox(made.system_for(skill), run_own)(folder, workspace, tools, params)

    system = " ".join([settings.base_image or naming.OFFICIAL_BASE, *sorted(set(skill.apt))])
    return Workshop(said._replace(system=system), run_in_sandbox)
