"""The only place that starts npm. It reads the operator's settings, and runs no package's code."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.home_faults import fault_of_home
from runner.base.progress_monitor import Monitor
from runner.base.sealed import sealed
from runner.base.store import key_of
from runner.base.temporary import temporary_folder
from runner.base.words import listed
from runner.packages.failures import CORRECT_IT, bad_line, host_problem, outage
from runner.packages.layout import open_to_all
from runner.packages.model import Target
from runner.packages.npm_project import NpmProject
from runner.packages.process import run
from runner.packages.requirements import permit_url

SAFE_NPM = (11, 19, 1)
"""Known to refuse URLs, paths and repositories at any depth. An older npm is used only to fetch this one."""
_ALWAYS = {
    "ignore-scripts": "true",
    "install-links": "true",
    "install-strategy": "hoisted",
    "include": "optional",  # which is how a package brings its binary for each platform
    **dict.fromkeys(("bin-links", "package-lock"), "true"),
    **dict.fromkeys(("global", "dry-run", "package-lock-only", "engine-strict", "json", "color"), "false"),
    **dict.fromkeys(("audit", "fund", "update-notifier"), "false"),
    "omit-lockfile-registry-resolved": "true",  # a sandbox sees that lock, and an address can hold a token
    "loglevel": "error",
}
_ONLY_THE_REGISTRY = {f"allow-{kind}": "none" for kind in ("git", "remote", "file", "directory")}
_BINARIES = {"bun": "@oven/bun-linux-*/bin/bun", "deno": "@deno/linux-*/deno"}
"""These packages leave it to an install script to put their program in place."""
_HOST = re.compile(r"E40[137]|ENEEDAUTH|ENOSPC|EDQUOT|EACCES|EROFS|.*CERT.*|UNABLE_TO_VERIFY.*")
_OUTAGE = re.compile(r"E5\d\d|E408|E429|ECONN\w+|E\w*TIME\w*OUT|ENOTFOUND|EAI_\w+|E\w+UNREACH|ENOTCACHED|FETCH_ERROR")


def add_node_modules(root: Path, project: NpmProject, target: Target, home: Home, monitor: Monitor) -> None:
    monitor.progress(f"Installing {listed(project.names)} with npm")
    with _installed(project, root, _platform(target), home, monitor) as folder:
        if (folder / "node_modules").is_dir():
            open_to_all((folder / "node_modules").rename(root / "node_modules"))
            link_programs(root)


def npm_lock(project: NpmProject, home: Home, monitor: Monitor) -> bytes:
    """For every platform. It keeps the versions that the project's own lock has, where they still fit."""
    monitor.progress(f"Resolving {listed(project.names)} with npm")
    with _installed(project, home.cache_folder("locking"), {"package-lock-only": "true"}, home, monitor) as folder:
        lock = json.loads((folder / "package-lock.json").read_bytes())
    packages = lock["packages"] | {"": project.package}  # npm names it after the folder
    return json.dumps({"lockfileVersion": 3, "packages": packages}, indent=2).encode() + b"\n"


@contextmanager
def _installed(
    project: NpmProject, parent: Path, settings: dict[str, str], home: Home, monitor: Monitor
) -> Iterator[Path]:
    try:
        with temporary_folder(dir=parent, ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch)
            (folder / "package.json").write_text(json.dumps(project.package))
            if project.lock:
                (folder / "package-lock.json").write_text(json.dumps(project.lock))
            npm = _safe_npm(folder, home, monitor)
            sources = {"git": "git"} if project.allow_urls else _ONLY_THE_REGISTRY
            _require_success(_run([*npm, "install"], folder, monitor, sources | settings), project.where)
            yield folder
    except OSError as error:
        raise fault_of_home(error) or host_problem(str(error), "npm's") from None


class Registry:
    """Reads the operator's registry, from an empty folder. The caller has checked each name, version and `spec`."""

    def __init__(self, folder: Path, home: Home, monitor: Monitor) -> None:
        (folder / "package.json").write_text("{}")  # so that npm looks for no project above it
        self._folder, self._monitor, self._npm = folder, monitor, _safe_npm(folder, home, monitor)

    def view(self, spec: str, fields: list[str]) -> list[dict[str, Any]]:
        """Of each version that fits. It must have two of the fields, or npm leaves out their names."""
        done = self._run("view", "--json", spec, *fields)
        if re.search(r"(?m)^npm error code E404", done.stderr):
            return []
        _require_success(done, spec)
        found = json.loads(done.stdout or "[]")
        return [each for each in (found if isinstance(found, list) else [found]) if isinstance(each, dict)]

    def pack(self, spec: str) -> Path:
        """`npm pack` takes even the registry's own files for remote ones, so this checks what `npm install` would."""
        found, scope = self.view(spec, ["name", "dist.tarball"]), spec.partition("/")[0] if spec[0] == "@" else "@"
        said = self._run("config", "get", f"{scope}:registry", "registry").stdout
        registry = re.search(r"(?m)registry=(https?://\S+?)/?$", said)
        if not (registry and len(found) == 1 and str(found[0].get("dist.tarball")).startswith(f"{registry[1]}/")):
            raise Failure("not_found", f"The operator's registry does not itself hold {spec}.", CORRECT_IT)
        _require_success(self._run("pack", spec, remote="all"), spec)
        [tarball] = self._folder.glob("*.tgz")
        return tarball

    def _run(self, *words: str, remote: str = "none") -> subprocess.CompletedProcess[str]:
        return _run([*self._npm, *words], self._folder, self._monitor, _ONLY_THE_REGISTRY | {"allow-remote": remote})


