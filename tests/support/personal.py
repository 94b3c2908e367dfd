"""Keeps the skills and settings of the developer's own agents out of the tests."""

import os
from pathlib import Path

from runner.base.agent_places import personal
from runner.fronts.agents.setup.agents import AGENTS

VARIABLES = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PLUGIN_CACHE_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")


def hide_personal_skills(patch, folder):
    """A home that has some is replaced by links to the rest of it, since the settings for package indexes lie there."""
    for name in VARIABLES:
        patch.delenv(name, raising=False)
    settings = [kind().own_folder for kind in AGENTS.values()]
    places = [Path(place) for place in (*personal(os.environ), *settings) if os.path.isdir(place)]
    for name in ("HOME", "XDG_CONFIG_HOME"):
        if (real := os.environ.get(name)) and any(place.is_relative_to(real) for place in places):
            _link_all_but(places, Path(real), folder / name)
            patch.setenv(name, str(folder / name))


def _link_all_but(places, real, copy):
    copy.mkdir()
    for entry in real.iterdir():
        if not any(place.is_relative_to(entry) for place in places):
            (copy / entry.name).symlink_to(entry)
        elif entry.name == ".config":
            _link_all_but(places, entry, copy / entry.name)
