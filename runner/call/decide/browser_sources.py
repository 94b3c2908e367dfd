"""Where the sandbox that downloads browsers may get them. That is the operator's word, and never a skill's."""

import os
from urllib.parse import urlsplit

from runner.base.failure import Failure
from runner.config.model import Config
from runner.policy.hostnames import normalise_host
from runner.policy.model import DomainRule
from runner.skill.model import Skill

_VARIABLE = "PLAYWRIGHT_DOWNLOAD_HOST"
_PLAYWRIGHTS_OWN = (
    *(
        DomainRule(host, (443,), ("GET",))
        for host in ("cdn.playwright.dev", "playwright.download.prss.microsoft.com", "playwright.azureedge.net")
    ),
    DomainRule("storage.googleapis.com", (443,), ("GET",), ("/chrome-for-testing-public/**",)),
)


def with_sources(fetcher: Skill, needs_node: bool, config: Config) -> Skill:
    urls = config.browsers_from
    if urls is None and (mirror := os.environ.get(_VARIABLE)):
        urls = (mirror,)
    if urls == ():
        error = "The skill needs a browser to be downloaded, and the operator allows no host for that."
        remedy = f"Ask the operator to name one under `dependencies.browsers_from` in {config.path}."
        raise Failure("not_permitted", error, remedy)
    domains = tuple(_rule_for(url, config) for url in urls) if urls else _PLAYWRIGHTS_OWN
    policy = fetcher.policy._replace(domains=domains, env=((_VARIABLE, urls[0].rstrip("/")),) if urls else ())
    return fetcher._replace(policy=policy, programs=("node",) * needs_node)


def _rule_for(url: str, config: Config) -> DomainRule:
    """The skill's packages run in that sandbox, so the URL may hold no password, and opens no other path."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        below = (f"{folder}/**",) if (folder := parts.path.rstrip("/")) else None
        return DomainRule(normalise_host(parts.hostname or ""), (port,), ("GET",), below)
    except ValueError:
        where = _VARIABLE if config.browsers_from is None else "`dependencies.browsers_from`"
        error = f"{where} has something other than an HTTP URL with a host's name, and without a password or a query."
        remedy = f"Ask the operator to correct it. An address gets a name under `hosts` in {config.path}."
        raise Failure("build_failed", error, remedy, fix_by="operator") from None
