"""Git in a sandbox that sees only part of a repository."""

import pytest

from tests.support.git import PERSON, SHELL, TRACKED, be_a_person, repository, sh, shell_in
from tests.support.lab import code, ok, tree, write
from tests.support.marks import MOUNTED, OVERLAID, case, cold_only, natively, not_in_pods, on_the_host

READS, WRITES, COMMITS = "extends: read-workspace", "extends: workspace", "{extends: workspace, git: write}"
AS_SOMEBODY = 'git() { command git -c user.name=test -c user.email=test@example.test "$@"; };'
FILES = "".join(f"{name}\n" for name in sorted(TRACKED))

read_at_any_size = pytest.mark.parametrize("is_large", [case(not_in_pods, False), case(MOUNTED, True)])
written_at_any_size = pytest.mark.parametrize("is_large", [case(not_in_pods, False), case(OVERLAID, True)])


@pytest.fixture(autouse=True)
def person(tmp_path, monkeypatch):
    be_a_person(tmp_path, monkeypatch)


@pytest.fixture
def shell(lab):
    return shell_in(lab)


def said(result):
    return ok(result)["stdout"]


def is_sound(folder):
    """Also to the commands that do not refresh the index first, and with none of the sandbox's marks."""
    return sh(folder, "git diff-index HEAD; git fsck --no-dangling; git ls-files -v | sed /^H/d; git status -s") == ""


def move_to(lab, folder):
    lab.__exit__()
    lab.workspace = folder


@not_in_pods
def test_hidden_files_are_not_committed_as_deleted(lab):
    repository(lab.workspace)
    name = lab.skill(SHELL | {"policy.yaml": COMMITS}, "shell")
    for number in "12":
        command = f"echo {number} >> a.txt; git add -A; git commit -qm Next; git show --format=%an --name-status"
        assert said(lab.runner.run(name, {"args": [command]})) == "Test Person\n\nM\ta.txt\n"
    assert sh(lab.workspace, "git ls-tree -r --name-only HEAD") == FILES and is_sound(lab.workspace)


@cold_only
@written_at_any_size
def test_everyday_commands_leave_hidden_files_alone(lab, shell, is_large):
    repository(lab.workspace, is_large=is_large)
    commands = """
        test ! -e .env.test
        echo 1 >> a.txt; git commit -qam All
        echo 2 >> a.txt; git stash -q; git stash pop -q; git commit -qm Part -- .
        git checkout -qb side; echo 3 > c.txt; git add .; git commit -qm Side
        git checkout -q main; git reset -q --hard; git merge -q --no-ff -m Merge side; git branch -qd side
        echo 4 >> a.txt; git add -u; git commit -q --amend --no-edit; git rebase -qf HEAD~2; git clean -qfdx
        git log --diff-filter=D --name-only; git status --short
    """
    assert said(shell(AS_SOMEBODY + commands)) == ""
    assert sh(lab.workspace, "git ls-tree -r --name-only HEAD | grep -v 'padding\\|c.txt'") == FILES
    assert is_sound(lab.workspace) and (lab.workspace / ".npmrc").read_text() == TRACKED[".npmrc"]


@cold_only
@read_at_any_size
def test_only_real_changes_are_reported(lab, shell, is_large):
    repository(lab.workspace, is_large=is_large)
    sh(lab.workspace, "echo 1 >> a.txt; rm sub/b.txt")
    command = "git diff-index --name-status HEAD; git ls-files -d; git diff --name-status; git status -s"
    before = tree(lab.workspace / ".git")
    result = shell(command, READS)
    assert before == tree(lab.workspace / ".git") and not result.files
    assert said(result) == sh(lab.workspace, command) and "D\tsub/b.txt" in said(result)


@on_the_host
def test_files_outside_the_grant_do_not_look_deleted(lab, shell):
    repository(lab.workspace)
    command = AS_SOMEBODY + "echo 1 >> sub/b.txt; git status -s; git add -A; git commit -qm Next"
    assert said(shell(command, "{write: [sub/], git: write}")) == " M sub/b.txt\n"
    assert said(shell("git status -s; git diff HEAD", "read: [.git/, a.txt]")) == "" and is_sound(lab.workspace)


