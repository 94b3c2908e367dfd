"""Where a draft goes, and putting it there."""

import os
import tempfile
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.paths import within
from runner.catalog.catalog import Catalog
from runner.skill.folder import OVERRIDABLE, Folder
from runner.skill.model import Skill
from runner.skill.parse import parse_skill


def destination(skill: Skill, overrides: str | None, home: Home, wants_overrides: bool) -> Path:
    """Beside the skill, unless an update would lose it there, or it cannot be written, or overrides would hide it."""
    is_theirs = within(skill.source, os.path.realpath(home.installed)) or not os.access(skill.source, os.W_OK)
    return Path(overrides if overrides and (wants_overrides or is_theirs or os.path.isdir(overrides)) else skill.source)


def loaded_with(skill: Skill, files: dict[str, str]) -> Skill:
    """Without what the host config adds. Raises Failure, since a draft must never leave a skill broken."""
    with tempfile.TemporaryDirectory() as trial:
        for name, content in files.items():
            Path(trial, name).write_bytes(content.encode())
        try:
            return parse_skill(Folder(skill.snapshot, trial), skill.source)
        except ValueError as error:
            problem = f"The draft for {skill.name} would not load, so nothing was written. {error}"
            raise Failure("invalid_skill", problem, "Write its skill.yaml by hand.") from None


def with_draft(skill: Skill, files: dict[str, str], catalog: Catalog) -> Skill:
    """As it would load once the draft is accepted."""
    folder = Folder(skill.snapshot)
    kept = {name: content for name in OVERRIDABLE if (content := folder.read(name)) is not None}
    return catalog.with_files(skill.source, kept | {name: content.encode() for name, content in files.items()})


def write_files(files: dict[str, str], folder: Path) -> None:
    """Each whole, none before all are ready, and never through a link that the skill brought."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".adopt-", dir=folder) as ready:
            for name, content in files.items():
                Path(ready, name).write_bytes(content.encode())
            for name in files:
                Path(ready, name).replace(folder / name)
    except OSError as error:
        remedy = "Check its permissions, or use --overrides."
        raise Failure("not_permitted", f"The draft cannot be written to {folder} ({error.strerror}).", remedy) from None
