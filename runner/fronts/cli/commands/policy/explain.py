"""runner policy explain"""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from runner.base.words import listed
from runner.call.decide.commands import require_a_shell
from runner.call.decide.questions import Question, answer, parse_question
from runner.call.host import Host
from runner.catalog.callees import callees_of
from runner.fronts.cli.arguments import add_ceiling, add_skill, checked_by
from runner.fronts.cli.commands.policy.check import show_findings
from runner.fronts.cli.output import print_json, say, text
from runner.fronts.cli.selection import opened_host
from runner.policy.ceiling import lowered_to
from runner.policy.model import Limits, limit_text
from runner.policy.sections import COMMANDS
from runner.policy.sentences import in_words, sections_in_words
from runner.review.findings import judge
from runner.review.origins import GRANTED, Origins
from runner.review.reach import fate_of, rights_of
from runner.skill.model import Skill
from runner.surroundings.fonts import Fonts, font_folders

_BY_SECTIONS = "the sections under `actions`"


def define_explain(parser: ArgumentParser) -> None:
    add_skill(parser)
    add_ceiling(parser)
    forms = "read:PATH|write:PATH|connect:HOST:PORT"
    parser.add_argument("--can", metavar=forms, type=checked_by(parse_question), help="exit 1 for no")
    parser.add_argument("--action", metavar="NAME", help="for that action alone, or with `shell` for a command")


def run_explain(arguments: Namespace) -> int:
    with opened_host(arguments) as host:
        skill = host.grants.added_to(host.catalog.find(arguments.skill))
        if arguments.action not in (None, COMMANDS):
            skill.action(arguments.action)
        elif arguments.action and COMMANDS not in skill.actions:
            require_a_shell(skill)
        if arguments.can:
            return _answer(arguments.can, skill, arguments.action, host, arguments.json)
        explained = explain(skill, host, arguments.action)
    print_json(explained) if arguments.json else show(explained)
    return 0


def _answer(question: Question, skill: Skill, action: str | None, host: Host, wants_json: bool) -> int:
    answers = [(skill, answer(question, skill, host, action))]
    answers += [(each, answer(question, each, host)) for each in _callees(skill, action, host)]
    holder, given = next((pair for pair in answers if pair[1].is_allowed), answers[0])
    reason = given.reason if holder is skill else f"It can call {holder.name}. {given.reason}"
    origin = given.key and Origins(holder, host.catalog.overrides_of(holder.source)).of(given.key, given.rule)
    if wants_json:
        print_json({"allowed": given.is_allowed, "reason": reason, "from": str(origin) if origin else None})
    else:
        verdict = text("yes", "bold green") if given.is_allowed else text("no", "bold red")
        say(verdict, text(reason), text(f"({origin})" if origin else "", "dim"))
    return int(not given.is_allowed)


def _callees(skill: Skill, action: str | None, host: Host) -> list[Skill]:
    policy = skill.policy_of(action) if action else skill.policy
    return list(callees_of(skill._replace(policy=policy), host.catalog.callee).values())


def explain(skill: Skill, host: Host, action: str | None = None) -> dict[str, Any]:
    """With an action, the rules are what it has. The findings are always the whole skill's."""
    skill = host.grants.added_to(skill)
    rules = sentences_about(skill, host, action)
    verdict = judge(skill.name, skill.source, skill, host.catalog, host.config, host.approvals)
    return {
        "name": skill.name,
        "source": skill.source,
        "risk": verdict.risk,
        "approval": verdict.approval,
        "digest": host.approvals.digest(skill),
        "rules": [dict(zip(("key", "text", "from"), rule, strict=True)) for rule in rules],
        "findings": [finding._asdict() for finding in verdict.findings],
    }


