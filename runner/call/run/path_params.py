"""Paths in parameters, spelt as the sandbox has them: on Windows, and where it cannot have a link of the host's."""

import os
import re
from typing import Any

from runner.base.jsontext import texts_in
from runner.base.paths import shown, within
from runner.policy.grant import OPTION_BEFORE_PATH, Grant
from runner.policy.model import Policy
from runner.staging.spellings import can_be_linked, other_names
from runner.staging.view import in_sandbox


def with_sandbox_paths(params: dict[str, Any], policy: Policy, grant: Grant) -> dict[str, Any]:
    if os.sep == "/":
        found = other_names(grant, texts_in(params)).items()
        names = {name: path for name, path in found if not (within(name, grant.workspace) or can_be_linked(name))}
        return _without_links(params, names) if names else params

    def respelt(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [respelt(name, item) for item in value]
        return value and (_word(value, grant) if name == "args" else _path(value, grant.workspace))

    paths = {rule.param for rule in (*policy.read, *policy.write)}
    return {name: respelt(name, value) if name in paths else value for name, value in params.items()}


def _without_links(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _without_links(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_links(item, names) for item in value]
    if isinstance(value, str):
        text = re.sub(OPTION_BEFORE_PATH, "", value)
        if name := next((name for name in names if within(text, name)), None):
            return value.removesuffix(text) + names[name] + text.removeprefix(name)
    return value


def _path(text: str, workspace: str) -> str:
    """By its real name, since the sandbox minds letter case and knows no short names."""
    path, slashed = os.path.realpath(os.path.join(workspace, text)), text.replace(os.sep, "/")
    if os.path.splitdrive(text)[0] or slashed.startswith("/") or not within(path, workspace):
        spelt = in_sandbox(path)
    else:
        spelt = shown(path, workspace)
        if slashed.startswith("./") or (spelt.startswith(("-", "@")) and spelt[0] != text[0]):  # not like an option
            spelt = "./" + spelt if spelt != "." else spelt
    return spelt + "/" * slashed.endswith("/")


def _word(word: str, grant: Grant) -> str:
    """A command line also holds words such as `\\d+`, so a path must be granted, and lie in a folder that exists."""
    text = re.sub(OPTION_BEFORE_PATH, "", word)
    path = os.path.realpath(os.path.join(grant.workspace, text))
    has_a_place = os.path.splitdrive(text)[0] or (os.sep in text and os.path.isdir(os.path.dirname(path)))
    return word.removesuffix(text) + _path(text, grant.workspace) if has_a_place and grant.can_read(path) else word
