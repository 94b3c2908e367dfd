"""runner policy learn"""

import os
from argparse import ArgumentParser, Namespace
from functools import partial

from runner.api import Runner
from runner.authoring.learn.draft import learn
from runner.authoring.learn.trials import Trials
from runner.fronts.cli.arguments import add_engine, add_skill
from runner.fronts.cli.output import monitor_for, print_json, say, text
from runner.fronts.cli.selection import opened_host
from runner.policy.model import limit_text

_HEADINGS = {
    "added": "Needed by the examples",
    "proposed": "Proposed, because it tried these hosts; none was dialled",
    "narrowed": "Narrowed",
    "unused": "Granted and never used",
    "unjudged": "Kept, because the examples cannot judge it",
    "beyond_ceiling": "Left out, because it is beyond the ceiling",
}


def define_learn(parser: ArgumentParser) -> None:
    add_skill(parser)
    add_engine(parser)
    parser.epilog = "The draft goes to stdout. Do not redirect it to the policy.yaml that it is to replace."


def run_learn(arguments: Namespace) -> int:
    with opened_host(arguments, unless_restricted="trying other policies") as host:
        skill = host.catalog.find(arguments.skill)
    runner_for = partial(Runner, host.catalog.roots, engine=arguments.engine, config=arguments.config)
    trials = Trials(skill, host.config.ceiling, runner_for, monitor_for(skill.name).progress)
    draft = learn(trials)
    if arguments.json:
        print_json({"skill": skill.name, **draft._asdict(), "trials": trials.count})
        return 0
    tell = partial(say, to_stderr=True)
    for note in draft.notes:
        tell(text(note, "yellow"))
    for key, heading in _HEADINGS.items():
        if lines := getattr(draft, key):
            tell(text(f"{heading}:", "bold"))
            tell(text("\n".join(f"  {' '.join(line.split())}" for line in lines)))
    used = ", ".join(
        f"{limit_text(key, value)} of {key.replace('timeout', 'time')}" for key, value in draft.measured.items()
    )
    tell(text("An example used at most", "bold"), text(used))
    checked = "The examples pass under this draft" if draft.is_complete else "The examples get as far under this draft"
    place = os.path.join(skill.source, "policy.yaml")
    tell(text(f"{checked}. It has no effect until you save it as {place}, or as an override.\n"))
    print(draft.policy, end="")
    return 0
