"""A policy as the text of a policy.yaml."""

import yaml

from runner.policy.model import Policy


def as_yaml(policy: Policy) -> str:
    keys = policy.as_written() | {"limits": {key: _limit(key, value) for key, value in policy.limits}}
    stated = {key: keys[key] for key in Policy._fields if keys.get(key)} or {"extends": "offline"}
    return yaml.safe_dump(stated, sort_keys=False, default_flow_style=None if any(policy) else False, width=120)


def _limit(key: str, value: float) -> str | float:
    """Sizes are exact, because one that was rounded up could pass the ceiling."""
    if key in ("memory", "disk", "output"):
        power = next(power for power in (3, 2, 1, 0) if value % 1024**power == 0)
        return f"{int(value) // 1024**power}{('B', 'KB', 'MB', 'GB')[power]}"
    return f"{value:.3f}".rstrip("0").rstrip(".") + "s" if key in ("timeout", "cpu_time") else value
