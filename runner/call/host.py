"""All that the calls of one workspace share, under one reading of the host config."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.home import PACKAGE, Home, bundled
from runner.base.paths import real_path, with_links_on_the_way, within
from runner.call.services import Services
from runner.catalog.catalog import Catalog, Listed, search_path
from runner.catalog.places import AgentPlaces
from runner.catalog.plugin_root import MANIFESTS, folders_around
from runner.config.grants import grants_file
from runner.config.load import load_config, restricted
from runner.config.model import Config
from runner.policy.sensitive import Sensitive
from runner.records.memory.protocol import Memory
from runner.review.approvals import Approvals
from runner.review.grants import Grants
from runner.review.withheld import for_models
from runner.skill.model import Skill
from runner.staging.quota import Quota
from runner.surroundings.model import Environment, Outside

REMOTE_SCOPE = "remote"
"""The `scope` of calls over HTTP."""


class Options(NamedTuple):
    """What a front chose. Paths are absolute."""

    skill_paths: Sequence[str]
    workspace: str
    engine: str | None
    config: str | None
    scope: str | None = None
    """Stands for the workspace in state, keys and confirmations, for a server whose workspaces come and go."""
    keeps_last_good: bool = False
    """Whether a skill or a config that an edit has broken goes on serving as it was."""
    quota: Quota | None = None
    environment: Environment | None = None
    """Of a caller in another process, for its time zone, fonts and programs."""
    served_from: str | None = None
    """A server's own workspace, if the call has one that was made for it. No plugin shows that."""
    is_command_line: bool = False
    """Whether it is for a person's own command, which also finds the skills of their agents."""
    is_routed: bool = False
    """Whether the hook chose the workspace, and not a command line that a model may have written."""


