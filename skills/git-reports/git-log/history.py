"""Asks Git's plumbing commands, whose output the repository's display settings do not change."""

import subprocess
from dataclasses import dataclass, field
from typing import NamedTuple

from shared.problem import Problem


class Change(NamedTuple):
    path: str
    added: int
    removed: int


@dataclass
class Commit:
    id: str
    seconds: int
    author: str
    email: str
    subject: str
    parents: int
    is_cut_off: bool = False
    """A shallow clone lacks its parents, so Git takes all its files for new."""
    changes: list[Change] = field(default_factory=list)


def tip_of(branch: str) -> tuple[str, str | None]:
    """Its name, and its latest commit if it has one."""
    current = git("branch", "--show-current").strip()
    name = current if branch == "HEAD" and current else branch
    tip = git("rev-parse", "--verify", "--quiet", "--end-of-options", branch, may_fail=True).strip()
    if not tip and name == current:
        return name, None
    if not (tip.isalnum() and git("cat-file", "-t", tip).strip() in ("commit", "tag")):  # `^main` gives `^ID`
        raise Problem(f"There is no branch, tag or commit {branch!r}.", "Give one name, and no range.", "not_found")
    return name, tip


def is_shallow() -> bool:
    return git("rev-parse", "--is-shallow-repository").strip() == "true"


def author_times(tip: str) -> list[tuple[str, str]]:
    """Of every commit that leads to it, parents first."""
    lines = git("rev-list", "--topo-order", "--reverse", "--format=at %at", f"{tip}^{{commit}}", "--").splitlines()
    return [(head.removeprefix("commit "), at[3:]) for head, at in zip(lines[::2], lines[1::2], strict=True)]


def read(ids: list[str]) -> list[Commit]:
    form = ["-z", "--format=%H%x00%at%x00%aN%x00%aE%x00%s%x00%P"]
    diff = ["--always", "--root", "-r", "--numstat", "--find-renames", "-l0"]
    words = iter(git("diff-tree", "--stdin", *form, *diff, stdin="".join(f"{id}\n" for id in ids)).split("\0")[:-1])
    commits: list[Commit] = []
    for word in words:
        if "\t" not in word:
            seconds, author, email, subject, parents = (next(words) for _ in range(5))
            commits.append(commit := Commit(word, int(seconds), author, email, subject, len(parents.split())))
            if not parents:
                commit.parents = git("cat-file", "commit", word).partition("\n\n")[0].count("\nparent ")
                commit.is_cut_off = commit.parents > 0
            continue
        added, removed, path = word.lstrip("\n").split("\t", 2)
        if not path:  # a rename, whose two names follow
            _, path = next(words), next(words)
        if not commit.is_cut_off:
            commit.changes.append(Change(path, 0, 0) if added == "-" else Change(path, int(added), int(removed)))
    return commits


def git(*words: str, stdin: str = "", may_fail: bool = False) -> str:
    # The policy shows no file of the checkout, so the names come from the committed .mailmap.
    command = ["git", "-c", "mailmap.blob=HEAD:.mailmap", "-c", "i18n.logOutputEncoding=UTF-8", *words]
    done = subprocess.run(command, input=stdin.encode(), capture_output=True)
    if done.returncode == 0:
        return done.stdout.decode(errors="backslashreplace")
    said = done.stderr.decode(errors="replace").strip()
    if "not a git repository" in said:
        advice = "Call from a folder in a repository's checkout. One at the home folder or at /tmp does not count."
        raise Problem("The workspace is not in a Git repository.", advice, "not_found")
    if may_fail:
        return ""
    advice = "Use a full clone: one made with --filter or --shared lacks objects. `git fsck` finds damage."
    raise Problem(f"Git cannot read the history: {said[-300:]}", advice, "not_found")
