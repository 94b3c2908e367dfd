"""A call through MCP, against a library call plus an empty tool of the SDK's own"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks.bench import RUNNER, Bench, medians, print_table, rounds, settle
from runner import Runner

ROUNDS = rounds(30)
REST_SECONDS = 0.1
EMPTY_SERVER = """
from mcp.server import MCPServer
server = MCPServer("empty", log_level="ERROR")
@server.tool()
async def hello() -> None: ...
server.run()
"""


def run(bench: Bench) -> None:
    skills = bench.skill("skills/hello", {"main.py": "def run():\n    return 'hello'\n"}).parent
    settle()
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        runner = stack.enter_context(Runner([skills], bench.workspace))

        def tool_of(mode: str, program: str, *words: str) -> Callable[[], None]:
            server = StdioServerParameters(command=program, args=list(words), env=dict(os.environ), cwd=bench.workspace)
            client = stack.enter_context(portal.wrap_async_context_manager(Client(server, mode=mode)))

            def call() -> None:
                assert not portal.call(client.call_tool, "hello").is_error

            return call

        def library() -> None:
            assert runner.run("hello").status == "success"

        rows = []
        for revision, mode in (("2026-07-28", "auto"), ("2025-11-25", "legacy")):
            cases = {
                "library": library,
                "empty": tool_of(mode, sys.executable, "-c", EMPTY_SERVER),
                "mcp": tool_of(mode, RUNNER, "mcp", "--skills", str(skills)),
            }
            # A rest after each case lets the next spare start, and keeps that off the next case's time.
            rested = {
                key: step
                for name, case in cases.items()
                for key, step in ((name, case), (f"after {name}", lambda: time.sleep(REST_SECONDS)))
            }
            times = medians(rested, ROUNDS)
            ratio = times["mcp"] / (times["library"] + times["empty"])
            rows.append((revision, *(f"{times[name]:.1f}" for name in cases), f"{ratio:.2f}"))
    print_table(["revision", "library call, ms", "empty tool, ms", "through MCP, ms", "× their sum"], rows)
