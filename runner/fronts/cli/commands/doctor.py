"""runner doctor"""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.home_faults import unwritable
from runner.call.host import Host
from runner.catalog.catalog import Listed
from runner.engine.protocol import Check
from runner.fronts.agents.setup.proof import rows_for_doctor
from runner.fronts.cli.arguments import add_engine, add_where
from runner.fronts.cli.output import print_json, show_checks
from runner.fronts.cli.selection import opened_host
from runner.staging.recovery import unfinished

_SETTLE = "When that is settled, delete it and the journal of the same name."


def define_doctor(parser: ArgumentParser) -> None:
    add_where(parser)
    add_engine(parser)


def run_doctor(arguments: Namespace) -> int:
    """Exits with 0 when at least one engine can run skills."""
    checks = _examine(arguments)
    can_run = any(check.name.endswith(" engine") and check.state == "ok" for check in checks)
    if arguments.json:
        print_json({"can_run": can_run, "checks": [check._asdict() for check in checks]})
    else:
        show_checks(checks)
    return 0 if can_run else 1


def _examine(arguments: Namespace) -> list[Check]:
    if failure := _why_unwritable(Home.locate()):
        return [Check("runner's folders", "failed", failure.error, failure.suggestion)]
    with ExitStack() as stack:
        try:
            host = stack.enter_context(opened_host(arguments))
        except Failure as refusal:
            return [Check("set-up", "failed", refusal.error, refusal.suggestion)]
        path, listing = host.config.path, host.catalog.listing(with_agents=True)
        broken = sum(isinstance(listed.skill, Failure) for listed in listing)
        skills = f"{len(listing) - broken} found" + (f", {broken} broken" if broken else "")
        loaded = [listed.skill for listed in listing if not isinstance(listed.skill, Failure)]
        return [
            Check("host config", "ok", path if os.path.exists(path) else f"defaults ({path} does not exist)"),
            Check("skills", "warning" if broken else "ok", skills, "`runner list` says why." if broken else ""),
            *_rules_for_nothing(host, listing),
            *(Check("unfinished changes", "warning", f"see {account}", _SETTLE) for account in unfinished(host.home)),
            *_redis(host),
            *host.engines.diagnose(loaded, host.outside),
            *rows_for_doctor(host),
        ]


def _why_unwritable(home: Home) -> Failure | None:
    for top, make, name in ((home.cache, home.cache_folder, "checked"), (home.state, home.state_folder, "records")):
        try:
            with tempfile.TemporaryFile(buffering=0, dir=make(name)) as file:
                file.write(b".")
        except OSError as error:
            return unwritable(top, error)
    return None


def _redis(host: Host) -> list[Check]:
    if not host.config.redis:
        return []
    shared = host.services.shared_memory(host.config.redis)
    try:
        shared.check()
        is_durable = shared.survives_a_restart()
    except Failure:
        effect = "Meanwhile nothing is cached, and destructive calls and those with an idempotency key are refused."
        return [Check("redis", "failed", shared.link.problem, effect)]
    if is_durable:
        return [Check("redis", "ok", "it answers, and evicts nothing")]
    advice = "Set `appendonly yes` and `appendfsync always`, or a call can act again on another replica."
    return [Check("redis", "warning", "a restart would lose idempotency keys", advice)]


def _rules_for_nothing(host: Host, listing: list[Listed]) -> list[Check]:
    """A misspelt name in these would guard nothing, and no call would show it."""
    known = {name for listed in listing for name in (listed.name, os.path.basename(listed.folder))}
    named = [*(rule.skill for rule in host.config.access), *host.config.observe_only]
    unknown = (each.text for each in named if each.text not in known and not os.path.isdir(each.folder))
    advice = "Correct it under `access` or `observe_only`."
    return [Check("host config", "warning", f"'{name}' is no skill and no folder", advice) for name in unknown]
