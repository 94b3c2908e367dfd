"""config.yaml, checked and turned into plain data."""

import os
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyAddress,
    NonNegativeInt,
    StringConstraints,
    model_validator,
)

from runner.base.home import Home
from runner.base.paths import within
from runner.base.source_url import is_github_page, is_url, parse_source
from runner.base.units import MB, parse_size
from runner.base.yamlfile import BadFile, Section, Several, Versioned, decode, read_yaml
from runner.config.model import (
    AccessRule,
    AdmissionSettings,
    AgentSettings,
    BreakerSettings,
    BuildLimits,
    Config,
    DefaultPolicy,
    DockerSettings,
    KubernetesSettings,
    NetworkLimits,
    RedisSettings,
    Retention,
    Secret,
    ServerSettings,
    SessionSettings,
    SkillName,
    SpareSettings,
    Token,
    UndoSettings,
    Waiver,
)
from runner.config.names import (
    image_name,
    object_name,
    origin,
    redis_url,
    registry_name,
    server_name,
    token_digest,
    url_variable,
)
from runner.policy.file import CeilingSection, Count, Duration, HostPattern, PathText, Size, VariableName
from runner.policy.hostnames import normalise_host, parse_host_pattern
from runner.policy.model import DomainRule
from runner.policy.presets import preset_path
from runner.policy.sensitive import folded_names, is_credential

SizeOrZero = Annotated[int, BeforeValidator(lambda given: 0 if given == 0 else parse_size(given))]


class SecretSection(Section):
    env: VariableName
    hosts: Several[HostPattern] = []
    skills: Several[PathText] = []
    expose: bool = False

    @model_validator(mode="after")
    def _goes_somewhere(self) -> Self:
        if not (self.hosts or self.expose):
            raise ValueError("give the `hosts` whose requests may carry it, or `expose: true`")
        return self


