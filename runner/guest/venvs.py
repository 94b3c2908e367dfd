"""A virtual environment lies in the home folder, and has only links at the place that was chosen for it.

No skill may leave one in a workspace. So the links are there only while processes run, and no change ever shows them.
"""

import os

from . import layout
from .lines import tried

Links = list[tuple[str, str, list[str]]]
"""Each environment's folder, its place, and the parts that had a link there."""


def take_links_away() -> Links:
    taken: Links = []
    for store in (f"{layout.VENVS}/{name}" for name in tried(os.listdir, layout.VENVS) or ()):
        place = tried(os.readlink, f"{store}/place")
        parts = [
            part for part in layout.VENV_PARTS if place and tried(os.readlink, f"{place}/{part}") == f"{store}/{part}"
        ]
        for part in parts:
            tried(os.unlink, f"{place}/{part}")
        if parts:
            taken.append((store, place, parts))
            if os.path.exists(f"{store}/alone"):
                tried(os.unlink, f"{place}/.gitignore")
                tried(os.rmdir, place)
    return taken


def put_links_back(links: Links) -> None:
    while links:
        store, place, parts = links.pop()
        tried(os.mkdir, place)
        for part in parts:
            tried(os.symlink, f"{store}/{part}", f"{place}/{part}")
        if os.path.exists(f"{store}/alone"):
            tried(_keep_from_git, place)


def _keep_from_git(place: str) -> None:
    with open(f"{place}/.gitignore", "x") as file:
        file.write("*\n")
