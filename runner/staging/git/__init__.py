"""Keeps Git's answers right in a sandbox that sees only part of a repository, and the repository safe afterwards.

repositories  the steps of one call
belonging     which repository a workspace belongs to
identity      the person's name and address
folders       where a `.git` leads
index         the format of Git's index
shown, masks  the index that a sandbox is shown, in which what it cannot see is marked as not checked out
returned      the index that comes back, without those marks
commits       new commits must not delete what the skill could not see
settings      which lines of a repository's config are harmless, and which are credentials
vetting       the protected files that Git may change all the same
ignored       what Git added although the person ignores it everywhere
advice        the line of the policy that a failed Git command lacked
"""
