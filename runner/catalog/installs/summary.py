"""What a skill asks for, as lines that a person can judge and that can be compared between commits."""

from runner.base.failure import Failure
from runner.packages.npm_project import project_of
from runner.packages.requirements import declared, for_uv, read_files
from runner.policy.sentences import in_words, rules_of, sections_in_words
from runner.skill.model import Skill

ACTION, PACKAGE = "has the action ", "installs the Python package "


def summary_of(skill: Skill) -> list[str]:
    """Nothing is cut short, since what is cut would be where to hide something."""
    lines = [
        *(f"{ACTION}{name} ({action.effect})" for name, action in skill.actions.items()),
        *(f"can {in_words(key, rule)}" for key, rule in rules_of(skill.policy)),
        *(f"can {in_words('limits', limit)}" for limit in skill.policy.limits),
        *(f"u{words[1:-1]}" for _, _, words in sections_in_words(skill.policy)),
        *(line for each in skill.builds for line in _packages(each)),
        *(line for each in skill.builds for line in _npm_packages(each)),
        *(f"needs the program {name}" for each in skill.builds for name in each.programs),
        *(f"installs the Debian package {name} in its image" for name in skill.apt),
        *(f"asks the agent's host to allow the tool {name}" for name in skill.allowed_tools),
    ]
    return list(dict.fromkeys(lines))


def _packages(skill: Skill) -> list[str]:
    try:
        needs = skill.needs._replace(allow_urls=True)
        lines = [line for line in (*declared(needs), *for_uv(needs)) if not line.constraint]
        locked = read_files((("requirements.lock", skill.needs.lock or b""),), allow_urls=True)
    except Failure as failure:
        return [f"has requirements that cannot be installed: {failure.error}"]
    pins = [f"installs, by its lock, {', '.join(line.bare for line in locked)}"] if locked else []
    return [*(f"{PACKAGE}{line.bare}" for line in lines), *pins]


def _npm_packages(skill: Skill) -> list[str]:
    try:
        project = project_of(skill.needs._replace(allow_urls=True))
    except Failure as failure:
        return [f"has npm packages that cannot be installed: {failure.error}"]
    specs = project.package["dependencies"] | project.package["optionalDependencies"] if project else {}
    return [f"installs the npm package {name}@{versions}" for name, versions in specs.items()]
