"""policy.yaml and the ceiling, checked and turned into plain data."""

import os
import posixpath
import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from runner.base.home import bundled
from runner.base.units import MB, parse_duration, parse_size, size_text
from runner.base.words import clipped, did_you_mean
from runner.base.yamlfile import BadFile, Document, Section, Several, Versioned, decode, read_yaml, shaped
from runner.policy.hostnames import parse_host_pattern
from runner.policy.model import Ceiling, DomainRule, GitAccess, Limits, PathRule, Policy
from runner.policy.model import Section as ActionSection
from runner.policy.presets import preset_names, preset_path

LEAST_MEMORY = 16 * MB
_GIT_UP_TO: dict[str, tuple[GitAccess, ...]] = {"none": (), "read": ("read",), "write": ("read", "write")}

T = TypeVar("T")


def _path(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("a path cannot be empty or hold NUL")
    if "*" in text:
        raise ValueError(f"{text!r} is a pattern; name the folder, or use {{param: NAME, match: PATTERN}}")
    if text.startswith(("$", "{", "“", "‘")):
        raise ValueError(
            f"{text!r} would be taken as it stands. Variables are not expanded, quotes must be straight, and "
            "{param: NAME} takes none. If it is a file's name, put ./ before it"
        )
    if text.startswith(("param:", "beside:", "inside:")):
        raise ValueError(f"{text!r} needs a plain space after its colon. If it is a file's name, put ./ before it")
    return text.replace("\\", "/")


def _no_switch(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError(f"give a value, not {str(given).lower()}")
    return given


def _enough_memory(size: int) -> int:
    if size < LEAST_MEMORY:
        raise ValueError(f"{size_text(size)} is too little to start a sandbox; give {size_text(LEAST_MEMORY)} or more")
    return size


def _state_folder(text: str) -> str:
    folder = posixpath.normpath(text)
    if folder.startswith("/") or folder == "." or ".." in text.split("/") or re.match(r"~[^/]|\w:", folder):
        raise ValueError(f"{text!r} should be ~, a folder below ~, or a folder inside the skill")
    return folder


def _variable_value(text: str) -> str:
    if "\0" in text or len(text) > 32_768:
        raise ValueError("a value cannot hold NUL or more than 32,768 characters")
    return text


def _host_pattern(text: str) -> str:
    parse_host_pattern(text)
    return text


def _method(given: Any) -> Any:
    return given.upper() if isinstance(given, str) else given


def _switch(remark: str) -> BeforeValidator:
    def check(given: Any) -> Any:
        if not isinstance(given, bool) and str(given).lower() not in ("yes", "no", "on", "off"):
            raise ValueError(f"write true or false, not {clipped(repr(given), 60)}. {remark}")
        return given

    return BeforeValidator(check)


def _port(given: Any) -> Any:
    text = str(given)
    if text == "any":
        return text
    if re.fullmatch(r"[0-9]{1,5}", text) and 0 < int(text) < 2**16:
        return int(text)
    if re.fullmatch(r"\d+\s*(-|–|\.\.)\s*\d+", text):
        raise ValueError(f"{clipped(text, 60)} is a range. List each port, as in [8000, 8001], or write any")
    shown = text.lower() if isinstance(given, bool) else clipped(repr(given), 60)
    raise ValueError(f"{shown} is not a port from 1 to 65535. Write a list such as [8000, 8001], any, or [] for none")


PathText = Annotated[str, AfterValidator(_path)]
StateFolder = Annotated[PathText, AfterValidator(_state_folder)]
VariableName = Annotated[str, shaped(r"[A-Za-z_][A-Za-z0-9_]*", "is not the name of an environment variable")]
Callee = Annotated[str, shaped(r"(\.?\w[\w .:+-]*/)?\w[\w .:+-]*", "should be a skill's NAME or SOURCE/NAME")]
RequestPath = Annotated[str, Field(max_length=500), shaped(r"(?s)/.*", "should start with /")]
HostPattern = Annotated[str, AfterValidator(_host_pattern)]
Size = Annotated[int, BeforeValidator(parse_size)]
Duration = Annotated[float, BeforeValidator(parse_duration)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_no_switch)]
HostFact = Literal["processes", "disks", "network"]
Method = Annotated[Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"], BeforeValidator(_method)]
Shell = Annotated[bool, _switch("It allows commands, and cannot choose a shell or name programs")]
Installs = Annotated[bool, _switch("A skill's own packages go in requirements.txt or package.json")]
Port = Annotated[Annotated[int, Field(gt=0, lt=2**16)] | Literal["any"], BeforeValidator(_port)]
OrAny = Annotated[Several[T] | None, BeforeValidator(lambda given: None if given == "any" else given)]


class PathEntry(Section):
    path: PathText | None = None
    param: str | None = None
    under: PathText | None = None
    match: Several[str] | None = Field(None, min_length=1)
    kind: Literal["file", "folder"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"path": _no_switch(given)}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.model_fields_set != {"path"} and (self.path or not self.param):
            raise ValueError("write a path, or {param: NAME} with under, match or kind if needed")
        return self

    def rule(self) -> PathRule:
        if self.path:
            return PathRule(self.path, folder=self.path.endswith("/"))
        return PathRule(self.under or "", self.kind == "folder", self.param, tuple(self.match or ()))


class WriteEntry(PathEntry):
    beside: str | None = None
    inside: str | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        forms = [key for key in ("path", "param", "beside", "inside") if getattr(self, key)]
        extras = {"path": set(), "param": {"under", "match", "kind"}}
        if len(forms) != 1 or self.model_fields_set - {*forms} - extras.get(forms[0], {"under", "match"}):
            raise ValueError(
                "write a path, or {param: NAME} with under, match or kind if needed, "
                "or {beside: NAME} or {inside: NAME} with under or match"
            )
        if self.beside in ("true", "yes") or self.inside in ("true", "yes"):
            raise ValueError(f"`{forms[0]}` takes a parameter's name, as in {{{forms[0]}: input}}")
        return self

    def rule(self) -> PathRule:
        if not (param := self.beside or self.inside):
            return super().rule()
        return super().rule()._replace(param=param, creates="beside" if self.beside else "inside")


class DomainEntry(Section):
    host: HostPattern
    methods: Several[Method] | None = None
    paths: Several[RequestPath] | None = Field(None, max_length=100)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {"host": given}
        return {key: [] if value is None else value for key, value in given.items()}  # `methods:` alone allows nothing

    def rule(self) -> DomainRule:
        return DomainRule(*parse_host_pattern(self.host), _frozen(self.methods), _frozen(self.paths))


class LimitsSection(Section):
    timeout: Duration | None = None
    cpu_time: Duration | None = None
    memory: Annotated[Size, AfterValidator(_enough_memory)] | None = None
    processes: Count | None = None
    disk: Size | None = None
    output: Size | None = None
    concurrency: Count | None = None


class Rules(Section):
    read: Several[PathEntry] = []
    write: Several[WriteEntry] = []
    domains: Several[DomainEntry] = Field([], max_length=500)
    secrets: Several[VariableName] = []
    env: dict[VariableName, Annotated[str, AfterValidator(_variable_value)]] = Field(default_factory=dict)
    state: Several[StateFolder] = []
    host_facts: Several[HostFact] = []
    calls: Several[Callee] = []
    limits: LimitsSection = LimitsSection.model_construct()

    def policy(self) -> Policy:
        return Policy(
            read=tuple(entry.rule() for entry in self.read),
            write=tuple(entry.rule() for entry in self.write),
            domains=tuple(entry.rule() for entry in self.domains),
            secrets=tuple(self.secrets),
            env=tuple(self.env.items()),
            state=tuple(self.state),
            host_facts=tuple(self.host_facts),
            calls=tuple(self.calls),
            limits=tuple(self.limits.model_dump(exclude_none=True).items()),
        )


class ActionRules(Rules):
    git: Literal["none", "read", "write"] = "none"

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Here a key with no value allows nothing, because the policy around it may be wider."""
        if not isinstance(given, dict):
            return {} if given is None else given
        blanks = {"limits": {}, "env": {}, "git": "none"}
        return {key: blanks.get(key, []) if value is None else value for key, value in given.items()}

    @model_validator(mode="after")
    def _no_concurrency(self) -> Self:
        if self.limits.concurrency:
            raise ValueError("limits.concurrency counts the calls of the whole skill, so state it outside `actions`")
        return self

    def section(self, action: str) -> ActionSection:
        policy = self.policy()._replace(git=() if self.git == "none" else (self.git,))
        return ActionSection(action, tuple(key for key in Policy._fields if key in self.model_fields_set), policy)


class PolicyFile(Rules, Versioned):
    extends: str | None = None
    git: GitAccess | None = None
    shell: Shell | None = None
    installs: Installs | None = None
    ports: Several[Port] = Field([], max_length=100)
    actions: dict[str, ActionRules] = Field(default_factory=dict, max_length=500)


class CeilingSection(Versioned):
    read: Several[PathText] = []
    write: Several[PathText] = []
    domains: OrAny[DomainEntry] = []
    secrets: OrAny[VariableName] = []
    env: OrAny[VariableName] = []
    state: OrAny[StateFolder] = []
    host_facts: OrAny[HostFact] = []
    calls: OrAny[str] = []
    git: Literal["none", "read", "write"] = "none"
    shell: Shell | None = None
    installs: Installs | None = None
    ports: Several[Port] = []
    limits: LimitsSection = LimitsSection.model_construct()

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Here a key with no value is an empty list, because the default may be wider."""
        if not isinstance(given, dict):
            return given
        blanks = {"limits": {}, "git": "none", "shell": False, "installs": False}
        return {key: blanks.get(key, []) if value is None else value for key, value in given.items()}

    def ceiling(self) -> Ceiling:
        """This section, with the default for each key that it leaves out."""
        path = bundled("policies") / "ceilings" / "default.yaml"
        default = read_yaml(path.name, path.read_text("utf-8")).check(CeilingSection)
        whole = default.model_copy(update={key: getattr(self, key) for key in self.model_fields_set})
        goes_by_paths = "git" not in self.model_fields_set and bool({"read", "write"} & self.model_fields_set)
        if whole.domains is not None:  # both are ways out of the machine, which whoever bounds those has to name
            whole = whole.model_copy(update={"installs": self.installs, "ports": self.ports})
        return Ceiling(
            read=tuple(map(os.path.expanduser, whole.read)),
            write=tuple(map(os.path.expanduser, whole.write)),
            domains=None if whole.domains is None else tuple(entry.rule() for entry in whole.domains),
            secrets=_frozen(whole.secrets),
            env=_frozen(whole.env),
            state=_frozen(whole.state),
            host_facts=_frozen(whole.host_facts),
            calls=_frozen(whole.calls),
            limits=Limits(**default.limits.model_dump() | self.limits.model_dump(exclude_none=True)),
            git=None if goes_by_paths else _GIT_UP_TO[whole.git],
            shell=bool(whole.shell),
            installs=bool(whole.installs),
            ports=None if "any" in whole.ports else _frozen(whole.ports),
        )


def _frozen(items: list[Any] | None) -> tuple[Any, ...] | None:
    return None if items is None else tuple(items)


def parse_ceiling(name: str, content: bytes) -> Ceiling:
    """A file of the ceiling's keys, or one that has them under `ceiling`, as a host config does."""
    document = read_yaml(name, decode(name, content))
    if isinstance(document.value, dict) and "ceiling" in document.value:
        lines = {at[1:]: line for at, line in document.lines.items() if at[:1] == ("ceiling",)}
        document = Document(name, document.value["ceiling"], lines)
    return document.check(CeilingSection).ceiling()


class Layer(NamedTuple):
    document: Document
    policy: Policy
    replaces: set[str]
    """The keys that it states and that do not add up, so that it can ask for less than its preset."""


def parse_policy(name: str, content: bytes, presets: Path | None = None) -> Policy:
    """Raises BadFile."""
    first, *others = policy_layers(name, content, presets)
    policy = first.policy
    for layer in others:
        policy = policy.plus(layer.policy)._replace(**{key: getattr(layer.policy, key) for key in layer.replaces})
    return policy


def policy_layers(name: str, content: bytes, presets: Path | None = None) -> list[Layer]:
    """What each file says on its own: the presets first, and this one last."""
    document = read_yaml(name, decode(name, content), as_text={"env", "read", "write", "state"}, sections="actions")
    file = document.check(PolicyFile)
    policy = file.policy()._replace(
        actions=tuple(rules.section(action) for action, rules in file.actions.items()),
        git=(file.git,) if file.git else (),
        shell=(True,) if file.shell else (),
        installs=(True,) if file.installs else (),
        ports=("any",) if "any" in file.ports else tuple(dict.fromkeys(file.ports)),
    )
    layer = Layer(document, policy, file.model_fields_set & {"git", "shell", "installs", "ports"})
    _refuse_doubled_domains(policy, document, ())
    for section in policy.actions:
        _refuse_doubled_domains(section.policy, document, ("actions", section.action))
    if file.extends is None:
        return [layer]
    if not (preset := preset_path(file.extends, presets)):
        hint = did_you_mean(file.extends, preset_names()) or f" The presets are {', '.join(preset_names())}."
        raise BadFile(document.problem(("extends",), f"there is no preset {file.extends[:60]!r}.{hint}"))
    return [*policy_layers(preset.name, preset.read_bytes(), presets), layer]


def _refuse_doubled_domains(policy: Policy, document: Document, at: tuple[str, ...]) -> None:
    unruled = {(rule.host, port) for rule in policy.domains if rule[2:] == (None, None) for port in rule.ports}
    for index, rule in enumerate(policy.domains):
        if rule[2:] != (None, None) and any((rule.host, port) in unruled for port in rule.ports):
            problem = f"{rule} stands both with and without rules. Keep one."
            raise BadFile(document.problem((*at, "domains", index), problem))