class WaiverSection(Section):
    skill: PathText
    finding: str
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class AccessSection(Section):
    skill: PathText
    action: Several[str] = []
    roles: Several[str] | None = None
    params: dict[str, Several[Any]] = Field(default_factory=dict)
    except_roles: Several[str] = []

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Here `roles` with no value allows nobody."""
        return (
            {key: [] if value is None else value for key, value in given.items()} if isinstance(given, dict) else given
        )

    @model_validator(mode="after")
    def _restricts(self) -> Self:
        if self.roles is None and not self.params:
            raise ValueError("give `roles`, `params` or both")
        return self

    def rule(self, skill: SkillName) -> AccessRule:
        roles = None if self.roles is None else tuple(self.roles)
        return AccessRule(skill, tuple(self.action), roles, self.params, tuple(self.except_roles))


class AdmissionSection(Section):
    calls: Count | None = None
    cpu: Count | None = None
    io: Count | None = None
    queue: NonNegativeInt | None = None


class BreakerSection(Section):
    failures: NonNegativeInt | None = None
    cooldown: Duration | None = None


class SessionsSection(Section):
    most: Count | None = None
    memory: Size | None = None
    idle: Duration | None = None


class SparesSection(Section):
    memory: SizeOrZero | None = None
    idle: Duration | None = None


class RecordsSection(Section):
    keep_days: Annotated[float, Field(gt=0)] | None = None
    keep_calls: Count | None = None


class UndoSection(Section):
    keep_days: Annotated[float, Field(gt=0)] | None = None
    keep_calls: Count | None = None
    keep_size: SizeOrZero | None = None
    call_size: Size | None = None


class NetworkSection(Section):
    open_connections: Annotated[int, Field(gt=0, le=1000)] | None = None
    connections: Count | None = None
    transfer: Size | None = None


class DependenciesSection(Section):
    allow_urls: Several[PathText] = []
    browsers_from: Several[str] | None = None


class BuildLimitsSection(Section):
    memory: Annotated[Size, Field(ge=16 * MB)] | None = None  # a container does not start with less
    processes: Annotated[int, Field(ge=16, le=2**22)] | None = None
    timeout: Annotated[Duration, Field(le=86400)] | None = None


class DockerSection(Section):
    base_image: Annotated[str, AfterValidator(image_name)] | None = None
    runtime: str | None = None
    registry: Annotated[str, AfterValidator(registry_name)] | None = None
    build_limits: BuildLimitsSection = BuildLimitsSection.model_construct()

    def settings(self) -> DockerSettings:
        limits = BuildLimits(**self.build_limits.model_dump(exclude_none=True))
        return DockerSettings(self.base_image, self.runtime, self.registry, limits)


class TokenSection(Section):
    env: VariableName | None = None
    sha256: Annotated[str, AfterValidator(token_digest)] | None = None
    user: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    roles: Several[str] = []

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.env is None) == (self.sha256 is None):
            raise ValueError("give either `env` or `sha256`")
        return self


class ServerSection(Section):
    tokens: Several[TokenSection] = []
    hosts: Several[Annotated[str, AfterValidator(server_name)]] = []
    origins: Several[Annotated[str, AfterValidator(origin)]] = []
    max_body: Size | None = None
    keep_files: Size | None = None
    keep_files_for: Duration | None = None
    drain: Duration | None = None
    workspace_size: Size | None = None
    workspace_files: Count | None = None

    def settings(self) -> ServerSettings:
        tokens = tuple(Token(each.env, each.sha256, each.user, tuple(each.roles)) for each in self.tokens)
        bounds = self.model_dump(exclude_none=True, exclude={"tokens", "hosts", "origins"})
        return ServerSettings(tokens, tuple(self.hosts), tuple(self.origins), **bounds)


class RedisSection(Section):
    url: Annotated[str, AfterValidator(redis_url)] | None = None
    env: Annotated[str, AfterValidator(url_variable)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_url(cls, given: Any) -> Any:
        return {"url": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.url is None) == (self.env is None):
            raise ValueError("give either `url` or `env`")
        return self


class KubernetesSection(Section):
    context: str | None = None
    namespace: Annotated[str, AfterValidator(object_name)] | None = None
    network: Literal["remove", "policy"] | None = None
    platform: Literal["linux/amd64", "linux/arm64"] | None = None
    runtime_class: Annotated[str, AfterValidator(object_name)] | None = None
    node_selector: dict[str, str] | None = None
    pull_secret: Annotated[str, AfterValidator(object_name)] | None = None
    cpu_request: Annotated[float, Field(ge=0.001, le=1000)] | None = None
    start_timeout: Annotated[Duration, Field(le=600)] | None = None

    def settings(self) -> KubernetesSettings:
        given = self.model_dump(exclude_none=True, exclude={"node_selector"})
        return KubernetesSettings(node_selector=tuple((self.node_selector or {}).items()), **given)


class AgentsSection(Section):
    route: Literal["named", "active", "conversation"] = "active"
    except_: Several[PathText] = Field(default=[], alias="except")
    places: Literal["command-line", "everywhere", "off"] = "command-line"


class ConfigFile(Versioned):
    engine: Literal["auto", "native", "docker", "kubernetes"] = "auto"
    skill_paths: Several[PathText] = []
    overrides: PathText | None = None
    approval: Literal["always", "high-risk", "never"] = "high-risk"
    approvals: PathText | None = None
    waivers: Several[WaiverSection] = []
    access: Several[AccessSection] = []
    observe_only: Several[PathText] = []
    records: RecordsSection = RecordsSection.model_construct()
    sessions: SessionsSection = SessionsSection.model_construct()
    undo: UndoSection = UndoSection.model_construct()
    warm: Several[str] = []
    spares: SparesSection = SparesSection.model_construct()
    reuse: Literal["never", "fork"] = "never"
    reuse_skills: Several[PathText] | None = None
    admission: AdmissionSection = AdmissionSection.model_construct()
    breaker: BreakerSection = BreakerSection.model_construct()
    cache_size: SizeOrZero = 64 * 2**20
    daemon: Literal["auto", "off"] = "auto"
    agents: AgentsSection = AgentsSection.model_construct()
    restricted: bool = False
    require_enforced_limits: bool = False
    ceiling: CeilingSection = CeilingSection.model_construct()
    default_policy: PathText = "offline"
    unprotect: Several[PathText] = []
    settings: dict[PathText, dict[str, Any]] = Field(default_factory=dict)
    dependencies: DependenciesSection = DependenciesSection.model_construct()
    python_action: Several[PathText] = []
    programs: Several[PathText] = []
    hosts: dict[Annotated[str, AfterValidator(normalise_host)], IPvAnyAddress] = Field(default_factory=dict)
    secrets: dict[VariableName, SecretSection] = Field(default_factory=dict)
    network: NetworkSection = NetworkSection.model_construct()
    docker: DockerSection = DockerSection.model_construct()
    server: ServerSection = ServerSection.model_construct()
    kubernetes: KubernetesSection = KubernetesSection.model_construct()
    redis: RedisSection | None = None


_MORE_THAN_PROGRAMS = ("/dev", "/etc", "/home", "/proc", "/run", "/sys", "/tmp", "/var")


def parse_config(path: str, content: bytes) -> Config:
    """Raises BadFile."""
    file = read_yaml(path, decode(path, content)).check(ConfigFile)

    def place(text: str) -> str:
        return os.path.abspath(os.path.join(os.path.dirname(path), os.path.expanduser(text)))

    def source(text: str) -> str:
        """Skills are named by their folder, or by the URL that they are installed from."""
        if not is_url(text):
            return place(text)
        try:
            url, _ = parse_source(text)
        except ValueError as error:
            raise BadFile(f"{path}: a skill's URL cannot be used, because {error}.") from None
        if url.ref and not is_github_page(text):  # whose address always has one
            raise BadFile(f"{path}: leave @{url.ref} out of {url}. What is bound to a URL holds for every commit.")
        return str(url.folder(Home.locate().installed))

    def program(text: str) -> str:
        if "/" not in text and not text.startswith(("~", ".")):
            return text
        real = os.path.realpath(place(text))
        holds_the_home = within(os.path.realpath(os.path.expanduser("~")), real)
        if real in _MORE_THAN_PROGRAMS or holds_the_home or is_credential(folded_names(real)):
            raise BadFile(f"{path}: {text} holds far more than programs. Under `programs`, name what is needed of it.")
        return place(text)

    def named(text: str) -> SkillName:
        return SkillName(text, source(text))

    default = file.default_policy if preset_path(file.default_policy) else place(file.default_policy)
    reused = None if file.reuse == "never" or file.reuse_skills is None else tuple(map(source, file.reuse_skills))
    return Config(
        path=path,
        engine=file.engine,
        skill_paths=tuple(map(place, file.skill_paths)),
        overrides=place(file.overrides or str(Home.locate().config / "overrides")),
        approval=file.approval,
        approvals=place(file.approvals) if file.approvals else None,
        waivers=tuple(Waiver(source(each.skill), each.finding, each.reason) for each in file.waivers),
        access=tuple(each.rule(named(each.skill)) for each in file.access),
        observe_only=tuple(map(named, file.observe_only)),
        records=Retention(**file.records.model_dump(exclude_none=True)),
        sessions=SessionSettings(**file.sessions.model_dump(exclude_none=True)),
        undo=UndoSettings(**file.undo.model_dump(exclude_none=True)),
        warm=tuple(place(each) if each.startswith((".", "~", "/")) else each for each in file.warm),
        spares=SpareSettings(**file.spares.model_dump(exclude_none=True)),
        reuse=() if file.reuse == "never" else reused,
        admission=AdmissionSettings(**file.admission.model_dump(exclude_none=True)),
        breaker=BreakerSettings(**file.breaker.model_dump(exclude_none=True)),
        cache_size=file.cache_size,
        daemon=file.daemon,
        agents=AgentSettings(file.agents.route, tuple(map(place, file.agents.except_)), file.agents.places),
        restricted=file.restricted,
        require_enforced_limits=file.require_enforced_limits,
        ceiling=file.ceiling.ceiling(),
        default_policy=None if default == "offline" else DefaultPolicy(default),
        unprotect=tuple(map(os.path.expanduser, file.unprotect)),
        settings={source(skill): values for skill, values in file.settings.items()},
        allow_urls=tuple(map(source, file.dependencies.allow_urls)),
        python_action=tuple(map(source, file.python_action)),
        hosts={name: str(address) for name, address in file.hosts.items()},
        secrets={
            name: Secret(
                secret.env, tuple(map(_secret_host, secret.hosts)), tuple(map(source, secret.skills)), secret.expose
            )
            for name, secret in file.secrets.items()
        },
        network=NetworkLimits(**file.network.model_dump(exclude_none=True)),
        docker=file.docker.settings(),
        server=file.server.settings(),
        kubernetes=file.kubernetes.settings(),
        redis=RedisSettings(file.redis.url, file.redis.env) if file.redis else None,
        programs=tuple(map(program, file.programs)),
        browsers_from=None if (urls := file.dependencies.browsers_from) is None else tuple(urls),
    )


def _secret_host(pattern: str) -> DomainRule:
    host, ports = parse_host_pattern(pattern)
    return DomainRule(host, ports if ":" in pattern else ())
