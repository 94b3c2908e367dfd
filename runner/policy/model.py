"""Policies and ceilings as plain data."""

from typing import Any, Literal, NamedTuple

from runner.base.store import stored_as
from runner.base.units import MB, duration_text, size_text

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")
GitAccess = Literal["read", "write"]


class Limits(NamedTuple):
    timeout: float = 30
    cpu_time: float = 30
    memory: int = 512 * MB
    processes: int = 64
    disk: int = 256 * MB
    output: int = 1 * MB
    concurrency: int = 8


def limit_text(key: str, value: float) -> str:
    if key in ("timeout", "cpu_time"):
        return duration_text(value)
    return size_text(value) if key in ("memory", "disk", "output") else str(value)


def limit_as_written(key: str, value: float) -> str | float:
    """Sizes are exact, because one that was rounded up could pass the ceiling."""
    if key in ("memory", "disk", "output"):
        power = next(power for power in (3, 2, 1, 0) if value % 1024**power == 0)
        return f"{int(value) // 1024**power}{('B', 'KB', 'MB', 'GB')[power]}"
    return f"{value:.3f}".rstrip("0").rstrip(".") + "s" if key in ("timeout", "cpu_time") else value


@stored_as("PathRule", "path folder param match")
class PathRule(NamedTuple):
    path: str
    """What is granted or, with `param`, the folder that the parameter must stay under ("" for anywhere)."""
    folder: bool = False
    param: str | None = None
    match: tuple[str, ...] = ()
    creates: Literal["", "beside", "inside"] = ""
    """With one, it grants only new files there, and `match` and `path` are about those."""

    def as_written(self) -> str | dict[str, Any]:
        fields = {self.creates or "param": self.param, "under": self.path, "match": list(self.match)}
        fields["kind"] = "folder" * self.folder
        return {key: value for key, value in fields.items() if value} if self.param else self.path


@stored_as("DomainRule", "host ports methods paths")
class DomainRule(NamedTuple):
    host: str
    """In ASCII and lower case. `*.name` stands for every name below `name`."""
    ports: tuple[int, ...] = (80, 443)
    methods: tuple[str, ...] | None = None
    paths: tuple[str, ...] | None = None

    @property
    def has_request_rules(self) -> bool:
        return self.methods is not None or self.paths is not None

    @property
    def allows_raw(self) -> bool:
        """On the web's own ports one address serves many sites, so there a connection must say which one it wants."""
        return not {80, 443} & set(self.ports) and not self.has_request_rules

    def covers_host(self, host: str) -> bool:
        """`host` may be a wildcard too."""
        return host.endswith(self.host[1:]) if self.host.startswith("*.") else host == self.host

    def covers(self, rule: "DomainRule") -> bool:
        is_there = self.covers_host(rule.host) and set(rule.ports) <= set(self.ports)
        return is_there and among(rule.methods, self.methods) and among(rule.paths, self.paths)

    def as_written(self) -> str | dict[str, Any]:
        narrowing = {key: list(items) for key in ("methods", "paths") if (items := getattr(self, key)) is not None}
        return {"host": str(self), **narrowing} if narrowing else str(self)

    def __str__(self) -> str:
        return self.host if len(self.ports) > 1 else f"{self.host}:{self.ports[0]}"


def among(asked: tuple[str, ...] | None, allowed: tuple[str, ...] | None) -> bool:
    """None stands for all, and an allowed `/a/**` for every pattern below `/a/`."""
    if allowed is None or asked is None:
        return allowed is None
    below = tuple(pattern[:-2] for pattern in allowed if pattern.endswith("/**"))
    return all(item in allowed or item.startswith(below) for item in asked)


@stored_as("Section", "action keys policy")
class Section(NamedTuple):
    """What a policy says under `actions` for one of them. `sections.policy_for` has what that comes to."""

    action: str
    keys: tuple[str, ...]
    """Those that it states, perhaps as empty."""
    policy: "Policy"

    def as_written(self) -> dict[str, Any]:
        limits = {key: limit_as_written(key, value) for key, value in self.policy.limits}
        written = {"git": "none", "limits": limits} | self.policy.as_written()
        return {key: written[key] for key in self.keys}


@stored_as("Policy", "read write domains secrets env state host_facts calls limits")
class Policy(NamedTuple):
    read: tuple[PathRule, ...] = ()
    write: tuple[PathRule, ...] = ()
    domains: tuple[DomainRule, ...] = ()
    secrets: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    state: tuple[str, ...] = ()
    host_facts: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    limits: tuple[tuple[str, float], ...] = ()
    """Only those that it states: a default gives way to a lower ceiling, and a stated limit is refused."""
    git: tuple[GitAccess, ...] = ()
    """At most one."""
    shell: tuple[Literal[True], ...] = ()
    installs: tuple[Literal[True], ...] = ()
    ports: tuple[int | Literal["any"], ...] = ()
    """`any` stands alone."""
    actions: tuple[Section, ...] = ()
    """They only take away, so the other keys are the most that any call has."""

    @staticmethod
    def of_one(key: str, rule: Any) -> "Policy":
        return Policy._make((rule,) if field == key else () for field in Policy._fields)

    def plus(self, other: "Policy") -> "Policy":
        """Lists add up, the wider `git` and `ports` hold, and `other`'s single values replace."""
        both = Policy._make(tuple(dict.fromkeys(mine + theirs)) for mine, theirs in zip(self, other, strict=True))
        env, limits = tuple(dict(both.env).items()), tuple(dict(self.limits + other.limits).items())
        both = both._replace(env=env, limits=limits, git=("write",) if "write" in both.git else both.git)
        return both._replace(ports=("any",)) if "any" in both.ports else both

    def as_written(self) -> dict[str, Any]:
        """In the form of policy.yaml, but for the limits, which people and files want in different units."""
        return {
            **{key: [rule.as_written() for rule in getattr(self, key)] for key in ("read", "write", "domains")},
            "env": dict(self.env),
            **{key: list(getattr(self, key)) for key in ("secrets", "state", "host_facts", "calls")},
            **({"git": self.git[0]} if self.git else {}),
            **{key: True for key in ("shell", "installs") if getattr(self, key)},
            **({"ports": "any" if "any" in self.ports else list(self.ports)} if self.ports else {}),
            **({"actions": {each.action: each.as_written() for each in self.actions}} if self.actions else {}),
        }

    @property
    def for_actions(self) -> "Policy":
        """The most that any action has. A skill that calls this one reaches no more."""
        return self._replace(shell=(), installs=(), ports=(), actions=())

    @property
    def writes_files(self) -> bool:
        return bool(self.write) or "write" in self.git

    @property
    def changes_things(self) -> bool:
        """A command changes no more than an action can, so `shell`, `installs` and `ports` do not count."""
        sends = any(rule.methods is None or set(rule.methods) - {"GET", "HEAD"} for rule in self.domains)
        return bool(self.writes_files or self.state or self.calls or sends)


class Ceiling(NamedTuple):
    """None stands for `any`."""

    read: tuple[str, ...]
    write: tuple[str, ...]
    domains: tuple[DomainRule, ...] | None
    secrets: tuple[str, ...] | None
    env: tuple[str, ...] | None
    state: tuple[str, ...] | None
    host_facts: tuple[str, ...] | None
    calls: tuple[str, ...] | None
    limits: Limits
    git: tuple[GitAccess, ...] | None = None
    """Here None leaves it to `read` and `write`, which must cover the Git folder."""
    shell: bool = False
    installs: bool = False
    ports: tuple[int, ...] | None = ()