def _safe_npm(folder: Path, home: Home, monitor: Monitor) -> list[str]:
    if not (npm := shutil.which("npm")) or not (node := shutil.which("node")):
        error = "The skill needs packages from npm, and this host has no npm."
        raise Failure(
            "build_failed", error, "Ask the operator to install Node 18 or later, with npm.", fix_by="operator"
        )
    version = _run([npm, "--version"], folder, monitor).stdout
    if tuple(map(int, re.findall(r"\d+", version)[:3])) >= SAFE_NPM:
        return [npm]
    own = _own_npm(npm, home, monitor)
    settings = _run([npm, "config", "get", "globalconfig"], folder, monitor).stdout.strip()  # Debian moves it
    return [node, str(own / "node_modules/npm/bin/npm-cli.js"), f"--globalconfig={settings}"]


def npm_for_sandboxes(folder: Path, home: Home, monitor: Monitor) -> Path:
    """A folder of packages that holds npm, with its node-gyp and without the operator's settings."""
    npm, *older = _safe_npm(folder, home, monitor)
    top = Path(npm).resolve().parents[1]
    if older or not (top / "node_modules/node-gyp/package.json").is_file():  # a shim, or a distribution's own layout
        return _own_npm(shutil.which("npm") or npm, home, monitor)

    def copy(draft: Path) -> None:
        shutil.copytree(
            top, draft / "node_modules/npm", ignore=shutil.ignore_patterns("npmrc", ".npmrc", "docs", "man")
        )
        open_to_all(draft)

    name = f"npm-{key_of((top / 'package.json').read_bytes())}"
    return sealed(home.cache_folder("tools") / name, copy, monitor.check)


def _own_npm(npm: str, home: Home, monitor: Monitor) -> Path:
    wanted = "npm@" + ".".join(map(str, SAFE_NPM))

    def fetch(draft: Path) -> None:
        monitor.progress(f"Fetching {wanted}")
        (draft / "package.json").write_text("{}")
        _require_success(_run([npm, "install", wanted], draft, monitor), None)
        (draft / "package-lock.json").unlink(missing_ok=True)  # it names the registry, and a sandbox may see this
        (draft / "node_modules/.package-lock.json").unlink(missing_ok=True)
        open_to_all(draft)

    return sealed(
        home.cache_folder("tools") / f"{wanted}-bare".replace("@", "-").replace(".", "-"), fetch, monitor.check
    )


def _run(
    command: list[str], folder: Path, monitor: Monitor, settings: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """In the environment, the settings also bind an npm that npm starts, whatever .npmrc lies in its folder."""
    ours = {f"npm_config_{key.replace('-', '_')}": value for key, value in (_ALWAYS | (settings or {})).items()}
    inherited = {name: value for name, value in os.environ.items() if name.lower().replace("-", "_") not in ours}
    # The flag keeps it from taking a folder above for the project, and reading the settings there.
    return run([*command, "--workspaces=false"], folder, inherited | ours, monitor)


def _platform(target: Target) -> dict[str, str]:
    if not target.platform:
        return {}
    cpu = "arm64" if target.platform.startswith("aarch64") else "x64"
    return {"os": "linux", "cpu": cpu, "libc": "musl" if "musl" in target.platform else "glibc"}


def _require_success(done: subprocess.CompletedProcess[str], where: str | None) -> None:
    """`where` is what asked for the packages, or None if the runner did."""
    if done.returncode == 0:
        return
    lines = [line.strip() for line in re.findall(r"(?m)^npm (?:error|ERR!) (.+)", done.stderr)]
    code = next((line.removeprefix("code ") for line in lines if line.startswith("code ")), "")
    said = " ".join([line for line in lines if not re.match(r"(code|errno|syscall) |A complete log", line)][:3])
    said = f"npm said: {said or done.stderr[-500:].strip() or 'nothing'}"
    if _OUTAGE.fullmatch(code):
        raise outage(said)
    if where is None or not lines or _HOST.fullmatch(code):
        raise host_problem(said, "npm's")
    if code.startswith("EALLOW"):
        permit_url(f"{where}, among the dependencies of its packages ({said})", False)
    raise bad_line(where, said)


def link_programs(root: Path) -> None:
    modules = root / "node_modules"
    programs = {path.name: path for path in modules.glob(".bin/*")}
    programs |= {name: path for name, pattern in _BINARIES.items() for path in sorted(modules.glob(pattern))[:1]}
    (root / "bin").mkdir(exist_ok=True)
    (root / "bin").chmod(0o755)
    for name, path in programs.items():
        is_its_own = path.parent.resolve().is_relative_to(modules.resolve())  # a script may have left links
        if is_its_own and not os.path.lexists(link := root / "bin" / name):
            link.symlink_to(".." / path.relative_to(root))
