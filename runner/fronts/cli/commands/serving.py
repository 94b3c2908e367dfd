"""runner serve, mcp and tools: skills offered to other programs."""

import ipaddress
import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any

from runner.api import Runner, ServingRunner
from runner.base.failure import Failure
from runner.base.words import printable
from runner.fronts.cli.arguments import add_engine, add_where
from runner.fronts.cli.caller import add_caller, caller_of
from runner.fronts.cli.output import print_json, say, text
from runner.fronts.sockets import listening_on_path, listening_on_port, require_socket_pairs
from runner.tools.formats import FORMATS
from runner.tools.menu import MAX_TOOLS

if TYPE_CHECKING:
    from runner.fronts.http.service import Service

MCP_PORT = 8765


def define_serve(parser: ArgumentParser) -> None:
    add_where(parser)
    add_engine(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--socket", metavar="PATH", help="listen on this Unix socket (default: in the runner's home)")
    either.add_argument("--port", type=_port, help="listen on TCP, which needs tokens; 0 takes a free port")
    parser.add_argument("--host", metavar="ADDRESS", type=_address, help="with --port (default: 127.0.0.1)")
    add_caller(parser)
    parser.epilog = "--user, --role and --conversation say who calls over the Unix socket."


def run_serve(arguments: Namespace) -> int:
    from runner.fronts.http.access import check_tokens
    from runner.fronts.http.app import make_app
    from runner.fronts.http.process import serve
    from runner.fronts.http.service import Service

    if arguments.host and arguments.port is None:
        raise Failure("invalid_params", "--host is for TCP.", "Add --port.")
    require_socket_pairs()
    with ExitStack() as stack:
        runner = ServingRunner(arguments.skills, arguments.workspace, arguments.engine, config=arguments.config)
        stack.enter_context(runner)
        runner.subscribe(_tell_of_problems)
        service = stack.enter_context(closing(Service(runner)))
        host = service.host()
        if arguments.port is None:
            path = os.path.abspath(arguments.socket or host.home.state_folder("server") / "http.sock")
            local, where = caller_of(arguments), f"unix:{path}"
            listener = stack.enter_context(listening_on_path(path))
        else:
            check_tokens(host.config)
            address, port = arguments.host or "127.0.0.1", arguments.port
            listener = stack.enter_context(listening_on_port(address, port, called=f"port {port} of {address}"))
            local, where = None, f"http://{f'[{address}]' if ':' in address else address}:{listener.getsockname()[1]}"
        if host.config.redis:
            with suppress(Failure):  # which is told as a problem. Calls that can do without it are served
                runner.services.shared_memory(host.config.redis).check()
        app = make_app(service, local)
        if sys.platform != "win32":
            _serve_commands(service, stack)
        serve(app, listener, service, lambda: _tell(f"Serving at {where}"))
    return 0


def _serve_commands(service: "Service", stack: ExitStack) -> None:
    from runner.fronts.cli.commands.handed_over import Clients
    from runner.fronts.daemon.door import Door
    from runner.fronts.daemon.visit import Declined

    def working(_: object) -> AbstractContextManager[None]:
        if service.is_draining:
            raise Declined("it is leaving")
        return service.working()

    try:
        path = service.host().home.state_folder("server") / "exec.sock"
        listener = stack.enter_context(listening_on_path(str(path)))
    except Failure as failure:
        return _tell(f"`runner exec` will not use this server. {failure.error}")
    clients = Clients(service.runner, working)
    return Door(clients.answer, service.stopping, clients.describe).open(listener)


def _tell_of_problems(event: dict[str, Any]) -> None:
    if event["event"] == "problem":
        is_an_edit = event["place"] != "redis"
        _tell(f"The last good version of {event['place']} goes on serving. " * is_an_edit + event["problem"])


def _tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def define_mcp(parser: ArgumentParser) -> None:
    _add_offer(parser)
    add_engine(parser)
    http = parser.add_argument_group("over HTTP", "$RUNNER_MCP_TOKEN is the bearer token, needed beyond loopback.")
    http.add_argument("--http", action="store_true", help="serve streamable HTTP instead of stdio")
    http.add_argument("--host", metavar="ADDRESS", type=_address, help="listen here (default: 127.0.0.1)")
    http.add_argument("--port", type=_port, help=f"0 takes a free one (default: {MCP_PORT})")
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


def run_mcp(arguments: Namespace) -> int:
    from runner.fronts.mcp.visitor import Visitor

    if not arguments.http and (arguments.host or arguments.port is not None or arguments.allow_host):
        raise Failure("invalid_params", "--host, --port and --allow-host are for HTTP.", "Add --http.")
    require_socket_pairs()
    with Runner(arguments.skills, arguments.workspace, arguments.engine, config=arguments.config) as runner:
        visitor = Visitor(runner, caller_of(arguments))
        visitor.toolbox.workspace()  # reads the config, so that a wrong one stops the start
        if arguments.http:
            from runner.fronts.mcp.http import serve_http

            address, port = arguments.host or "127.0.0.1", MCP_PORT if arguments.port is None else arguments.port
            token = os.environ.get("RUNNER_MCP_TOKEN")
            serve_http(
                visitor, address, port, arguments.allow_host, token, arguments.max_tools, lambda: _warn_of_gaps(runner)
            )
        else:
            import asyncio

            from runner.fronts.mcp.stdio import serve_stdio

            asyncio.run(serve_stdio(visitor, arguments.max_tools, lambda: _warn_of_gaps(runner)))
    return 0


def define_tools(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=list(FORMATS), required=True)
    _add_offer(parser)


def _add_offer(parser: ArgumentParser) -> None:
    """What decides which tools there are."""
    purpose = f"above this many, offer search, describe and run instead (default: {MAX_TOOLS})"
    parser.add_argument("--max-tools", metavar="N", type=_count, default=MAX_TOOLS, help=purpose)
    add_where(parser)
    add_caller(parser)


def _count(given: str) -> int:
    if not given.isdecimal():
        raise ArgumentTypeError(f"{given!r} is not a whole number, from 0 up")
    return int(given)


def run_tools(arguments: Namespace) -> int:
    with closing(Runner(arguments.skills, arguments.workspace, config=arguments.config)) as runner:
        tools = runner.tools(arguments.format, caller=caller_of(arguments), max_tools=arguments.max_tools)
        _warn_of_gaps(runner)
    say(text(tools)) if isinstance(tools, str) and not arguments.json else print_json(tools)
    return 0


def _warn_of_gaps(runner: Runner) -> None:
    if not (skills := runner.list()):
        say(text("No skills were found. Name a folder of them with --skills."), to_stderr=True)
    for skill in skills:
        if skill["error"]:
            say(text("left out", "yellow"), text(skill["error"]), to_stderr=True)
