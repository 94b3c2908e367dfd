"""Where things are in a sandbox, on every engine."""

import os

PREFIX = "/.runner"
PROGRAMS = f"{PREFIX}/bin"
PACKAGES = f"{PREFIX}/packages"
UNBUILT = "unbuilt.txt"
"""Among the packages, if an install script had to be left out: which, and why."""
BROWSERS = f"{PACKAGES}/browsers"
SKILL = f"{PREFIX}/skill"
PLUGIN = f"{PREFIX}/plugin"
"""For a skill that brings its plugin. SKILL is then a link to a folder in here."""
HOME = f"{PREFIX}/home"
GIT_SETTINGS = f"{HOME}/.config/git/config"
PRIVATE = ("/tmp", "/dev/shm", HOME)
"""Writable, and thrown away."""

CERTIFICATES = "/dev/shm/.runner-certificates.pem"
ZONES = "/dev/shm/.runner-zones"
STAND_INS = "/dev/shm/.runner-bin"
"""In a shell: what stands for pip, uv, npm and the like."""
USER_BASE = f"{HOME}/.local"
"""What they install goes here."""
VENVS = f"{HOME}/.venvs"
"""Each folder in it has the parts of one virtual environment, a link `place` to where they seem to be, and a
file `alone` if that folder was made for them."""
VENV_PARTS = ("pyvenv.cfg", "bin", "include", "lib", "lib64")
SHARE = f"{PREFIX}/share"
FONTS = f"{SHARE}/fonts"
"""The person's own, on the native engine."""
LENT_BROWSERS = "RUNNER_BROWSERS"
"""The variable that tells the supervisor where the person's own downloads for Playwright are."""

PATH = f"{PROGRAMS}:{PACKAGES}/bin:/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

DESK = "\0runner-desk"
"""The abstract socket at which a shell's programs can ask the runner for something."""

DISK_SLACK = 32 * 2**20
"""Scratch space is this much larger than the disk limit, so that a skill that fills it is seen to be past the limit."""

FILE_COST = 4096
"""The least that a file counts against the disk limit."""

MOST_AT_THE_DESK = 8

WINDOW = 512 * 1024
"""The most bytes of one connection that are on their way, in each direction."""


def skill_folder() -> str:
    """Shells and Node take `..` from a path as it is spelt, so a skill's code runs from where it really lies."""
    return f"{PREFIX}/{os.readlink(SKILL)}" if os.path.islink(SKILL) else SKILL


def link_to(inner: str) -> str:
    """What SKILL holds, for the skill at `inner` in its plugin."""
    return f"{os.path.basename(PLUGIN)}/{inner}"
