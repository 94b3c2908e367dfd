"""What of `runner mcp` reaches an agent's model."""

import json
import re

from tests.agents.harness.person import RUNNER
from tests.agents.harness.steps import Tool

LONG_NAME = "quarterly-financial-report-generator-for-distributed-teams"
SHORT_NAME = "quarterly-financial-report-gen_253c5684"
TEXT = "".join(f'line "{number}"\n' for number in range(3500)) + "end"
FLAGS = {
    "claude-code": ["--allowedTools", "mcp__skills"],
    "codex": ["--config=mcp_servers.skills.required=true", "--config=tool_output_token_limit=10000"],
    "gemini": [],
}


def tool(agent, name, **arguments):
    if agent == "codex":
        return Tool(name.replace("-", "_"), arguments, namespace="mcp__skills")
    return Tool(f"mcp_skills_{name}" if agent == "gemini" else f"mcp__skills__{name}", arguments)


def data(result):
    return json.loads(re.search(r"\{.*\}", result)[0])["data"]


def test_a_long_name_and_long_instructions_arrive_and_personal_skills_do_not(person, agent):
    offered = person.home / "offered"
    person.skill(LONG_NAME, {"main.py": "def run(): return 7"}, text=TEXT, under=offered)
    person.skill("for-people", front_matter="disable-model-invocation: true\n", under=offered)
    person.skill("of-another-agent", under=person.home / ".cursor/skills")
    server = ["skills", RUNNER, "--"] if agent == "gemini" else ["skills", "--", RUNNER]
    words = ["mcp", "--skills", offered, "--workspace", person.workspace]
    person.run(person.agent.program, "mcp", "add", *server, *words, check=True)

    turn = person.prompt(
        tool(agent, SHORT_NAME),
        tool(agent, "describe_skill", skill=LONG_NAME),
        lambda results: tool(agent, "describe_skill", skill=LONG_NAME, offset=data(results[1])["next_offset"]),
        flags=FLAGS[agent],
    )
    answer, first, last = map(data, turn.results)
    assert (answer, first["instructions"] + last["instructions"], last["next_offset"]) == (7, TEXT, None)
    assert not re.search("for.people|of.another.agent", turn.seen)
