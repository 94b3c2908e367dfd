"""To Git, a repository or a name that was not granted is simply absent, so its own message would mislead."""

import os
import re
from contextlib import suppress

from runner.base.failure import Failure
from runner.base.paths import within
from runner.base.words import yaml_line
from runner.policy.grant import Grant
from runner.policy.model import Policy
from runner.staging.git.belonging import repository_of

_NO_NAME = r"(Author|Committer) identity unknown|unable to auto-detect email|empty ident name"
_OF_A_CHECKOUT = r"\.git/(worktrees/[^/]+/gitdir|modules/.+/description)$"
_KEPT_OUT = r"outside of your sparse-checkout definition, so will not be\nupdated in the index:\n(.{1,1000})"


def advice_for(failure: Failure, policy: Policy, grant: Grant, may_lie_outside: bool) -> str | None:
    said = "\n".join([failure.error, *(str(failure.details.get(stream, "")) for stream in ("stdout", "stderr"))])
    if re.search(_NO_NAME, said):
        if policy.git:
            return "Git knows no name to commit under. Set `user.name` and `user.email` with `git config`."
        return "Git got no name to commit under. For the one in the person's settings, the policy needs `git: write`."
    if not policy.git and re.search(r"(?i)not a git repository|InvalidGitRepositoryError", said):
        with suppress(Failure):
            if repository_of(grant.workspace, may_lie_outside):
                return "The workspace's repository was not granted. The policy needs `git: read`, or `git: write`."
    if (found := re.search(_KEPT_OUT, said)) and (advice := _for_an_unseen_file(found[1], grant)):
        return advice
    if failure.code == "path_denied" and any(re.search(_OF_A_CHECKOUT, each["target"]) for each in failure.denied):
        return "Add or remove worktrees and submodules outside the skill. Inside, `git clone` gives a second checkout."
    if "write" not in policy.git and _was_kept_from_writing(failure, said, grant):
        return "To change the repository, the policy needs `git: write`."
    return None


def _for_an_unseen_file(name: str, grant: Grant) -> str | None:
    """Git blames a sparse checkout, and its `--sparse` would only lead to a refusal."""
    path = os.path.normpath(os.path.join(grant.workspace, name))
    if grant.sensitive.hides(path) and grant.sensitive.is_for_lifting(path):
        line = yaml_line("unprotect", [name])
        return f"Git left {name} alone, which is hidden. The operator can lift that, with {line} in the host config."
    if within(path, grant.workspace) and not grant.can_read(path):
        return f"Git left {name} alone, which was not granted. The policy needs {yaml_line('write', [name])}."
    return None


def _was_kept_from_writing(failure: Failure, said: str, grant: Grant) -> bool:
    denied = (
        os.path.normpath(os.path.join(grant.workspace, each["target"]))
        for each in failure.denied
        if each["kind"] == "path"
    )
    if any(".git" in path.split(os.sep) and not grant.sensitive.protects(path) for path in denied):
        return True
    return bool(re.search(r"(\.lock'|\.git\b.{0,300}|temporary file): Read-only file system", said))
