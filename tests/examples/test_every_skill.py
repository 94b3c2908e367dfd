"""What holds for all the bundled skills."""

from tests.support.lab import REPOSITORY


def test_every_bundled_skill_is_valid_and_passes_its_examples(desk):
    desk.skills = REPOSITORY / "skills"
    assert desk.cli("validate").returncode == 0
    runnable = [skill["name"] for skill in desk.runner.list() if skill["actions"]]
    assert all(action["examples"] for name in runnable for action in desk.runner.describe(name)["actions"].values())
    offline = [name for name in runnable if not desk.runner.describe(name)["policy"]["domains"]]
    done = desk.cli("test", *offline)
    assert done.returncode == 0, done.stdout
