"""Which image a pod is given where nothing can be built."""

from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.config.model import DockerSettings
from runner.engine.kubernetes.images import Supply
from runner.skill.folder import Folder
from runner.skill.parse import parse_skill
from tests.support.lab import write


def test_without_a_daemon_each_action_runs_in_the_image_that_a_build_pushes(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    write(tmp_path / "SKILL.md", "---\nname: s\ndescription: For a test.\n---\n")
    write(tmp_path / "scripts/plain.sh", "true")
    write(tmp_path / "scripts/wraps.sh", "uvx tool")
    skill = parse_skill(Folder(str(tmp_path)), str(tmp_path))._replace(snapshot=str(tmp_path))
    supply = Supply("registry.test", "linux/amd64", DockerSettings(), Home.locate())
    assert (plain := skill.for_action("plain")).part
    assert supply.image_of(plain, Monitor(), None) == supply.image_of(skill, Monitor(), None)
