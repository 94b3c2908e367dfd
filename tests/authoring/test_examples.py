"""`runner test`."""

import json


def test_examples_are_run(desk):
    examples = [
        {"params": {"file": "data/a"}, "expect": {"data": {"text": "one"}}},
        {"params": {"file": "absent"}, "expect": {"status": "error", "data": {"code": "not_found"}}},
        {"params": {"file": "data/a"}, "expect": {"data": {"text": "two", "size": True}}},
        {"params": {"file": "absent"}},
    ]
    manifest = json.dumps({"actions": {"run": {"function": "main:run", "examples": examples}}})
    body = "return {'text': Path(params['file']).read_text(), 'size': 1}"
    name = desk.function(body, "read: [{param: file}]", files={"skill.yaml": manifest, "data/a": "one"})
    done = desk.cli("test", name, "--json")
    problems = [row["problems"] for row in json.loads(done.stdout)]
    assert done.returncode == 1 and problems[:2] == [[], []] and "not_found" in problems[3][0]
    assert problems[2] == ['data.text should be "two", and is "one".', "data.size should be true, and is 1."]
    assert desk.cli("test", desk.function("pass")).returncode == 1
