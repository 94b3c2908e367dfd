"""Lays a team's files over an install in a draft. What they replace is kept, so a change to them needs no fetch."""

import os
import posixpath
from pathlib import Path

from runner.base.failure import Failure
from runner.base.source_url import SourceUrl
from runner.base.yaml_edit import append, edited, value_at
from runner.base.yamlfile import BadFile, decode, read_yaml
from runner.catalog.installs.synced import synced_folder
from runner.packages.model import NPM
from runner.packages.npm_project import with_dependencies
from runner.packages.requirements import decode as decode_requirements
from runner.skill.folder import Folder
from runner.team.file import Entry


def lay(entry: Entry, install: SourceUrl, root: Path, laid: list[str]) -> None:
    """It adds to `laid` each path in the repository that it writes."""
    folder = entry.url.folder(root)
    if folder.resolve() != folder or not (folder / "SKILL.md").is_file():
        advice = "Each skill has an entry of its own, which `runner install URL --into FILE` writes."
        raise Failure("invalid_params", f"{entry.url} is not a skill's own folder.", advice, fix_by="operator")
    for name, content in (entry.files | _with_packages(entry, folder)).items():
        if (file := folder / name).parent.resolve() != file.parent or not file.parent.is_dir():
            error = f"The skill has no folder {posixpath.dirname(name)} for the {file.name} among its overrides."
            raise Failure("invalid_params", error, "Delete that file, or move it.", fix_by="operator")
        if os.path.lexists(file):
            synced_folder(install, root).mkdir(parents=True, exist_ok=True)
            file.rename(_original(len(laid), install, root))
        laid.append(posixpath.join(entry.url.path, name))
        with file.open("xb") as new:
            new.write(content)
        file.chmod(0o644)


def lift(laid: list[str], install: SourceUrl, root: Path) -> None:
    for number, path in reversed([*enumerate(laid)]):
        (file := install._replace(path=path).folder(root)).unlink()
        if os.path.lexists(original := _original(number, install, root)):
            original.rename(file)


def replaced_files(laid: list[str], install: SourceUrl, root: Path) -> dict[str, bytes]:
    """The repository's own, by their path there."""
    originals = ((path, _original(number, install, root)) for number, path in enumerate(laid))
    return {path: file.read_bytes() for path, file in originals if file.is_file() and not file.is_symlink()}


def _original(number: int, install: SourceUrl, root: Path) -> Path:
    return synced_folder(install, root) / f"original-{number}"


def _with_packages(entry: Entry, folder: Path) -> dict[str, bytes]:
    """They join the skill's own lists, so that a lock, an approval and an image cover them."""

    def content_of(name: str) -> bytes:
        return entry.files[name] if name in entry.files else Folder(str(folder)).read(name, 2**25) or b""

    files = {}
    if python := [text for text in entry.stated.packages if not text.startswith(NPM)]:
        own = decode_requirements("requirements.txt", content_of("requirements.txt")).splitlines()
        files["requirements.txt"] = "".join(f"{line}\n" for line in (*python, *own)).encode()
    if npm := [text.removeprefix(NPM) for text in entry.stated.packages if text.startswith(NPM)]:
        files["package.json"] = with_dependencies(content_of("package.json") or b"{}", npm)
        files["skill.yaml"] = _needing_node(content_of("skill.yaml"))
    return files


def _needing_node(manifest: bytes) -> bytes:
    keys = ("needs", "programs")
    try:
        stated = value_at(read_yaml("skill.yaml", decode("skill.yaml", manifest)).value, keys)
        if "node" in (stated if isinstance(stated, list) else [stated]):
            return manifest
        return edited("skill.yaml", manifest, lambda text: append("skill.yaml", text, keys, "node"))
    except BadFile as error:
        raise Failure("invalid_skill", str(error), "Add node under `needs.programs` there.") from None