@on_the_host
@pytest.mark.parametrize(
    "command",
    [
        "git rm -q --cached --sparse .npmrc",
        "git read-tree HEAD; git add -A",
        "rm .git/index",
        "export GIT_INDEX_FILE=/tmp/index; git add -A; git commit -qm Next",
        "export GIT_INDEX_FILE=/tmp/index; git add -A; git commit -qm Next; unset GIT_INDEX_FILE; git gc -q",
        "export GIT_INDEX_FILE=/tmp/index; git add -A; git commit -qm Next; git fetch -q . main",
        "export GIT_INDEX_FILE=/tmp/index; git add -A; git commit -qm Next; git fetch -q . main; git pack-refs --all",
        "git checkout -q without",
    ],
)
def test_a_hidden_file_is_never_recorded_as_deleted(lab, shell, command):
    sh(repository(lab.workspace), "git checkout -qb without; git rm -q .npmrc; git commit -qm Less; git checkout -q -")
    before, result = tree(lab.workspace), shell(command, COMMITS)
    assert code(result) == "path_denied" and tree(lab.workspace) == before
    assert "index" in result.data["error"] or "unprotect: [." in result.data["suggestion"]


@on_the_host
def test_nor_in_a_repository_that_has_lost_its_index(lab, shell):
    sh(repository(lab.workspace), "rm .git/index")
    assert "commit the deletion of .env.test" in shell("git add -A; git commit -qm Next", COMMITS).data["error"]
    ok(shell("git init -q fresh"))
    ok(shell("cd fresh; touch a; git add a; git commit -qm First", COMMITS))


@on_the_host
def test_deletions_that_others_made_can_be_fetched_and_packed(lab, shell):
    sh(repository(lab.workspace), "git clone -q . ../other")
    sh(lab.folder / "other", "git rm -q .npmrc; git commit -qm Less; git bundle create -q ../work/bundle main")
    ok(shell("git fetch -q bundle main:theirs; rm bundle"))
    ok(shell("git gc -q"))
    assert sh(lab.workspace, "git log --format=%s theirs") == "Less\nFirst\n" and is_sound(lab.workspace)


@on_the_host
@pytest.mark.parametrize(
    "init",
    [
        "git init -q --object-format=sha256",
        "git init -q; git config index.version 4",
        "git init -q; git config core.splitIndex true; git config core.untrackedCache true",
        "git init -q --separate-git-dir=.store; echo .store > .store/info/exclude",
        "git init -q --separate-git-dir=../store",
        "git init -q; mv .git ../store; ln -s ../store .git",
    ],
)
def test_any_form_of_repository(lab, shell, init):
    repository(lab.workspace, init=init)
    assert said(shell("echo 1 >> a.txt; git add -A; git status -s; git commit -qm Next", COMMITS)) == "M  a.txt\n"
    assert sh(lab.workspace, "git ls-tree -r --name-only HEAD") == FILES and is_sound(lab.workspace)


@cold_only
@pytest.mark.parametrize("is_large", [case(natively, False), case(OVERLAID, True)])
def test_repositories_within_the_workspace(lab, shell, is_large):
    repository(lab.folder / "library")
    add = "git -c protocol.file.allow=always submodule add -q ../../library lib; git commit -qm Add"
    sh(repository(lab.workspace / "project", is_large=is_large), add)
    command = "cd project/lib; echo 1 >> a.txt; git commit -qam Inner; git show --format= --name-status; cd ..;"
    assert said(shell(f"{AS_SOMEBODY} {command} git status -s; git commit -qam Outer")) == "M\ta.txt\n M lib\n"
    assert is_sound(lab.workspace / "project") and is_sound(lab.workspace / "project/lib")


@on_the_host
def test_the_index_conflicts_only_if_its_meaning_has_changed(lab):
    repository(lab.workspace)
    body = "Path(params['name']).touch(); subprocess.run(['git', 'add', '-A'], check=True); pause(ctx)"
    ok(lab.run_around(body, lambda: sh(lab.workspace, "touch a.txt; git status"), WRITES, {"name": "one"}))
    result = lab.run_around(body, lambda: sh(lab.workspace, "git rm -q --cached a.txt"), WRITES, {"name": "two"})
    assert code(result) == "conflict" and sh(lab.workspace, "git status -s") == "D  a.txt\nA  one\n?? a.txt\n"


@on_the_host
def test_an_index_that_the_runner_cannot_read_makes_git_fail(lab, shell):
    index = repository(lab.workspace) / ".git/index"
    index.write_bytes(index.read_bytes()[:-20] + b"news\0\0\0\0" + bytes(20))
    result = shell("git status")
    assert code(result) == "skill_error" and "needs the extension" in result.data["suggestion"]


