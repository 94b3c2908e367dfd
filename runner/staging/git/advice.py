"""To Git, a repository or a name that was not granted is simply absent, so its own message would mislead."""

import os
import re
from contextlib import suppress

from runner.base.failure import Failure
from runner.policy.grant import Grant
from runner.policy.model import Policy
from runner.staging.git.belonging import repository_of

_NO_NAME = r"(Author|Committer) identity unknown|unable to auto-detect email|empty ident name"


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
    if "write" not in policy.git and _was_kept_from_writing(failure, said, grant):
        return "To change the repository, the policy needs `git: write`."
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
