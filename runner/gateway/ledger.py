"""What became of a call's look-ups and connections, within bounds."""

import json
import re
import threading
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.words import clipped, listed, yaml_line
from runner.policy.model import DomainRule
from runner.policy.sentences import in_words

MOST_ENTRIES = 200
UNNAMED = "the policy does not name that host"
OTHER_PORT = "the policy does not allow that port"


class Incident(NamedTuple):
    host: str
    target: str
    reason: str
    """Follows "because"."""
    kind: str
    """`domain`, `dry_run` or `outage`."""


class Ledger:
    def __init__(self) -> None:
        self._incidents: dict[tuple[str, str], Incident] = {}
        self._connections: dict[tuple[str, int | None, str], list[int]] = {}
        self._lock = threading.Lock()

    def add(self, host: str, port: int | None, incident: Incident | None, sent: int = 0, received: int = 0) -> None:
        """A look-up has no port. Connections that are alike share an entry."""
        verdict = _VERDICTS[incident.kind] if incident else "allowed"
        with self._lock:
            key = (host, port, verdict) if len(self._connections) < MOST_ENTRIES else ("others", None, verdict)
            totals = self._connections.get((host, port, verdict)) or self._connections.setdefault(key, [0, 0, 0])
            totals[:] = totals[0] + 1, totals[1] + sent, totals[2] + received
            if incident and sum(kind == incident.kind for kind, _ in self._incidents) < MOST_ENTRIES:
                self._incidents.setdefault((incident.kind, incident.target), incident)

    def take(self) -> "Ledger":
        """All so far, which this one then forgets."""
        taken = Ledger()
        with self._lock:
            taken._incidents, taken._connections = self._incidents, self._connections
            self._incidents, self._connections = {}, {}
        return taken

    def _of(self, *kinds: str) -> list[Incident]:
        with self._lock:
            return [incident for incident in self._incidents.values() if incident.kind in kinds]

    def denied(self) -> list[dict[str, str]]:
        return [{"kind": each.kind, "target": each.target} for each in self._of("domain", "dry_run")]

    def connections(self) -> list[dict[str, Any]]:
        names = ("host", "port", "verdict", "count", "bytes_sent", "bytes_received")
        with self._lock:
            return [dict(zip(names, (*key, *totals), strict=True)) for key, totals in self._connections.items()]

    def refusals(self, domains: tuple[DomainRule, ...]) -> Failure | None:
        """For a command, which goes on after them."""
        failure = self.explain(Failure("skill_error", "", ""), domains, None)
        return None if failure.code == "skill_error" else failure

    def explain(self, failure: Failure, domains: tuple[DomainRule, ...], params: object) -> Failure:
        """To the skill, a refusal and an outage look alike, so its own words would mislead."""
        unwanted = {host for host in _CHROMIUMS_OWN if host not in failure.error}
        refused = [each for each in self._of("domain") if each.host not in unwanted]
        if failure.code not in _THE_SKILLS_OWN or not (found := refused or self._of("dry_run", "outage")):
            return failure
        first, options = found[0], dict[str, Any](details=failure.details)
        if first.kind == "outage":
            if failure.code in ("invalid_params", "not_found"):
                return failure
            error = f"{first.target} is allowed, but could not be reached because {first.reason}. This is an outage."
            return Failure("service_unavailable", f"{error} {failure.error}", "Call again later.", **options)
        others = f" So was {listed([each.target for each in found[1:]], 3)}." if found[1:] else ""
        error = f"{first.target} was refused by the runner because {first.reason}.{others} This is not an outage."
        allowed = listed(list(dict.fromkeys(map(str, domains))))
        if first.kind == "dry_run":
            options["fix_by"], advice = "caller", "The skill cannot finish without it. Call again without the dry run."
        elif "(network." in first.reason:
            options["fix_by"], advice = "operator", "Ask for less at once, or ask the operator to raise that limit."
        elif " " in first.target:  # a request, to a host that is allowed
            ruled = [in_words("domains", rule) for rule in domains if rule.covers_host(first.host)]
            advice = f"This skill may only {listed(ruled)}. If no other parameters will do, ask its owner."
        elif allowed and first.host in json.dumps(params).lower():
            options["fix_by"], advice = "caller", f"Change the parameters. This skill may reach {allowed}."
        else:
            advice = f"Calling again will not help. Ask the skill's owner, whose policy allows {allowed or 'no host'}."
            if first.reason == UNNAMED and _is_a_site(first.host):
                advice += f" The line that would allow it is {yaml_line('domains', [first.host])}."
            lacking = (each for each in found if each.reason in (UNNAMED, OTHER_PORT) and _is_a_site(each.host))
            options["wants"] = [("domain", each.target) for each in lacking]
        return Failure("domain_denied", f"{error} {clipped(failure.error, 500)}".rstrip(), advice, **options)


def _is_a_site(host: str) -> bool:
    return bool(re.fullmatch(r"([a-z0-9-]+\.)+[a-z][a-z0-9-]*", host))


_VERDICTS = {"domain": "refused", "dry_run": "held back", "outage": "unreachable"}
_THE_SKILLS_OWN = ("skill_error", "service_unavailable", "not_found", "invalid_params")
_CHROMIUMS_OWN = (
    *("clients2.google.com", "android.clients.google.com", "redirector.gvt1.com"),
    *("update.googleapis.com", "optimizationguide-pa.googleapis.com", "content-autofill.googleapis.com"),
)
"""It asks for these by itself and goes on without them, so they are not why a skill failed."""