class Host:
    def __init__(
        self, options: Options, home: Home, services: Services | None = None, config: Config | None = None
    ) -> None:
        self.home, self.options = home, options
        self.services = services or Services(home)
        self.audit = self.services.audit
        self._config_files = [path for path in (str(home.config / "config.yaml"), options.config) if path]
        self._config_files.append(str(grants_file(home)))
        self.config_stamp = self.stamp_of_config()
        self.config = config or self._read_config()
        policy_file = self.config.default_policy.file if self.config.default_policy else None
        if policy_file:
            self._config_files.append(policy_file)
            self.config_stamp += _stamps([policy_file])
            self.config = config or self._read_config()  # after its stamp, so that no edit goes unseen
        self.workspace = real_path(options.workspace)
        if not os.path.isdir(self.workspace):
            raise Failure("not_found", f"The workspace {options.workspace} is not a folder.", "Name one that exists.")
        is_the_callers_choice = not (options.scope or options.is_routed)
        if self.config.restricted and is_the_callers_choice and not within(self.workspace, real_path(".")):
            raise restricted("a workspace outside the current folder")
        roots = search_path(options.skill_paths, self.config, self.workspace, home)
        environment = os.environ if options.environment is None else options.environment
        own_workspace, who = options.served_from or self.workspace, self.config.agents.places
        has_places = who == "everywhere" or (who == "command-line" and options.is_command_line)
        places = AgentPlaces(own_workspace, environment) if has_places else None
        self.catalog = Catalog(roots, self.config, home, own_workspace, places)
        if options.keeps_last_good:
            self.catalog.falling_back = self.services.last_good.load
        self.scope = options.scope or self.workspace
        self.engines = self.services.engines(options.engine or self.config.engine, self.config)
        self.outside = Outside(environment, self.config.programs, self.workspace)
        self.services.follow(self.config)
        self.approvals = Approvals(self.config, self.catalog, home)
        self.catalog.may_bring_plugin = self.approvals.allows_plugin
        self.grants = Grants(self.config, self.approvals, home, self.workspace, self.sensitive)
        self.catalog.with_grants = self.grants.added_to
        named = [*roots, self.config.approvals, self.config.path, self.config.overrides, environment.get("RUNNER_HOME")]
        named.append(policy_file)
        self._private = (*map(str, home), real_path(self.config.path))
        self._fixed = [*(each for path in filter(None, named) for each in with_links_on_the_way(path)), *_own_code()]

    def _read_config(self) -> Config:
        usual = load_config(self.home)
        if self.options.config and usual.restricted:
            raise restricted("another host config")
        return load_config(self.home, self.options.config) if self.options.config else usual

    def stamp_of_config(self) -> list[object]:
        return _stamps(self._config_files)

    def afresh(self) -> "Host":
        """Under the host config as it is now. Raises Failure."""
        try:
            is_same = self.stamp_of_config() == self.config_stamp
            return self if is_same else Host(self.options, self.home, self.services)
        except Failure:
            if self.options.keeps_last_good:
                return self
            raise

    @property
    def memory(self) -> Memory:
        services, redis = self.services, self.config.redis
        return services.shared_memory(redis) if redis else services.local_memory

    def known_as(self, skill: Skill) -> str:
        """Replicas may keep their skills and homes in different folders, but have one search path."""
        if self.config.redis and self.scope == REMOTE_SCOPE:
            for number, root in enumerate(self.catalog.roots):
                if within(skill.source, root):
                    return f"{number}:{os.path.relpath(skill.source, root)}:{skill.name}"
        return skill.source

    def listing_for_models(self, with_agents: bool = False) -> list[Listed]:
        return for_models(self.catalog.listing(with_agents), self.catalog, self.approvals)

    def readable(self, reference: str) -> Skill:
        """What a call would get, if its text may be served. Raises Failure."""
        return self.approvals.require_for_reading(self.catalog.serving(reference))

    def why_stale(self, skill: Skill) -> str | None:
        may_be_stale = self.options.keeps_last_good and not skill.is_release
        return self.services.last_good.problems.get(skill.source) if may_be_stale else None

    def sensitive(self, skill: Skill, named_as: str, policy: str | None = None) -> Sensitive:
        """What no grant may touch: also the skill and a `policy` file, by whichever links the call named them."""
        config, fixed = self.config, [*self._fixed, skill.source]
        if skill.policy.writes_files:  # else nothing can be written in any case
            named = [named_as] if real_path(named_as) == skill.source else []
            named += [policy] if policy and os.path.isfile(policy) else []
            fixed += [*self.catalog.places(), *(each for path in named for each in with_links_on_the_way(path))]
            fixed += self._around(skill)
        lifted = (real_path(os.path.join(self.workspace, path)) for path in config.unprotect)
        return _sensitive(self.workspace, self._private, tuple(fixed), tuple(lifted))

    def _around(self, skill: Skill) -> list[str]:
        """Its plugin, and where a manifest would make a folder its plugin and so show it that folder."""
        manifests = _manifests_around(skill.source)
        is_apart = skill.plugin and not within(self.workspace, skill.plugin.source)
        return [*manifests, skill.plugin.source] if skill.plugin and is_apart else [*manifests]

    def close(self) -> None:
        self.services.close()


def _own_code() -> list[str]:
    """Not remembered, since a link on the way may come to lead elsewhere while a daemon lives."""
    own = map(str, (PACKAGE, bundled("policies"), bundled("sandbox_images")))
    interpreter = (os.path.join(top, part) for top in (sys.prefix, sys.base_prefix) for part in _PYTHON)
    return [each for path in (*own, *interpreter) for each in with_links_on_the_way(path)]


_sensitive = lru_cache(64)(Sensitive)


@lru_cache(64)
def _manifests_around(source: str) -> tuple[str, ...]:
    return tuple(os.path.join(folder, MANIFESTS) for folder in folders_around(source))


def _stamps(paths: list[str]) -> list[object]:
    stamps: list[object] = []
    for path in paths:
        with suppress(OSError):
            stamps.append((path, (status := os.stat(path)).st_ino, status.st_ctime_ns, status.st_size))
    return stamps


_PYTHON = ("bin", "lib", "pyvenv.cfg")
