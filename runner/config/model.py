"""The host config as plain data. Its paths are absolute."""

import os
from typing import Any, NamedTuple

from runner.base.paths import within
from runner.policy.model import Ceiling, DomainRule, Policy


class Secret(NamedTuple):
    env: str
    hosts: tuple[DomainRule, ...]
    skills: tuple[str, ...]
    expose: bool


class Granted(NamedTuple):
    """What `runner grant` adds to one skill."""

    policy: Policy = Policy()
    secrets: dict[str, Secret] = {}
    """Bound for that skill alone."""
    digests: tuple[str, ...] = ()
    """Of the skill as it was then, with its plugin and without."""


class Waiver(NamedTuple):
    skill: str
    finding: str
    reason: str


class SkillName(NamedTuple):
    text: str
    folder: str
    """The same text, read as a folder or a Git URL."""


class AccessRule(NamedTuple):
    skill: SkillName
    actions: tuple[str, ...]
    """None of them stands for all."""
    roles: tuple[str, ...] | None
    params: dict[str, list[Any]]
    """The values that each may have."""
    except_roles: tuple[str, ...]


class SpareSettings(NamedTuple):
    memory: int = 2**30
    """For all of a runner's spares together."""
    idle: float = 300


class SessionSettings(NamedTuple):
    most: int = 16
    memory: int = 8 * 2**30
    """For all of a runner's sessions together."""
    idle: float = 1800


class AdmissionSettings(NamedTuple):
    calls: int = 64
    cpu: int | None = None
    io: int = 48
    queue: int = 128
    """For each skill."""

    def capacity(self, kind: str) -> int:
        if kind == "cpu":
            return self.cpu or (
                len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            )
        return self.io if kind == "io" else self.calls


class BreakerSettings(NamedTuple):
    failures: int = 10
    """0 switches it off."""
    cooldown: float = 30


class Retention(NamedTuple):
    keep_days: float = 90
    keep_calls: int = 100_000


class UndoSettings(NamedTuple):
    keep_days: float = 7
    keep_calls: int = 500
    keep_size: int = 2**30
    """For all calls together. 0 switches it off."""
    call_size: int = 256 * 2**20


class NetworkLimits(NamedTuple):
    """For one call."""

    open_connections: int = 64
    connections: int = 10_000
    transfer: int = 2 * 2**30


class BuildLimits(NamedTuple):
    """For the container in which one layer of an image is made."""

    memory: int = 4 * 2**30
    processes: int = 2048
    timeout: float = 1800


class DockerSettings(NamedTuple):
    base_image: str | None = None
    runtime: str | None = None
    registry: str | None = None
    """Where skills' images are pulled from."""
    build_limits: BuildLimits = BuildLimits()


class Token(NamedTuple):
    """It has either `env` or `sha256`."""

    env: str | None
    sha256: str | None
    user: str
    roles: tuple[str, ...]


class ServerSettings(NamedTuple):
    tokens: tuple[Token, ...] = ()
    hosts: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    max_body: int = 32 * 2**20
    keep_files: int = 2**30
    """For all the files that calls produced."""
    keep_files_for: float = 3600
    drain: float = 30
    workspace_size: int = 512 * 2**20
    """For each user's MCP workspace."""
    workspace_files: int = 20_000


class RedisSettings(NamedTuple):
    """It has either `url` or `env`, the variable that holds one."""

    url: str | None
    env: str | None


class KubernetesSettings(NamedTuple):
    context: str | None = None
    namespace: str | None = None
    network: str = "remove"
    platform: str = "linux/amd64"
    runtime_class: str | None = None
    node_selector: tuple[tuple[str, str], ...] = ()
    pull_secret: str | None = None
    cpu_request: float = 0.1
    start_timeout: float = 120


class AgentSettings(NamedTuple):
    route: str = "active"
    except_: tuple[str, ...] = ()
    """Skill folders, or folders of them, whose commands the hook leaves alone."""
    places: str = "command-line"
    """Who finds skills where agents keep them: that, `everywhere` or `off`."""


class DefaultPolicy(NamedTuple):
    """For skills that bring no policy."""

    name: str
    """A preset's, or the path of a file."""
    policy: Policy = Policy()
    """Read apart from the config, since either file can change alone."""

    @property
    def file(self) -> str | None:
        return self.name if os.path.isabs(self.name) else None


class Config(NamedTuple):
    path: str
    engine: str
    skill_paths: tuple[str, ...]
    overrides: str | None
    approval: str
    approvals: str | None
    waivers: tuple[Waiver, ...]
    access: tuple[AccessRule, ...]
    observe_only: tuple[SkillName, ...]
    records: Retention
    sessions: SessionSettings
    undo: UndoSettings
    admission: AdmissionSettings
    breaker: BreakerSettings
    cache_size: int
    warm: tuple[str, ...]
    spares: SpareSettings
    reuse: tuple[str, ...] | None
    """The folders whose skills get `reuse: fork`; None for all."""
    restricted: bool
    require_enforced_limits: bool
    ceiling: Ceiling
    default_policy: DefaultPolicy | None
    unprotect: tuple[str, ...]
    """Unlike the others, these may be relative to the workspace."""
    settings: dict[str, dict[str, Any]]
    """By skill folder."""
    allow_urls: tuple[str, ...]
    """Skill folders, or folders of them."""
    python_action: tuple[str, ...]
    """The same."""
    hosts: dict[str, str]
    secrets: dict[str, Secret]
    network: NetworkLimits
    docker: DockerSettings
    server: ServerSettings
    kubernetes: KubernetesSettings
    programs: tuple[str, ...]
    """Names, and paths of programs or folders."""
    browsers_from: tuple[str, ...] | None
    """A mirror's URL, and those that it may redirect to. None leaves it to Playwright."""
    daemon: str
    agents: AgentSettings
    redis: RedisSettings | None
    grants: dict[str, tuple[Granted, ...]] = {}
    """By skill folder. They have a file of their own."""
    is_always_restricted: bool = False
    """By the file, and so also in the person's own terminal."""

    @property
    def every_secret(self) -> list[tuple[str, Secret]]:
        granted = (pair for its in self.grants.values() for each in its for pair in each.secrets.items())
        return [*self.secrets.items(), *granted]

    @property
    def exposed_secrets(self) -> set[str]:
        return {name for name, secret in self.secrets.items() if secret.expose}

    def secret_for(self, name: str, source: str) -> Secret | None:
        secret = self.secrets.get(name)
        return secret if secret and any(within(source, os.path.realpath(each)) for each in secret.skills) else None
