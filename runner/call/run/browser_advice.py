"""Says what a skill that drives a browser lacked. Playwright's own advice is a command that no sandbox can use."""

import re

from runner.base.failure import Failure
from runner.base.units import MB
from runner.call.plan import Plan

_PROCESSES, _MEMORY = 512, 2048 * MB
_NO_BROWSER = r"Executable doesn't exist at \S*/(chromium|firefox|webkit)\w*-\d+/"
_NO_LIBRARY = r"missing dependencies to run browsers|\w-\d+/\S+: error while loading shared libraries"


def with_browser_advice(failure: Exception, plan: Plan) -> None:
    if not (isinstance(failure, Failure) and plan.skill.needs.drive_a_browser):
        return
    said, limits = f"{failure.error} {str(failure.details.get('stderr'))[-20_000:]}", plan.limits
    if failure.code in ("process_limit", "memory_limit") and (limits.processes < _PROCESSES or limits.memory < _MEMORY):
        processes, megabytes = max(limits.processes, _PROCESSES), max(limits.memory, _MEMORY) // MB
        line = f"limits: {{processes: {processes}, memory: {megabytes}MB}}"
        failure.suggestion = f"A browser needs more. Ask the skill's owner to put `{line}` in policy.yaml."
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
