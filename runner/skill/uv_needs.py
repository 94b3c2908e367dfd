"""What an action's calls of uv would install, so that it can be installed ahead."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from runner.packages.uv_stand_in import INDEX_CHOICE, Call, lines_in
from runner.skill.folder import MAX_PARSED_BYTES, Folder
from runner.skill.memo import Memo
from runner.skill.project import Project, project_in_script, project_in_toml
from runner.skill.shebang import SHELLS, launch_of, text_of
from runner.skill.uv_calls import assignments_in, calls_in_program, calls_in_shell, code_in

MAX_SCRIPTS = 100
"""That one action is followed into."""
MAX_WORK = 4 * 2**20
"""Counted in characters looked at, for all of a skill's actions. What is not read by then is not installed ahead."""
_PER_ITEM = 20
_SERVED = ("run", "tool run", "sync")
_UV_SHEBANG = re.compile(r"#!.*\buvx? ")
_MADE_AS_IT_RUNS = re.compile(r"-|/dev/stdin|/tmp/.*|\$\{?\w+\}?")
_CHANGES_FOLDER = re.compile(r"(?m)(^|[;&]|(?<!\$)\()[ \t]{0,80}(cd|pushd) ")


class _TooMuchWork(Exception):
    pass


class UvNeeds:
    def __init__(self, folder: Folder, inner: str) -> None:
        """`folder` is the skill's, or else that of its plugin, in which it lies at `inner`."""
        self._folder, self._inner = folder, inner
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted([*folder.files, *folder.links]):
            self._by_name[path.rpartition("/")[2]].append(path)
        self._look_at, self._work = Memo(self._read), 0

    def of(self, script: str) -> list[Project] | None:
        """None if neither it nor a script that it starts calls uv."""
        reached, projects, uses_uv = [posixpath.join(self._inner, script)], [], False
        with suppress(_TooMuchWork):
            for path in reached:
                own, started = self._look_at[path]
                uses_uv |= own is not None
                self._spend(len(started) + _PER_ITEM * sum(len(each.requirements) for each in own or ()))
                projects += own or []
                reached += [each for each in started if each not in reached][: MAX_SCRIPTS - len(reached)]
        return list(dict.fromkeys(projects)) if uses_uv else None

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise _TooMuchWork

    def _read(self, path: str) -> tuple[list[Project] | None, list[str]]:
        """What its own calls need, and the scripts that it may start."""
        if not (launch := launch_of(path, self._start(path))):
            return None, []
        is_shell = launch.command[0] in SHELLS
        if not is_shell and not self._names_uv(path):
            return None, []
        text = self._text(path)
        code = code_in(text) if is_shell else text
        calls = [each for each in (calls_in_shell if is_shell else calls_in_program)(code) if each.verb in _SERVED]
        if not (calls or is_shell):
            return None, []
        self._spend(sum(len(str(call)) for call in calls))
        named = self._named_in(code, path)
        variables = re.findall(r"""\b(UV_\w+)["'\]]* ?[=:](?![-=?+])""", code)
        if calls and INDEX_CHOICE.search(" ".join([*variables, *(name for call in calls for name in call.options)])):
            return [], named
        wrapped = [each for each in named if calls or _UV_SHEBANG.match(self._start(each))]
        if any(call.command and re.search(r"\$[^/]*\.py$", call.command[0]) for call in calls):  # chosen as it runs
            beside = posixpath.dirname(path)
            self._spend(len(self._folder.files))
            wrapped += [
                each for each in self._folder.files if posixpath.dirname(each) == beside and each.endswith(".py")
            ]
        projects = [project for each in wrapped for project in self._in_script(each)]
        projects += [project for call in calls for project in self._in_call(call, path, code)]
        if is_shell and any(call.command and _MADE_AS_IT_RUNS.fullmatch(call.command[0]) for call in calls):
            projects += self._in_here_documents(path, text)
        return projects if calls or wrapped else None, named

    def _in_script(self, path: str) -> Iterator[Project]:
        start = self._start(path)
        has_own_index = _UV_SHEBANG.match(start) and INDEX_CHOICE.search(start.partition("\n")[0])
        if (launch := launch_of(path, start)) and launch.command == ("python3",) and not has_own_index:
            yield _listing(f"{self._shown(path)}, line 1", list(launch.python))
            yield project_in_script(self._shown(path), self._text(path)) or Project()

    def _in_here_documents(self, path: str, text: str) -> Iterator[Project]:
        for piece in re.split(r"(?m)^(?=# /// script)", re.sub(r"(?m)^\t+", "", text), maxsplit=MAX_SCRIPTS):
            if project := project_in_script(self._shown(path), piece):
                yield project._replace(requirements=tuple(each for each in project.requirements if "$" not in each[1]))

    def _in_call(self, call: Call, path: str, code: str) -> Iterator[Project]:
        known = [each for each in call.requirements if not re.search(r"[$`]|^[./]", each)]
        yield _listing(f"a call of uv in {self._shown(path)}", known)
        for value in call.values("--with-requirements"):
            for name in self._named_in(self._with_its_variables(value, code), path):
                yield _listing(self._shown(name), lines_in(self._text(name)))
        for name in self._projects(call, path, code):
            yield project_in_toml(self._shown(name), self._content(name), call)

    def _projects(self, call: Call, path: str, code: str) -> list[str]:
        """The one in the folder that the call names. If that is worked out as it runs, those above the script."""
        given = call.values("--project", "--directory")
        if call.verb == "tool run" or "--no-project" in call.options or not (given or _changes_folder(code)):
            return []
        places = given or _changes_folder(code)
        words = set(re.findall(r"[\w.-]+", self._with_its_variables(" ".join(places), code)))
        files = self._files_named("pyproject.toml")
        named = [each for each in files if posixpath.basename(posixpath.dirname(each)) in words]
        return named or [each for each in files if path.startswith(each.removesuffix("pyproject.toml"))]

    def _named_in(self, code: str, path: str) -> list[str]:
        """For each word that ends in a file's name, the file that fits it best, and then the nearest."""

        def fit(word: str, other: str) -> tuple[int, int]:
            return _in_common(word.split("/")[::-1], other.split("/")[::-1]), _in_common(
                path.split("/"), other.split("/")
            )

        words = (word for word in dict.fromkeys(re.findall(r"[\w./-]+", code)) if "." in word or "/" in word)
        choices = ((word, self._files_named(posixpath.basename(word))) for word in words)
        best = (max((fit(word, each), each) for each in files)[1] for word, files in choices if files)
        return list(islice(best, MAX_SCRIPTS))

    def _files_named(self, name: str) -> list[str]:
        self._spend(_PER_ITEM * len(files := self._by_name.get(name, [])))
        return files

    def _with_its_variables(self, text: str, code: str) -> str:
        values = assignments_in(code)
        whole = " ".join([text, *(values.get(name, "") for name in dict.fromkeys(re.findall(r"\$\{?(\w+)", text)))])
        self._spend(len(whole))
        return whole

    def _names_uv(self, path: str) -> bool:
        """Programs may be large, and most do not, so this look is all that they cost."""
        self._spend(len(content := self._folder.read(path) or b"") // 100)
        return b"uv" in content and bool(re.search(rb"uvx?[\"']", content))

    def _start(self, path: str) -> str:
        return text_of(self._content(path, 256))

    def _text(self, path: str) -> str:
        return text_of(self._content(path))

    def _content(self, path: str, most: int = MAX_PARSED_BYTES + 1) -> bytes:
        self._spend(_PER_ITEM + len(content := self._folder.read(path, most) or b""))
        return content

    def _shown(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self._inner}")


def _listing(where: str, requirements: list[str]) -> Project:
    return Project(requirements=tuple((where, text) for text in requirements))


@lru_cache(1)
def _changes_folder(code: str) -> list[str]:
    """Where to, as it is written."""
    starts = (each.end() for each in islice(_CHANGES_FOLDER.finditer(code), 20))
    return [code[start : start + 500].partition("\n")[0] for start in starts]


def _in_common(one: list[str], other: list[str]) -> int:
    return next(
        (count for count, pair in enumerate(zip(one, other, strict=False)) if len({*pair}) > 1),
        min(len(one), len(other)),
    )
