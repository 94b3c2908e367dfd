"""Which skills' images a Git repository has changed since a revision."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import yaml

from runner.base.failure import Failure
from runner.base.home import bundled
from runner.base.paths import within
from runner.base.programs import Program
from runner.base.words import clipped
from runner.config.file import parse_config
from runner.config.model import Config
from runner.policy.presets import preset_path
from runner.skill.model import Skill


class Changes:
    """Between a revision and the files as they lie. Git runs only in the workspace: a skill could bring a `.git`."""

    def __init__(self, revision: str, workspace: str, config: Config) -> None:
        self._revision = revision
        self._top = workspace
        self._top = os.path.realpath(os.fsdecode(self._git("rev-parse", "--show-toplevel")).removesuffix("\n"))
        commit = self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
        names = self._git("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=dirty", commit, "--")
        names += self._git("ls-files", "-z", "--others", "--exclude-standard")
        self._paths = [os.path.normpath(os.path.join(self._top, os.fsdecode(n))) for n in names.split(b"\0") if n]
        self._base_has_changed = self._touch(bundled("sandbox_images")) or self._other_base(commit, config)

    def concern(self, folder: str, overrides: str | None, skill: Skill | Failure) -> bool:
        """A skill outside the repository counts as changed, since nothing says that it is not."""
        presets = _presets_of(Path(skill.snapshot, "policy.yaml")) if isinstance(skill, Skill) else ()
        plugin = skill.plugin.source if isinstance(skill, Skill) and skill.plugin else None
        inputs = [folder, *filter(None, [overrides, plugin]), *presets]
        return self._base_has_changed or not within(folder, self._top) or any(map(self._touch, inputs))

    def _touch(self, place: str | Path) -> bool:
        """A path above it is a submodule."""
        real = os.path.realpath(place)
        return any(within(path, real) or within(real, path) for path in self._paths)

    def _other_base(self, commit: str, config: Config) -> bool:
        if (path := os.path.realpath(config.path)) not in self._paths:
            return False
        try:
            content = self._git("cat-file", "blob", f"{commit}:{Path(path).relative_to(self._top).as_posix()}")
        except Failure:  # the file is new
            content = b""
        try:
            return parse_config(path, content).docker.base_image != config.docker.base_image
        except ValueError:
            return True

    def _git(self, *words: str) -> bytes:
        command = ["git", "-c", "core.fsmonitor=false", *words]
        try:
            with Program(command, cwd=self._top, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as git:
                output, errors = git.communicate()
                if not git.exit_code():
                    return bytes(output)
        except OSError as error:
            said = f"git cannot be run ({error.strerror})"
        else:
            said = clipped(errors.decode(errors="replace").strip().rstrip("."), 500)
        problem = f"The changes since '{clipped(self._revision)}' cannot be found: {said}."
        remedy = "Run it in a Git repository that has that revision. A shallow clone may lack it."
        raise Failure("invalid_params", problem, remedy)


def _presets_of(policy: Path) -> Iterator[Path]:
    """The policy has been checked already."""
    content = yaml.safe_load(policy.read_bytes()) if policy.is_file() else None
    if content and (preset := preset_path(content.get("extends") or "")):
        yield preset
        yield from _presets_of(preset)
