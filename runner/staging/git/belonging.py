"""Finds the repository that `git:` stands for. A workspace can name any, so the repository has to name it back."""

import os
import re
from contextlib import suppress

from runner.base.failure import Failure
from runner.base.paths import within
from runner.guest.git_index import STATUS, status_for
from runner.policy.git_files import Repository, is_git_folder
from runner.policy.grant import is_too_broad
from runner.staging.git.folders import hash_name_of, led_to, read, repository_at


def repository_of(workspace: str, may_lie_outside: bool) -> Repository | None:
    top, status = workspace, os.stat(workspace)
    while not is_too_broad(top) and os.stat(top).st_dev == status.st_dev:
        repository = repository_at(top) if os.path.lexists(os.path.join(top, ".git")) else None
        if repository and is_git_folder(repository.folder):
            if problem := _problem(repository, status.st_uid, may_lie_outside):
                error = f"The policy's `git` cannot be granted: {os.path.join(top, '.git')} {problem}."
                remedy = "If the folder was moved or copied, run `git worktree repair` in it. Or use another workspace."
                raise Failure("path_denied", error, remedy, denied_paths=[os.path.join(top, ".git")])
            return repository
        if not may_lie_outside or top == os.path.dirname(top):
            break
        top = os.path.dirname(top)
    return None


def _problem(repository: Repository, owner: int, may_lie_outside: bool) -> str | None:
    top, _, common = repository
    if not (_belongs(repository) and (may_lie_outside or within(common, top))):
        return "leads to a repository that does not know this folder"
    owners = {owner, os.geteuid()} if os.name == "posix" else {owner}
    return None if {os.stat(top).st_uid, os.stat(common).st_uid} <= owners else "belongs to another user"


def _belongs(repository: Repository) -> bool:
    top, folder, common = repository
    if folder != common:
        is_listed = os.path.dirname(folder) == os.path.join(common, "worktrees") and is_git_folder(common)
        return is_listed and led_to(folder, read(folder, "gitdir", 8192)) == os.path.join(top, ".git")
    if within(folder, top):
        return folder != top
    config = read(folder, "config")
    if stated := re.search(rb"(?im)^[ \t]*worktree[ \t]*=(.*)", config):  # a submodule's
        return led_to(folder, stated[1].strip().strip(b'"')[:8192]) == top
    return _has_seen_its_files(repository, hash_name_of(config))


def _has_seen_its_files(repository: Repository, hash_name: str) -> bool:
    """After `--separate-git-dir` nothing else leads back. Nobody chooses a file's inode and time of change."""
    from runner.staging.git.index import BadIndex
    from runner.staging.git.masks import read_index

    with suppress(BadIndex):
        for entry in read_index(repository.folder, hash_name)[0].entries:
            path = os.path.join(repository.top, os.fsdecode(entry.name))
            with suppress(OSError):
                now, then = map(STATUS.unpack, (status_for(os.lstat(path), entry.status), entry.status))
                if (now[0], now[5]) == (then[0], then[5]) and os.path.realpath(path) == path:
                    return within(path, repository.top)
    return False
