"""A skill's packages, as a review compares them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from runner.base.failure import Failure
from runner.base.words import listed
from runner.packages.lockfile import is_current, locked_lines
from runner.packages.model import Needs
from runner.packages.npm_project import project_of
from runner.packages.requirements import declared, for_uv
from runner.skill.model import Skill


def packages_of(skill: Skill) -> dict[str, str]:
    """Versions by name. A package from a URL goes by that too, since it is another one. Raises Failure."""
    return {name: versions for each in reversed(skill.builds) for name, versions in _packages_of(each).items()}


def _packages_of(skill: Skill) -> dict[str, str]:
    needs = skill.needs._replace(allow_urls=True)
    lines = [line for line in (*declared(needs), *for_uv(needs), *(locked_lines(needs) or ())) if not line.constraint]
    found = {f"{line.name} from {line.url}" if line.url else line.name: line.versions for line in lines}
    found |= {f"{line.name}[{extra}]": "" for line in lines for extra in line.extras}
    found |= {f"{name} (browser)": "" for name in needs.browsers}
    return found | npm_packages_of(needs) | {f"{name} (apt)": "" for name in skill.apt}


def npm_packages_of(needs: Needs) -> dict[str, str]:
    if not (project := project_of(needs)):
        return {}
    specs = [*project.package["dependencies"].items(), *project.package["optionalDependencies"].items()]
    specs += _overriding(project.package["overrides"])
    locked = [each for place, each in (project.lock or {}).get("packages", {}).items() if place]
    specs += [(each["name"], each.get("resolved") or each["version"]) for each in locked]
    versions = defaultdict(set)
    for name, spec in specs:
        is_another = ":" in spec or "/" in spec  # an alias, a URL or a path
        versions[f"{name} from {spec} (npm)" if is_another else f"{name} (npm)"].add("" if is_another else spec)
    return {name: " ".join(["", *sorted(each)]).rstrip() for name, each in versions.items()}


def _overriding(overrides: dict[str, Any], parent: str = "") -> Iterator[tuple[str, str]]:
    for key, value in overrides.items():
        name = parent if key == "." else key
        yield from _overriding(value, name) if isinstance(value, dict) else [(name, value)]


def _asked_for(skill: Skill) -> set[str]:
    """With those of its calls of uv and its scripts at the root, which `runner lock` may leave out."""
    each_needs = (each.needs._replace(allow_urls=True) for each in skill.builds)
    return {line.name for needs in each_needs for line in (*declared(needs), *for_uv(needs)) if not line.constraint}


def unlocked(skill: Skill) -> Iterator[tuple[str, str]]:
    """For each kind of package whose versions can drift: what is wrong, and the file that lists them."""
    needs = skill.needs._replace(allow_urls=True)
    python_list, npm_list = (files[0][0] if files else "skill.yaml" for files in (needs.files, needs.npm_files))
    try:
        if declared(needs) and not is_current(needs):
            yield f"requirements.lock is {'missing' if needs.lock is None else 'stale'}", python_list
        elif lacking := _asked_for(skill) - {line.name for line in locked_lines(needs) or ()}:
            yield f"No lock has {listed(sorted(lacking))}", python_list
    except Failure as failure:
        yield f"Its requirements cannot be locked ({failure.error.rstrip('.')})", python_list
    try:
        if project := project_of(needs):
            places = (project.lock or {}).get("packages", {})
            if any(f"node_modules/{name}" not in places for name in project.package["dependencies"]):
                yield f"package-lock.json is {'stale' if project.lock else 'missing'}", npm_list
    except Failure as failure:
        yield f"Its npm packages cannot be locked ({failure.error.rstrip('.')})", npm_list
