"""The browsers that the person has had Playwright download."""

import os
import re

from runner.guest.browsers import COMPLETE
from runner.surroundings.model import Environment, home_of

_BUILD = r"(chromium|chromium_headless_shell|firefox|webkit|ffmpeg)(_[\w.]+_special)?-\d+"


def downloaded_browsers(environment: Environment) -> list[str]:
    """Only these folders, since profiles with the person's cookies lie beside them."""
    cache = environment.get("XDG_CACHE_HOME") or f"{home_of(environment)}/.cache"
    top = environment.get("PLAYWRIGHT_BROWSERS_PATH") or f"{cache}/ms-playwright"
    if not (os.path.isabs(top) and os.access(top := os.path.realpath(top), os.R_OK) and os.path.isdir(top)):
        return []
    builds = (f"{top}/{name}" for name in sorted(os.listdir(top)) if re.fullmatch(_BUILD, name))
    return [path for path in builds if not os.path.islink(path) and os.path.isfile(f"{path}/{COMPLETE}")]