@cold_only
@read_at_any_size
@pytest.mark.parametrize("place", ["work/sub", "linked", "linked/sub"])
def test_reading_a_repository_that_lies_elsewhere(lab, shell, is_large, place):
    sh(repository(lab.workspace, is_large=is_large), "git worktree add -q ../linked")
    move_to(lab, lab.folder / place)
    write(lab.workspace / "new")
    command = "git log --format=%s; git status -s; git rev-parse --show-toplevel; git branch --show-current"
    assert said(shell(command, "{extends: read-workspace, git: read}")) == sh(lab.workspace, command)
    assert "`git: read`" in shell(command, READS).data["suggestion"]
    result = shell("git tag one", "{extends: read-workspace, git: read}")
    assert "`git: write`" in result.data["suggestion"] and sh(lab.workspace, "git tag") == ""


@cold_only
@written_at_any_size
@pytest.mark.parametrize("place", ["work/sub", "linked"])
def test_committing_to_a_repository_that_lies_elsewhere(lab, shell, is_large, place):
    sh(repository(lab.workspace, is_large=is_large), "git worktree add -q ../linked")
    move_to(lab, lab.folder / place)
    ok(shell("echo 1 > new; git add -A; git commit -qm Next; git gc -q", COMMITS))
    last = sh(lab.workspace, "git show --format='%an <%ae>' --name-status --relative")
    assert last == "Test Person <person@example.test>\n\nA\tnew\n"
    assert is_sound(lab.folder / "work") and is_sound(lab.folder / "linked")


@on_the_host
def test_git_gives_no_file_of_the_checkout(lab, shell):
    sh(repository(lab.workspace), "git checkout -qb more; touch c; git add c; git commit -qm More; git checkout -q -")
    write(lab.workspace / "untracked")
    move_to(lab, lab.workspace / "sub")
    assert said(shell("ls -A ..", COMMITS)) == ".git\nsub\n"
    result = shell("git checkout -q more", COMMITS)
    assert code(result) == "path_denied" and "top of the repository" in result.data["suggestion"]


@on_the_host
def test_of_the_persons_settings_only_the_name_enters(lab, shell, monkeypatch):
    write(lab.folder / "office", '[user]\nname = "Zoë \\"Z\\" \\\\ #1"\nsigningkey = s3cret\n')
    more = f'[alias]\nx = s3cret\n[includeIf "gitdir:{lab.workspace}/"]\npath = office\n'
    be_a_person(lab.folder, monkeypatch, PERSON + more)
    secrets = "git remote add origin https://me:s3cret@git.example.test/a; git config http.extraHeader 'A: s3cret'"
    sh(repository(lab.workspace), secrets)
    shown = said(shell("git config user.name; git config --list; git config pull.rebase true", COMMITS))
    assert shown.startswith('Zoë "Z" \\ #1\n') and "s3cret" not in shown and "https://git.example.test/a" in shown
    assert sh(lab.workspace, "grep -c s3cret .git/config; git config pull.rebase") == "2\ntrue\n"
    result = shell("git commit --allow-empty -m Next")
    assert code(result) == "skill_error" and "`git: write`" in result.data["suggestion"]


@on_the_host
def test_a_file_that_the_person_ignores_everywhere_is_named(lab, shell):
    rules = write(lab.folder / "ignore", "*.secret\n!open.secret\n")
    sh(repository(lab.workspace), f"git config --global core.excludesFile {rules}; echo '*.log' > .git/info/exclude")
    result = shell("touch sub/a.secret open.secret b.log; git add -A; git add -f b.log", COMMITS)
    assert ok(result) and "Git added sub/a.secret, which" in result.summary


@on_the_host
def test_a_new_worktree_is_refused_with_another_way(lab, shell):
    repository(lab.workspace, {"a.txt": "a"})
    assert "`git clone`" in shell("git worktree add -q /tmp/more", COMMITS).data["suggestion"]