def sentences_about(skill: Skill, host: Host, action: str | None = None) -> list[tuple[str, str, str]]:
    """A key, a sentence, and where that comes from. The skill has its grants."""
    origins, policy = Origins(skill, host.catalog.overrides_of(skill.source)), skill.policy
    if action:
        policy = skill.policy_of(action) if action == COMMANDS else skill.policy_of(action).for_actions
    rights = rights_of(skill, policy, host.catalog.callee)
    rules = [
        (key, f"It can {in_words(key, rule)}.", str(origins.of(key, rule) or _BY_SECTIONS))
        for key, rule, _, through in rights
        if not through
    ]
    rules += [
        ("actions", words, str(origins.of("actions", (name, key)) or _BY_SECTIONS))
        for name, key, words in sections_in_words(policy)
    ]
    rules += [
        (key, f"Through {through} it can {in_words(key, rule)}.", f"the policy of {callee.source}")
        for key, rule, callee, through in rights
        if through
    ]
    keys = {key for key, _, _ in rules} | set(policy.git)
    if policy.git:
        rules.append(("git", "It sees the name and address in your Git settings.", str(origins.of("git", *policy.git))))
    for secret in (each for each in rights if each.key == "secrets"):
        words = f"value of {secret.rule} {fate_of(secret, host.config)}."
        words = f"For {secret.through}, the {words}" if secret.through else f"The {words}"
        rules.append(("secrets", words, GRANTED if secret.rule in secret.holder.granted.secrets else host.config.path))
    rules += [("plugin", words, "its place in a plugin") for words in _of_its_plugin(skill)]
    absent = {"read": "It can read no file.", "write": "It can change no file.", "domains": "It has no network."}
    absent["shell"] = "It takes no shell commands."
    rules += [
        (key, words, "the default") for key, words in absent.items() if not keys & {key, key.replace("read", "write")}
    ]
    rules += _borrowed(skill, host)
    asked = default.policy if skill.default_policy and (default := host.config.default_policy) else policy
    defaults = lowered_to(asked, host.config.ceiling._replace(limits=Limits(*[2**62] * len(Limits._fields))))
    for key, value in lowered_to(policy, host.config.ceiling)._asdict().items():
        origin = "the ceiling" if value < getattr(defaults, key) else origins.of("limits", key) or "the default"
        if value < getattr(lowered_to(skill.policy, host.config.ceiling), key):
            origin = origins.of("actions", (action, "limits")) or _BY_SECTIONS
        rules.append(
            ("limits", f"Its limit on {key.replace('cpu_time', 'CPU time')} is {limit_text(key, value)}.", str(origin))
        )
    return rules


def _of_its_plugin(skill: Skill) -> list[str]:
    brought = (
        skill.plugin and skill.plugin.inner and f"It brings a read-only copy of its plugin, {skill.plugin.source}."
    )
    return list(filter(None, [brought, skill.plugin_note]))


def _borrowed(skill: Skill, host: Host) -> Iterator[tuple[str, str, str]]:
    """What the native engine would show it of this host."""
    if sys.platform != "linux" or host.config.engine not in ("auto", "native"):
        return
    from runner.engine.native.loans import loan_for

    loan = loan_for(skill, host.outside, host.home, Fonts(host.home))
    for program in loan.programs:
        around = listed([part for part in program.shown if part != program.path], 20)
        words = f"It can use {program.path}" + (f", and sees {around}." if around else ".")
        yield "programs", words, host.config.path if program.is_named else "needs.programs"
    if loan.hidden:
        yield "programs", f"There it does not see {listed(list(loan.hidden), 20)}.", "the default"
    for name, path in loan.lacking:
        if path:
            yield "programs", f"It cannot use {path} without `programs: [{name}]`.", host.config.path
    if loan.fonts:
        yield "fonts", f"It can use the fonts in {listed(list(font_folders(host.outside.environment)))}.", "the default"


def show(explained: dict[str, Any], to_stderr: bool = False) -> None:
    heading = f"{explained['risk']} risk; approval: {explained['approval']}"
    say(text(explained["name"], "bold"), text(heading), text(explained["source"], "dim"), to_stderr=to_stderr)
    its_folder = rf"(^|(?<=through )){re.escape(explained['source'])}/"  # an override's path holds it further on
    for rule in explained["rules"]:
        origin = re.sub(its_folder, "", rule["from"])
        say(text(f"  {rule['text']}"), text(f"({origin})", "dim"), to_stderr=to_stderr)
    show_findings(explained["findings"], to_stderr)
