"""The person's global ignore rules stay outside, so Git in a sandbox can add what it would leave out for them."""

import os
from collections.abc import Mapping
from contextlib import suppress

from runner.base.programs import output_of
from runner.policy.git_files import Repository
from runner.staging.git.identity import host_git

SECONDS = 10


def globally_ignored(repository: Repository, names: list[bytes], workspace: str, env: Mapping[str, str]) -> list[str]:
    """Those of `names` that such a rule decides. The host's Git is asked, and reads no index for it."""
    fields: list[bytes] = []
    if git := host_git(workspace, env):
        asking = [git, "-c", "core.fsmonitor=", "check-ignore", "--no-index", "--verbose", "--stdin", "-z"]
        with suppress(OSError):
            given = b"".join(b"./%s\0" % name for name in names)
            fields = output_of(asking, SECONDS, given, cwd=repository.top, env=env).split(b"\0")
    # The repository's own files of rules are in the sandbox, so what they match was added on purpose.
    own = os.path.join(repository.common, "info", "exclude")
    return [
        os.path.normpath(os.path.join(repository.top, os.fsdecode(name)))
        for source, pattern, name in zip(fields[0::4], fields[2::4], fields[3::4], strict=False)
        if os.path.isabs(source) and os.path.realpath(os.fsdecode(source)) != own and not pattern.startswith(b"!")
    ]
