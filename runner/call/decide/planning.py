"""The one place that makes a Plan. Its checks come in the order in which a caller may hear of them."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.call.decide.callees import find_callee, may_wait
from runner.call.decide.commands import SHELL, folder_for, links_for, params_of, require_a_shell
from runner.call.decide.operator_options import may_reuse, settings_for, with_extras
from runner.call.decide.permission import is_observed, permit_commands, permitted_params
from runner.call.host import Host
from runner.call.plan import Decision, Plan
from runner.call.request import Command, Request
from runner.call.trace import Trace
from runner.engine.protocol import Engine
from runner.gateway.access import access_for
from runner.packages.model import BROWSER_FETCHER
from runner.policy.ceiling import limits_within, lowered_to
from runner.policy.grant import Grant, work_out_grant
from runner.policy.model import Limits, Policy
from runner.policy.presets import preset_path
from runner.policy.sensitive import Sensitive
from runner.skill.model import WITHOUT_HEADERS, Action, Skill
from runner.staging.git.identity import identity_in
from runner.staging.recovery import recover_if_needed
from runner.surroundings.zone import zone_for


def decide(request: Request, host: Host) -> Decision:
    known, config, found = Decision(request), host.config, None
    try:
        host.engines.wake()
        conversation = request.caller.conversation or request.trace.trace_id  # for a canary
        if request.parent:
            found = find_callee(request.parent, request.skill, host.catalog, conversation)
        else:
            found = host.catalog.serving(request.skill, conversation)
            known = known._replace(stale=host.why_stale(found))
        skill = with_extras(found, request.extras, config, host.home)
        known = known._replace(skill=skill)
        action = SHELL if request.command else skill.action(request.action)
        known = known._replace(action=action.name)
        if is_observed(skill, config):
            known = known._replace(request=request._replace(dry_run=True), is_observed=True)
        if request.command:
            params = params_of(request.command)
        else:
            params = permitted_params(skill, action, request.params, request.caller, config)
        known = known._replace(request=known.request._replace(params=params))
        if request.command:
            require_a_shell(skill)
            permit_commands(skill, request.caller, config)
        recover_if_needed(host.home)  # before the grant looks at any file
        return known._replace(verdict=_plan(known.request, found, skill, action, params, host))
    except Exception as error:
        return known._replace(verdict=_without_unapproved_words(error, found, host))


def _without_unapproved_words(error: Exception, skill: Skill | None, host: Host) -> Exception:
    """A refusal may quote the skill's actions, schemas or policy. One of the caller goes first, and quotes none."""
    if skill and isinstance(error, Failure) and error.code not in ("not_permitted", "not_approved"):
        try:
            host.approvals.require_for_reading(skill)
        except Failure as unapproved:
            return unapproved
    return error


def standing_request(plan: Plan) -> Request:
    """For deciding on a session again, perhaps from another folder. It holds nothing of the command."""
    request, policy = plan.request, plan.request.extras.policy
    assert request.command
    skill = os.path.abspath(request.skill) if os.path.realpath(request.skill) == plan.skill.source else request.skill
    extras = request.extras._replace(policy=os.path.abspath(policy) if policy and not preset_path(policy) else policy)
    return request._replace(skill=skill, extras=extras, command=Command("", session=request.command.session))


def plans_ahead(reference: str, action_name: str | None, host: Host) -> Iterator[Plan]:
    """For the action, or for each of them, with no caller and no grant yet. Raises Failure."""
    request, found = Request(reference, Trace.begin()), host.catalog.serving(reference)
    skill = with_extras(found, request.extras, host.config, host.home)
    request = request._replace(dry_run=is_observed(skill, host.config))
    for action in [skill.action(action_name)] if action_name else skill.meant_actions:
        yield _plan(request, found, skill, action, None, host)


def bounds_of(
    policy: Policy, params: dict[str, Any] | None, sensitive: Sensitive, host: Host, whole: Policy
) -> tuple[Limits, Grant]:
    """What an action has of the `whole` policy, within the ceiling, narrowed by the parameters.

    While those are not known, no file is granted.
    """
    limits, around = limits_within(whole, ceiling := host.config.ceiling), whole if whole.actions else None
    if around:
        limits = lowered_to(policy, ceiling)
    if params is None:
        return limits, Grant(host.workspace, [], sensitive, host.options.workspace)
    repository = None
    if policy.git:
        from runner.staging.git.belonging import repository_of

        repository = repository_of(host.workspace, may_lie_outside=not host.options.scope)
    return limits, work_out_grant(
        policy, ceiling, params, host.workspace, sensitive, host.options.workspace, repository, around
    )


def _plan(
    request: Request, found: Skill, skill: Skill, action: Action, params: dict[str, Any] | None, host: Host
) -> Plan:
    """`found` is the skill without the operator's extras, which is what an approval is of."""
    command, config = request.command, host.config
    if not command or skill.policy.installs:
        skill = skill.for_action(WITHOUT_HEADERS if command else action.name)
    sensitive = host.sensitive(skill, request.skill, request.extras.policy)
    whole, skill = skill.policy, skill._replace(policy=skill.policy_of(action.name))
    limits, grant = bounds_of(skill.policy, {} if command else params, sensitive, host, whole)
    host.approvals.require(found, uses_own_policy=not request.extras.policy)
    access = access_for(skill, config, request.dry_run)
    engine, loan = host.engines.for_skill(skill, host.outside._replace(is_for_commands=bool(command)))
    rights = (limits, grant, access, engine, engine.enforcement(), host.scope, settings_for(skill, config))
    waits = not request.parent or may_wait(request.parent, skill, host.catalog)
    is_personal = skill.policy.git and params is not None and not host.options.scope  # a server has many callers
    identity = cache(lambda: identity_in(host.workspace, host.outside.environment) if is_personal else ())
    given = (host.options.quota, loan, zone_for(skill.policy.env, host.outside.environment), identity)
    reuse, folder = (False, folder_for(command.cwd, skill, grant)) if command else (may_reuse(skill, config), "")
    undo = config.undo if config.undo.keep_size and not host.options.scope else None
    name = host.known_as(skill)
    plan = Plan(
        request, skill, action, params or {}, *rights, reuse, waits, *given, folder=folder, undo=undo, known_as=name
    )
    return plan._replace(spellings=links_for((request.skill, *command.spellings), skill, grant)) if command else plan


def builder_plan(folder: Path, workspace: Path, params: dict[str, Any], engine: Engine, host: Host) -> Plan:
    """For the runner's own skill that builds a stranger's source package, in a folder made for that."""
    skill, place, config = host.catalog.find(str(folder)), str(workspace.resolve()), host.config
    if folder == BROWSER_FETCHER:
        from runner.call.decide.browser_sources import with_sources

        skill = with_sources(skill, bool(params["for_node"]), config)
    ceiling = config.ceiling._replace(read=(".",), write=(".",))
    grant = work_out_grant(skill.policy, ceiling, params, place, Sensitive(place, (), (), [place]))
    rights = (lowered_to(skill.policy, ceiling), grant, access_for(skill, config, False), engine, engine.enforcement())
    request, loan = Request(skill.name, Trace.begin()), engine.lend(skill, host.outside)._replace(fonts="")
    return Plan(request, skill, skill.action(None), params, *rights, host.scope, {}, False, loan=loan)