@cold_only
@written_at_any_size
def test_making_and_tidying_repositories_needs_no_key(lab, shell, is_large):
    repository(lab.workspace / "old", {"a.txt": "a"}, is_large)
    commands = """
        git init -q fresh; cd fresh; git config user.name test; git config user.email test@example.test
        echo 1 > a; git add .; git commit -qm First; git remote add origin https://git.example.test/a; cd ..
        git clone -q fresh copy; git init -q --bare bare.git; git -C old gc -q; git -C old init -q
    """
    ok(shell(commands))
    ok(shell("git -C fresh push -q ../bare.git HEAD:main; git -C bare.git symbolic-ref HEAD refs/heads/main"))
    assert all(is_sound(lab.workspace / name) for name in ("fresh", "copy", "old"))
    assert sh(lab.workspace, "git -C bare.git log --format=%s; git -C old count-objects") == (
        "First\n0 objects, 0 kilobytes\n"
    )


RUNS_LATER = [
    "git config core.fsmonitor x",
    "git config alias.st '!x'",
    "git config filter.a.clean x",
    "git config include.path ../more",
    "git config core.hooksPath .",
    "git config core.worktree ..",
    "git remote add origin ext::x",
    "printf '[user] name = a\\n[core] pager = x\\n' >> .git/config",
    "mkdir -p .git/hooks; echo x > .git/hooks/pre-commit",
    "mkdir -p .git/info; echo '* filter=a' > .git/info/attributes",
    "rm -rf .git/info; ln -s ../sub .git/info",
    "echo ../../other > .git/commondir",
    "echo ../../other/objects > .git/objects/info/alternates",
    "mkdir .git/rebase-merge; echo 'exec x' > .git/rebase-merge/git-rebase-todo",
    "echo '$(x)' > .git/BISECT_NAMES",
    "mkdir -p .git/logs/objects; echo x > .git/logs/objects/a",
    "mkdir inner; echo 'gitdir: ../.git' > inner/.git",
    "git init -q --bare inner",
    "git init -q --bare .git/refs/inner.git",
    "git init -q --bare inner.git; mkdir -p inner.git/logs/objects",
    "git init -q --bare inner.git; echo ../a > inner.git/objects/info/alternates",
    "git init -q --bare inner.git; ln -s .. inner.git/logs",
    "git init -q inner; git -C inner config extensions.objectformat sha256",
    *(
        f"git update-index --add --cacheinfo 100755,$(git hash-object -w --stdin < /dev/null),xxxx/hooks/a; {edit}"
        for edit in ("sed -i s,xxxx,.git, .git/index", "sed -i s,xxxx,../a, .git/index", "echo a >> .git/index")
    ),
]


@on_the_host
@pytest.mark.parametrize("start", ["", "git init -q fresh; cd fresh;"], ids=["old", "new"])
def test_a_repository_runs_nothing_later(lab, shell, start):
    before = tree(repository(lab.workspace))
    for command in RUNS_LATER:
        assert code(shell(start + command, COMMITS)) == "path_denied" and tree(lab.workspace) == before, command
    ok(shell(start + "git config user.name Other", COMMITS))
    assert sh(lab.workspace / ("fresh" if start else ""), "git config user.name") == "Other\n"


@on_the_host
def test_a_git_folder_is_protected_under_any_name(lab, shell):
    repository(lab.workspace, init="git init -q --separate-git-dir=.store; echo .store > .store/info/exclude")
    inner = ("mkdir .store/logs/objects", "mkdir -p .store/worktrees/a", "rm .store/HEAD", "ln -s .. .store/lfs")
    for command in ("git config core.pager x", "echo x > .store/hooks/pre-commit", *inner):
        assert code(shell(command, COMMITS)) == "path_denied", command
    ok(shell("mkdir hooks; echo x > hooks/config; mv .store/objects away", COMMITS))
    assert code(shell("echo x >> .store/config")) == "path_denied"


@on_the_host
@pytest.mark.parametrize(
    ("given", "command"),
    [
        ("git config core.hooksPath sub", "echo x > sub/pre-commit"),
        ("git config core.hooksPath tools/hooks", "ln -s sub tools"),
        ("git config include.path ../more; git config -f more include.path sub/last", "echo x > sub/last"),
        ("ln -s ../../a.txt .git/hooks/commit-msg", "echo x > a.txt"),
        ("rm -r .git/hooks; ln -s ../sub .git/hooks", "echo x > sub/post-merge"),
    ],
)
def test_hooks_and_settings_in_the_checkout_are_protected(lab, shell, given, command):
    sh(repository(lab.workspace), given)
    result = shell(command)
    assert code(result) == "path_denied" and "hooks or settings" in result.data["error"]
    ok(shell("echo x > sub/b.txt"))


