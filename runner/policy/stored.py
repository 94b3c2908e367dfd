"""A policy as JSON, for approvals and releases. They must open in every later version."""

from typing import Any

from runner.base.jsontext import plain
from runner.base.store import stated
from runner.policy.model import DomainRule, PathRule, Policy, Section


def as_stored(policy: Policy) -> dict[str, list[Any]]:
    """Without what is empty or the default, so that a field that a later version adds leaves digests as they are."""

    def stored(rule: Any) -> Any:
        if isinstance(rule, Section):
            return {"action": rule.action, "keys": list(rule.keys), "policy": as_stored(rule.policy)}
        return plain(stated(rule) if isinstance(rule, PathRule | DomainRule) else rule)

    return {key: list(map(stored, rules)) for key, rules in stated(policy).items()}


def restored(stored: dict[str, list[Any]]) -> Policy:
    def frozen(value: Any) -> Any:
        return tuple(value) if isinstance(value, list) else value

    def rule(key: str, item: Any) -> Any:
        if not isinstance(item, dict):
            return frozen(item)
        if key == "actions":
            return Section(item["action"], tuple(item["keys"]), restored(item["policy"]))
        return _made(DomainRule if key == "domains" else PathRule, {name: frozen(each) for name, each in item.items()})

    policy: Policy = _made(Policy, {key: tuple(rule(key, item) for item in items) for key, items in stored.items()})
    return policy


def _made(kind: Any, stored: dict[str, Any]) -> Any:
    fields = dict(zip(kind.stored_names, kind._fields, strict=True))
    return kind(**{fields.get(name, name): value for name, value in stored.items()})
