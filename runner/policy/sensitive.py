"""What stays hidden or unwritable under any grant, in any spelling that a file system would take for it."""

import functools
import os
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise

from runner.base.paths import within
from runner.policy.agent_files import CREDENTIALS, SETTINGS, below, of_apps
from runner.policy.git_files import steers_git

_MOST_NAMES = 8
"""In one of the paths below."""
_HOOKED = (".claude", ".codex", ".gemini")


class Places:
    """Paths of folded names, each of which counts in any folder."""

    def __init__(self, *paths: str) -> None:
        self._parents: dict[str, list[list[str]]] = {}
        self._ways: set[tuple[str, ...]] = set()
        for path in paths:
            *parents, name = path.split("/")
            assert len(parents) < _MOST_NAMES
            self._parents.setdefault(name, []).append(parents)
            self._ways.update(tuple(parents[: end + 1]) for end in range(len(parents)))

    @property
    def single_names(self) -> list[str]:
        return [name for name, parents in self._parents.items() if [] in parents]

    def end_with(self, names: list[str]) -> bool:
        return any(names[-len(parents) - 1 : -1] == parents for parents in self._parents.get(names[-1], ()))

    def lie_below(self, names: list[str]) -> bool:
        """Whether the path ends partway through one of them, as `.local/share` does."""
        return any(tuple(names[start:]) in self._ways for start in range(len(names)))


_NO_PART_OF_A_SKILL = (
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".password-store", ".vault-token", ".oci"),
    *(".env", ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".s3cfg"),
    *(".terraformrc", ".credentials.json", ".bash_history", ".zsh_history"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"),
    *below(".config", "gcloud gh glab-cli rclone op sops"),
    *below(".cargo", "credentials credentials.toml"),
    *(".gem/credentials", ".terraform.d/credentials.tfrc.json", "huggingface/token", ".codex/auth.json"),
)
"""This decides skills' digests, and so approvals and image tags. Add to HIDDEN instead."""
_LEFT_OUT = Places(*_NO_PART_OF_A_SKILL)
HIDDEN = Places(
    *_NO_PART_OF_A_SKILL, *of_apps("gcloud", "gh", "github cli", "glab-cli", "rclone", "op", "sops"), *CREDENTIALS
)
ENV_TEMPLATES = (".example", ".sample", ".template", ".dist")

PROTECTED = Places(
    *(".vscode", ".idea", ".devcontainer"),
    *(".gitconfig", ".gitmodules", ".githooks", ".husky", ".pre-commit-config.yaml", ".hg", ".gitlab-ci.yml"),
    *(".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".profile", ".zshrc", ".zshenv", ".zprofile"),
    *(".venv", "site-packages", "dist-packages"),  # Python runs .pth files there at every start
    *below(".github", "workflows actions"),
    *(".pyenv", ".rbenv", ".nodenv", ".goenv", ".asdf", ".volta", ".linuxbrew", ".local/share/mise"),  # we ask these
    *below(".config", "autostart systemd fish git pip uv mise"),
    *below(".cargo", "config config.toml bin"),
    *(".local/bin", "library/launchagents"),
    *SETTINGS,
)


def fold(name: str) -> str:
    """One form for the spellings that macOS or Windows treat as the same name."""
    if not name.isascii():
        name = "".join(c for c in unicodedata.normalize("NFKC", name) if unicodedata.category(c) != "Cf")
    return name.casefold().rstrip(". ") or name


def is_credential(names: list[str]) -> bool:
    """Whether the last of a path's folded names is one."""
    return _is_env_file(names[-1]) or names[-1].startswith(".claude.json.") or HIDDEN.end_with(names)


def is_left_out_of_skills(names: list[str]) -> bool:
    return _is_env_file(names[-1]) or _LEFT_OUT.end_with(names)


def _is_env_file(name: str) -> bool:
    return name.startswith(".env.") and not name.endswith(ENV_TEMPLATES)


def _is_protected(names: list[str]) -> bool:
    return names[-1].endswith(".code-workspace") or PROTECTED.end_with(names)


def _on_the_way(names: list[str]) -> Iterator[list[str]]:
    return (names[max(0, end - _MOST_NAMES) : end] for end in range(1, len(names) + 1))


def folded_names(path: str) -> list[str]:
    return [fold(name) for name in path.split(os.sep)]


@functools.lru_cache(1024)
def folded_path(path: str) -> str:
    return os.sep.join(folded_names(path))


@functools.lru_cache(64)
def _checkout_holding(workspace: str) -> str | None:
    """Agent hosts keep checkouts in folders of their own, such as `.claude/worktrees/NAME`."""
    parts = workspace.split(os.sep)
    for index, (parent, name) in enumerate(pairwise(folded_names(workspace)[:-1])):
        if name == "worktrees" and parent != ".git":
            return os.sep.join(parts[: index + 3])
    return None


class Sensitive:
    """Answers for absolute, resolved paths."""

    def __init__(self, workspace: str, private: Iterable[str], fixed: Iterable[str], lifted: Iterable[str]) -> None:
        """`private` folders are hidden, `fixed` ones are read-only, and `lifted` paths are exempt from all of it."""
        self.private = tuple(private)
        self._checkout = _checkout_holding(workspace)
        self._private = [folded_path(path) for path in self.private]
        self._fixed = [folded_path(path) for path in fixed]
        self._in_fixed = tuple(top.rstrip(os.sep) + os.sep for top in self._fixed)
        self.lifted = tuple(lifted)
        self._latest_folder: tuple[str | None, list[str], bool] = (None, [], False)

    def hides(self, path: str) -> bool:
        folder, _, name = path.rpartition(os.sep)
        if (latest := self._latest_folder)[0] != folder:  # a folder's files are mostly asked about in a row
            parents = folded_names(folder)
            is_private = any(within(os.sep.join(parents), top) for top in self._private)
            self._latest_folder = latest = folder, parents, is_private or any(map(is_credential, _on_the_way(parents)))
        names = [*latest[1], fold(name)]
        hidden = latest[2] or is_credential(names) or os.sep.join(names) in self._private
        return hidden and not self.is_lifted(path)

    def protects(self, path: str) -> bool:
        """Whether writing there would run or widen something later. What is hidden is protected too."""
        if self.is_lifted(path):
            return False
        names = self._names_of(path)
        if steers_git(path, names) or any(map(_is_protected, _on_the_way(names))):
            return True
        return self.hides(path) or (folded_path(path) + os.sep).startswith(self._in_fixed)

    def leads_to_protected(self, path: str) -> bool:
        """Whether a link named `path` could stand in for a folder that holds something protected."""
        holds = any(places.lie_below(folded_names(path)) for places in (HIDDEN, PROTECTED))
        return holds or any(within(top, folded_path(path)) for top in self._fixed + self._private)

    def is_for_lifting(self, path: str) -> bool:
        """Whether a message may propose `unprotect`. Never for Git's folder, or what the runner or its hook obeys."""
        is_the_runners = any(within(folded_path(path), top) for top in self._fixed + self._private)
        names = self._names_of(path)
        steers_the_hook = any(name in _HOOKED and below != "skills" for name, below in pairwise([*names, ""]))
        return not (is_the_runners or steers_the_hook or ".git" in folded_names(path))

    def _names_of(self, path: str) -> list[str]:
        """From the checkout on, if it lies in that."""
        return folded_names(path[len(self._checkout) :] if self._checkout and within(path, self._checkout) else path)

    def is_lifted(self, path: str) -> bool:
        return any(within(path, top) for top in self.lifted)

    def is_lifted_below(self, folder: str) -> bool:
        return any(within(top, folder) for top in self.lifted)