@on_the_host
def test_the_shared_part_of_an_index_is_not_replaced(lab, shell):
    repository(lab.workspace, init="git init -q; git config core.splitIndex true")
    sh(lab.workspace, "git update-index --split-index")
    ok(shell("sed -i s,sub/b.txt,.git/hook, .git/sharedindex.*"))
    assert sh(lab.workspace, "git ls-files") == FILES


@on_the_host
@pytest.mark.parametrize("init", ["true", "git init -q"], ids=["new", "old"])
def test_an_index_does_not_confirm_a_guess_at_a_hidden_file(lab, shell, init):
    sh(lab.workspace, f"{init}; echo PIN=1 > .env")
    guess = "git update-index --add --cacheinfo 100644,$(echo PIN=1 | git hash-object --stdin),.env"
    result = shell(f"git init -q; {guess}; git update-index --skip-worktree .env")
    assert code(result) == "path_denied" and ".env is hidden" in result.data["error"]


@on_the_host
def test_the_settings_of_submodules_and_worktrees_are_shown_without_credentials(lab, shell):
    repository(lab.folder / "library")
    commands = """
        git -c protocol.file.allow=always submodule add -q ../library a/lib; git -C a/lib config http.extraHeader s3cret
        git config extensions.worktreeConfig true; git config --worktree http.extraHeader s3cret
        git worktree add -q ../linked; git -C ../linked config --worktree remote.a.proxy socks5://me:s3cret@a.test
    """
    assert sh(repository(lab.workspace), f"{commands} grep -rl s3cret .git | wc -l") == "3\n"
    move_to(lab, lab.workspace / "sub")
    assert said(shell("grep -r s3cret ../.git || git log --format=%s", "git: read")) == "First\n"


@on_the_host
def test_a_workspace_cannot_claim_the_folder_above_worktrees(lab, shell):
    for name, content in {".git": "gitdir: .", "HEAD": "", "commondir": "../..", "gitdir": ".git"}.items():
        lab.write(f"worktrees/one/{name}", content)
    move_to(lab, lab.workspace / "worktrees/one")
    assert code(shell("ls ../..", "git: read")) == "path_denied"


@on_the_host
def test_a_rebase_can_be_finished_but_not_left(lab, shell):
    both = "git checkout -qb side; echo 1 > a.txt; git commit -qam One; git checkout -q main; echo 2 > a.txt"
    sh(repository(lab.workspace), f"{both}; git commit -qam Two")
    assert "middle of a rebase" in shell("git rebase side || true", COMMITS).data["error"]
    sh(lab.workspace, "! git rebase side")
    ok(shell("echo 3 > a.txt; git add a.txt; GIT_EDITOR=true git rebase --continue", COMMITS))
    assert sh(lab.workspace, "git log --format=%s") == "Two\nOne\nFirst\n" and is_sound(lab.workspace)


@on_the_host
@pytest.mark.parametrize(
    "pointing",
    [
        "echo 'gitdir: ../other/.git' > .git",
        "ln -s ../other/.git .git",
        "echo 'gitdir: ../other/.git/worktrees/linked' > .git",
        "mkdir .git; cp ../other/.git/HEAD .git; echo ../../other/.git > .git/commondir; echo $PWD/.git > .git/gitdir",
        "cp -a ../other/*.txt .; echo 'gitdir: ../other/.git' > .git",
    ],
)
def test_a_workspace_cannot_claim_another_repository(lab, shell, pointing):
    sh(repository(lab.folder / "other"), "git worktree add -q ../linked")
    assert sh(lab.workspace, f"{pointing}; git log --format=%s") == "First\n"
    result = shell("git log", "git: read")
    assert code(result) == "path_denied" and "does not know this folder" in result.data["error"]


@on_the_host
def test_the_ceiling_bounds_git(lab, shell, monkeypatch):
    top = repository(lab.workspace)
    lab.configure("ceiling: {git: read}")
    assert code(shell("git log", "git: write")) == "not_permitted" and ok(shell("git log", "git: read"))
    lab.configure("ceiling: {read: [.], write: []}")
    assert code(shell("git log", "git: write")) == "not_permitted" and ok(shell("git log", "git: read"))
    move_to(lab, top / "sub")
    assert code(shell("git log", "git: read")) == "not_permitted"
    lab.configure("")
    assert ok(shell("git log", "git: read"))
    monkeypatch.setenv("HOME", str(top))
    assert code(shell("git log", "git: read")) == "skill_error"
