"""The Git settings of a sandbox's home folder. Of the person's own, they have the name and the address alone."""

import os
from collections.abc import Mapping

from runner.base.paths import within

Identity = tuple[tuple[str, str], ...]
_KEYS = [f"{role}.{part}" for role in ("user", "author", "committer") for part in ("name", "email")]
_OF_THE_SANDBOX = (
    ("safe.directory", "*"),  # mounted files keep their owners
    ("gc.auto", "0"),  # it would go on in the background, and be ended halfway
    ("maintenance.auto", "false"),
    ("gc.worktreePruneExpire", "never"),  # other worktrees only seem to be gone
)


def host_git(workspace: str, environment: Mapping[str, str]) -> str | None:
    """Never one that a skill could have put in the workspace."""
    import shutil

    folders = filter(os.path.isabs, environment.get("PATH", os.defpath).split(os.pathsep))
    outside = (folder for folder in folders if not within(os.path.realpath(folder), workspace))
    return shutil.which("git", path=os.pathsep.join(outside))


def identity_in(workspace: str, environment: Mapping[str, str]) -> Identity:
    """Git is asked, since settings can include others, and depend on the folder."""
    from runner.base.programs import output_of

    found = {"user.email": environment.get("EMAIL", "")}
    if git := host_git(workspace, environment):
        asking = [git, "config", "--null", "--get-regexp", f"^({'|'.join(_KEYS)})$"]
        try:
            said = os.fsdecode(output_of(asking, 10, cwd=workspace, env=environment))
        except OSError:
            said = ""
        found |= dict(line.partition("\n")[::2] for line in said.split("\0"))
    found |= {key: environment[name] for key in _KEYS[2:] if (name := _variable(key)) in environment}
    return tuple((key, found[key]) for key in _KEYS if found.get(key))


def _variable(key: str) -> str:
    return f"GIT_{key.replace('.', '_').upper()}"


def settings_with(identity: Identity) -> bytes:
    lines = ("[{}]\n\t{} = {}\n".format(*key.split("."), _quoted(value)) for key, value in identity + _OF_THE_SANDBOX)
    return os.fsencode("".join(lines))


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
