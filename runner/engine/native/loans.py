"""What the native engine lends a sandbox of the person's fonts and programs."""

import os
from collections.abc import Iterator

from runner.base.home import Home
from runner.base.words import listed
from runner.engine.native.etc import Etc
from runner.engine.native.plan import is_in_every_root
from runner.engine.protocol import Check
from runner.skill.model import Skill
from runner.surroundings.fonts import Fonts
from runner.surroundings.model import Loan, Outside


def loan_for(skill: Skill, outside: Outside, home: Home, fonts: Fonts) -> Loan:
    loan, interpreters = Loan(), _interpreters_beyond_the_system(skill)
    interpreters += ["node", "npm"] * outside.is_for_commands
    drives_a_browser = skill.needs.drive_a_browser or outside.is_for_commands
    if skill.programs or outside.programs or interpreters or drives_a_browser:
        from runner.surroundings.programs import Finder

        loan = Finder(outside, home, is_in_every_root).loan(skill.programs, interpreters, drives_a_browser)
    return loan._replace(fonts=folder) if (folder := fonts.folder(outside.environment)) else loan


def _interpreters_beyond_the_system(skill: Skill) -> list[str]:
    """Such as a Ruby that only rbenv has. Those for JavaScript are among the skill's needs."""
    names = {name for action in skill.actions.values() for name in action.interpreter[:1]}
    others = sorted(names - {"python3", "sh", "node", "tsx", "bun", "deno"})
    return [name for name in others if not os.access(f"/usr/bin/{name}", os.X_OK)]


def checks_of_loans(outside: Outside, home: Home, etc: Etc) -> Iterator[Check]:
    from runner.surroundings.programs import Finder

    finder = Finder(outside, home, is_in_every_root)
    for named in outside.programs:
        path = found.path if "/" not in named and (found := finder.find(named)) else named
        if os.path.isabs(path) and os.path.exists(path):
            yield Check("programs", "ok", f"sandboxes may use {path}")
        else:
            yield Check("programs", "warning", f"{named} is not found", "Correct it in the host config.")
    if withheld := [path for path in etc.withheld if path not in outside.programs]:
        yield Check("settings in /etc", "ok", f"edited, so left out unless `programs` names them: {listed(withheld)}")
