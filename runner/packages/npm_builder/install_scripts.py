"""Has npm run the install scripts of packages that are unpacked already. This runs only in a sandbox."""

import os
import subprocess
import tempfile
from pathlib import Path

KEPT_BYTES = 20_000
"""Of the start of the output, which names the package, and of its end."""
MAX_TEXT_BYTES = 4 * 2**20
_WITHOUT_EXTRAS = {
    "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD": "1",
    "CYPRESS_INSTALL_BINARY": "0",
    "ELECTRON_SKIP_BINARY_DOWNLOAD": "1",
    "ONNXRUNTIME_NODE_INSTALL": "skip",
    "ONNXRUNTIME_NODE_INSTALL_CUDA": "skip",
}
"""These packages load without what they would download."""


def run(places: list[str], home: str, with_compilers: bool) -> str | None:
    """Build packages, and return npm's output if that failed.

    Args:
        places: The folders of the packages.
        home: Where npm is now, and where `node_modules` will be.
        with_compilers: Asks an engine that makes images to add them to this one.
    """
    before = {path: path.lstat().st_ctime_ns for path in _files()}
    npm = ["node", f"{home}/node_modules/npm/bin/npm-cli.js", "rebuild", f"--prefix={os.getcwd()}"]
    with tempfile.TemporaryFile() as log:
        if subprocess.call([*npm, *(f"./{place}" for place in places)], env=_environment(), stdout=log, stderr=log):
            log.seek(0)
            start = log.read(KEPT_BYTES)
            log.seek(max(len(start), log.seek(0, os.SEEK_END) - KEPT_BYTES))
            return (start + log.read()).decode(errors="replace") or "It printed nothing."
    for path in _files():
        if path.lstat().st_ctime_ns != before.get(path):
            _make_movable(path, home)
    return None


def _environment() -> dict[str, str]:
    """node-gyp would download the headers, which Node's own installation has."""
    node = Path(subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip())
    settings = {"nodedir": node.parents[1], "offline": "true", "update_notifier": "false", "loglevel": "error"}
    settings |= {"dangerously_allow_all_scripts": "true"}  # the sandbox is what confines them
    jobs = {"JOBS": str(min(4, len(os.sched_getaffinity(0))))}
    return {
        **os.environ,
        **_WITHOUT_EXTRAS,
        **jobs,
        **{f"npm_config_{key}": str(each) for key, each in settings.items()},
    }


def _files() -> list[Path]:
    return [Path(top, name) for top, folders, names in os.walk("node_modules") for name in (*folders, *names)]


def _make_movable(path: Path, home: str) -> None:
    """A script may have written down where it ran."""
    here = os.getcwd()
    if path.is_symlink():
        end = Path(os.path.realpath(path))
        path.unlink()
        if end.is_relative_to(Path(here, "node_modules")):
            path.symlink_to(os.path.relpath(end, path.parent))
    elif path.is_file() and path.stat().st_size < MAX_TEXT_BYTES:
        content = path.read_bytes()
        if os.fsencode(here) in content and b"\0" not in content:
            path.chmod(path.stat().st_mode | 0o200)
            path.write_bytes(content.replace(os.fsencode(here), os.fsencode(home)))
