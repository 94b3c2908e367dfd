"""All that a sandbox is given before its grant. Calls with equal recipes can use each other's spares."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from runner.base.units import MB
from runner.call.plan import Plan
from runner.catalog.plugin_root import VARIABLE
from runner.engine.protocol import Blueprint, Engine
from runner.guest import layout
from runner.policy.model import Limits
from runner.skill.model import Skill
from runner.staging.view import SMALL_BYTES, View

if TYPE_CHECKING:
    from ssl import SSLContext

_USUAL_ROOM = SMALL_BYTES + 2 * MB


class Recipe(NamedTuple):
    engine: Engine
    blueprint: Blueprint
    limits: Limits
    family: str
    """Recipes of one family with another snapshot, or other limits for an action, are versions of one skill."""
    is_reusable: bool
    is_enforced: bool
    name: str
    action: str
    """Actions may differ in their rights and limits, and share no sandbox."""
    kind: str
    target: str
    interpreter: tuple[str, ...]
    env: tuple[tuple[str, str], ...]
    staged: tuple[str, ...]
    """Folders of the sandbox whose changes are collected."""
    certificates: str
    posing_as: "Callable[[str], SSLContext] | None"
    """Signs with the authority among those certificates."""
    zone_rules: bytes


def recipe_for(plan: Plan, view: View) -> Recipe:
    skill, action, limits, engine = plan.skill, plan.action, plan.limits, plan.engine
    room, mounts = max(view.copied_bytes, _USUAL_ROOM), () if engine.attaches_later else view.mounts
    reuse = plan.may_reuse and not view.mounts
    in_skill = tuple(place for _, place in view.elsewhere if place.startswith(skill.place))  # HOME is writable
    roots = view.roots + in_skill
    with_template = limits._replace(processes=limits.processes + reuse)
    snapshot, inner = skill.mounted
    blueprint = Blueprint(plan.runtime, snapshot, with_template, view.workspace, roots, room, mounts, inner, plan.loan)
    stated, certificates, posing_as = given_by_policy(plan)
    env = _usual_env(limits, engine.name) | _own_folders(skill) | _borrowed_env(plan) | stated
    family = skill.source + f"@{skill.version}" * skill.is_release
    what_runs = (skill.name, action.name, action.kind, action.target, action.interpreter, tuple(env.items()))
    staged, is_enforced = tuple(view.places.values()), "watched" not in plan.enforcement.values()
    given = (certificates, posing_as, plan.zone.rules if env.get("TZ") == plan.zone.variable else b"")
    return Recipe(engine, blueprint, limits, family, reuse, is_enforced, *what_runs, staged, *given)


def given_by_policy(plan: Plan) -> "tuple[dict[str, str], str, Callable[[str], SSLContext] | None]":
    """A recipe's `certificates` and `posing_as`, after the variables that go with them or that the policy names."""
    env, certificates, posing_as, access = {}, "", None, plan.access
    if access.domains:
        from runner.gateway import trust

        env, certificates = trust.ENV, trust.host_roots()
        if access.may_open_tls:
            from runner.gateway.authority import current_authority

            authority = current_authority()
            certificates, posing_as = authority.certificate + certificates, authority.posing_as
    return env | dict(plan.skill.policy.env) | access.env, certificates, posing_as


def _borrowed_env(plan: Plan) -> dict[str, str]:
    env = {"TZ": plan.zone.variable} if plan.zone.variable else {}
    if plan.loan.path:
        env["PATH"] = plan.loan.path
    if plan.loan.browsers:
        env[layout.LENT_BROWSERS] = plan.loan.browsers
    if plan.loan.fonts:  # for libraries that look for fonts without fontconfig, such as Pillow
        env["XDG_DATA_DIRS"] = f"{layout.SHARE}:/usr/local/share:/usr/share"
    return env


def _own_folders(skill: Skill) -> dict[str, str]:
    plugin = {VARIABLE: layout.PLUGIN if skill.plugin.inner else skill.place} if skill.plugin else {}
    return {"SKILL_DIR": skill.place, "CLAUDE_SKILL_DIR": skill.place, **plugin}


def _usual_env(limits: Limits, engine: str) -> dict[str, str]:
    # Numerical libraries start a thread for each core, which on a large machine is more than `processes`.
    cores = len(os.sched_getaffinity(0)) if engine == "native" else 4  # `nproc` repeats what it is told here
    threads = str(max(1, min(4, cores, limits.processes // 16)))
    return {
        "PATH": layout.PATH,
        "HOME": layout.HOME,
        "LANG": "C.UTF-8",
        "PYTHONUTF8": "1",
        "PYTHONUSERBASE": layout.PACKAGES,
        "PYTHONDONTWRITEBYTECODE": "1",
        "TAR_OPTIONS": "--no-same-owner",  # under a root runner, tar would try to give files away, and fail
        "GIT_OPTIONAL_LOCKS": "0",  # or `git status` would write to a folder that may only be read
        "GIT_DISCOVERY_ACROSS_FILESYSTEM": "1",  # parts of one repository may be mounts of their own
        **dict.fromkeys(
            ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"), threads
        ),
    }
