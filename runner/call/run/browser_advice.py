"""Says what a skill that drives a browser lacked. Playwright's own advice is a command that no sandbox can use."""

import re

from runner.base.failure import Failure
from runner.base.units import MB
from runner.call.plan import Plan
from runner.guest.browsers import CHROMIUMS
from runner.policy.model import Limits

_PROCESSES, _MEMORY = 512, 2048 * MB
_NO_BROWSER = r"Executable doesn't exist at \S*/(chromium|firefox|webkit)\w*-\d+/"
_NO_SANDBOX = r"No usable sandbox|as root without --no-sandbox|:FATAL:\S*(credentials|zygote_host\w*|setuid_\w+)\.cc"
_NO_LIBRARY = r"missing dependencies to run browsers|\w-\d+/\S+: error while loading shared libraries"


def with_browser_advice(failure: Failure, plan: Plan) -> None:
    said, limits = f"{failure.error} {str(failure.details.get('stderr'))[-20_000:]}", plan.limits
    if failure.code == "skill_error" and re.search(_NO_SANDBOX, said):
        failure.suggestion = (
            "Chromium cannot make a sandbox of its own inside the runner's. Start it with `--no-sandbox`, "
            f"and put `{_room(limits)}` in policy.yaml."
        )
    elif not (plan.skill.needs.drive_a_browser or set(plan.skill.programs) & {*CHROMIUMS, "firefox", "firefox-esr"}):
        return
    elif failure.code in ("process_limit", "memory_limit") and (
        limits.processes < _PROCESSES or limits.memory < _MEMORY
    ):
        failure.suggestion = f"A browser needs more. Ask the skill's owner to put `{_room(limits)}` in policy.yaml."
        failure.fix_by = "author"
    elif failure.code == "skill_error" and (found := re.search(_NO_BROWSER, said)):
        failure.error = f"{plan.skill.name} needs {found[1]} for Playwright, which is not installed."
        failure.suggestion = f"Add `needs: {{browsers: [{found[1]}]}}` to skill.yaml, to have it downloaded."
        if found[1] == "chromium":
            failure.suggestion += " Or use the system's: install it on the host, or add `needs: {apt: [chromium]}`."
    elif failure.code == "skill_error" and re.search(_NO_LIBRARY, said):
        failure.suggestion = (
            "The browser lacks system libraries. Install them on the host, or name their packages in skill.yaml: "
            "`needs: {apt: [chromium]}` brings Chromium's, and `playwright install-deps --dry-run` lists any browser's."
        )


def _room(limits: Limits) -> str:
    return f"limits: {{processes: {max(limits.processes, _PROCESSES)}, memory: {max(limits.memory, _MEMORY) // MB}MB}}"
