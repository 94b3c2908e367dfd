"""A policy as the text of a policy.yaml."""

import yaml

from runner.policy.model import Policy, limit_as_written


def as_yaml(policy: Policy) -> str:
    keys = policy.as_written() | {"limits": {key: limit_as_written(key, value) for key, value in policy.limits}}
    stated = {key: keys[key] for key in Policy._fields if keys.get(key)} or {"extends": "offline"}
    return yaml.safe_dump(stated, sort_keys=False, default_flow_style=None if any(policy) else False, width=120)
