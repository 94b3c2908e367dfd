"""A sandbox has none of the person's variables, so a program's advice to export its key would lead nowhere."""

import re

from runner.base.failure import Failure
from runner.base.words import listed
from runner.policy.model import Policy

_NAME = r"\b[A-Z][A-Z0-9_]{0,60}_(?:KEY|TOKEN|SECRET|PASSWORD)\b"
_SAYS_UNSET = r"(?i)KeyError|(not|n't) (set|defined|found)|\b(unbound|unset|missing|required|(be|please) set)\b"
_MOST_CHARACTERS = 2000


def unset_secrets(said: str, policy: Policy) -> Failure | None:
    """`said` is what a program that failed has printed."""
    lines = (line for line in said[-_MOST_CHARACTERS:].splitlines() if re.search(_SAYS_UNSET, line))
    names = dict.fromkeys(name for line in lines for name in re.findall(_NAME, line))
    if not (lacking := [name for name in names if name not in (*policy.secrets, *dict(policy.env))][:3]):
        return None
    error = f"The sandbox has no {listed(lacking)}: a skill gets only the secrets that it was given."
    advice = "Do not ask for the value."
    return Failure("not_permitted", error, advice, wants=[("secret", name) for name in lacking])
