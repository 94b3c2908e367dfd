needs: {programs: [git], apt: [git]}
engines: [native, docker]
env: &dates {GIT_AUTHOR_DATE: "2020-01-02T03:04:05Z", GIT_COMMITTER_DATE: "2020-01-02T03:04:05Z"}
policy: {extends: workspace, env: *dates}
given: |
  git init -q -b main && git config user.name Ann && git config user.email ann@example.test
  seq 3 > a.txt && mkdir src && echo 'print(1)' > src/b.py && git add -A && git commit -qm First
  git checkout -qb side && echo side > c.txt && git add -A && git commit -qm Side && git checkout -q main
  seq 4 > a.txt && git commit -qam Second
cases:
  status:
    given: echo 5 >> a.txt && touch new.txt
    run: git status
    policy: {extends: read-workspace}
    prints: "modified:   a.txt"
  log:
    run: git log --all --graph --stat && git blame a.txt && git grep -n print
    policy: {extends: read-workspace}
    prints: "Author: Ann"
  diff:
    given: echo 5 >> a.txt && chmod +x src/b.py
    run: git diff && git diff main side --stat
    policy: {extends: read-workspace}
    prints: new mode 100755
  commit:
    run: echo 5 >> a.txt && git mv src lib && git add -A && git commit -m Third
    prints: rename {src => lib}/b.py
  commit-in-a-large-folder:
    large: true
    run: echo 5 >> a.txt && git add a.txt && git commit -m Third && git status --short && git fsck
    prints: 1 file changed
  move-in-a-large-folder:
    large: true
    run: git mv src lib && git commit -m Third
    prints: rename {src => lib}/b.py
  branch-and-tag:
    run: git switch -c topic && git tag -a v1 -m One && git branch -D side && git branch && git describe
    prints: "* topic"
  merge:
    run: git merge --no-edit side
    prints: create mode 100644 c.txt
  cherry-pick-and-revert:
    run: git cherry-pick side && git revert --no-edit HEAD && git reset --hard HEAD~
    prints: Revert "Side"
  bisect:
    given: echo 5 >> a.txt && git commit -qam Third && echo 6 >> a.txt && git commit -qam Fourth
    run: git bisect start HEAD HEAD~3 && git bisect run sh -c '! grep -q 5 a.txt'
    prints: is the first bad commit
  archive-and-patch:
    run: git archive -o main.tar main && git format-patch -1 side
    prints: 0001-Side.patch
  clone-for-scratch:
    run: d=$(mktemp -d) && git clone -q . "$d" && git -C "$d" log --oneline origin/side && rm -rf "$d"
    prints: Side
  unknown-revision:
    run: git show absent
    exit_code: 128
    prints: unknown revision
  stash:
    given: echo 5 >> a.txt
    run: git stash && git stash list && git stash apply
    prints: "stash@{0}"
  merge-with-a-conflict:
    given: git checkout -q side && echo other >> a.txt && git commit -qam Other && git checkout -q main
    run: git merge side || git status --short
    prints: UU a.txt
  rebase:
    run: git rebase -q main side && git log --oneline
    prints: Side
