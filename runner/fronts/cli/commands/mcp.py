"""runner mcp"""

import asyncio
import ipaddress
import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from runner.api import Runner
from runner.base.failure import Failure
from runner.fronts.cli.arguments import add_engine
from runner.fronts.cli.caller import caller_of
from runner.fronts.cli.commands.tools import add_offer, warn_of_gaps

DEFAULT_PORT = 8765


def grammar(parser: ArgumentParser) -> None:
    add_offer(parser)
    add_engine(parser)
    http = parser.add_argument_group("over HTTP", "$RUNNER_MCP_TOKEN is the bearer token, needed beyond loopback.")
    http.add_argument("--http", action="store_true", help="serve streamable HTTP instead of stdio")
    http.add_argument("--host", metavar="ADDRESS", type=_address, help="listen here (default: 127.0.0.1)")
    http.add_argument("--port", type=_port, help=f"0 takes a free one (default: {DEFAULT_PORT})")
    purpose = "a name that clients reach the server by; may be repeated"
    http.add_argument("--allow-host", metavar="NAME", type=_name, action="append", default=[], help=purpose)


def _address(given: str) -> str:
    try:
        return "127.0.0.1" if given == "localhost" else str(ipaddress.ip_address(given))
    except ValueError:
        raise ArgumentTypeError(f"{given!r} is not an IP address") from None


def _port(given: str) -> int:
    if not (given.isdecimal() and int(given) < 2**16):
        raise ArgumentTypeError(f"{given!r} is not a port, from 0 to 65535")
    return int(given)


def _name(given: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]", given):
        raise ArgumentTypeError(f"{given!r} is not a host's name, without a scheme or a port")
    return given


def run(arguments: Namespace) -> int:
    from runner.fronts.mcp.visitor import Visitor

    if not arguments.http and (arguments.host or arguments.port is not None or arguments.allow_host):
        raise Failure("invalid_params", "--host, --port and --allow-host are for HTTP.", "Add --http.")
    with Runner(arguments.skills, arguments.workspace, arguments.engine, config=arguments.config) as runner:
        visitor = Visitor(runner, caller_of(arguments))
        warn_of_gaps(runner)
        if arguments.http:
            from runner.fronts.mcp.http import serve_http

            address, port = arguments.host or "127.0.0.1", DEFAULT_PORT if arguments.port is None else arguments.port
            token = os.environ.get("RUNNER_MCP_TOKEN")
            serve_http(visitor, address, port, arguments.allow_host, token, arguments.max_tools)
        else:
            from runner.fronts.mcp.stdio import serve_stdio

            asyncio.run(serve_stdio(visitor, arguments.max_tools))
    return 0
