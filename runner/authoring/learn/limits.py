"""Limits from what the examples used."""

import json
import math

from runner.authoring.examples import Trial
from runner.authoring.learn.trials import Trials, ending_of
from runner.base.units import KB, MB
from runner.policy.ceiling import lowered_to
from runner.policy.model import Ceiling, Policy

HEADROOM = 4
MEMORY_HEADROOM = 2
_KEYS = {
    "timeout": "timeout",
    "cpu_limit": "cpu_time",
    "memory_limit": "memory",
    "process_limit": "processes",
    "disk_limit": "disk",
    "output_limit": "output",
}


def use_in(trials: list[Trial]) -> dict[str, float]:
    results = [trial.result for trial in trials]
    return {
        "timeout": max(result.meta["duration_ms"] for result in results) / 1000,
        "cpu_time": max(result.meta["cpu_ms"] for result in results) / 1000,
        "memory": max(result.meta["peak_memory_bytes"] for result in results),
        "disk": max(sum(file["bytes"] for file in result.files) for result in results),
        "output": max(len(json.dumps(result.data)) for result in results),
    }


def with_headroom(use: dict[str, float], ceiling: Ceiling) -> Policy:
    steps = {"timeout": 10, "cpu_time": 5, "memory": 64 * MB, "disk": 16 * MB, "output": 64 * KB}

    def limit(key: str) -> float:
        wanted = use[key] * (MEMORY_HEADROOM if key == "memory" else HEADROOM)
        return min(max(1, math.ceil(wanted / steps[key])) * steps[key], float(getattr(ceiling.limits, key)))

    return Policy(limits=tuple((key, limit(key)) for key in steps))


def run_with_room(policy: Policy, trials: Trials) -> tuple[Policy, list[Trial]]:
    """Raises each limit that stops an example, as far as the ceiling. Not all use is measured: /tmp, for one."""
    while True:
        ran, limits = list(trials.run(policy)), lowered_to(policy, trials.ceiling)
        # One that waits for a network would use up any time.
        codes = (each.code for each in map(ending_of, ran) if not each.has_passed and not each.hosts)
        passed = {_KEYS[code]: getattr(limits, _KEYS[code]) for code in codes if code in _KEYS}
        raised = {key: min(value * HEADROOM, getattr(trials.ceiling.limits, key)) for key, value in passed.items()}
        if raised == passed:
            return policy, ran
        policy = policy.plus(Policy(limits=tuple(raised.items())))
