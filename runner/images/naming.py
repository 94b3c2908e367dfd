"""What a skill's image is called and labelled. All of it follows from the skill and the config, with no daemon."""

import hashlib
import json
import platform
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runner.base.home import Home, bundled
from runner.base.store import key_of, remembered, stated
from runner.config.model import DockerSettings
from runner.skill.model import Skill

FORMAT = 1
"""Of an image's layout. It is part of every tag."""
PLATFORMS = {"linux/amd64": "x86_64", "linux/arm64": "aarch64"}
OFFICIAL_BASE = "python:3.12-slim"
LOCAL_BASE = "skill-runner-base:bookworm"
LOCAL = "skill-runner"
"""Stands in the registry's place in the name of an image that was built here."""
LAYERS = "skill-runner-layer"
"""The repository of the images that skills' images share as parents."""

TAG_LABEL = "skill-runner.tag"
PACKAGES_LABEL = "skill-runner.packages"
"""An image without it was made with no uv and no package's install script."""
BASE_NAME_LABEL = "org.opencontainers.image.base.name"
BASE_ID_LABEL = "skill-runner.base.id"


def host_platform() -> str:
    return "linux/arm64" if platform.machine().lower() in ("arm64", "aarch64") else "linux/amd64"


def tag_of(skill: Skill, settings: DockerSettings, platform: str, home: Home) -> str:
    """The digest covers `needs` in skill.yaml and the requirement files."""
    terms = (sorted(skill.needs.extra), skill.needs.allow_urls, *filter(None, [skill.part]))
    base = settings.base_image or OFFICIAL_BASE
    return key_of(FORMAT, base, platform, skill.name, skill.digest, terms, policy_digest(skill, home))


def reference(registry: str, skill: Skill, tag: str) -> str:
    name = "-".join(re.findall("[a-z0-9]+", skill.name.lower()[:100])) or "skill"
    return f"{registry}/{name}:{tag}"


def policy_digest(skill: Skill, home: Home) -> str:
    """Of the policy in the skill's folder, with its presets. `skill.policy` may be one call's own."""
    path = Path(skill.snapshot, "policy.yaml")
    content = path.read_bytes() if path.is_file() else b""

    def work_out() -> str:
        from runner.policy.file import parse_policy
        from runner.policy.stored import as_stored

        rules = stated(policy := parse_policy(path.name, content))
        for key in rules.keys() & {"read", "write"}:  # a field that came later counts only where it is used
            rules[key] = [rule if rule.creates else rule[:4] for rule in rules[key]]
        if policy.actions:
            rules["actions"] = as_stored(policy)["actions"]
        return "sha256:" + hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()

    presets = sorted((preset.name, preset.read_bytes()) for preset in bundled("policies").glob("*.yaml"))
    return remembered(home, ("policy digest", content, presets), work_out)


def labels_of(skill: Skill, tag: str, home: Home) -> dict[str, str]:
    schemas: dict[str, Any] = {
        name: {"params": action.params, "returns": action.returns} for name, action in skill.actions.items()
    }
    return {
        "org.opencontainers.image.title": skill.name,
        "org.opencontainers.image.description": skill.description,
        "org.opencontainers.image.version": skill.version or "",
        "skill-runner.format": str(FORMAT),
        "skill-runner.skill.digest": f"sha256:{skill.digest}",
        "skill-runner.policy.digest": policy_digest(skill, home),
        "skill-runner.schemas": json.dumps(schemas, separators=(",", ":")),
        TAG_LABEL: tag,
        **({PACKAGES_LABEL: "2"} if _needs_the_label(skill) else {}),
    }


def may_lack_packages(labels: Mapping[str, str], skill: Skill) -> bool:
    return _needs_the_label(skill) and PACKAGES_LABEL not in labels


def _needs_the_label(skill: Skill) -> bool:
    return bool(skill.needs.uv or skill.needs.npm_files or skill.needs.npm_extra)
