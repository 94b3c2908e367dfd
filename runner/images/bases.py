"""Finds the image that skills' images start from."""

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.config.model import DockerSettings
from runner.images.daemon import Daemon
from runner.images.naming import LOCAL_BASE, OFFICIAL_BASE
from runner.images.stored import Stored, add_name, daemon_platform, stored


def base_at_hand(daemon: Daemon, settings: DockerSettings, platform: str) -> Stored | None:
    names = [settings.base_image] if settings.base_image else [OFFICIAL_BASE, LOCAL_BASE]
    return next((base for name in names if (base := stored(daemon, name)) and base.platform == platform), None)


def pulled_base(daemon: Daemon, settings: DockerSettings, platform: str, monitor: Monitor) -> Stored:
    from runner.images.registry import RegistryError, pull

    name = settings.base_image or OFFICIAL_BASE
    before = stored(daemon, name)
    try:
        pull(daemon, name, platform, monitor)
    except RegistryError as error:
        raise no_base(daemon, settings, platform, f"cannot be pulled ({error})") from None
    if not (base := stored(daemon, name)):
        raise no_base(daemon, settings, platform, "was not pulled in full")
    if before and before.platform == daemon_platform(daemon) and "@" not in name:
        add_name(daemon, before.id, name)  # a pull for another platform took the name of the operator's own image
    return base


def no_base(daemon: Daemon, settings: DockerSettings, platform: str, why: str) -> Failure:
    name = settings.base_image or OFFICIAL_BASE
    if settings.base_image:
        remedy = f"Check that `docker pull {name}` works, or change docker.base_image in the host config."
    elif platform == daemon_platform(daemon):
        remedy = f"Run `docker pull {name}`. Where no registry can be reached, `runner base` makes a base locally."
    else:
        remedy = "Build where a registry can be reached, or name a base for that platform in docker.base_image."
    return Failure("engine_unavailable", f"The base image {name} for {platform} {why}.", remedy)
