"""runner serve"""

import os
import sys
import threading
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from runner.api import ServingRunner
from runner.base.failure import Failure
from runner.base.words import printable
from runner.fronts.cli.arguments import add_engine, add_where
from runner.fronts.cli.caller import add_caller, caller_of
from runner.fronts.cli.commands.mcp import _address, _port

if TYPE_CHECKING:
    from runner.fronts.http.service import Service


def grammar(parser: ArgumentParser) -> None:
    add_where(parser)
    add_engine(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--socket", metavar="PATH", help="listen on this Unix socket (default: in the runner's home)")
    either.add_argument("--port", type=_port, help="listen on TCP, which needs tokens; 0 takes a free port")
    parser.add_argument("--host", metavar="ADDRESS", type=_address, help="with --port (default: 127.0.0.1)")
    add_caller(parser)
    parser.epilog = "--user, --role and --conversation say who calls over the Unix socket."


def run(arguments: Namespace) -> int:
    from runner.fronts.http.access import check_tokens
    from runner.fronts.http.app import make_app
    from runner.fronts.http.process import serve
    from runner.fronts.http.service import Service
    from runner.fronts.http.sockets import listening_on_path, listening_on_port

    if arguments.host and arguments.port is None:
        raise Failure("invalid_params", "--host is for TCP.", "Add --port.")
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
            listener = stack.enter_context(listening_on_port(address := arguments.host or "127.0.0.1", arguments.port))
            local, where = None, f"http://{f'[{address}]' if ':' in address else address}:{listener.getsockname()[1]}"
        app = make_app(service, local)
        if sys.platform == "linux":
            _serve_exec(service, stack)
        serve(app, listener, service, lambda: _tell(f"Serving at {where}"))
    return 0


def _serve_exec(service: "Service", stack: ExitStack) -> None:
    from runner.fronts.cli.exec_server import Clients
    from runner.fronts.http.sockets import listening_on_path

    try:
        path = service.host().home.state_folder("server") / "exec.sock"
        listener = stack.enter_context(listening_on_path(str(path)))
    except Failure as failure:
        return _tell(f"`runner exec` will not use this server. {failure.error}")
    return threading.Thread(target=Clients(service).serve, args=[listener], name="exec-clients", daemon=True).start()


def _tell_of_problems(event: dict[str, Any]) -> None:
    if event["event"] == "problem":
        _tell(f"The last good version of {event['place']} goes on serving. {event['problem']}")


def _tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
