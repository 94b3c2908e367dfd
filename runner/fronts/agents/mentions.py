"""The paths that a shell command may mean, through `~`, variables, `cd`, patterns, PATH and code in quotes.

It errs towards too many: every `cd` may or may not have happened, and text in quotes may be a command itself.
"""

import os

from runner.fronts.agents.skill_folders import above
from runner.fronts.agents.words import UNKNOWN, Splitter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

_DEEPEST = 4
"""Of commands in commands."""
_MOST_FOLDERS = _MOST_ALTERNATIVES = 32
_MOST_MATCHES = 2000
_LONGEST_PATH = 4096
_CHANGING_FOLDER = frozenset({"cd", "pushd", "-C", "--chdir", "--cwd", "--directory", "--prefix", "--project"})
_MAY_BE_CODE = frozenset(" \t\n;&|()<>'\"`$")
_DOING_MORE = frozenset("\n;&|()<>`$*?[{\\#!")
_AROUND_A_PATH = str.maketrans(dict.fromkeys("=:,@[]{}", UNKNOWN))


class Mentions:
    def __init__(self, command: str, folder: str, variables: "Mapping[str, str]") -> None:
        self.commands: list[list[str]] = []
        """The words of each simple command, but for those within another."""
        self.is_simple = _is_simple(command.strip())
        """Whether it is certain to be one program with the arguments that `commands` has."""
        self.paths: dict[str, None] = {}
        """Absolute, and through the links that the command names. The first is the folder in which it starts."""
        self._variables = {**variables, "PWD": folder}
        self._folders = [folder]
        self._seen: set[tuple[str, int]] = set()
        self.paths[folder] = None
        self._read(command, 0)

    def path_of(self, word: str) -> str:
        return os.path.join(self._folders[0], self._at_home(word))

    def _read(self, text: str, depth: int) -> None:
        splitter = Splitter(text, self._variables)
        for words in splitter.commands():
            self.commands += [words] if words and not depth else []
            for before, word in zip(["", *words], words, strict=False):
                self._take(word, before, depth)
            if words[:1] == ["for"] and len(words) > 3:
                self._variables[words[1]] = f"{{{','.join(words[3:])[:_LONGEST_PATH]}}}" if words[4:] else words[3]
            if not depth and (program := next((word for word in words if "=" not in word), "")):
                self._on_the_path(program)
            while splitter.inner and depth < _DEEPEST:
                self._read(splitter.inner.pop(), depth + 1)

    def _take(self, word: str, before: str, depth: int) -> None:
        name, is_set, value = word.partition("=")
        if is_set and name.isidentifier():
            self._variables[name] = self._at_home(value)[:_LONGEST_PATH]
        if before in _CHANGING_FOLDER or (before in ("--", "-P", "-L") and "/" in word) or word == "cd":
            self._enter("~" if word == "cd" else word)
        if (word, len(self._folders)) in self._seen:
            return
        self._seen.add((word, len(self._folders)))
        parts = word.translate(_AROUND_A_PATH).split(UNKNOWN) if "/" in word else [value]
        attached = word[2:] if word.startswith("-") and "/" in word else ""  # as in -I/path
        for each in dict.fromkeys([word, value, attached, *parts]):
            self.paths.update(dict.fromkeys(self._meanings(each)))
        if depth < _DEEPEST and not _MAY_BE_CODE.isdisjoint(word):
            self._read(word, depth + 1)

    def _enter(self, word: str) -> None:
        for folder in list(self._meanings(word, whole=True)):
            if os.path.isdir(folder) and folder not in self._folders:
                self._folders.append(folder)
                self._variables["PWD"] = folder
                self.paths[folder] = None
        del self._folders[1:-_MOST_FOLDERS]

    def _on_the_path(self, program: str) -> None:
        for folder in self._variables.get("PATH", "").split(os.pathsep) if "/" not in program else ():
            if any(map(os.path.isfile, paths := list(self._meanings(f"{folder or '.'}/{program}")))):
                self.paths.update(dict.fromkeys(paths))
                return

    def _meanings(self, word: str, whole: bool = False) -> "Iterator[str]":
        """A pattern at the end is matched only if `whole`: listing skills is no use of one."""
        if not word or len(word) > _LONGEST_PATH:
            return
        folders = self._folders
        if UNKNOWN in word:  # what is missing is most likely one of these
            word = word.rpartition(UNKNOWN)[2].lstrip("/")
            folders = [*folders, self._at_home("~"), *above(folders[0])] if "/" in word else []
        for spelling in _without_braces(word):
            for path in dict.fromkeys(os.path.join(folder, self._at_home(spelling)) for folder in folders):
                yield path
                if _is_pattern(spelling if whole else os.path.dirname(spelling)):
                    yield from _matches(path)

    def _at_home(self, word: str) -> str:
        user, slash, rest = word.partition("/")
        if not user.startswith("~") or UNKNOWN in user:
            return word
        known = self._variables.get({"~": "HOME", "~+": "PWD"}.get(user, ""))
        return (known or os.path.expanduser(user)) + slash + rest


def _is_simple(command: str) -> bool:
    if not _DOING_MORE.isdisjoint(command.replace("$HOME/", "").replace("${HOME}/", "")):
        return False
    before_tilde, tilde, after = command.partition("~")  # in quotes, either spelling of the home is a plain name
    is_tilde_bare = not tilde or (after.startswith("/") and not {"'", '"'}.intersection(before_tilde))
    return is_tilde_bare and not ("$" in command and "'" in command.partition("$")[0])


def _without_braces(word: str) -> list[str]:
    spellings = [word]
    for spelling in spellings:
        head, _, rest = spelling.partition("{")
        choices, is_closed, tail = rest.partition("}")
        if is_closed and "," in choices and len(spellings) < _MOST_ALTERNATIVES:
            spellings += [head + choice + tail for choice in choices.split(",")[:_MOST_ALTERNATIVES]]
    return spellings


def _is_pattern(word: str) -> bool:
    return "*" in word or "?" in word or "[" in word


def _matches(pattern: str) -> "Iterator[str]":
    """Name by name, so that the search is bounded even where nothing matches in the end."""
    fixed = os.path.dirname(pattern[: min(at for sign in "*?[" if (at := pattern.find(sign)) >= 0)])
    if not os.path.isdir(fixed):  # then it is no path, and not worth the import
        return
    from glob import escape, iglob

    found = [fixed]
    for name in filter(None, pattern[len(fixed) :].split("/")):
        below = (path for folder in found for path in iglob(os.path.join(escape(folder), name)))
        found = [path for path, _ in zip(below, range(_MOST_MATCHES), strict=False)]
    yield from found
