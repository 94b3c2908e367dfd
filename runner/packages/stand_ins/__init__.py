"""What stands for pip, uv, npm and the like in a shell. It runs in the sandbox, with only the standard library.

A stand-in reads its command line and the sandbox's files, orders what is lacking from the host, and puts it in place.
"""

import functools
import json
from pathlib import Path


@functools.cache
def code() -> bytes:
    """For the launcher: each module's source, which is empty for a package."""
    own = [f"packages.stand_ins.{path.stem}" for path in Path(__file__).parent.glob("[a-z]*.py")]
    names = [*own, "packages.uv_stand_in", "guest.layout", "guest.browsers", "guest.stand_ins"]
    top = Path(__file__).parents[2]
    sources = {f"runner.{name}": (top / f"{name.replace('.', '/')}.py").read_text("utf-8") for name in names}
    packages = {name.rpartition(".")[0]: "" for name in sources}
    return json.dumps({"runner": "", **packages, **sources}).encode() + b"\n"
