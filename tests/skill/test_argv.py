import pytest

from tests.support.lab import code, ok

ECHO = "import json, sys\nprint(json.dumps([sys.argv[1:], sys.stdin.read()]))"
MANIFEST = """
actions:
  echo:
    script: scripts/echo.py
    params:
      properties: {loud: {}, colour: {}, tag: {}, size: {}, level: {default: 3}, command: {}, name: {}, args: {}, stdin: {}}
    argv:
      $prefixes: "@"
      loud: -v
      colour: --colour | --no-colour
      level: --level=VALUE
      command:
        add: {tag: --tag=VALUE, size: --size VALUE..., name: -- VALUE}
        list: {}
"""


def echo(desk, params, manifest=MANIFEST):
    return desk.runner.run(desk.skill({"skill.yaml": manifest, "scripts/echo.py": ECHO}), params)


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({}, ""),
        ({"loud": 2, "colour": False, "level": 4}, "-v -v --no-colour --level=4"),
        ({"command": "add", "tag": ["-a", "@b"], "name": "-n"}, "add --tag=-a --tag=@b -- -n"),
        ({"command": "add", "size": [1, -1e-7], "name": "n"}, "add --size 1 -0.0000001 -- n"),
        ({"loud": True, "args": ["list", "--all"]}, "-v list --all"),
    ],
)
def test_parameters_become_a_command_line(desk, params, words):
    assert ok(echo(desk, params | {"stdin": "text"}))["json"] == [words.split(), "text"]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"command": "add", "size": ["1", "--help"]}, "'size' starts with a dash"),
        ({"command": "add", "name": "@file"}, "'name' starts with @"),
        ({"level": "--"}, "'level' is --"),
        ({"command": "--help"}, "'command' names no subcommand"),
        ({"command": "list", "name": "n"}, "'name' belongs to a subcommand"),
        ({"loud": 10**9}, "'loud' is a switch"),
    ],
)
def test_what_would_not_stay_a_value_is_refused(desk, params, cause):
    result = echo(desk, params)
    assert code(result) == "invalid_params" and cause in result.data["error"]


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("loud: -v", "loud: -v VALUE", "'loud' should have a form"),
        ("loud: -v", "quiet: -q", "places 'quiet'"),
        ("loud: -v", "args: VALUE", "'args' cannot be given a form"),
        ("loud: -v", "loud: '[VALUE]'", "after no optional positional"),
        ("list: {}", "--list: {}", "should be one word"),
    ],
)
def test_a_wrong_argv_is_named(desk, right, wrong, cause):
    result = echo(desk, {}, MANIFEST.replace(right, wrong))
    assert code(result) == "invalid_skill" and cause in result.data["error"]
