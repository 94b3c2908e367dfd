"""Puts the stand-in for uv among a skill's packages."""

import json
import shutil
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from runner.packages import uv_stand_in
from runner.packages.layout import open_to_all


def add_uv(root: Path, installed: Sequence[str]) -> None:
    """`installed` are the requirements that `root` meets, as they are written."""
    for folder in ("bin", uv_stand_in.REAL):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for name in ("uv", "uvx"):
        if (program := root / "bin" / name).is_symlink() or program.exists():
            program.rename(root / uv_stand_in.REAL / name)
        shutil.copyfile(uv_stand_in.__file__, program)
        program.chmod(0o755)
    (root / uv_stand_in.FACTS).write_text(json.dumps({"version": version("uv"), "installed": installed}))
    for folder in ("bin", "uv"):
        open_to_all(root / folder)
