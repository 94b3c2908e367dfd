# Repositories that the sandbox sees only in part, and a person whose name is in their global settings alone.
needs: {programs: [git], apt: [git]}
engines: [native, docker]
env: &dates {GIT_AUTHOR_DATE: "2020-01-02T03:04:05Z", GIT_COMMITTER_DATE: "2020-01-02T03:04:05Z"}
policy: {extends: workspace, env: *dates}
given: |
  git config --global user.name Ann && git config --global user.email ann@example.test
  git init -q -b main && mkdir src && seq 3 > a.txt && seq 2 > src/b.txt && echo A=1 > .env.test && echo b=2 > .npmrc
  git add -A && git commit -qm First
cases:
  hidden-files-status:
    given: echo 4 >> a.txt
    run: git status && git diff --stat && git ls-files --deleted
    policy: {extends: read-workspace}
    prints: "modified:   a.txt"
  hidden-files-commit:
    run: echo x >> a.txt; git add -A; git commit -m Second
    refused: {cause: auto-detect email, line: "git: write"}
    prints: 1 file changed
  hidden-files-stash:
    large: true
    run: echo x >> a.txt && git stash && git stash show --stat && git stash pop -q && git commit -am Second
    policy: {extends: workspace, git: write, env: *dates}
    prints: 1 file changed
  log-below-the-top:
    workspace: src
    run: git log --stat && git status --short
    refused: {cause: not a git repository, line: "git: read"}
    prints: "Author: Ann"
  commit-below-the-top:
    workspace: src
    run: echo x >> b.txt && git add -A && git commit -m Second
    policy: {extends: workspace, git: write, env: *dates}
    prints: 1 file changed
  log-in-a-worktree:
    given: git worktree add -q ../linked
    workspace: ../linked
    run: git log --stat && git status
    refused: {cause: not a git repository, line: "git: read"}
    prints: On branch linked
  commit-in-a-worktree:
    given: git worktree add -q ../linked
    workspace: ../linked
    run: echo x >> a.txt && git commit -am Second
    policy: {extends: workspace, git: write, env: *dates}
    prints: "[linked "
  init:
    run: git init -b main fresh
    prints: Initialized empty Git repository
  gc:
    run: git gc --quiet && git count-objects && git log --oneline
    prints: 0 objects
