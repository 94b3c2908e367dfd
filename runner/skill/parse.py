"""Puts a Skill together from the files in its folder."""

import os
import posixpath
from functools import cache, lru_cache, partial
from itertools import islice

from runner.base.words import did_you_mean
from runner.base.yamlfile import BadFile, Document, decode, read_yaml
from runner.config.model import DefaultPolicy
from runner.policy.file import parse_policy, policy_layers
from runner.policy.hostnames import loopback_warning
from runner.policy.model import Policy
from runner.policy.sections import idle_rules, policy_for, unknown_section
from runner.policy.sentences import holder_in_words, in_words
from runner.skill.folder import CODEX_METADATA, Folder
from runner.skill.frontmatter import parse_skill_md
from runner.skill.invocation import codex_offers
from runner.skill.manifest import ActionSection, Manifest
from runner.skill.model import Action, Skill
from runner.skill.needs import InPlugin, needs_of
from runner.skill.scripts import (
    SCRIPT_PARAMS,
    Scripts,
    interpreter_of,
    programs_at_root,
    programs_in_scripts,
    scripts_in,
)
from runner.skill.signature import definitions, parse_module, read_entry_point

_SLIPS = {f"{stem}.yaml": (f"{stem}.yaml", f"{stem}.yml", f"{stem}.yaml.txt") for stem in ("skill", "policy")}


def parse_skill(
    folder: Folder, source: str, in_plugin: InPlugin | None = None, default: DefaultPolicy | None = None
) -> Skill:
    """Raises BadFile."""
    if (skill_md := folder.read("SKILL.md")) is None:
        raise BadFile("It has no SKILL.md.")
    _refuse_near_misses(folder)
    content = folder.read("skill.yaml")
    document, manifest = _manifest(content) if content else _no_manifest()
    default = None if "policy.yaml" in folder.files or "policy.yaml" in folder.links else default
    own = _policy(folder.read("policy.yaml") or b"")
    policy = default.policy if default else own
    front = parse_skill_md(skill_md, os.path.basename(source), takes_commands=bool(policy.shell))
    actions, scripts = {}, scripts_in(folder)
    for name, section in _sections(manifest, folder, scripts).items():
        try:
            actions[name] = _action(name, section, folder, policy, front.description)
        except BadFile as error:
            raise BadFile(document.problem(("actions", name), str(error)) if manifest.actions else error) from None
    for name, path in programs_at_root(folder, scripts, actions).items() if manifest.actions is None else ():
        action = _action(name, ActionSection(script=path), folder, policy, front.description)
        actions[name] = action._replace(at_root=True)
    if unknown := unknown_section(own, actions):
        written = policy_layers("policy.yaml", folder.read("policy.yaml") or b"")[-1].document
        raise BadFile(written.problem(("actions", unknown[0]), unknown[1]))
    return Skill(
        name=front.name,
        description=front.description,
        source=source,
        version=manifest.version or front.version,
        tags=tuple(manifest.tags),
        use_when=tuple(manifest.use_when),
        not_for=tuple(manifest.not_for),
        priority=manifest.priority,
        instructions=front.instructions,
        actions=actions,
        policy=policy,
        **needs_of(folder, scripts, manifest.needs, actions, in_plugin)._asdict(),
        allowed_tools=front.allowed_tools,
        is_for_models=front.is_for_models and codex_offers(folder.read(CODEX_METADATA) or b""),
        warnings=front.warnings
        + _unknown_params(own, actions)
        + _without_effect(policy, actions)
        + _local(own)
        + _idle(own)
        + _beyond_the_policy(own),
        default_policy=default.name if default else "",
    )


def _manifest(content: bytes) -> tuple[Document, Manifest]:
    document = read_yaml("skill.yaml", decode("skill.yaml", content), {"version", "needs"})
    return document, document.check(Manifest)


_no_manifest = cache(partial(_manifest, b""))
_policy = lru_cache(8)(partial(parse_policy, "policy.yaml"))
"""Most skills have none, or the same few lines."""


def _refuse_near_misses(folder: Folder) -> None:
    """A policy that is silently not read would look like a runner that ignores policies."""
    for right, slips in _SLIPS.items():
        if not folder.file(right) and (found := [name for name in folder.files if name.lower() in slips]):
            raise BadFile(f"Rename {found[0]} to {right}.")


