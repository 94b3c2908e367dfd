"""Links in the sandbox's own folders, by which a command's paths lead where they do on the host."""

import os

from .lines import tried


def make_links(links: list[list[str]]) -> None:
    """What is in the way stays."""
    for name, target in links:
        if not os.path.lexists(name):
            tried(os.makedirs, os.path.dirname(name))
            tried(os.symlink, target, name)


def broken_links(links: list[list[str]]) -> list[int]:
    """By their places in the list."""
    return [at for at, (name, target) in enumerate(links) if tried(os.readlink, name) != target]
