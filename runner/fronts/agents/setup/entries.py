"""Our entries in an agent's file of hooks. They are known by what they say, so no receipt is needed to find them."""

from contextlib import suppress

from runner.base.failure import Failure
from runner.fronts.agents.setup.agents import Agent
from runner.fronts.agents.setup.changes import content_of
from runner.fronts.agents.setup.documents import Document, Keys
from runner.fronts.agents.setup.hook_lines import runner_in
from runner.fronts.agents.tickets import FLAG


def our_hooks(agent: Agent, document: Document) -> list[Keys]:
    """Each is `hooks`, the event, the group's index, `hooks` and its own."""
    events = document.get(("hooks",))
    return [
        ("hooks", event, group, "hooks", at)
        for event in (events if isinstance(events, dict) else ())
        for group in range(len(document.items(("hooks", event))))
        for at, hook in enumerate(document.items(("hooks", event, group, "hooks")))
        if runner_in(hook, agent.name)
    ]


def has_the_hook(agent: Agent) -> bool:
    """Also in a file that can no longer be parsed."""
    try:
        return bool(our_hooks(agent, agent.document()))
    except Failure:
        with suppress(Failure):
            return f" hook {agent.name}".encode() in (content_of(agent.settings) or b"")
    return False


def put_in(agent: Agent, document: Document, runner: str) -> None:
    """An entry that is there keeps its place."""
    kept = []
    for hooked in agent.events:
        groups = ("hooks", hooked.event)
        alone = (at for at in our_hooks(agent, document) if at[:2] == groups and len(document.items(at[:4])) == 1)
        group = next(alone, (*groups, len(document.items(groups))))[:3]
        if document.get(group) != (wanted := agent.group(runner, hooked)):  # in whatever order an agent has saved it
            document.set(group, wanted)
        kept.append((*group, "hooks", 0))
    _remove_hooks(agent, document, [at for at in our_hooks(agent, document) if at not in kept], None)
    if agent.exemptions:
        first, *others = _our_exemptions(agent, document) or [
            (*agent.exemptions, len(document.items(agent.exemptions)))
        ]
        document.set(first, agent.exemption(runner))
        for at in reversed(others):
            document.remove(at)


def take_out(agent: Agent, document: Document, original: Document | None) -> None:
    _remove_hooks(agent, document, our_hooks(agent, document), original)
    for at in reversed(_our_exemptions(agent, document)):
        document.remove(at, original)


def _remove_hooks(agent: Agent, document: Document, places: list[Keys], original: Document | None) -> None:
    for at in reversed(places):
        if len(document.items(at[:4])) > 1:
            document.remove(at)
        elif agent.trusts_by_position and at[2] != len(document.items(at[:2])) - 1:
            document.set(at[:3], {"hooks": []})  # or the person's later hooks would lose their trust, and be skipped
        else:
            document.remove(at[:3], original)


def _our_exemptions(agent: Agent, document: Document) -> list[Keys]:
    listed = enumerate(document.items(agent.exemptions))
    return [(*agent.exemptions, at) for at, each in listed if str(each).endswith(f" shell {FLAG} *")]
