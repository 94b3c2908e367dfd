"""A commit can be made from another index than the one that was shown, so new ones are looked at too.

The host's Git reads them in a repository of the runner's own, with no settings and bounded time and memory.
"""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

from runner.base.failure import Failure
from runner.base.programs import Process
from runner.base.units import GB, MB
from runner.policy.git_files import Repository
from runner.policy.grant import Grant
from runner.staging.changes import ChangeSet
from runner.staging.git.identity import host_git
from runner.staging.git.index import SKIP_WORKTREE, BadIndex
from runner.staging.git.masks import path_of, read_index, seeing
from runner.staging.git.returned import content_after, out_of_step
from runner.staging.git.shown import Sight

MAX_SECONDS, MAX_MEMORY, MAX_OUTPUT = 60, 2 * GB, 256 * MB
_ID = rb"(?m)^[0-9a-f]{40,64}"
_END = b"the end\n"
"""`diff-tree` repeats a line that names no object, which shows that it got that far."""


def check_commits(
    repository: Repository, hash_name: str, changes: ChangeSet, grant: Grant, sight: Sight, scratch: Path
) -> None:
    objects = os.path.join(repository.common, "objects")
    pattern = re.compile(re.escape(objects) + r"[/\\](\w\w[/\\]\w+|pack[/\\][\w-]+\.(pack|idx))")
    if not (new := [each for path, each in changes.changes.items() if each.size and pattern.fullmatch(path)]):
        return
    git = _Git(scratch, hash_name, grant.workspace)
    for change in new:
        copy = scratch / os.path.relpath(change.path, repository.common)
        copy.parent.mkdir(exist_ok=True)
        with copy.open("wb") as file:
            file.writelines(changes.content_of(change))
    if not (commits := git.new_commits(objects, _fetched(repository, changes))):
        return
    said = git("diff-tree --stdin -r -z -c --no-commit-id --name-only --diff-filter=D", [*commits, _END[:-1]], objects)
    try:
        index, stamp = read_index(repository.folder, hash_name)
    except BadIndex:
        raise _unchecked() from None
    if not said.endswith(_END):
        raise _unchecked()
    deleted, is_seen = set(said.split(b"\0")), seeing(repository.top, grant, sight)
    if stamp:
        names = [each.name for each in index.entries if each.name in deleted and not each.more_flags & SKIP_WORKTREE]
    else:
        names = [name for name in deleted if name and os.path.lexists(path_of(repository.top, name))]
    if unseen := [path_of(repository.top, name) for name in names if not is_seen(name)]:
        raise out_of_step("commit the deletion of", unseen, grant)


def _fetched(repository: Repository, changes: ChangeSet) -> list[bytes]:
    """For `rev-list`. What is checked out does not count as another's, since a skill can fetch from itself."""
    if os.path.join(repository.folder, "FETCH_HEAD") not in changes.changes:
        return []
    tips = re.findall(_ID, content_after(repository.folder, "FETCH_HEAD", changes, MB))
    head = content_after(repository.folder, "HEAD", changes, 4096).strip()
    if head.startswith(b"ref:"):
        branch = head.removeprefix(b"ref:").strip()
        loose = content_after(repository.common, os.fsdecode(branch), changes, 4096)
        head = loose or _packed(branch, content_after(repository.common, "packed-refs", changes, MAX_OUTPUT))
    return [*tips, *(b"^" + own for own in re.findall(_ID, head))] if tips else []


def _packed(branch: bytes, packed_refs: bytes) -> bytes:
    before, found, _ = packed_refs.partition(b" %s\n" % branch)
    return before.rpartition(b"\n")[2] if found else b""


def _unchecked() -> Failure:
    error = "The skill's commits could not be checked for deleting files that it cannot see."
    return Failure("path_denied", error, "That takes the host's own Git, a sound repository and under a minute.")


class _Git:
    def __init__(self, folder: Path, hash_name: str, workspace: str) -> None:
        self._folder, self._program = folder, host_git(workspace, os.environ)
        for name in ("objects", "refs"):
            (folder / name).mkdir(parents=True)
        (folder / "HEAD").write_bytes(b"ref: refs/heads/none\n")
        newer = f"repositoryformatversion = 1\n[extensions]\nobjectformat = {hash_name}\n" * (hash_name != "sha1")
        (folder / "config").write_text(f"[core]\nbare = true\n{newer}")

    def new_commits(self, objects: str, fetched: list[bytes]) -> list[bytes]:
        """Not those that were only packed anew, or fetched from others."""
        if not (listed := self("cat-file --batch-all-objects --batch-check", []).splitlines()):
            raise _unchecked()
        if not (commits := [line.split()[0] for line in listed if b" commit " in line]):
            return []
        answers = self("cat-file --batch-check", commits, objects, is_alone=True).splitlines()
        if len(answers) != len(commits):
            raise _unchecked()
        new = [line.split()[0] for line in answers if line.endswith(b" missing")]
        if new and fetched:
            theirs = set(self("rev-list --stdin", fetched, objects).split())
            return [commit for commit in new if commit not in theirs]
        return new

    def __call__(self, words: str, lines: list[bytes], objects: str = "", is_alone: bool = False) -> bytes:
        """With the host's `objects` beside the new ones, or in their place."""
        if not self._program:
            raise _unchecked()
        env = {"GIT_DIR": str(self._folder), "GIT_CONFIG_NOSYSTEM": "1", "HOME": str(self._folder)}
        if is_alone:
            env["GIT_OBJECT_DIRECTORY"] = objects
        elif objects:
            env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = '"' + re.sub(r'["\\]', r"\\\g<0>", objects) + '"'
        (given := self._folder / "given").write_bytes(b"".join(line + b"\n" for line in lines))
        options = {"cwd": self._folder, "env": env, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with given.open("rb") as stdin, Process([self._program, *words.split()], stdin=stdin, **options) as process:
            _limit_memory(process.pid)
            (timer := threading.Timer(MAX_SECONDS, process.kill)).start()
            try:
                return bytes(process.stdout.read(MAX_OUTPUT)) if process.stdout else b""
            finally:
                timer.cancel()
                process.kill()


def _limit_memory(pid: int) -> None:
    if sys.platform == "linux":
        import resource
        from contextlib import suppress

        with suppress(OSError, ValueError):  # it has ended, or has a lower limit
            resource.prlimit(pid, resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
