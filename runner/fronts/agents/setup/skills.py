"""What skills could do once their commands are routed."""

import os
import shlex
from typing import Any

from runner.base.failure import Failure
from runner.base.paths import real_path, within
from runner.base.words import listed
from runner.call.host import Host
from runner.catalog.catalog import Listed
from runner.policy.ceiling import beyond, with_limits_lowered
from runner.policy.model import Policy
from runner.policy.named import named_policy
from runner.policy.sentences import in_words, rules_of

_NO_SHELL = "The policy has no `shell`."


def default_policy(host: Host, chosen_now: str = "") -> dict[str, Any]:
    """`chosen_now` is the one that setup is about to set."""
    name, policy = host.config.default_policy or ("offline", Policy())
    if chosen_now:
        name, policy = chosen_now, named_policy(chosen_now, host.home)
    described = _described(with_limits_lowered(policy, host.config.ceiling), host)
    if host.config.approval == "always":
        described["refused"] = described["refused"] or "Each skill needs `runner approve` first."
    return {"name": name, "is_new": bool(chosen_now), **described}


def skills_found(host: Host) -> list[dict[str, Any]]:
    """The `policy` of each is `default`, `own`, `excepted` or `broken`."""
    found = host.catalog.listing(with_agents=True)
    return [{"name": each.name, "source": each.folder, **_standing(each, host)} for each in found]


def _standing(found: Listed, host: Host) -> dict[str, Any]:
    if any(within(found.folder, real_path(top)) for top in host.config.agents.except_):
        return {"policy": "excepted"}
    try:
        skill = host.catalog.serving(found.folder) if _has_a_policy(found, host) else found.skill
        if isinstance(skill, Failure):
            raise skill
    except Failure as failure:
        return {"policy": "broken", "refused": failure.error}
    if not _has_a_policy(found, host):
        return {"policy": "default", "granted": [in_words(*rule) for rule in rules_of(skill.granted.policy)]}
    described = _described(skill.policy, host)
    folder = shlex.quote(found.folder)
    if described["refused"] == _NO_SHELL:
        described["refused"] += f" `runner grant {folder} --shell` gives it that."
    if host.config.approval != "never" and host.approvals.standing(skill).state in ("needed", "changed"):
        described["refused"] = f"{described['refused']} It needs `runner approve {folder}`.".lstrip()
    return {"policy": "own", **described}


def _has_a_policy(found: Listed, host: Host) -> bool:
    tops = filter(None, [found.folder, host.catalog.overrides_of(found.folder)])
    return any(os.path.lexists(os.path.join(top, "policy.yaml")) for top in tops)


def _described(policy: Policy, host: Host) -> dict[str, Any]:
    """`refused` says why no routed command would run."""
    refused = "" if policy.shell else _NO_SHELL
    if excess := beyond(policy, host.config.ceiling):
        refused = f"The policy asks for more than the ceiling allows: {listed(excess)}."
    return {"can": [in_words(*rule) for rule in rules_of(policy)], "refused": refused}
