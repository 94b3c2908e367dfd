"""What one call may reach, and the secrets that go with it. Every call comes through here, so it imports little."""

import os
from typing import NamedTuple

from runner.base.failure import Failure
from runner.config.model import Config, NetworkLimits
from runner.policy.model import DomainRule
from runner.skill.model import Skill


class BoundSecret(NamedTuple):
    name: str
    value: str
    hosts: tuple[DomainRule, ...]
    """One with no ports stands for every port."""
    is_exposed: bool

    @property
    def placeholder(self) -> str:
        return f"runner-placeholder-{self.name}-0000"

    def is_for(self, host: str, port: int) -> bool:
        return any(rule.covers_host(host) and (port in rule.ports or not rule.ports) for rule in self.hosts)

    def __repr__(self) -> str:
        return f"BoundSecret({self.name!r})"


class Access(NamedTuple):
    domains: tuple[DomainRule, ...]
    secrets: tuple[BoundSecret, ...]
    pins: dict[str, str]
    limits: NetworkLimits
    is_dry_run: bool

    @property
    def env(self) -> dict[str, str]:
        return {secret.name: secret.value if secret.is_exposed else secret.placeholder for secret in self.secrets}

    @property
    def may_open_tls(self) -> bool:
        is_ruled = any(rule.has_request_rules for rule in self.domains)
        return is_ruled or self.is_dry_run or any(not secret.is_exposed for secret in self.secrets)


def access_for(skill: Skill, config: Config, is_dry_run: bool) -> Access:
    secrets = tuple(_bound(name, skill, config) for name in skill.policy.secrets)
    return Access(skill.policy.domains, secrets, config.hosts, config.network, is_dry_run)


def known_secrets(config: Config) -> tuple[BoundSecret, ...]:
    """All that the operator has set, whichever skill they are for, so that no record holds one."""
    values = ((name, os.environ.get(each.env, "").strip(), each) for name, each in config.every_secret)
    return tuple(BoundSecret(name, value, each.hosts, each.expose) for name, value, each in values if value)


def _bound(name: str, skill: Skill, config: Config) -> BoundSecret:
    if not (binding := skill.binding_of(name, config)):
        asked = {rule.host for rule in skill.policy.domains}
        hosts = f'"{asked.pop()}"' if len(asked) == 1 else "THE_HOST_THAT_IT_IS_FOR"
        entry = f"secrets: {{{name}: {{env: {name}, hosts: [{hosts}], skills: [{skill.source}]}}}}"
        how = f"add {skill.source} to secrets.{name}.skills" if name in config.secrets else f"add `{entry}`"
        error = f"{skill.name} needs the secret {name}, which the operator has not bound to it."
        unbound = [("secret", each) for each in skill.policy.secrets if not skill.binding_of(each, config)]
        raise Failure("not_permitted", error, f"Ask the operator to {how} in {config.path}.", wants=unbound)
    if not (value := os.environ.get(binding.env, "").strip()):
        error = f"{skill.name} needs the secret {name}, and the runner's environment has no {binding.env}."
        where = "Under an MCP client, that is under `env` in the client's entry for the runner."
        raise Failure("not_permitted", error, f"Ask the operator to set {binding.env} where the runner starts. {where}")
    if not binding.expose and not (value.isascii() and value.isprintable()):
        error = f"The value of the secret {name} has characters that a request header cannot hold."
        raise Failure("not_permitted", error, f"Ask the operator to correct {binding.env}, or to set `expose: true`.")
    return BoundSecret(name, value, binding.hosts, binding.expose)