def _sections(manifest: Manifest, folder: Folder, scripts: Scripts) -> dict[str, ActionSection]:
    if (listed := manifest.actions) is None:
        return _implied_actions(folder, scripts)
    if not manifest.unlisted_scripts:
        return listed
    taken = {posixpath.normpath(each.script.replace("\\", "/")) for each in listed.values() if each.script}
    others = {name: path for name, path in programs_in_scripts(folder, scripts).items() if path not in taken}
    return listed | {name: ActionSection(script=path) for name, path in others.items() if name not in listed}


def _implied_actions(folder: Folder, scripts: Scripts) -> dict[str, ActionSection]:
    actions = {name: ActionSection(script=script) for name, script in programs_in_scripts(folder, scripts).items()}
    if b"run" in (main := folder.read("main.py") or b"") and "run" in definitions(parse_module("main.py", main)):
        actions["run"] = ActionSection(function="main:run")
    return actions


def _action(name: str, section: ActionSection, folder: Folder, policy: Policy, fallback: str) -> Action:
    action = _function(name, section.function, folder) if section.function else _script(name, section, folder)
    return action._replace(
        description=section.description or action.description or fallback,
        params=section.params or action.params,
        effect=section.effect or ("write" if policy_for(policy, name).changes_things else "read"),
        argv=section.argv,
        retry=section.retry,
        cache=section.cache or 0,
        workload=section.workload,
        returns=section.returns,
        examples=tuple(example.model_dump() for example in section.examples),
    )


def _function(name: str, target: str, folder: Folder) -> Action:
    module, _, attribute = target.partition(":")
    stem = module.removesuffix(".py").replace(".", "/").strip("/")
    file_name = f"{stem}/__init__.py" if folder.file(f"{stem}/__init__.py") else f"{stem}.py"
    if (source := folder.read(file_name)) is None:
        raise BadFile(f"there is no file {file_name}.{did_you_mean(file_name, folder.files)}")
    entry = read_entry_point(file_name, parse_module(file_name, source), attribute)
    return Action(name, entry.description, entry.kind, f"{stem.replace('/', '.')}:{attribute}", entry.params)


def _script(name: str, section: ActionSection, folder: Folder) -> Action:
    path = posixpath.normpath((section.script or "").replace("\\", "/"))
    if not folder.file(path):
        raise BadFile(f"there is no file {path} in the skill.{did_you_mean(path, folder.files)}")
    if (interpreter := interpreter_of(folder, path)) is None:
        raise BadFile(f"nothing says how to run {path}. Start it with a #! line.")
    return Action(
        name, "", "script", path, SCRIPT_PARAMS, interpreter=interpreter, exit_codes=tuple(section.exit_codes)
    )


def _unknown_params(policy: Policy, actions: dict[str, Action]) -> tuple[str, ...]:
    if any("properties" not in action.params for action in actions.values()):
        return ()
    known = {name for action in actions.values() for name in action.params["properties"]}
    parts = (policy, *(section.policy for section in policy.actions))
    unknown = {rule.param for part in parts for rule in part.read + part.write if rule.param} - known
    return tuple(
        f"The policy grants the parameter '{name}', which no action has.{did_you_mean(name, known)}"
        for name in sorted(unknown)
    )


def _local(policy: Policy) -> tuple[str, ...]:
    warning = loopback_warning(rule.host for rule in policy.domains)
    return (warning,) if warning else ()


def _idle(policy: Policy) -> tuple[str, ...]:
    idle = (key for key in ("installs", "ports") if getattr(policy, key) and not policy.shell)
    return tuple(f"`{key}` has no effect without `shell: true`." for key in idle)


def _beyond_the_policy(policy: Policy) -> tuple[str, ...]:
    return tuple(
        f"Its section would let {holder_in_words(action)} {in_words(key, rule)}, and the policy around it does not."
        for action, key, rule in islice(idle_rules(policy), 20)
    )


def _without_effect(policy: Policy, actions: dict[str, Action]) -> tuple[str, ...]:
    def keeps_or_calls(own: Policy) -> bool:
        return bool(own.writes_files or own.state or own.calls)

    return tuple(
        f"`{key}` has no effect on {action.name}: it needs `effect: read`{also}."
        for action in actions.values()
        for key, also, is_barred in (
            ("retry", "", False),
            ("cache", ", and a policy with no write, state or calls", keeps_or_calls(policy_for(policy, action.name))),
        )
        if getattr(action, key) and (action.effect != "read" or is_barred)
    )
