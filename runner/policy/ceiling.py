"""Holds a policy to the operator's ceiling. Paths are held to it in `grant`, once they are resolved."""

from typing import Any

from runner.base.failure import Failure
from runner.base.words import listed
from runner.policy.model import Ceiling, Limits, Policy, limit_text


def limits_within(policy: Policy, ceiling: Ceiling) -> Limits:
    """The limits of a call. Raises if the policy asks for anything beyond the ceiling."""
    if excess := beyond(policy, ceiling):
        raise refusal(excess)
    return lowered_to(policy, ceiling)


def lowered_to(policy: Policy, ceiling: Ceiling) -> Limits:
    asked: dict[str, Any] = Limits()._asdict() | dict(policy.limits)
    asked["cpu_time"] = dict(policy.limits).get("cpu_time", asked["timeout"])
    return Limits(**{key: min(value, getattr(ceiling.limits, key)) for key, value in asked.items()})


def with_limits_lowered(policy: Policy, ceiling: Ceiling) -> Policy:
    return policy._replace(limits=tuple((key, min(most, getattr(ceiling.limits, key))) for key, most in policy.limits))


def beyond(policy: Policy, ceiling: Ceiling) -> list[str]:
    excess = [
        f"limits.{key} of {limit_text(key, value)} (the ceiling is {limit_text(key, most)})"
        for key, value in policy.limits
        if value > (most := getattr(ceiling.limits, key))
    ]
    if (domains := ceiling.domains) is not None:
        excess += [f"the domain {rule}" for rule in policy.domains if not any(top.covers(rule) for top in domains)]
    for key in ("secrets", "env", "state", "host_facts", "calls"):
        if (allowed := getattr(ceiling, key)) is not None:
            names = dict(policy.env) if key == "env" else getattr(policy, key)
            excess += [f"{key}: {name}" for name in names if name not in allowed]
    if ceiling.git is not None:
        excess += [f"git: {access}" for access in policy.git if access not in ceiling.git]
    excess += [f"{key}: true" for key in ("shell", "installs") if getattr(policy, key) and not getattr(ceiling, key)]
    if ceiling.ports is not None:
        excess += [f"ports: {port}" for port in policy.ports if port not in ceiling.ports]
    return excess


def refusal(excess: list[str], denied_paths: tuple[str, ...] = ()) -> Failure:
    return Failure(
        "not_permitted",
        f"The policy asks for more than the operator's ceiling allows: {listed(excess)}.",
        "Ask the operator to raise `ceiling` in the host config, or the skill's owner to ask for less. "
        "A skill that brings no policy has the operator's `default_policy`.",
        denied_paths=denied_paths,
    )
