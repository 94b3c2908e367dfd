"""Has a sandbox download browsers, with the Playwright that is among one skill's packages."""

import os
import re
import shutil
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home_faults import fault_of_home
from runner.base.progress_monitor import Monitor
from runner.base.temporary import temporary_folder
from runner.base.words import listed
from runner.guest.layout import BROWSERS, PACKAGES
from runner.packages.failures import bad_line, host_problem, outage, safe
from runner.packages.layout import open_to_all
from runner.packages.model import BROWSER_FETCHER, RunInSandbox

_WHERE = "skill.yaml, needs.browsers"
_CLI = "node_modules/playwright-core/cli.js"
_OUTAGE = r"ECONN|ETIMEDOUT|timed out|socket hang up|size mismatch|closed connection|code (5\d\d|408|429)"
_CHECK_THE_HOSTS = (
    "Ask the operator to check `dependencies.browsers_from` in the host config. It lists a mirror and the hosts that "
    "this redirects to, and a private one needs its address under `hosts`."
)


def add_browsers(root: Path, names: tuple[str, ...], monitor: Monitor, run_in_sandbox: RunInSandbox) -> None:
    for_python, for_node = any(root.glob("lib/*/site-packages/playwright/driver")), (root / _CLI).is_file()
    if not (for_python or for_node):
        remedy = "Ask the skill's owner to add `playwright` to requirements.txt or package.json."
        raise bad_line(_WHERE, "they are for Playwright, which is not among the skill's packages.", remedy)
    monitor.progress(f"Downloading {listed(list(names))} for Playwright in a sandbox")
    params = {"browsers": list(names), "for_python": for_python, "for_node": f"{PACKAGES}/{_CLI}" * for_node}
    try:
        # Not in the runner's own folders, which no sandbox is ever granted.
        with temporary_folder(prefix="runner-build-") as name:
            (made := Path(name).resolve() / "browsers").mkdir()
            if (said := run_in_sandbox(BROWSER_FETCHER, made.parent, root, params)) is not None:
                raise _failure(str(said))
            if made.is_symlink() or not made.is_dir():
                raise bad_line(_WHERE, "Playwright left no folder of browsers.")
            open_to_all(Path(shutil.move(made, root / os.path.basename(BROWSERS))))
    except OSError as error:
        raise fault_of_home(error) or host_problem(str(error)) from None


def _failure(said: str) -> Failure:
    causes = re.findall(r"(?mi)^\s*Error: (?!Download failure|Failed to download)(.+)", said) or [said[-500:].strip()]
    cause = f"Playwright said: {' '.join(dict.fromkeys(causes[-3:]))}"
    if "does not support" in cause:
        return bad_line(_WHERE, cause, "Ask the skill's owner for a Playwright that has this browser for this system.")
    if re.search(_OUTAGE, cause):
        failure = outage(cause)
        failure.suggestion = f"Try again later. {_CHECK_THE_HOSTS}"
        return failure
    error = safe(f"The skill's browsers cannot be downloaded. {cause}")
    return Failure("build_failed", error, _CHECK_THE_HOSTS, fix_by="operator")
