"""`runner validate`."""

import json


def test_validation_looks_beyond_the_front_matter(desk):
    files = {
        "SKILL.md": "---\nname: a\ndescription: d\n---\n[a](main.py) [b](absent.md) [c](https://example.test) `[d](x)`",
        "main.py": "def run(n: int): pass",
        "skill.yaml": "actions: {run: {function: 'main:run', examples: [{params: {m: 1}}]}}",
        "requirements.txt": "not a requirement",
    }
    [found] = json.loads(desk.cli("validate", desk.skill(files, "a"), "--json").stdout)
    assert [problem[:22] for problem in found["problems"]][::2] == ["SKILL.md links to abse", "Example 1 of run: The "]
    assert len(found["problems"]) == 3 and "requirements.txt, line 1" in found["problems"][1]
