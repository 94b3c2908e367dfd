"""The file in which `runner grant` keeps what a person has added to skills' policies.

{"format": 1, "skills": {SOURCE: [{"digests": […], "policy": {…}, "secrets": {NAME: {"env": …, "hosts": […]}}}]}}
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.config.model import Granted, Secret
from runner.policy.model import DomainRule

FORMAT = 1


def grants_file(home: Home) -> Path:
    return home.state / "grants.json"


def read_grants(home: Home) -> dict[str, tuple[Granted, ...]]:
    try:
        return _parsed(grants_file(home).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        problem = f"Nothing runs until the grants in {grants_file(home)} can be read: {error}."
        raise Failure("not_permitted", problem, "Ask the operator to restore that file, or to delete it.") from None


def change_grants(home: Home, source: str, change: Callable[[tuple[Granted, ...]], list[Granted]]) -> None:
    """`change` is given what the skill has by now."""
    import json

    from runner.base.home_faults import fault_of_home
    from runner.base.locks import locked
    from runner.base.nofollow import replace_file

    try:
        with locked(home.state_folder("locks") / "grants"):
            grants = read_grants(home)
            grants[source] = tuple(change(grants.get(source, ())))
            skills = {folder: list(map(_as_stored, its)) for folder, its in grants.items() if its}
            stored = json.dumps({"format": FORMAT, "skills": skills}, indent=1, sort_keys=True)
            replace_file(grants_file(home), f"{stored}\n".encode())
    except OSError as error:
        problem = f"{grants_file(home)} cannot be written: {error.strerror}."
        raise fault_of_home(error) or Failure("not_permitted", problem, "Check its folder.") from None


def _as_stored(granted: Granted) -> dict[str, Any]:
    from runner.policy.stored import as_stored

    secrets = {
        name: {"env": secret.env, "hosts": [{"host": rule.host, "ports": rule.ports} for rule in secret.hosts]}
        for name, secret in granted.secrets.items()
    }
    return {"digests": granted.digests, "policy": as_stored(granted.policy), "secrets": secrets}


def _parsed(content: bytes) -> dict[str, tuple[Granted, ...]]:
    import json

    from runner.policy.stored import restored

    def secret(env: str, hosts: list[dict[str, Any]]) -> Secret:
        return Secret(env, tuple(DomainRule(each["host"], tuple(each["ports"])) for each in hosts), (), expose=False)

    def granted(stored: dict[str, Any]) -> Granted:
        secrets = {name: secret(**each) for name, each in stored["secrets"].items()}
        return Granted(restored(stored["policy"]), secrets, tuple(stored["digests"]))

    if (stored := json.loads(content))["format"] != FORMAT:
        raise ValueError(f"it is not of format {FORMAT}, so perhaps a newer runner wrote it")
    return {source: tuple(map(granted, its)) for source, its in stored["skills"].items()}
