"""`runner hook AGENT`: an event as JSON on stdin, and an answer on stdout unless the agent is to go on as it is.

A skill's activation is noted in the conversation. A command that belongs to a skill is rewritten to
`runner shell --routed`. Afterwards, the hook checks that the agent ran that and not the original.
"""

import _signal  # type: ignore[import-not-found]
import os
import sys

from runner.fronts.agents import stored
from runner.fronts.agents.conversation import Conversation
from runner.fronts.agents.dialects import DIALECTS, Event
from runner.fronts.agents.routing import after_a_command, before_a_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from runner.fronts.agents.dialects import Answer

PATIENCE_SECONDS = 20
"""An agent that tires of a hook runs the command."""
BLOCK = 2


def hook(agent: str) -> int:
    """Returns the exit code. An agent takes any but 0 and BLOCK for leave to go on."""
    _signal.signal(_signal.SIGALRM, _give_up)
    _signal.alarm(PATIENCE_SECONDS)
    event = None
    try:
        event = DIALECTS[agent](stored.parsed(sys.stdin.buffer.read()))
        answer = _answer(event)
        _signal.alarm(0)  # while one that is already due can still be caught
    except Exception as error:
        why = str(error).rstrip(".") or type(error).__name__
        if not event:
            print(f"`runner hook {agent}` cannot read its input: {why}.", file=sys.stderr)
            return BLOCK
        answer = _refusal(event, why)
    finally:
        _signal.alarm(0)
    if answer:
        print(stored.as_json(answer), flush=True)
    return 0


def _give_up(*_: object) -> None:
    raise RuntimeError(f"it took over {PATIENCE_SECONDS} s")  # and no TimeoutError, which passes for a missing file


def _refusal(event: Event, why: str) -> "Answer":
    remedy = "The person can run `runner doctor`, or take the hook out with `runner setup --remove`."
    if event.kind == "before" or event.skills_in_the_prompt():
        return event.denied(f"Skill Runner's hook has failed, so this was not run: {why}. {remedy}")
    return {"systemMessage": f"Skill Runner's hook has failed: {why}. {remedy}"}


def _answer(event: Event) -> "Answer":
    is_a_skills_page = os.path.basename(event.file) == "SKILL.md"
    if not (event.kind == "prompt" or event.command or event.skill or is_a_skills_page or event.schedules_prompts):
        return {}
    conversation = Conversation(event.agent, event.conversation)
    is_a_new_turn = event.kind == "prompt" and event.is_the_persons
    event.project = os.path.abspath(event.project or ("" if is_a_new_turn else conversation.project) or event.cwd)
    if conversation.unknown_from is not None:
        from runner.fronts.agents.activation import look_in_the_transcript

        look_in_the_transcript(event, conversation)
    if is_a_new_turn:
        conversation.hear_the_person(event.cwd, event.prompt_id)
        stored.remove_the_old()
    if event.command:
        return (before_a_command if event.kind == "before" else after_a_command)(event, conversation)
    if event.schedules_prompts:
        conversation.change(lambda now: {"prompts_itself": now.prompts_itself or now.is_active})
    elif event.skill or is_a_skills_page or event.skills_in_the_prompt():
        from runner.fronts.agents.activation import activation

        return activation(event, conversation)
    return {}
