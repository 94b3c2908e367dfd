"""Reading a skill's folder."""

import pytest

from tests.support.lab import code


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"SKILL.md": "no front matter"}, "should start with"),
        ({"SKILL.md": "---\nname: a\n---"}, "no description"),
        ({"main.py": "def run(:"}, "main.py, line 1"),
        ({"skill.yaml": "actions: {a: {function: 'main:rn'}}", "main.py": "def run(): pass"}, "Did you mean 'run'?"),
        ({"skill.yaml": "actions: {a: {script: ../x.sh}}"}, "no file ../x.sh"),
        ({"policy.yml": "read: [a]"}, "Rename policy.yml"),
        ({"requirements.txt": "-r a.txt\n" + "#" * 2**23, "a.txt": "#" * 2**23}, "limit of 16 MB"),
    ],
)
def test_a_broken_skill_says_why_and_hides_no_other(desk, files, words):
    broken, fine = desk.skill(files), desk.function("pass")
    errors = {skill["name"]: skill["error"] for skill in desk.runner.list()}
    assert errors[fine] is None and words in errors[broken]
    assert code(desk.runner.run(broken)) == "invalid_skill"


def test_a_long_requirements_file_is_read_to_its_end(desk):
    name = desk.function("pass", files={"requirements.txt": "# padding\n" * 120_000 + "--no-index\n"})
    result = desk.runner.run(name)
    assert code(result) == "build_failed" and "120001" in result.data["error"]
