"""Where things lie on the host is the operator's business."""

import re
import sys
from functools import lru_cache
from typing import Any

from runner.base.home import PACKAGE
from runner.base.result import Result
from runner.call.host import Host

HIDDEN = "[host]"
_LEFT_OUT = ("source", "traceback", "children", "fingerprint")


def without_paths(value: Any, host: Host, *others: str) -> Any:
    """A copy of JSON data, in whose texts the runner's folders, and `others`, are hidden."""
    config = host.config
    places = (*host.catalog.roots, *host.home, config.path, config.overrides, config.approvals, PACKAGE, sys.prefix)
    others += tuple(root.path for root in host.catalog.agents_roots())
    pattern = _any_of(frozenset(str(place) for place in (*places, host.workspace, *others) if place))

    def hide(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: hide(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [hide(inner) for inner in item]
        return pattern.sub(HIDDEN, item) if isinstance(item, str) else item

    return hide(value)


def discreet_result(result: Result, host: Host, *others: str) -> Result:
    """What a skill returns is its own, and is left alone."""
    fields = result.to_dict()
    ours = ("meta", "denied") if result.status == "success" else ("meta", "denied", "data", "summary")
    return Result.from_dict(fields | without_paths({key: fields[key] for key in ours}, host, *others))


def discreet_record(record: dict[str, Any], host: Host) -> dict[str, Any]:
    kept = {key: value for key, value in record.items() if key not in _LEFT_OUT}
    shown: dict[str, Any] = without_paths(kept, host, record.get("source") or "")
    if "children" in record:
        shown["children"] = [discreet_record(each, host) for each in record["children"]]
    return shown


@lru_cache(256)
def _any_of(places: frozenset[str]) -> re.Pattern[str]:
    longest_first = sorted(places - {"/"}, key=len, reverse=True)
    return re.compile(rf"(?<![\w.-])({'|'.join(map(re.escape, longest_first))})(?![\w-])")
