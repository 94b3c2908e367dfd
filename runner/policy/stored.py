"""A policy as JSON, for approvals and releases. They must open in every later version."""

from typing import Any

from runner.base.jsontext import plain
from runner.base.store import stated
from runner.policy.model import DomainRule, PathRule, Policy


def as_stored(policy: Policy) -> dict[str, list[Any]]:
    """Without what is empty or the default, so that a field that a later version adds leaves digests as they are."""
    return {
        key: [plain(stated(rule) if isinstance(rule, PathRule | DomainRule) else rule) for rule in rules]
        for key, rules in stated(policy).items()
    }


def restored(stored: dict[str, list[Any]]) -> Policy:
    def frozen(value: Any) -> Any:
        return tuple(value) if isinstance(value, list) else value

    def rule(key: str, item: Any) -> Any:
        if not isinstance(item, dict):
            return frozen(item)
        return _made(DomainRule if key == "domains" else PathRule, {name: frozen(each) for name, each in item.items()})

    policy: Policy = _made(Policy, {key: tuple(rule(key, item) for item in items) for key, items in stored.items()})
    return policy


def _made(kind: Any, stored: dict[str, Any]) -> Any:
    fields = dict(zip(kind.stored_names, kind._fields, strict=True))
    return kind(**{fields.get(name, name): value for name, value in stored.items()})
