"""Supplies the rules of the call's time zone where the sandbox lacks them."""

import os

from . import layout

_DATABASE = "/usr/share/zoneinfo"


def place_zone(env: dict[str, str], rules: bytes) -> None:
    """Node and Java bring their own and need the name, so TZ stays, and TZDIR leads the C library to the file."""
    name = env["TZ"].removeprefix(":")
    if "TZDIR" in env or os.path.exists(os.path.join(_DATABASE, name)):
        return
    path = os.path.join(layout.ZONES, name)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(rules)
    for other in set(os.listdir(_DATABASE) if os.path.isdir(_DATABASE) else ()) - set(os.listdir(layout.ZONES)):
        os.symlink(f"{_DATABASE}/{other}", f"{layout.ZONES}/{other}")
    env["TZDIR"] = layout.ZONES
    env.setdefault("PYTHONTZPATH", f"{_DATABASE}:{layout.ZONES}")
