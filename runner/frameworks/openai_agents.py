"""A shell executor for the OpenAI Agents SDK."""

import asyncio

from runner.frameworks._session import Ending, InSession, missing
from runner.fronts.notices import line_of, note
from runner.fronts.streams import REFUSED

try:
    from agents import ShellCallOutcome, ShellCommandOutput, ShellCommandRequest, ShellResult
except ImportError as error:
    raise missing("The OpenAI Agents SDK", "openai-agents") from error

__all__ = ["SkillExecutor"]

_NOT_RUN = Ending("", "", line_of(note("Not run, since an earlier command was stopped or refused.")) + "\n", REFUSED)
_GAP = "\n[… cut to max_output_length]\n"


class SkillExecutor(InSession):
    """For `ShellTool(executor=…)`. It runs the model's commands in a session of the skill, under its policy."""

    async def __call__(self, request: ShellCommandRequest) -> ShellResult:
        action = request.data.action
        timeout = min(action.timeout_ms, 2**53) / 1000 if action.timeout_ms else None  # more may not fit a float
        endings = [_NOT_RUN] * len(action.commands)
        for number, command in enumerate(action.commands):
            await asyncio.sleep(0)  # a cancel that came too late for the last command must not start this one
            endings[number] = Ending.of(await self._ashell(command, timeout=timeout))
            if endings[number].stopped_by:
                break
        if action.max_output_length is not None:
            endings = _fitted(endings, action.max_output_length)
        return ShellResult(list(map(_output, action.commands, endings)))


def _output(command: str, ending: Ending) -> ShellCommandOutput:
    is_late = ending.stopped_by == "timeout"
    outcome = ShellCallOutcome("timeout") if is_late else ShellCallOutcome("exit", ending.exit_code)
    return ShellCommandOutput(ending.stdout, ending.stderr_and_lines, outcome, command)


def _fitted(endings: list[Ending], most: int) -> list[Ending]:
    """The SDK keeps the first `most` characters of all together, which would lose errors and the runner's lines."""
    room = most - sum(len(each.lines) + 1 for each in endings if each.lines)
    share = _fair_share([len(text) for each in endings for text in (each.stdout, each.stderr)], max(room, 0))
    return [each._replace(stdout=_ends(each.stdout, share), stderr=_ends(each.stderr, share)) for each in endings]


def _fair_share(lengths: list[int], room: int) -> int:
    """How long each may be, if the long ones divide what the short ones leave."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - done)):
            return share
        room -= length
    return max(lengths)


def _ends(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    gap = _GAP if most >= 2 * len(_GAP) else "…"[:most]
    head, odd = divmod(most - len(gap), 2)
    return text[:head] + gap + text[len(text) - head - odd :]
