"""Has a sandbox run packages' install scripts, on a copy of one skill's packages."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.home_faults import fault_of_home
from runner.base.progress_monitor import Monitor
from runner.base.temporary import temporary_folder
from runner.base.words import listed
from runner.guest.layout import PACKAGES, UNBUILT
from runner.packages.failures import bad_line, host_problem
from runner.packages.layout import open_to_all
from runner.packages.model import RunInSandbox
from runner.packages.npm import link_programs, npm_for_sandboxes
from runner.packages.npm_scripts import Scripted

BUILDER = Path(__file__).resolve().parent / "npm_builder"
MAX_ROUNDS = 10
_LACKS_A_TOOL = re.compile(
    r"not found: (make|g\+\+)|\b(make|cc|gcc|[gc]\+\+)(: (No such file|(command )?not found)| ENOENT)"
    r"|common\.gypi not found|\bnode(_api)?\.h: No such file"
)
_DOWNLOADS = re.compile(r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|ENOTCACHED|fetch failed|(not|to) resolve host")
_NOISE = re.compile(
    r"\s*(at |gyp (info|ERR! (stack at|System|command|cwd|node|not ok|\$npm))|(code|path) |command failed|A complete)"
)


class Build(NamedTuple):
    unbuilt: Path
    home: Home
    monitor: Monitor
    run_in_sandbox: RunInSandbox

    def into(self, draft: Path, scripted: list[Scripted]) -> None:
        try:
            shutil.copytree(self.unbuilt, draft, symlinks=True, dirs_exist_ok=True)
            if notes := self._in_rounds(draft, scripted):
                (draft / UNBUILT).write_text(" ".join(notes), "utf-8")
            open_to_all(draft)
            link_programs(draft)
        except OSError as error:
            raise fault_of_home(error) or host_problem(str(error), "npm's") from None

    def _in_rounds(self, draft: Path, scripted: list[Scripted]) -> list[str]:
        """A script that lacks what no sandbox here has is left out, since the skill may never need its work."""
        pending, with_compilers = list(scripted), False
        notes: list[str] = []
        for _ in range(MAX_ROUNDS):
            if not pending or (said := self._round(draft, pending, with_compilers)) is None:
                return notes
            if not (failed := _named_by(said, pending)):
                raise _failure(pending, said)
            if _LACKS_A_TOOL.search(said) and not with_compilers:
                with_compilers = True
                continue
            pending.remove(failed)
            if lack := _lack_in(said):
                notes.append(f"The install script of {failed.name} is left out, because it {lack}")
                self.monitor.progress(notes[-1])
            elif failed.is_optional:  # as npm does
                shutil.rmtree(draft / failed.place, ignore_errors=True)
                pending = [each for each in pending if not each.place.startswith(f"{failed.place}/")]
            else:
                raise _failure([failed], said)
        raise _failure(pending, f"Install scripts have failed {MAX_ROUNDS} times.")

    def _round(self, draft: Path, pending: list[Scripted], with_compilers: bool) -> str | None:
        """Changes `draft` only if every script succeeds. Else it returns what npm said."""
        self.monitor.progress(f"Running the install scripts of {_names(pending)} in a sandbox")
        params = {"places": [each.place for each in pending], "home": PACKAGES, "with_compilers": with_compilers}
        # Not in the runner's own folders, which no sandbox is ever granted.
        with temporary_folder(prefix="runner-build-") as name:
            workspace = Path(name).resolve()
            (workspace / "package.json").write_text("{}")  # so that npm looks for settings in no folder above
            npm = npm_for_sandboxes(workspace, self.home, self.monitor)
            built = shutil.copytree(draft / "node_modules", workspace / "node_modules", symlinks=True)
            try:
                said = self.run_in_sandbox(BUILDER, workspace, npm, params)
            except Failure as failure:
                if failure.retryable or failure.code == "engine_unavailable":
                    raise
                raise _failure(pending, failure.error) from None
            if said is not None:
                return str(said)
            if built.is_symlink() or not built.is_dir():
                raise _failure(pending, "It removed node_modules.")
            shutil.rmtree(draft / "node_modules")
            shutil.move(built, draft)
        return None


def _names(packages: list[Scripted]) -> str:
    return listed(list(dict.fromkeys(each.name for each in packages)))


def _named_by(said: str, pending: list[Scripted]) -> Scripted | None:
    path = re.search(r"(?m)^npm error path .*?/(node_modules/.+)", said)
    return next((each for each in pending if path and each.place == path[1]), None)


def _lack_in(said: str) -> str | None:
    if _LACKS_A_TOOL.search(said):
        return "compiles. The operator can install g++, make and Node's headers, or use --engine docker."
    if _DOWNLOADS.search(said):
        host = re.search(r"(?:ENOTFOUND|EAI_AGAIN|resolve host:) ([a-z0-9.-]{1,253})", said)
        source = f" from {host[1]}" if host else ""
        if "gyp ERR!" in said:
            return f"can neither download{source} nor compile. `needs.apt` can name the libraries that it builds on."
        return f"downloads{source}, and a build has no network. Use a package that has its files in the registry."
    return None


def _failure(packages: list[Scripted], said: str) -> Failure:
    lines = re.sub(r"(?m)^npm error ?", "", said).splitlines()
    words = " ".join(word for line in lines if not _NOISE.match(line) for word in line.split())
    words = words if len(words) < 1500 else f"{words[:500]} … {words[-1000:]}"
    line = f'"allowScripts": {{"{packages[0].name if len(packages) == 1 else "NAME"}": false}}'
    suggestion = f"Tell the skill's owner. If the skill works without that script, `{line}` in package.json skips it."
    return bad_line(_names(packages), f"an install script failed. {words}", suggestion)
